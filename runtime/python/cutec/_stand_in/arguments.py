"""The host's tensors, streams and pointers, as the library's entries take them."""

import bisect
import contextlib
import ctypes
import functools
import gc
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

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


class _Storage(NamedTuple):
    start: int
    size: int
    tensor: Any

    def whole(self) -> Any:
        torch: Any = sys.modules["torch"]
        return torch.empty(0, dtype=torch.uint8, device="cpu").set_(self.tensor.untyped_storage())

    def holds(self, address: int) -> bool:
        return 0 <= address - self.start < self.size

    def may_be_table(self) -> bool:
        return self.tensor.element_size() == 8 and not self.tensor.is_floating_point()


def _storages() -> list[_Storage]:
    """That of each of the program's PyTorch tensors, from the largest, since they may overlap."""
    torch: Any = sys.modules.get("torch")
    found = []
    for each in gc.get_objects() if torch else ():
        if type(each) in (torch.Tensor, torch.nn.Parameter) and each.is_cpu:
            # Sparse tensors have none, nor have the wrappers of `torch.func`.
            with contextlib.suppress(RuntimeError):
                storage = each.untyped_storage()
                found.append(_Storage(storage.data_ptr(), storage.nbytes(), each))
    return sorted(found, key=lambda each: -each.size)


def storages_reached(numbers: list[bytes]) -> list[Any]:
    """All the memory that these 64-bit numbers point to, also through tables of such numbers."""
    addresses = _addresses_in(numbers)
    left, reached = _storages() if addresses else [], []
    while addresses:
        hit = [each for each in left if _holds_any(each, addresses)]
        left = [each for each in left if not _holds_any(each, addresses)]
        reached += hit
        tables = {(each.start, each.size) for each in hit if each.may_be_table()}
        addresses = _addresses_in(ctypes.string_at(*each) for each in tables)
    return [each.whole() for each in {each[:2]: each for each in reached}.values()]


def _addresses_in(blocks: Iterable[bytes]) -> list[int]:
    return sorted({address for each in blocks for address in _native.addresses_in(each)})


def _holds_any(storage: _Storage, addresses: list[int]) -> bool:
    first = bisect.bisect_left(addresses, storage.start)
    return first < len(addresses) and storage.holds(addresses[first])


def pointed_at(value: Any, name: str, is_simulated: bool) -> Any:
    """An address. The simulator copies memory, so for it, a tensor and how far into it that is."""
    if hasattr(type(value), "__dlpack__") or hasattr(value, "_is_host_tensor"):
        return value, 0
    address = address_of(value)
    if not is_simulated or address < _LEAST_ADDRESS:
        return address
    if memory := getattr(value, "memory", None):
        return memory, 0
    for storage in _storages():
        if storage.holds(address):
            return storage.whole(), address - storage.start
    raise ValueError(
        f"{name}: the simulator cannot tell what memory the address {address:#x} is in; "
        "point into a PyTorch tensor, or use `from_dlpack(array).iterator`"
    )


@functools.cache
def numeric_type(dtype: _native.Numeric) -> Any:
    return library.module("cutlass.numeric").dtype(dtype.name)
