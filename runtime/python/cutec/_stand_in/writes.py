"""Reads the values that `cutec/_python/sending.cute` describes, and applies a compile's writes."""

import collections
import contextlib
import operator
import sys
import types
from collections.abc import Callable
from typing import Any

from cutec._stand_in import classes, library
from cutec._stand_in.describing import Description, LeftByCompile, Namespace

_RENAMED = {"cutec": "cutec._language", "cuda.bindings.driver": "cutec._driver"}
_PLAIN: dict[str, Callable[..., Any]] = {
    "float": float,
    "int": lambda digits: int(digits, 16),
    "bytes": bytes,
    "opaque": LeftByCompile,
    "singleton": lambda name: getattr(types, name)(),
}


def _instance(cls: Any, fields: dict[str, Any]) -> Any:
    made = object.__new__(cls)
    for name, value in fields.items():
        object.__setattr__(made, name, value)
    return made


_OF_PARTS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda *pairs: dict(pairs),
    "slice": slice,
    "range": range,
    "scalar": operator.call,
    "member": operator.call,
    "named tuple": tuple.__new__,
    "instance": _instance,
}


def _contents(value: Any) -> list[Any]:
    if type(value) in (list, set):
        return list(value)
    table = value if type(value) is dict else classes.attributes(value)
    return [*table, *table.values()]


def _generator_states(values: tuple[Any, ...]) -> list[tuple[Any, Any]]:
    generator: Any = getattr(sys.modules.get("random"), "Random", ())
    states = []
    for each in values:
        if isinstance(each, generator):
            # One that draws from the system has none.
            with contextlib.suppress(NotImplementedError):
                states.append((each, each.getstate()))
    return states


class ChangedArgument(TypeError):
    """If it changed only copies, the compiler can still run the function itself."""

    def __init__(self, only_copies: bool) -> None:
        super().__init__(
            "a function that runs only in Python changed its argument, and compile-time code "
            "would not see that; use its result"
        )
        self.only_copies = only_copies


class Reader:
    def __init__(self, objects: list[Any]) -> None:
        self._objects = objects
        # The copies of what only the compiler has, and that a call could change.
        self._copies: list[Any] = []

    def value(self, description: Description) -> Any:
        if not isinstance(description, list):
            return description
        kind, *details = description
        if kind == "ref":
            found = self._objects[details[0]]
            return library.module(found.name) if type(found) is Namespace else found
        if kind == "name":
            try:
                home = library.module(_RENAMED.get(details[0]) or details[0])
                return operator.attrgetter(details[1])(home)
            except (ImportError, AttributeError):
                return LeftByCompile(f"the class `{details[1]}`")
        if kind in _PLAIN:
            return _PLAIN[kind](*details)
        parts = [self.value(each) for each in details]
        if kind in ("instance", "member", "named tuple") and type(parts[0]) is LeftByCompile:
            return LeftByCompile(f"an object of {parts[0].what}")
        made = _OF_PARTS[kind](*parts)
        if kind in ("list", "set", "dict", "instance"):
            self._copies.append(made)
        return made

    def call(self, function: Callable[..., Any], args: Description, kwargs: Description) -> Any:
        positional, keywords = self.value(args), self.value(kwargs)
        given = [
            each for each in (*positional, *keywords.values()) if type(each) in (list, dict, set)
        ]
        before = {id(each): _contents(each) for each in (*given, *self._copies)}
        states = _generator_states(positional)
        result = function(*positional, **keywords)

        def is_changed(value: Any) -> bool:
            old, new = before[id(value)], _contents(value)
            return len(old) != len(new) or any(map(operator.is_not, old, new))

        if changed := set(map(id, filter(is_changed, (*given, *self._copies)))):
            # The compiler may make the call again, and must then draw the same numbers.
            for each, state in states:
                each.setstate(state)
            raise ChangedArgument(only_copies=changed <= set(map(id, self._copies)))
        return result

    def exception(
        self, kinds: list[Description], args: Description, fields: list[Any]
    ) -> BaseException | None:
        """Of the nearest class that CPython has. No constructor runs, as the compiler's has."""
        for cls in map(self.value, kinds):
            if isinstance(cls, type) and issubclass(cls, BaseException):
                made, given = cls.__new__(cls), self.value(args)
                made.args = given if isinstance(given, tuple) else ()
                vars(made).update(
                    {name: self.value(each) for name, each in fields if name != "args"}
                )
                return made
        return None

    def apply(self, kind: str, number: int, *details: Any) -> None:
        owner = self._objects[number]
        if kind == "cell":
            owner.cell_contents = self.value(details[0])
        elif kind == "fill":
            self._fill(owner, [self.value(each) for each in details[0]])
        elif type(owner) is Namespace and kind == "set":
            owner.variables[details[0]] = self.value(details[1])
        elif type(owner) is Namespace:
            owner.variables.pop(details[0], None)
        else:
            # The program's own `__setattr__` has run in the compiler.
            base = type if isinstance(owner, type) else object
            change = base.__setattr__ if kind == "set" else base.__delattr__
            change(owner, details[0], *map(self.value, details[1:]))

    def _fill(self, container: Any, items: list[Any]) -> None:
        """A subclass's own methods have run in the compiler."""
        bases = (collections.OrderedDict, collections.deque, dict, list, set)
        base: Any = next(each for each in bases if isinstance(container, each))
        known = set(container) if isinstance(container, dict) else set()
        base.clear(container)
        if not isinstance(container, dict):
            (base.update if base is set else base.extend)(container, items)
            return
        half = len(items) // 2
        for key, item in zip(items[:half], items[half:], strict=True):
            # Such a new entry is usually a cache's, which the next compile can fill again.
            if key in known or LeftByCompile not in (type(key), type(item)):
                base.__setitem__(container, key, item)
