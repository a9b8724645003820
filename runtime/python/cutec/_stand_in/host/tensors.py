"""The tensors and pointers of `cute.runtime`, over a framework's memory."""

import functools
from typing import Any, NamedTuple, Self

from cutec import _native
from cutec._stand_in import library, settings
from cutec._stand_in.arguments import address_of, numeric_type
from cutec._tensors import TensorWrapper, to_numeric

_fakes = library.module("cutec._fakes")
_Array: Any = library.module("cutec._array").Array


class _Type(NamedTuple):
    """What the compiler is told of a tensor."""

    dtype: Any
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    assumed_align: int | None
    space: str
    use_32bit_stride: bool
    # Each is the name of one of `Array`'s methods, and its arguments.
    marks: tuple[tuple[Any, ...], ...]

    def fake(self) -> Any:
        """Its symbolic extents are new ones, so that they need not equal another tensor's."""
        seen_as = _fakes.FakeTensor(*self[:3], None, *self[3:6])
        if settings.simulated:  # Its kernels take host memory too, so the use decides.
            seen_as.on_host = None
        array = _Array((0, self.shape, self.stride), seen_as)
        for method, *arguments in self.marks:
            getattr(array, method)(*arguments)
        return array._seen_as


@functools.lru_cache(maxsize=4096)
def _checked(*parts: Any) -> _Type:
    """Programs wrap their tensors for every call, so a type is worked out only for a compile."""
    (made := _Type(*parts)).fake()
    return made


class HostTensor(_Array):  # type: ignore[misc]
    """A framework's tensor, which it keeps alive."""

    _is_host_tensor = True

    def __init__(self, source: Any, assumed_align: int | None, use_32bit_stride: bool) -> None:
        is_fake = _native.Tensor._is_fake(source)
        # An alias keeps PyTorch's memory, whatever the program then does to its own tensor.
        source = source.detach() if hasattr(source, "untyped_storage") and not is_fake else source
        memory, address, on_device = _native.borrow(TensorWrapper(source) if is_fake else source)
        self._source, self._memory, self._whole = source, memory, memory
        self.shape, self.stride, self._address = memory.shape, memory.stride, address
        space = "gmem" if on_device or settings.simulated else "generic"
        dtype = numeric_type(memory.dtype)
        self._type = _checked(
            dtype, self.shape, self.stride, assumed_align, space, use_32bit_stride, ()
        )

    @functools.cached_property
    def _seen_as(self) -> Any:
        return self._type.fake()

    def _become(self, *parts: Any) -> Self:
        self._type = _checked(*parts)
        self.__dict__.pop("_seen_as", None)
        return self

    def _mark(self, *mark: Any) -> Self:
        return self._become(*self._type[:6], (*self._type.marks, mark))

    def mark_layout_dynamic(self, leading_dim: int | None = None) -> Self:
        if leading_dim is None and self.stride.count(1) > 1 and self.leading_dim is None:
            raise RuntimeError(
                f"cannot deduce the leading dimension from the shape {self.shape} and the strides "
                f"{self.stride}; give `leading_dim`"
            )
        return self._mark("mark_layout_dynamic", leading_dim)

    def mark_compact_shape_dynamic(
        self, mode: int, stride_order: Any = None, divisibility: int = 1
    ) -> Self:
        order = None if stride_order is None else tuple(stride_order)
        return self._mark("mark_compact_shape_dynamic", mode, order, divisibility)

    @property
    def element_type(self) -> Any:
        return self._type.dtype

    @element_type.setter
    def element_type(self, dtype: Any) -> None:
        """The same addresses, extents and strides hold elements of another type."""
        self._memory = _native.reinterpreted(self._whole, to_numeric(dtype))
        self._become(dtype, *self._type[1:])

    dtype = element_type

    @property
    def data_ptr(self) -> int:
        return _Address(self._address)

    @property
    def iterator(self) -> Any:
        address = _Address(self._address)
        address.memory = self._whole
        return _fakes.FakePointer(self.dtype, address, self._type.space, self._type.assumed_align)

    @property
    def __cache_key__(self) -> str:
        """Equal for the tensors that one compiled function can take."""
        return f"{self._type.space} {self._seen_as}"

    def tolist(self) -> Any:
        return self._source.tolist()

    def __str__(self) -> str:
        return f"Tensor<{self._address:#018x}@{self._type.space}: {self._seen_as}>"

    __repr__ = __str__


class _Address(int):
    """It knows its memory, which the simulator must copy."""

    memory: Any = None

    def __call__(self) -> int:
        """`data_ptr` is a number in CuTe DSL, and a method of a framework's tensor."""
        return int(self)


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
    return from_dlpack(arg)._mark("mark_layout_dynamic", None)


def make_ptr(
    dtype: Any, value: Any, mem_space: Any = None, assumed_align: int | None = None
) -> Any:
    space = _fakes.entry_space(mem_space, "generic")
    address = value if isinstance(value, int) else address_of(value)
    return _fakes.FakePointer(dtype, address, space, assumed_align)
