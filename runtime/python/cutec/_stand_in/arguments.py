"""The host's tensors, streams and pointers, as the library's entries take them."""

import bisect
import ctypes
import functools
import gc
import sys
from typing import Any

from cutec import _native
from cutec._stand_in import library

# No memory is lower, so programs pass such an address for a pointer that the kernel does not use.
_LEAST_ADDRESS = 1 << 16


def is_stream(value: object) -> bool:
    cls = type(value)
    return cls.__name__ in ("CUstream", "cudaStream_t") or hasattr(cls, "__cuda_stream__")


def adapted(value: Any) -> Any:
    """What an example argument stands for. A framework's tensor has a dynamic layout."""
    if type(value) in library.module("cutec._protocols").adapters:
        return value
    if hasattr(type(value), "__dlpack__"):
        from cutec._stand_in.host.tensors import TensorAdapter

        return TensorAdapter(value)
    own = library.module("cutec._driver").CUstream
    return own() if is_stream(value) and not isinstance(value, own) else value


def address_of(value: Any) -> int:
    if isinstance(value, ctypes.c_void_p | ctypes._Pointer):
        return ctypes.cast(value, ctypes.c_void_p).value or 0
    if hasattr(value, "__c_pointers__") and len(places := value.__c_pointers__()) == 1:
        return address_of(ctypes.cast(places[0], ctypes.POINTER(ctypes.c_void_p))[0])
    if hasattr(value, "data_ptr"):
        return int(value.data_ptr())
    if value is None or hasattr(value, "__index__") or type(value).__name__ == "CUdeviceptr":
        return int(value or 0)
    raise TypeError(f"expected an address, not {type(value).__name__}")


class _Storages:
    """The memory of the program's PyTorch tensors."""

    def __init__(self) -> None:
        torch: Any = sys.modules.get("torch")
        self._tensors = {
            each.untyped_storage().data_ptr(): each
            for each in (gc.get_objects() if torch else ())
            if type(each) in (torch.Tensor, torch.nn.Parameter)
            and each.is_cpu
            and each.layout == torch.strided
        }
        self._starts = sorted(self._tensors)

    def tensor_at(self, address: int) -> Any:
        """One whose storage holds the address, or None."""
        after = bisect.bisect_right(self._starts, address)
        if after == 0:
            return None
        tensor = self._tensors[start := self._starts[after - 1]]
        return tensor if address - start < tensor.untyped_storage().nbytes() else None


def _whole_storage(tensor: Any) -> Any:
    torch: Any = sys.modules["torch"]
    return torch.empty(0, dtype=torch.uint8, device="cpu").set_(tensor.untyped_storage())


def _possible_addresses(numbers: bytes) -> set[int]:
    words = memoryview(numbers)[: len(numbers) // 8 * 8].cast("q")
    return {word for word in words if word >= _LEAST_ADDRESS}


def storages_reached(numbers: list[bytes]) -> list[Any]:
    """All the memory that these 64-bit numbers point to, also through tables of such numbers."""
    addresses = set().union(*map(_possible_addresses, numbers))
    if not addresses:
        return []
    storages, reached = _Storages(), dict[int, Any]()
    while addresses:
        tensor = storages.tensor_at(addresses.pop())
        if tensor is None or (start := tensor.untyped_storage().data_ptr()) in reached:
            continue
        reached[start] = _whole_storage(tensor)
        if tensor.element_size() == 8 and not tensor.is_floating_point():
            addresses |= _possible_addresses(ctypes.string_at(start, len(reached[start])))
    return list(reached.values())


def pointed_at(value: Any, name: str, is_simulated: bool) -> Any:
    """An address. The simulator copies memory, so for it, a tensor and how far into it that is."""
    if hasattr(type(value), "__dlpack__") or hasattr(value, "_is_host_tensor"):
        return value, 0
    address = address_of(value)
    if not is_simulated or address < _LEAST_ADDRESS:
        return address
    if memory := getattr(value, "memory", None):
        return memory, 0
    if (tensor := _Storages().tensor_at(address)) is not None:
        whole = _whole_storage(tensor)
        return whole, address - whole.data_ptr()
    raise ValueError(
        f"{name}: the simulator cannot tell what memory the address {address:#x} is in; "
        "point into a PyTorch tensor, or use `from_dlpack(array).iterator`"
    )


@functools.cache
def numeric_type(dtype: _native.Numeric) -> Any:
    return library.module("cutlass.numeric").dtype(dtype.name)
