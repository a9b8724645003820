"""Writes each value that a compile read as an expression, with the statements that it needs."""

import enum
import json
import operator
import os
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cutec._stand_in import library, primitives
from cutec._stand_in.describing import Description
from cutec._stand_in.recording import classes, entries, functions
from cutec._stand_in.recording.text import Names, attribute, enclosed, is_name, keywords
from cutec._stand_in.recording.transcript import Transcript, Unwritable, folder_of

_PUBLIC = ("cutlass", "cutlass.cute", "cutlass.cute.runtime", "cutlass.utils", "cutlass.pipeline")


class Patch(NamedTuple):
    owner: Description
    name: str
    value: Description


def _is_ref(description: Description) -> bool:
    return isinstance(description, list) and description[0] == "ref"


class Values:
    def __init__(self, transcript: Transcript, patches: Sequence[Patch], imports: bool) -> None:
        self.transcript, self._may_import = transcript, imports
        self.names = Names()
        self.folders = set(filter(None, map(folder_of, transcript.imported)))
        self.statements: list[str] = []
        # What must be done before the compile, but not before anything else.
        self.later: list[Callable[[], None]] = []
        self.written: dict[int, str] = {}
        self._imports: list[str] = []
        self._open: set[int] = set()
        # An object that a module holds is the module's own, unless a patch replaces it.
        self._globals = {
            value[1]: (module, name)
            for number, fields in transcript.fields.items()
            if imports and (module := transcript.module_of(number))
            for name, value in fields.items()
            if _is_ref(value) and all(value != each.value for each in patches)
        }

    def finish(self) -> list[str]:
        while self.later:
            self.later.pop(0)()
        return [*sorted(self._imports), *([""] if self._imports else []), *self.statements]

    def module(self, name: str) -> str:
        for package, local in (("cutlass.cute", "cute"), ("cutlass", "cutlass")):
            if f"{name}.".startswith(f"{package}.") and _is_reached_by_attribute(name):
                return local + name.removeprefix(package)
        self.folders |= set(filter(None, [folder_of(name)]))
        local, is_new = self.names.claim(name.rpartition(".")[2], f"module {name}")
        if is_new:
            package, _, last = name.rpartition(".")
            line = (
                f"from {package} import {last}"
                if package and _is_reached_by_attribute(name)
                else f"import {name}"
            )
            self._imports.append(line + ("" if line.endswith(f" {local}") else f" as {local}"))
        return local

    def import_patchers(self) -> None:
        """A module that patches the library does so when it is imported."""
        for _, number, *_ in self.transcript.patches if self._may_import else ():
            for value in filter(_is_ref, self.transcript.fields[number].values()):
                patch = self.transcript.objects[value[1]]
                patch = getattr(patch, "__func__", getattr(patch, "fget", patch))
                home = getattr(patch, "__globals__", {}).get("__name__", "")
                if folder_of(home):
                    self.module(home)

    def owner(self, patch: Patch) -> str:
        return self.module(patch.owner[1]) if patch.owner[0] == "module" else self.of(patch.owner)

    def is_data(self, name: str, value: Description, is_patch: bool) -> bool:
        """False for what an import is sure to give again."""
        if name.startswith("__") and not is_patch:
            return False
        if not _is_ref(value):
            return is_patch or not (isinstance(value, list) and value[0] in ("library", "unknown"))
        found = self.transcript.objects[value[1]]
        kind = self.transcript.ask("object", value[1])[0]
        if kind in ("function", "staged") or isinstance(
            found, property | staticmethod | classmethod
        ):
            function = getattr(found, "__func__", getattr(found, "fget", found))
            function = (
                primitives.staged_parts(function)[0] if primitives.is_staged(function) else function
            )
            return not (
                self._may_import
                and folder_of(getattr(function, "__globals__", {}).get("__name__", ""))
            )
        is_fixed = kind in ("module", "standard") or isinstance(found, enum.Enum)
        return kind == "foreign" or not (is_fixed or self.transcript.definition_name(found))

    def callee(self, target: Description) -> str:
        """An object that is called stands for its `__call__`."""
        method = self.transcript.objects[target[1]] if _is_ref(target) else None
        receiver = getattr(method, "__self__", None)
        for name in ("__call__", getattr(method, "__name__", "")) if receiver is not None else ():
            if getattr(type(receiver), name, None) is method.__func__:  # type: ignore[union-attr]
                # The compile found the function through the method, so the class has not given it.
                cls = next(each for each in type(receiver).__mro__ if name in vars(each))
                self.transcript.read_field(cls, name)
                made = self.of(self.transcript.describe(receiver), "self")
                return made if name == "__call__" else attribute(made, name)
        return self.of(target)

    def of(self, description: Description, hint: str = "") -> str:
        """`hint` names the variable, if one is needed."""
        if isinstance(description, str) and description[1:] and os.path.isabs(description):
            # A place on this machine. If the kernel needs more than its name, the proof will fail.
            description = (
                os.path.basename(description) if os.path.exists(description) else description
            )
        if not isinstance(description, list):
            return json.dumps(description) if _is_simple_text(description) else repr(description)
        kind, *details = description
        match kind:
            case "ref":
                return self._object(details[0], hint)
            case "library" | "name":
                return self._library(*details)
            case "float":
                return details[0] if details[0][-1].isdigit() else f'float("{details[0]}")'
            case "int":
                return str(details[0])
            case "bytes":
                return repr(bytes(details[0]))
            case "tuple":
                return enclosed("(", map(self.of, details), ",)" if len(details) == 1 else ")")
            case "frozenset":
                return enclosed("frozenset([", map(self.of, details), "])")
            case "slice" | "range" | "list" | "set" | "dict":
                return self._container(kind, details)
            case "scalar" | "member":
                return f"{self.of(details[0])}({self.of(details[1])})"
            case "named tuple":
                return enclosed("restore(", map(self.of, details))
            case "instance":
                return f"restore({self.of(details[0])}, **{self.of(details[1])})"
        raise Unwritable(f"it reads `{details[0]}`, which cutec cannot hold")

    def _container(self, kind: str, items: list[Description]) -> str:
        if kind == "dict":
            pairs = [each[-2:] for each in items]
            return enclosed("{", [f"{self.of(key)}: {self.of(item)}" for key, item in pairs], "}")
        brackets = {"list": ("[", "]"), "set": ("set([", "])")}.get(kind, (f"{kind}(", ")"))
        return enclosed(brackets[0], map(self.of, items), brackets[1])

    def _library(self, module: str, path: str) -> str:
        if module == "builtins":
            return path
        top = path.partition(".")[0]
        own = getattr(sys.modules.get(module), top, None) if top else None
        for public in _PUBLIC if own is not None else ():
            home = library.module(public)
            if top in dir(home) and getattr(home, top) is own:
                module = public
                break
        return f"{self.module(module)}.{path}" if path else self.module(module)

    def _imported(self, number: int) -> str | None:
        if not self._may_import or self.transcript.ask("object", number)[0].startswith("foreign"):
            return None
        if module := self.transcript.module_of(number):
            return self.module(module)
        if name := self.transcript.definition_name(self.transcript.objects[number]):
            return f"{self.module(name[0])}.{name[1]}"
        if number in self._globals and self.transcript.ask("object", number)[0] != "standard":
            return attribute(self.module(self._globals[number][0]), self._globals[number][1])
        return None

    def _object(self, number: int, hint: str) -> str:
        if number in self.written:
            return self.written[number]
        if number in self.transcript.twins:
            return self.of(self.transcript.twins[number], hint)
        value = self.transcript.objects[number]
        if isinstance(value, enum.Enum):
            cls = self.of(self.transcript.describe(type(value)))
            is_named = value._name_ in type(value).__members__
            return attribute(cls, value._name_) if is_named else f"{cls}({value._value_!r})"
        if imported := self._imported(number):
            return imported
        if number in self._open:
            raise Unwritable(f"a `{type(value).__name__}` that it reads holds itself")
        self._open.add(number)
        if function := functions.as_decorated(self, value):
            text = functions.write(self, number, function, hint)
        else:
            text = (
                classes.write(self, number)
                or entries.write(self, value)
                or self._made(number, hint)
            )
        self._open.remove(number)
        is_shared = self.transcript.mentions[number] > 1 and text.endswith((")", "]", "}"))
        if is_shared and number not in self.written:
            return self.assign(number, hint or type(value).__name__.lower(), text)
        return text

    def assign(self, number: int, wanted: str, text: str) -> str:
        name = self.written[number] = self.names.claim(wanted, number)[0]
        self.statements.append(f"{name} = {text}")
        return name

    def set_later(self, owner: str, name: str, value: Description) -> None:
        def assign() -> None:
            text = self.of(value, name)
            plain = f"{owner}.{name} = {text}"
            self.statements.append(
                plain if is_name(name) else f"setattr({owner}, {name!r}, {text})"
            )

        self.later.append(assign)

    def fields(self, number: int) -> dict[str, str]:
        read = self.transcript.fields[number]
        return {name: self.of(value, name) for name, value in list(read.items())}

    def _made(self, number: int, hint: str) -> str:
        kind, *details = self.transcript.ask("object", number)
        match kind:
            case "list" | "set" | "dict":
                return self._container(kind, details)
            case "instance":
                cls, base, items, _ = details
                is_container = base[2] in ("list", "set", "dict")
                given = [self._container(base[2], items)] if is_container else map(self.of, items)
                return enclosed("restore(", [self.of(cls), *given, *keywords(self.fields(number))])
            case "module":
                return enclosed(
                    f"{self.module('types')}.SimpleNamespace(", keywords(self.fields(number))
                )
            case "call":
                return self._call(number, hint, *details)
            case "standard" if number not in self.transcript.lacking:
                return self._library(*details)
            case "foreign value" if number not in self.transcript.operations:
                return self.of(details[1])
            case "foreign value":
                return self._replayed(number, hint, details[0], False, self.of(details[1]))
            case "standard" | "foreign":
                return self._replayed(number, hint, *self.transcript.ask("foreign", number)[:2])
        raise Unwritable(details[0])

    def _call(
        self, number: int, hint: str, callee: Any, args: Any, kwargs: Any, attributes: Any
    ) -> str:
        maker = self.transcript.objects[callee[1]] if _is_ref(callee) else None
        if maker is operator.getitem or maker is types.GenericAlias:
            return (
                enclosed(f"{self.of(args[0])}[", map(self.of, args[1][1:]), "]")
                if args[1]
                else self.of(args[0][1])
            )
        named = keywords({name: self.of(value) for name, value in kwargs})
        text = enclosed(f"{self.of(callee)}(", [*map(self.of, args), *named])
        if attributes:
            text = self.assign(number, hint, text)
            for name, value in attributes:
                self.set_later(text, name, value)
        return text

    def _replayed(
        self, number: int, hint: str, title: str, is_function: bool, value: str = ""
    ) -> str:
        options = ["is_function=True"] * is_function + [f"value={value}"] * bool(value)
        made = enclosed("replayed(", [self.of(title), *options])
        name = self.assign(number, hint or title.rpartition(".")[2], made)

        def add_answers() -> None:
            for operation, args, kwargs, (outcome, *result) in self.transcript.operations[number]:
                text = self.of(result[0]) + (f"({result[1]!r})" if outcome == "raise" else "")
                parts = [name, self.of(operation), self.of(args), self.of(kwargs), text]
                self.statements.append(enclosed("answer(", parts))

        self.later.append(add_answers)
        return name


def _is_reached_by_attribute(module: str) -> bool:
    """A package may have another use for a submodule's name."""
    package, _, name = module.rpartition(".")
    return not package or getattr(library.module(package), name, None) is library.module(module)


def _is_simple_text(value: object) -> bool:
    return isinstance(value, str) and value.isascii() and value.isprintable()
