"""What differs between frameworks."""

import ctypes
import operator
import sys
from collections.abc import Callable
from typing import Any

_CUDA_DEVICE_TYPES = (2, 13)
_PINNED_DEVICE_TYPE = 3
_LEGACY_STREAM = 1


def _first_base(kind: type, *candidates: tuple[str, str]) -> str | None:
    """The first of these packages whose class it derives from. It imports none."""
    for package, name in candidates:
        if issubclass(kind, getattr(sys.modules.get(package), name, ())):
            return package
    return None


def _framework(kind: type) -> str | None:
    """The name of the tensors' framework, if that has a current stream."""
    return _first_base(kind, ("torch", "Tensor"), ("cupy", "ndarray"))


def traits(kind: Any) -> tuple[str | None, object]:
    """A type's framework, and its DLPack table of C functions if that may stand in for it."""
    framework, table = _framework(kind), getattr(kind, "__dlpack_c_exchange_api__", None)
    if framework == "torch":
        plain = sys.modules["torch"].Tensor
        if kind.__torch_dispatch__ is not plain.__torch_dispatch__:
            raise ValueError(
                f"a {kind.__name__} defines its own operations, so its memory may not hold its "
                "values; pass a plain tensor"
            )
        if kind.__dlpack__ is not plain.__dlpack__:
            table = None
    return framework, table


def library_functions() -> list[int | None] | None:
    """The addresses of PyTorch's `is_neg`, and of its C functions for a tensor's storage."""
    names = (
        "_ZN2at6native6is_negERKNS_6TensorE",
        "aoti_torch_get_storage_size",
        "aoti_torch_get_storage_offset",
    )
    try:
        library = ctypes.CDLL(sys.modules["torch"]._C.__file__)
        return [ctypes.cast(library[name], ctypes.c_void_p).value for name in names]
    except (AttributeError, OSError):
        return None


def grad_mode() -> Callable[[], bool]:
    is_enabled: Callable[[], bool] = sys.modules["torch"].is_grad_enabled
    return is_enabled


def forward_mode() -> object:
    return sys.modules["torch"].autograd.forward_ad


def version_bumper() -> Callable[[list[Any]], object]:
    """What bumps the versions of a list of PyTorch's tensors. Inference tensors have none."""
    torch = sys.modules["torch"]
    try:
        # The public function only wraps this one, at twice the cost.
        bump: Callable[[list[Any]], object] = torch._C._increment_version
        bump([])
        return bump
    except (AttributeError, TypeError):
        bump_one = torch.autograd.graph.increment_version
        return lambda tensors: [bump_one(x) for x in tensors if not x.is_inference()]


def current_stream(tensor: object, device: int) -> int:
    name = _framework(type(tensor))
    return stream_handle(_current_stream(name, device)) if name else 0


def _current_stream(framework: str, device: int) -> object:
    cuda = sys.modules[framework].cuda
    return cuda.current_stream(device) if framework == "torch" else cuda.get_current_stream(device)


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return operator.index(stream.__cuda_stream__()[1])
    if isinstance(stream, ctypes.c_void_p):
        return stream.value or 0
    for name in "cuda_stream", "ptr":
        if hasattr(stream, name):
            return operator.index(getattr(stream, name))
    if isinstance(stream, float) or not hasattr(stream, "__int__"):
        raise TypeError(f"expected a stream, not {type(stream).__name__}")
    return int(stream)


def _is_immutable(tensor: object, capsule: object) -> bool:
    """Whether it must not be written, whatever its capsule's flags say."""
    if _first_base(type(tensor), ("jax", "Array"), ("tensorflow", "Tensor")):
        return True
    if "dltensor_versioned" in repr(capsule):
        return False
    # The older kind of capsule has no flags, so the array interfaces speak for it.
    for name in "__cuda_array_interface__", "__array_interface__":
        data = getattr(tensor, name, {}).get("data")
        if isinstance(data, tuple):
            return bool(data[1])
    return False


def export(tensor: Any) -> tuple[object, bool, bool]:
    """A DLPack capsule, whether a call on it must wait for its kernels, and if it is immutable."""
    if not hasattr(tensor, "__dlpack__"):
        raise TypeError(f"expected a tensor with __dlpack__, not {type(tensor).__name__}")
    device_type, device = tensor.__dlpack_device__()
    framework = _framework(type(tensor))
    if framework == "torch":
        tensor = tensor.detach()
    elif hasattr(tensor, "block_until_ready"):
        tensor.block_until_ready()
    on_gpu = device_type in _CUDA_DEVICE_TYPES
    must_wait = framework is None and (on_gpu or device_type == _PINNED_DEVICE_TYPE)
    # A wrapper outlives any one call's stream, so `Placement` orders that after this one.
    stream = current_stream(tensor, device) if on_gpu else 0
    keywords = {"stream": stream or _LEGACY_STREAM} if on_gpu else {}
    try:
        capsule = tensor.__dlpack__(max_version=(1, 1), **keywords)
    except TypeError:
        capsule = tensor.__dlpack__(**keywords)
    return capsule, must_wait, framework is None and _is_immutable(tensor, capsule)
