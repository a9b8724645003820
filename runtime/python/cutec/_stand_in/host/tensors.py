"""The tensors and pointers of `cute.runtime`, over a framework's memory."""

from typing import Any

from cutec import _native
from cutec._stand_in import library, settings
from cutec._stand_in.arguments import address_of, numeric_type
from cutec._tensors import TensorWrapper, to_numeric

_fakes = library.module("cutec._fakes")
_Array: Any = library.module("cutec._array").Array


class HostTensor(_Array):  # type: ignore[misc]
    """It keeps its source alive. The compiler sees only the type that it has been marked with."""

    _is_host_tensor = True

    def __init__(self, source: Any, assumed_align: int | None, use_32bit_stride: bool) -> None:
        is_fake = _native.Tensor._is_fake(source)
        memory, address, on_device = _native.borrow(TensorWrapper(source) if is_fake else source)
        self._source, self._memory, self._whole = source, memory, memory
        seen_as = _fakes.FakeTensor(
            numeric_type(memory.dtype),
            memory.shape,
            memory.stride,
            None,
            assumed_align,
            "gmem" if on_device or settings.simulated else "generic",
            use_32bit_stride,
        )
        super().__init__((address, memory.shape, memory.stride), seen_as)

    @property
    def element_type(self) -> Any:
        return self._seen_as.dtype

    @element_type.setter
    def element_type(self, dtype: Any) -> None:
        """The same addresses, extents and strides hold elements of another type."""
        if dtype is not self._seen_as.dtype:
            self._memory = _native.reinterpreted(self._whole, to_numeric(dtype))
            self._see_as(self._seen_as.shape, self._seen_as.stride, self._seen_as.order, dtype)

    dtype = element_type

    @property
    def iterator(self) -> Any:
        pointer = super().iterator
        pointer.address = _Address(pointer.address)
        pointer.address.memory = self._whole
        return pointer

    @property
    def __cache_key__(self) -> str:
        """Equal for the tensors that one compiled function can take."""
        return f"{self._seen_as.space} {self._seen_as}"

    def mark_layout_dynamic(self, leading_dim: int | None = None) -> Any:
        if leading_dim is None and self.leading_dim is None and 1 in self.stride:
            raise RuntimeError(
                f"cannot deduce the leading dimension from the shape {self.shape} and the strides "
                f"{self.stride}; give `leading_dim`"
            )
        return super().mark_layout_dynamic(leading_dim)

    def tolist(self) -> Any:
        return self._source.tolist()

    def __str__(self) -> str:
        return f"Tensor<{self.data_ptr():#018x}@{self._seen_as.space}: {self._seen_as}>"

    __repr__ = __str__


class _Address(int):
    """It knows its memory, which the simulator must copy."""

    memory: Any = None


def from_dlpack(
    tensor_dlpack: Any,
    assumed_align: int | None = None,
    use_32bit_stride: bool = False,
    *,
    enable_tvm_ffi: bool = False,
    force_tf32: bool = False,
) -> HostTensor:
    """A view of the tensor, whose layout is static until it is marked dynamic."""
    tensor = HostTensor(tensor_dlpack, assumed_align, use_32bit_stride)
    if force_tf32 and tensor.dtype.__name__ == "Float32":
        tensor.element_type = library.module("cutlass.numeric").TFloat32
    return tensor


def TensorAdapter(arg: Any) -> Any:
    """How an entry takes a framework's tensor."""
    return _Array.mark_layout_dynamic(from_dlpack(arg))


def make_ptr(
    dtype: Any, value: Any, mem_space: Any = None, assumed_align: int | None = None
) -> Any:
    space = library.module("cutlass.cute.runtime")._space(mem_space, "generic")
    address = value if isinstance(value, int) else address_of(value)
    return _fakes.FakePointer(dtype, address, space, assumed_align)
