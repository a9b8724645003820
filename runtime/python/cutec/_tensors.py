import functools
from collections.abc import Sequence
from typing import Any, Protocol, Self, runtime_checkable

from cutec import _native
from cutec._native import Numeric


@runtime_checkable
class SupportsDLPack(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __dlpack_device__(self) -> Any: ...


class NumericLike(Protocol):
    """Marks what takes a `Numeric`, a type of PyTorch's or NumPy's, or the name of one."""


def _type_name(dtype: NumericLike) -> str:
    return dtype.__name__ if isinstance(dtype, type) else str(dtype)


_parse_numeric = functools.cache(_native.parse_numeric)


def to_numeric(dtype: NumericLike) -> Numeric:
    return dtype if isinstance(dtype, Numeric) else _parse_numeric(_type_name(dtype))


def _without_data(
    shape: Sequence[int], dtype: NumericLike, stride: Sequence[int]
) -> _native.Tensor:
    packed = _type_name(dtype).endswith("_x2")
    return _native.Tensor.without_data(shape, stride, to_numeric(dtype), packed)


class TensorWrapper(_native.Tensor):
    """Borrows a tensor. Its shape and strides count elements, even where a byte holds two.

    `dtype` gives the bits another type of the same width, or makes each byte two 4-bit elements.
    """

    def __init__(self, tensor: "TensorLike", dtype: NumericLike | None = None) -> None:
        source: Any = tensor
        if self._is_fake(source):
            source = _without_data(source.shape, source.dtype, source.stride())
        super().__init__(source, None if dtype is None else to_numeric(dtype))
        self.runtime_tensor = tensor

    @classmethod
    def fake(cls, shape: Sequence[int], dtype: NumericLike, stride: Sequence[int] = ()) -> Self:
        """A tensor with no data, for compiling ahead. With no `stride` it is row-major."""
        return cls(_without_data(shape, dtype, stride))

    @property
    def compile_time_tensor(self) -> "TensorWrapper":
        return TensorWrapper.fake(self.shape, self.dtype, self.stride)

    def __repr__(self) -> str:
        return f"TensorWrapper({self.dtype.name}, shape={self.shape}, stride={self.stride})"


TensorLike = SupportsDLPack | _native.Tensor


def is_tensor(value: object) -> bool:
    # Much quicker than asking the protocol.
    return hasattr(value, "__dlpack__") or isinstance(value, _native.Tensor)


def to_wrapper(tensor: TensorLike) -> TensorWrapper:
    return tensor if isinstance(tensor, TensorWrapper) else TensorWrapper(tensor)
