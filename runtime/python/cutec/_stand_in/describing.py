"""Describes the program's objects to the compiler, which `cutec/_python/copying.cute` reads.

A value is itself if JSON has it, and otherwise a list that starts with its kind. An object with an
identity is `["ref", number]`, and is described when the compiler asks for that number.
"""

import importlib.machinery
import numbers
import os
import sys
import types
from types import FunctionType, ModuleType
from typing import Any

from cutec._stand_in import classes, library, primitives, scalars, sources, standard

type Description = Any

_WRAPPED = (int, float, str, tuple, frozenset, list, dict, set)
# The commonest, which need no question of their own.
_BUILTINS = {id(...): "Ellipsis", id(NotImplemented): "NotImplemented"} | {
    id(each): each.__name__
    for each in (*_WRAPPED, object, type, bool, property, staticmethod, classmethod)
}


class Namespace:
    """A module's globals, which its functions and the module itself both lead to."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables
        self.name = str(variables.get("__name__", "__main__"))


class LeftByCompile:
    """Takes the place of a value that a compile stored in an object, and only the compiler can hold."""

    def __init__(self, what: str) -> None:
        self.what = what

    def __repr__(self) -> str:
        return f"<{self.what}, which existed only while a function was compiled>"


_has_extensions: dict[str, bool] = {}


def _is_native_package(package: str) -> bool:
    if package not in _has_extensions:
        _has_extensions[package] = any(
            isinstance(vars(module).get("__loader__"), importlib.machinery.ExtensionFileLoader)
            for name, module in list(sys.modules.items())
            if name.partition(".")[0] == package and isinstance(module, ModuleType)
        )
    return _has_extensions[package]


def _mentions_library(variables: dict[str, Any]) -> bool:
    return any(
        library.name_of(value) or primitives.is_staged(value) or library.is_module(value)
        for value in list(variables.values())
    )


def _without_source(function: FunctionType) -> Description:
    path = function.__code__.co_filename
    if os.path.isfile(path):
        return [
            "refused",
            f"{path} has changed since `{function.__name__}` was defined",
            "import it again",
        ]
    message = f"Python cannot show the source of `{function.__name__}`, which is in {path}"
    return ["refused", message, "define it in a file, or from text, after `cutec.stand_in()`"]


def _plain_value(value: Any) -> Any:
    """For a foreign object that computes as one of Python's does, such as `torch.Size`, that one."""
    if isinstance(value, tuple | float):
        return tuple(value) if isinstance(value, tuple) else float(value)
    is_wide = isinstance(value, numbers.Integral) and getattr(value, "itemsize", 8) == 8
    return int(value) if is_wide else None


class Describer:
    """Numbers the objects of one compile, in the order in which they are mentioned."""

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._namespaces: dict[int, Namespace] = {}
        self._foreign: dict[int, bool] = {}
        self._evaluated: set[int] = set()

    def number(self, value: object) -> int:
        number = self._numbers.setdefault(id(value), len(self.objects))
        if number == len(self.objects):
            self.objects.append(value)
        return number

    def value(self, value: Any) -> Description:
        cls = type(value)
        if value is None or cls is bool or cls is str:
            return value
        if cls is int:
            return value if -(2**63) <= value < 2**63 else ["int", hex(value)]
        if cls is float:
            return ["float", repr(value)]
        if cls is tuple:
            return ["tuple", *self.values(value)]
        if name := library.name_of(value):
            return ["library", *name]
        return self._other_value(value, cls) or ["ref", self.number(value)]

    def values(self, values: Any) -> list[Description]:
        return [self.value(each) for each in values]

    def pairs(self, mapping: Any) -> list[Description]:
        return [[self.value(key), self.value(item)] for key, item in mapping.items()]

    def _members(self, members: Any) -> list[Description]:
        """The order of a set of strings differs between processes."""
        is_steady = all(isinstance(each, int) for each in members)
        return self.values(members if is_steady else sorted(members, key=str))

    def _other_value(self, value: Any, cls: type) -> Description:
        if scalars.is_scalar(value):
            return ["scalar", self.value(cls), self.value(value._number)]
        if cls is bytes:
            return ["bytes", list(value)]
        if cls is frozenset:
            return ["frozenset", *self._members(value)]
        if cls is slice or cls is range:
            return [cls.__name__, *self.values((value.start, value.stop, value.step))]
        if id(value) in _BUILTINS:
            return ["library", "builtins", _BUILTINS[id(value)]]
        if cls is primitives.Missing:
            return ["unknown", value._name]
        if cls is LeftByCompile:
            message = f"this holds {value.what} that an earlier `cute.compile` stored here"
            return ["refused", message, "make the value again in each compile"]
        if issubclass(cls, ModuleType):
            return self._module(value)
        if (example := standard.counterpart(value)) is not None:
            return self.value(example)
        return None

    def _module(self, module: ModuleType) -> Description:
        if standard.is_pythons(module) or self._is_foreign(vars(module)):
            return None
        return self.namespace(vars(module))

    def namespace(self, variables: dict[str, Any]) -> Description:
        if (name := library.module_with(variables)) is not None:
            return ["library", name, ""]
        found = self._namespaces.setdefault(id(variables), Namespace(variables))
        return ["ref", self.number(found)]

    def _is_foreign(self, variables: dict[str, Any]) -> bool:
        """Whether CPython should run the module's code: it leans on C, and has no kernels."""
        if id(variables) not in self._foreign:
            package = str(variables.get("__name__", "")).partition(".")[0]
            self._foreign[id(variables)] = library.module_with(variables) is None and (
                package == "cutec"
                or standard.is_pythons_namespace(variables)
                or (_is_native_package(package) and not _mentions_library(variables))
            )
        return self._foreign[id(variables)]

    def _is_foreign_class(self, cls: type) -> bool:
        if library.name_of(cls) or self._numbers.get(id(cls)) in self._evaluated:
            return False
        if classes.is_record(cls):
            return standard.name_of(cls) is not None
        home = sys.modules.get(str(getattr(cls, "__module__", "")))
        # `type()` and `types.new_class` take the module of whoever calls them.
        if home is not None and standard.is_pythons(home) and classes.is_written_in_python(cls):
            return standard.name_of(cls) is not None
        return not classes.is_written_in_python(cls) or bool(home and self._is_foreign(vars(home)))

    def object(self, number: int) -> Description:
        value = self.objects[number]
        cls = type(value)
        if cls in (list, dict, set):
            return [cls.__name__, *self._items(value, cls)]
        if cls is Namespace:
            return ["module", value.name]
        if primitives.is_staged(value):
            function, *options = primitives.staged_parts(value)
            if not library.name_of(function) and not self.function(function):
                return _without_source(function)
            return ["staged", self.value(function), *options, classes.attribute_names(value)]
        if recipe := standard.recipe(value):
            callee, args, kwargs, attributes = recipe
            return [
                "call",
                self.value(callee),
                self.values(args),
                self.pairs(kwargs),
                self.pairs(attributes),
            ]
        if name := standard.name_of(value):
            return ["standard", *name]
        if cls is FunctionType and (
            number in self._evaluated or not self._is_foreign(value.__globals__)
        ):
            return self.function(value) or self.foreign(value)
        if isinstance(value, type) and not self._is_foreign_class(value):
            self._adopt_bases(value)
            return classes.describe(value, self)
        if cls is not types.SimpleNamespace and self._is_foreign_class(cls):
            if (plain := _plain_value(value)) is not None:
                return ["foreign value", cls.__qualname__, self.value(plain)]
            return self.foreign(value)
        base = next((each for each in _WRAPPED if issubclass(cls, each)), object)
        if issubclass(cls, BaseException):
            return self.foreign(value)
        items = self._items(value, base)
        return [
            "instance",
            self.value(cls),
            self.value(base),
            items,
            classes.attribute_names(value),
        ]

    def _adopt_bases(self, cls: type) -> None:
        """Its package has kernels, so the bases from there are no more foreign than it is."""
        package = cls.__module__.partition(".")[0]
        for base in cls.__bases__:
            if base.__module__.partition(".")[0] == package and classes.is_written_in_python(base):
                self._evaluated.add(self.number(base))

    def _items(self, value: Any, base: Any) -> list[Description]:
        """What the value holds as a `base`, whatever its own class overrides."""
        if base is dict:
            return self.pairs(dict(dict.items(value)))
        if base is list:
            return self.values(list.__iter__(value))
        if base is set:
            return self._members([*set.__iter__(value)])
        if base is object:
            return []
        plain = {int: int.__index__, float: float.__float__, str: str.__str__}.get(base)
        return [self.value(plain(value) if plain else base(base.__iter__(value)))]

    def foreign(self, value: Any) -> Description:
        cls = type(value)
        is_function = cls is FunctionType or standard.has_cached_results(value)
        is_named = is_function or isinstance(value, type | ModuleType | type(len))
        name = getattr(value, "__qualname__", value.__name__) if is_named else cls.__qualname__
        has_equality = any("__eq__" in vars(each) for each in cls.__mro__[:-1])
        return ["foreign", name, is_function, has_equality]

    def evaluated(self, function: FunctionType) -> Description:
        """A twin of a foreign function, which the compiler runs itself."""
        twin = sources.twin(function)
        self._evaluated.add(self.number(twin))
        return self.value(twin)

    def function(self, function: FunctionType) -> Description:
        """None if it has no source."""
        code = function.__code__
        path = digest = ""
        if library.module_with(function.__globals__) is None:
            source = sources.source_of(function)
            if source is None:
                return None
            path, digest = source.path, source.digest
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        positional = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
        return [
            "function",
            self.namespace(function.__globals__),
            [path, digest, sources.place_of(code)],
            [[name, self.number(cell)] for name, cell in cells],
            self.pairs(defaults | (function.__kwdefaults__ or {})),
            classes.attribute_names(function),
        ]
