"""What differs between frameworks whose tensors have no DLPack table of C functions."""

import operator
import sys
from typing import Any

_CUDA_DEVICE_TYPES = (2, 13)
_LEGACY_STREAM = 1


def _framework(tensor: object) -> str | None:
    """The name of the tensor's framework, if that has a current stream."""
    for name, kind in ("torch", "Tensor"), ("cupy", "ndarray"):
        if isinstance(tensor, getattr(sys.modules.get(name), kind, ())):
            return name
    return None


def current_stream(tensor: object, device: int) -> int:
    name = _framework(tensor)
    return stream_handle(_current_stream(name, device)) if name else 0


def _current_stream(framework: str, device: int) -> object:
    cuda = sys.modules[framework].cuda
    return cuda.current_stream(device) if framework == "torch" else cuda.get_current_stream(device)


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return operator.index(stream.__cuda_stream__()[1])
    for name in "cuda_stream", "ptr":
        if hasattr(stream, name):
            return operator.index(getattr(stream, name))
    if isinstance(stream, float) or not hasattr(stream, "__int__"):
        raise TypeError(f"expected a stream, not {type(stream).__name__}")
    return int(stream)


def export(tensor: Any) -> tuple[object, bool]:
    """A DLPack capsule, and whether a call on it must wait for its kernels."""
    if not hasattr(tensor, "__dlpack__"):
        raise TypeError(f"expected a tensor with __dlpack__, not {type(tensor).__name__}")
    device_type, device = tensor.__dlpack_device__()
    framework = _framework(tensor)
    if framework == "torch":
        tensor = tensor.detach()
    elif hasattr(tensor, "block_until_ready"):
        tensor.block_until_ready()
    on_gpu = device_type in _CUDA_DEVICE_TYPES
    must_wait = on_gpu and framework is None
    stream = current_stream(tensor, device) if on_gpu else 0
    keywords = {"stream": stream or _LEGACY_STREAM} if on_gpu else {}
    try:
        return tensor.__dlpack__(max_version=(1, 1), **keywords), must_wait
    except TypeError:
        return tensor.__dlpack__(**keywords), must_wait
