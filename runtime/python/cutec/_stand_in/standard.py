"""Objects of Python's standard library. The compiler has its own modules, and makes them again."""

import builtins
import collections
import contextlib
import functools
import operator
import os
import sys
import types
from collections.abc import Callable
from typing import Any

from cutec._stand_in import library

# What to call, its arguments and keywords, and the attributes to set on the result.
type Recipe = tuple[Any, Any, dict[str, Any], dict[str, Any]]

# The builtins that the compiler lacks.
LEFT_TO_PYTHON = ("open", "complex", "bytearray", "memoryview")
_FOLDER = os.path.dirname(os.__file__) + os.sep
_BUILTIN_CLASSES = {
    id(getattr(types, name)): name
    for name in "FunctionType BuiltinFunctionType MethodType ModuleType NoneType GeneratorType "
    "EllipsisType NotImplementedType MappingProxyType".split()
}


def is_pythons_namespace(variables: dict[str, Any]) -> bool:
    package = str(variables.get("__name__", "")).partition(".")[0]
    # A program's own module may have the name of one.
    return package in sys.stdlib_module_names and (variables.get("__file__") or _FOLDER).startswith(
        _FOLDER
    )


def is_pythons(value: type | types.ModuleType) -> bool:
    home = sys.modules.get(value.__module__) if isinstance(value, type) else value
    return home is not None and is_pythons_namespace(vars(home))


def _leads_to(module: str, path: str, value: object) -> bool:
    home = sys.modules.get(module)
    if home is None or not is_pythons(home):
        return False
    try:
        return operator.attrgetter(path)(home) is value
    except AttributeError:
        return False


def name_of(value: Any) -> tuple[str, str] | None:
    """The module and the path within it."""
    cls = type(value)
    if issubclass(cls, types.ModuleType):
        # The compiler's `sys` describes the compiler.
        name = "os.path" if value is os.path else value.__name__
        return (name, "") if is_pythons(value) and value is not sys else None
    if any(value is getattr(builtins, name) for name in LEFT_TO_PYTHON):
        return None
    if id(value) in _BUILTIN_CLASSES:
        return "types", _BUILTIN_CLASSES[id(value)]
    if not isinstance(value, type) and not is_pythons(cls):
        return None
    if value is getattr(sys.modules.get("dataclasses"), "MISSING", None):
        return "dataclasses", "MISSING"
    module = getattr(getattr(value, "__objclass__", value), "__module__", None)
    path = getattr(
        value,
        "_name" if cls.__module__ == "typing" and not isinstance(value, type) else "__qualname__",
        None,
    )
    if not isinstance(module, str) or not isinstance(path, str):
        return None
    homes = ["os.path"] if module in ("posixpath", "genericpath") else [module.lstrip("_"), module]
    return next(((home, path) for home in homes if _leads_to(home, path, value)), None)


def counterpart(value: Any) -> Any:
    """The library's own object for one of the host's, or None."""
    cls = value if isinstance(value, type) else type(value)
    if cls.__name__ == "CUstream" and cls.__module__.startswith("cuda."):
        own = library.module("cutec._driver").CUstream
        return own if value is cls else own(int(value))
    return value._seen_as if value is not cls and hasattr(cls, "_is_host_tensor") else None


def _made(callee: Any, *args: Any, **attributes: Any) -> Recipe:
    return callee, args, {}, attributes


def _alias(value: Any) -> Recipe | None:
    import typing

    origin, args = typing.get_origin(value), typing.get_args(value)
    if origin is None or name_of(value):
        return None
    if origin in (typing.Union, types.UnionType):
        return _made(operator.getitem, typing.Union, args)
    return _made(types.GenericAlias, origin, args)


def _function(value: Any) -> Recipe | None:
    if value.__code__ is _CONTEXT_MANAGER.__code__:
        return _made(contextlib.contextmanager, value.__wrapped__)
    if value.__code__ is _DISPATCHER.__code__:
        return _made(functools.singledispatch, value.__wrapped__, registry=dict(value.registry))
    return None


def has_cached_results(value: Any) -> bool:
    """Only CPython can look in such a cache, so it makes the calls that it can."""
    return type(value) is _CACHE and value.cache_info().currsize > 0


def _cached_function(value: Any) -> Recipe | None:
    return None if has_cached_results(value) else _made(functools.lru_cache, value.__wrapped__)


def _builtin_method(value: Any) -> Recipe | None:
    is_container = type(value.__self__) in (list, dict, set, tuple, str)
    return _made(getattr, value.__self__, value.__name__) if is_container else None


def _context_variable(value: Any) -> Recipe:
    try:
        return type(value), [value.name], {"default": value.get()}, {}
    except LookupError:
        return _made(type(value), value.name)


_CONTEXT_MANAGER: Any = contextlib.contextmanager(iter)
_CACHE: Any = type(functools.cache(len))
_DISPATCHER: Any = functools.singledispatch(len)
_RECIPES: dict[str, Callable[[Any], Recipe | None]] = {
    "builtins.function": _function,
    "builtins.builtin_function_or_method": _builtin_method,
    "builtins.method": lambda x: _made(types.MethodType, x.__func__, x.__self__),
    "builtins.property": lambda x: _made(property, x.fget, x.fset, x.fdel),
    "builtins.staticmethod": lambda x: _made(staticmethod, x.__func__),
    "builtins.classmethod": lambda x: _made(classmethod, x.__func__),
    "builtins.mappingproxy": lambda x: _made(types.MappingProxyType, dict(x)),
    "builtins.object": lambda x: _made(object),
    "functools.partial": lambda x: (functools.partial, [x.func, *x.args], x.keywords, vars(x)),
    "functools.partialmethod": lambda x: (type(x), [x.func, *x.args], x.keywords, {}),
    "functools._lru_cache_wrapper": _cached_function,
    "functools.cached_property": lambda x: _made(type(x), x.func, attrname=x.attrname),
    "functools.singledispatchmethod": lambda x: _made(
        type(x), x.func, registry=dict(x.dispatcher.registry)
    ),
    "collections.OrderedDict": lambda x: _made(collections.OrderedDict, tuple(x.items())),
    "collections.defaultdict": lambda x: _made(type(x), x.default_factory, dict(x)),
    "collections.Counter": lambda x: _made(collections.Counter, dict(x)),
    "collections.deque": lambda x: _made(collections.deque, tuple(x), x.maxlen),
    "collections.ChainMap": lambda x: _made(type(x), **vars(x)),
    "collections.UserDict": lambda x: _made(type(x), **vars(x)),
    "collections.UserList": lambda x: _made(type(x), **vars(x)),
    "string.Template": lambda x: _made(type(x), x.template),
    "operator.attrgetter": lambda x: _made(type(x), *x.__reduce__()[1]),
    "operator.itemgetter": lambda x: _made(type(x), *x.__reduce__()[1]),
    "dataclasses.InitVar": lambda x: _made(operator.getitem, type(x), x.type),
    "typing.TypeVar": lambda x: _made(type(x), x.__name__),
    "typing.ForwardRef": lambda x: _made(type(x), x.__forward_arg__),
    "typing.TypeAliasType": lambda x: _made(operator.getitem, (x.__value__,), 0),
    "logging.Logger": lambda x: _made(type(x), x.name),
    "logging.RootLogger": lambda x: _made(type(x).__base__),
    "_contextvars.ContextVar": _context_variable,
}


def recipe(value: Any) -> Recipe | None:
    cls = type(value)
    if make := _RECIPES.get(f"{cls.__module__}.{cls.__qualname__}"):
        return make(value)
    return _alias(value) if cls.__module__ in ("typing", "types", "collections.abc") else None
