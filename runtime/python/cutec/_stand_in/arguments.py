"""The host's tensors, streams and pointers, as the library's entries take them."""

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


def _storage_around(address: int) -> Any:
    torch: Any = sys.modules.get("torch")
    for each in gc.get_objects() if torch else ():
        if type(each) in (torch.Tensor, torch.nn.Parameter) and each.layout == torch.strided:
            storage = each.untyped_storage()
            if each.is_cpu and 0 <= address - storage.data_ptr() < storage.nbytes():
                return torch.empty(0, dtype=torch.uint8).set_(storage), address - storage.data_ptr()
    return None


def pointed_at(value: Any, name: str, is_simulated: bool) -> Any:
    """An address. The simulator copies memory, so for it, a tensor and how far into it that is."""
    if hasattr(type(value), "__dlpack__") or hasattr(value, "_is_host_tensor"):
        return value, 0
    address = address_of(value)
    if not is_simulated or address < _LEAST_ADDRESS:
        return address
    if found := getattr(value, "memory", None) or _storage_around(address):
        return found if isinstance(found, tuple) else (found, 0)
    raise ValueError(
        f"{name}: the simulator cannot tell what memory the address {address:#x} is in; "
        "point into a PyTorch tensor, or use `from_dlpack(array).iterator`"
    )


@functools.cache
def numeric_type(dtype: _native.Numeric) -> Any:
    return library.module("cutlass.numeric").dtype(dtype.name)
