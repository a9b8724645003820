"""The module `_cutec_layout`. As in CuTe DSL, layouts exist only while something is compiled."""

from typing import Any, NoReturn

from cutec._stand_in import library
from cutec._stand_in.primitives import is_dynamic, only_in_jit, outside_jit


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


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    library.name_value(globals().setdefault(name, only_in_jit(name)), "_cutec_layout", name)
    return globals()[name]


for _each in (Layout, ComposedLayout, Swizzle, ScaledBasis, rank, is_static):
    library.name_value(_each, "_cutec_layout", _each.__name__)
