"""Copies a function that no import can make again, such as a script's or a closure."""

import ast
import builtins
import json
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from cutec._stand_in import library, primitives
from cutec._stand_in.describing import Description
from cutec._stand_in.recording.source import FunctionSource
from cutec._stand_in.recording.text import enclosed, indented

if TYPE_CHECKING:
    from cutec._stand_in.recording.values import Values


class Decorated(NamedTuple):
    decorators: list[str]
    # Of the plain function.
    number: int


def _undecorated(value: Any) -> tuple[str, Any] | None:
    if isinstance(value, staticmethod | classmethod):
        return type(value).__name__, value.__func__
    if isinstance(value, property) and not value.fset and not value.fdel:
        return "property", value.fget
    if library.name_of(type(value)) and type(value).__name__ == "Kernel" and not value._receiver:
        return _as_staged(value._function)
    return _as_staged(value) if primitives.is_staged(value) else None


def _as_staged(staged: Any) -> tuple[str, Any]:
    function, is_kernel, has_plain_body = primitives.staged_parts(staged)
    decorator = "cute.kernel" if is_kernel else "cute.jit"
    return decorator + "(preprocess=False)" * has_plain_body, function


def as_decorated(values: "Values", value: Any) -> Decorated | None:
    """None unless it is a function with source, under decorators that can be written again."""
    decorators = []
    while found := _undecorated(value):
        decorators.append(found[0])
        value = found[1]
    description = values.transcript.describe(value) if type(value) is FunctionType else None
    is_copied = values.transcript.kind_of(description) == "function"
    return Decorated(decorators, description[1]) if description and is_copied else None


def _bind(values: "Values", name: str, value: Description) -> str:
    """The variable that holds the value of a function's free name."""
    kind = values.transcript.kind_of(value)
    is_named = kind in ("standard", "module") or (isinstance(value, list) and value[0] == "library")
    if is_named and values.of(value) == name:
        values.names.claim(name, name)
        return name
    local, is_new = values.names.claim(name, value[1] if kind else json.dumps(value))

    def give_value() -> None:
        if (text := values.of(value, local)) != local:
            values.statements.append(f"{local} = {text}")

    if is_new:
        values.later.append(give_value)
    return local


def _free_names(values: "Values", number: int, source: FunctionSource) -> dict[str, str]:
    transcript = values.transcript
    _, home, _, cells, *_ = transcript.ask("object", number)
    used = source.global_names()
    found = {name: value for name, value in transcript.fields[home[1]].items() if name in used}
    for name in sorted(used & vars(builtins).keys() - found.keys()):
        found[name] = ["library", "builtins", name]
    found |= {name: transcript.cells[cell] for name, cell in cells if cell in transcript.cells}
    found.pop("__class__", None)
    return {name: _bind(values, name, value) for name, value in found.items()}


def _parameters(values: "Values", number: int, source: FunctionSource) -> list[str]:
    """With the values that their defaults and annotations had."""
    defaults = dict(values.transcript.ask("object", number)[4])
    annotations = {} if source.is_lambda else values.transcript.annotations[number]

    def written(parameter: ast.arg, stars: str = "") -> str:
        name = parameter.arg
        text = stars + name + (f": {values.of(annotations[name])}" if annotations.get(name) else "")
        equals = " = " if annotations.get(name) else "="
        return f"{text}{equals}{values.of(defaults[name], name)}" if name in defaults else text

    given = source.arguments
    star = [written(given.vararg, "*")] if given.vararg else ["*"] * bool(given.kwonlyargs)
    return [
        *map(written, given.posonlyargs),
        *["/"] * bool(given.posonlyargs),
        *map(written, given.args),
        *star,
        *map(written, given.kwonlyargs),
        *([written(given.kwarg, "**")] if given.kwarg else []),
    ]


def definition(values: "Values", function: Decorated, name: str) -> str:
    source = FunctionSource(values.transcript.objects[function.number])
    # Of one that was never called, only its being there mattered.
    body = "raise NotImplementedError"
    if function.number in values.transcript.called:
        body = source.body(_free_names(values, function.number, source))
        if source.is_lambda:
            body = f"return (\n{indented(body)}\n)" if "\n" in body else f"return {body}"
    heading = enclosed(f"def {name}(", _parameters(values, function.number, source), "):")
    return "\n".join([*[f"@{each}" for each in function.decorators], heading, indented(body)])


def name_prefix_lines(kernel: Any, name: str) -> list[str]:
    prefix = getattr(kernel, "_prefix", "")
    return [f"{name}.set_name_prefix({prefix[:-1]!r})"] if prefix else []


def write(values: "Values", number: int, function: Decorated, hint: str) -> str:
    """Gives its name."""
    value = values.transcript.objects[number]
    own_name = values.transcript.objects[function.number].__code__.co_name
    if own_name == "<lambda>":
        own_name = hint or "function"
    name = values.written[number] = values.names.claim(own_name, number)[0]
    if name != own_name and function.decorators:
        # Kernels and entries are named after their functions.
        inner = indented(f"{definition(values, function, own_name)}\n\nreturn {own_name}")
        values.statements += [f"def {name}():\n{inner}", f"{name} = {name}()"]
    else:
        values.statements.append(definition(values, function, name))
    values.statements += name_prefix_lines(value, name)
    for field, item in (
        values.transcript.fields[number].items() if type(value) is FunctionType else ()
    ):
        if field != "set_name_prefix" and (field, item) != ("__name__", name):
            values.set_later(name, field, item)
    return name
