"""Copies a class that no import can make again, with the attributes that a compile read."""

import enum
from types import FunctionType
from typing import TYPE_CHECKING, Any

from cutec._stand_in import library, primitives
from cutec._stand_in.recording import functions
from cutec._stand_in.recording.text import enclosed, indented, is_name, keywords

if TYPE_CHECKING:
    from cutec._stand_in.recording.values import Values

# A class statement, or a decorator on it, gives these again.
_IMPLIED = {"__module__", "__qualname__", "__annotations__", "__doc__", "__abstractmethods__"}
_IMPLIED |= {"__slots__", "__match_args__", "__members__", "_distinct_"}
# Their work is in the fields that are restored.
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__init_subclass__")
_TRUE_BY_DEFAULT = ("init", "repr", "eq", "match_args", "compare")


def _unusual_options(values: "Values", options: list[list[Any]]) -> list[str]:
    return keywords(
        {
            name: values.of(value)
            for name, value in options
            if name == "default" or (value or False) != (name in _TRUE_BY_DEFAULT)
        }
    )


class _Statement:
    def __init__(self, values: "Values", number: int) -> None:
        self._values, self._number = values, number
        self._cls = values.transcript.objects[number]
        _, self._meta, _, self._bases, *_, self._made_by = values.transcript.ask("object", number)
        self.decorators: list[str] = []
        self._lines: list[str] = []
        self._given = set(_IMPLIED)

    def _of(self, value: Any) -> str:
        return self._values.of(self._values.transcript.describe(value))

    def _heading(self) -> list[str]:
        if self._made_by[0] == "named tuple":
            return [f"{self._values.module('typing')}.NamedTuple"]
        kind_of = self._values.transcript.kind_of
        bases = [self._values.of(each) for each in self._bases if kind_of(each) != "foreign"]
        if all(type(self._cls) is not type(base) for base in self._cls.__bases__):
            bases.append(f"metaclass={self._values.of(self._meta)}")
        return [each for each in bases if each != "object"]

    def _add_members(self) -> None:
        for name, member in self._cls.__members__.items():
            self._lines.append(f"{name} = {self._of(member._value_)}")
            self._given.add(name)
        inherited = [
            name for name in ("__str__", "__repr__", "__format__") if name in vars(self._cls)
        ]
        for name in inherited:
            method = vars(self._cls)[name]
            if type(method) is not FunctionType or method.__module__ == "enum":
                self._given.add(name)

    def _field_defaults(self) -> dict[str, str]:
        values, (kind, *details) = self._values, self._made_by
        if kind == "named tuple":
            return {name: values.of(value) for name, value in details[1]}
        if kind != "dataclass":
            return {}
        module = values.module("dataclasses")
        self.decorators.append(
            enclosed(f"{module}.dataclass(", _unusual_options(values, details[0]))
        )
        if vars(self._cls).get("__hash__") is None:
            self._given.add("__hash__")
        fields = {name: _unusual_options(values, options) for name, options in details[1]}
        return {
            name: given[0].removeprefix("default=")
            if len(given) == 1 and given[0].startswith("default=")
            else enclosed(f"{module}.field(", given)
            for name, given in fields.items()
            if given
        }

    def _add_fields(self) -> None:
        defaults = self._field_defaults()
        annotated = vars(self._cls).get("__annotations__", {})
        for name in self._made_by[1] if self._made_by[0] == "named tuple" else annotated:
            annotation = primitives.annotation(self._cls, name) or object
            default = f" = {defaults[name]}" if name in defaults else ""
            self._lines.append(f"{name}: {self._of(annotation)}{default}")
        self._given |= defaults.keys()
        if any(each.endswith(("struct", "union")) for each in self.decorators):
            self._given |= annotated.keys()

    def _add_attribute(self, owner: str, name: str, item: Any) -> None:
        values, member = self._values, vars(self._cls).get(name)
        method = functions.as_decorated(values, member) if is_name(name) else None
        path = values.transcript.objects[method.number].__code__.co_qualname if method else ""
        if method and path.startswith(f"{self._cls.__qualname__}.") and "<lambda>" not in path:
            if method.number in values.transcript.called or name not in _CONSTRUCTORS:
                self._lines.append(f"\n{functions.definition(values, method, name)}\n")
            prefix = functions.name_prefix_lines(member, f"{owner}.{name}")
            values.later.append(lambda: values.statements.extend(prefix))
        elif isinstance(item, list) or not is_name(name) or isinstance(self._cls, enum.EnumType):
            # It may lead back to this class.
            values.set_later(owner, name, item)
        else:
            self._lines.append(f"{name} = {values.of(item)}")

    def write(self, owner: int) -> str:
        """`owner` is the object that the name stands for, once the decorators have run."""
        values, cls = self._values, self._cls
        heading = self._heading()
        if isinstance(cls, enum.EnumType):
            self._add_members()
        else:
            self._add_fields()
        name = values.written[owner] = values.names.claim(cls.__name__, owner)[0]
        for field, item in list(values.transcript.fields[self._number].items()):
            if field not in self._given:
                self._add_attribute(name, field, item)
        opening = enclosed(f"class {name}(", heading, "):") if heading else f"class {name}:"
        body = indented("\n".join(self._lines).strip("\n") or "pass")
        values.statements.append(
            "\n".join([*[f"@{each}" for each in self.decorators], opening, body])
        )
        if name != cls.__name__:
            values.statements.append(f"{name}.__name__ = {cls.__name__!r}")
        return name


def write(values: "Values", number: int) -> str | None:
    """Gives its name, or None if it is neither a class nor a `cute.struct`."""
    transcript, value = values.transcript, values.transcript.objects[number]
    if transcript.ask("object", number)[0] == "class":
        return _Statement(values, number).write(number)
    if not isinstance(value, library.module("cutlass.cute.structs").struct):
        return None
    statement = _Statement(values, transcript.describe(value._class)[1])
    statement.decorators.append(values.of(transcript.describe(type(value))))
    return statement.write(number)
