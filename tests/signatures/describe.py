"""Prints a public name with its parameters. It runs under CuTe DSL and under cutec."""

import inspect
from types import FunctionType, MethodType
from typing import Any


def _parameter(parameter: Any) -> str:
    stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
    keyword = ":" if parameter.kind == parameter.KEYWORD_ONLY else ""
    optional = "" if parameter.default is parameter.empty else "?"
    return f"{stars}{keyword}{parameter.name}{optional}"


def describe(path: str, found: Any) -> str:
    """`name(a b? :c *rest)`, where `b` is optional and `c` is a keyword."""
    is_class = inspect.isclass(found) and isinstance(found.__init__, FunctionType)
    if not is_class and not isinstance(found, (FunctionType, MethodType)):
        return path
    parameters = inspect.signature(found).parameters.values()
    return f"{path}({' '.join([_parameter(parameter) for parameter in parameters])})"
