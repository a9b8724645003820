"""The module `_cutec_layout`. As in CuTe DSL, layouts exist only while something is compiled."""

from collections.abc import Callable
from typing import Any, NoReturn

from cutec._stand_in import library
from cutec._stand_in.primitives import ceil_div as _ceil_div
from cutec._stand_in.primitives import constant, is_dynamic, only_in_jit, outside_jit

# In CuTe DSL, plain Python can call these with some integers or tuples.
_ON_TUPLES = """append ceil_div depth dice flatten get group_modes has_underscore idx2crd is_congruent
    is_weakly_congruent prepend product product_each product_like round_up select shape slice_""".split()
_ARITHMETIC = {"ceil_div": _ceil_div, "round_up": lambda a, b: _ceil_div(a, b) * b}


class _OnlyInJit:
    def __new__(cls, /, *args: Any, **kwargs: Any) -> NoReturn:
        raise outside_jit(f"`{cls.__name__}`")


class Layout(_OnlyInJit): ...


class ComposedLayout(_OnlyInJit): ...


class Swizzle(_OnlyInJit): ...


class ScaledBasis(_OnlyInJit): ...


def rank(a: Any, mode: Any = (), **location: Any) -> int:
    a = a if isinstance(a, tuple | list | int) else a.shape
    for index in (mode,) if isinstance(mode, int) else mode:
        a = a[index]
    return len(a) if isinstance(a, tuple | list) else 1


def is_static(x: Any, **location: Any) -> bool:
    return not is_dynamic(x)


def _on_tuples(name: str) -> Callable[..., Any]:
    """The compiler works it out, unless it is arithmetic that host code does at every call."""

    def function(*args: Any, **kwargs: Any) -> Any:
        from cutec._stand_in.compiling import call_statically

        numbers = [*map(constant, args)]
        if (
            name in _ARITHMETIC
            and not kwargs
            and [*map(type, numbers)] == [int, int]
            and numbers[1] > 0
        ):
            return _ARITHMETIC[name](*args)
        return call_statically(function, args, kwargs)

    function.__name__ = function.__qualname__ = name
    return function


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    function = _on_tuples(name) if name in _ON_TUPLES else only_in_jit(name)
    library.name_value(globals().setdefault(name, function), "_cutec_layout", name)
    return globals()[name]


for _each in (Layout, ComposedLayout, Swizzle, ScaledBasis, rank, is_static):
    library.name_value(_each, "_cutec_layout", _each.__name__)
