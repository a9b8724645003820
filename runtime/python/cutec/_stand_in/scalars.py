"""Typed numbers in plain Python. A float keeps Python's precision until a call or a compile takes it."""

import math
import operator
from collections.abc import Callable
from typing import Any

_classes: dict[str, Any] = {}
_known: set[type] = set()


def is_scalar(value: object) -> bool:
    return type(value) in _known


def constant(value: Any) -> Any:
    if type(value) in _known:
        return value._number
    return value if isinstance(value, int | float) else None


def dtype_of(value: Any) -> Any:
    if type(value) in _known:
        return type(value)
    if not isinstance(value, int | float):
        raise TypeError(f"expected a number, but got a '{type(value).__name__}'")
    if isinstance(value, bool | float):
        return _classes["bool" if isinstance(value, bool) else "f32"]
    return _classes["i32" if -(2**31) <= value < 2**31 else "i64"]


def _converter(cls: Any) -> Callable[[Any], Any]:
    if cls.is_float or cls.width == 1:
        return float if cls.is_float else bool
    least, greatest = cls.min, cls.max

    def to_integer(value: Any) -> int:
        if isinstance(value := getattr(value, "_number", value), float):
            return 0 if math.isnan(value) else int(max(least, min(greatest, value)))
        number = int(value)
        return int((number - least) % (greatest - least + 1) + least)

    return to_integer


def _common(left: Any, right: Any) -> Any:
    """A float before an integer, then the wider, then the unsigned."""
    return max(
        dtype_of(left),
        dtype_of(right),
        _classes["i8"],
        key=lambda cls: (cls.is_float, cls.width, not getattr(cls, "signed", True)),
    )


def _binary(name: str, reflected: bool) -> Callable[[Any, Any], Any]:
    compute = getattr(operator, f"__{name}__")

    def method(self: Any, other: Any) -> Any:
        if constant(other) is None:
            return NotImplemented
        cls = _common(self, other)
        operands = cls(self)._number, cls(other)._number
        result = compute(*(reversed(operands) if reflected else operands))
        if isinstance(result, bool) or (
            type(self) is type(other) and isinstance(self._number, bool)
        ):
            return _classes["bool" if name not in ("add", "sub", "mul") else "i32"](result)
        return (_classes["f32"] if name == "truediv" and not cls.is_float else cls)(result)

    return method


_ARITHMETIC = "add sub mul truediv floordiv mod pow lshift rshift and or xor".split()
_METHODS: dict[str, Callable[..., Any]] = {
    **{
        f"__{name}__": _binary(name, False) for name in [*_ARITHMETIC, *"eq ne lt le gt ge".split()]
    },
    **{f"__r{name}__": _binary(name, True) for name in _ARITHMETIC},
    "__neg__": lambda self: type(self)(-self._number),
    "__abs__": lambda self: type(self)(abs(self._number)),
    "__invert__": lambda self: type(self)(~self._number if self.width > 1 else not self._number),
    "__bool__": lambda self: bool(self._number),
    "__int__": lambda self: int(self._number),
    "__float__": lambda self: float(self._number),
    "__hash__": lambda self: hash(self._number),
    "__repr__": lambda self: f"{type(self).__name__}({self._number})",
    "__str__": lambda self: str(self._number),
    "__format__": lambda self, spec: format(self._number, spec),
    "__reduce__": lambda self: (type(self), (self._number,)),
}


def scalar_class(cls: Any, name: str) -> None:
    convert = _converter(cls)
    refuse_subclass = cls.__new__

    def new(own: type, value: Any, *, loc: Any = None, ip: Any = None) -> Any:
        if own is not cls:
            return refuse_subclass(own)
        if isinstance(value, str | bytes):
            raise TypeError(f"cannot convert a '{type(value).__name__}' to {cls.__name__}")
        made: Any = object.__new__(own)
        made._number = convert(value)
        return made

    for method, function in _METHODS.items():
        setattr(cls, method, function)
    cls.__new__ = staticmethod(new)
    if not cls.is_float:
        cls.__index__ = _METHODS["__int__"]
    _classes[name] = cls
    _known.add(cls)
