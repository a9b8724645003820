import functools
import importlib
import sys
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


def public_type(dtype: NumericLike) -> Any:
    """In a process that has imported `cutlass`, its class. Otherwise a `Numeric`, which equals that."""
    numeric, cutlass = to_numeric(dtype), sys.modules.get("cutlass")
    return numeric if cutlass is None else getattr(cutlass, numeric.name, numeric)


def get_stride_rank(stride: Sequence[int]) -> tuple[int, ...]:
    """Each mode's place, counted from the least stride."""
    order = sorted(range(len(stride)), key=stride.__getitem__)
    return tuple(map(order.index, range(len(stride))))


def _is_cute_tensor(value: object) -> bool:
    """Whether it came from `from_dlpack`, under `python -m cutec`."""
    return hasattr(type(value), "_is_host_tensor")


def _without_data(
    shape: Sequence[int], dtype: NumericLike, stride: Sequence[int]
) -> _native.Tensor:
    packed = _type_name(dtype).endswith("_x2")
    return _native.Tensor.without_data(shape, stride, to_numeric(dtype), packed)


class TensorWrapper(_native.Tensor):
    """Borrows a tensor. Its shape and strides count elements, even where a byte holds two.

    `dtype` gives the bits another type of the same width, or packs narrower elements into bytes.
    `alignment_bytes`, which may stand in its place, and `static_layout` are what a kernel that is
    compiled for `compile_time_tensor` may assume.
    """

    alignment_bytes, static_layout = 16, False

    def __init__(
        self,
        tensor: "TensorLike",
        dtype: NumericLike | int | None = None,
        static_layout: bool | None = None,
        *,
        alignment_bytes: int | None = None,
    ) -> None:
        if type(dtype) is int:
            dtype, alignment_bytes = None, dtype
        if type(tensor) is TensorWrapper:
            self.alignment_bytes, self.static_layout = tensor.alignment_bytes, tensor.static_layout
        if alignment_bytes is not None:
            if type(alignment_bytes) is not int or max(alignment_bytes, 0).bit_count() != 1:
                raise ValueError(f"alignment_bytes must be a power of two, not {alignment_bytes!r}")
            self.alignment_bytes = alignment_bytes
        if static_layout is not None:
            self.static_layout = static_layout
        source: Any = tensor
        if _is_cute_tensor(source):
            source = source._memory
        if self._is_fake(source):
            source = _without_data(source.shape, source.dtype, source.stride())
        super().__init__(source, None if dtype is None else to_numeric(dtype))
        self.runtime_tensor: Any = (
            tensor.runtime_tensor if type(tensor) is TensorWrapper else tensor
        )

    @classmethod
    def fake(cls, shape: Sequence[int], dtype: NumericLike, stride: Sequence[int] = ()) -> Self:
        """A tensor with no data, for compiling ahead. With no `stride` it is row-major."""
        return cls(_without_data(shape, dtype, stride))

    @property
    def dtype(self) -> Any:
        return public_type(super().dtype)

    def check_alignment(self) -> None:
        """Raises unless it is as aligned as `compile_time_tensor` says."""
        if self.data_ptr % self.alignment_bytes:
            raise ValueError(f"{self} must be aligned to {self.alignment_bytes} bytes")
        unit = 1 if self.static_layout else self._aligned_elements()
        if any(n > 1 and x != 1 and x % unit for n, x in zip(self.shape, self.stride)):
            raise ValueError(f"the strides of {self} must be 1, or divisible by {unit}")

    def _aligned_elements(self) -> int:
        return max(8 * self.alignment_bytes // super().dtype.width, 1)

    @property
    def compile_time_tensor(self) -> Any:
        """Its like, with no data. In a process that has imported `cutlass`, that is a fake tensor."""
        if _is_cute_tensor(self.runtime_tensor):
            return self.runtime_tensor
        if "cutlass" not in sys.modules:
            return TensorWrapper.fake(self.shape, self.dtype, self.stride)
        cute = importlib.import_module("cutlass.cute")
        # A mode of one element is never the innermost.
        ranks = get_stride_rank([2 * x + (n == 1) for n, x in zip(self.shape, self.stride)])
        unit = self._aligned_elements()
        free = [cute.sym_int(divisibility=1 if rank else unit) for rank in ranks]
        return cute.runtime.make_fake_compact_tensor(
            self.dtype,
            self.shape if self.static_layout else tuple(free),
            stride_order=ranks,
            assumed_align=self.alignment_bytes,
        )

    def to(self, dtype: Any = None, device: Any = None) -> Any:
        """As PyTorch's `to`, of the tensor that it borrows."""
        tensor = importlib.import_module("torch").from_dlpack(self._lender())
        return tensor.to(dtype=dtype, device=device)

    def cuda(self) -> Any:
        return self.to(device="cuda")

    def cpu(self) -> Any:
        return self.to(device="cpu")

    def __dlpack__(self, **options: Any) -> Any:
        return self._lender().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._lender().__dlpack_device__()

    def _lender(self) -> Any:
        given = self.runtime_tensor
        lender = given._source if _is_cute_tensor(given) else given
        if self._is_fake(lender) or not hasattr(lender, "__dlpack__"):
            raise ValueError("a fake tensor has no data to lend")
        return lender

    def __repr__(self) -> str:
        return f"TensorWrapper({super().dtype.name}, shape={self.shape}, stride={self.stride})"


TensorLike = SupportsDLPack | _native.Tensor


def is_tensor(value: object) -> bool:
    # Much quicker than asking the protocol.
    return (
        hasattr(value, "__dlpack__") or isinstance(value, _native.Tensor) or _is_cute_tensor(value)
    )


def to_wrapper(tensor: TensorLike) -> TensorWrapper:
    return tensor if isinstance(tensor, TensorWrapper) else TensorWrapper(tensor)
