"""`cutlass.torch`: PyTorch tensors for tests and examples. In the simulator they stay on the CPU."""

import ctypes
import enum
import math
from dataclasses import dataclass
from typing import Any

import torch

from cutec._stand_in import library, settings
from cutec._stand_in.host.driver import make_stream
from cutec._stand_in.host.tensors import HostTensor
from cutec._stand_in.host.tensors import from_dlpack as from_dlpack

_TORCH_NAMES = {
    "Boolean": "bool",
    "TFloat32": "float32",
    "Float8E4M3FN": "float8_e4m3fn",
    "Float8E5M2": "float8_e5m2",
    "Float8E8M0FNU": "float8_e8m0fnu",
    "Float8E4M3B11FNUZ": "float8_e4m3fnuz",
    "Float4E2M1FN": "float4_e2m1fn_x2",
    "Float4E2M1FNx2": "float4_e2m1fn_x2",
}


class TensorInitType(enum.Enum):
    SKIP = "skip"
    SCALAR = "scalar"
    RANDOM = "random"
    GAUSSIAN = "gaussian"


@dataclass
class ScalarInitConfig:
    value: float = 0.0


@dataclass
class RandomInitConfig:
    """Whole numbers from `min_val` up to, but not including, `max_val`."""

    min_val: int = -2
    max_val: int = 2


@dataclass
class GaussianInitConfig:
    mean: float = 0.0
    std: float = 1.0
    scale: float = 1.0


type InitConfig = ScalarInitConfig | RandomInitConfig | GaussianInitConfig | None

_CONFIGS = {
    TensorInitType.SCALAR: ScalarInitConfig,
    TensorInitType.RANDOM: RandomInitConfig,
    TensorInitType.GAUSSIAN: GaussianInitConfig,
}


def _device() -> str:
    return "cpu" if settings.simulated else "cuda"


def dtype(ty: Any) -> Any:
    found = getattr(torch, _TORCH_NAMES.get(ty.__name__, ty.__name__.lower()), None)
    if not isinstance(found, torch.dtype):
        raise TypeError(f"{ty.__name__} is not supported by torch")
    return found


def _is_narrow(ty: Any) -> bool:
    """Such a tensor is kept as bytes, and a kernel converts to it."""
    return bool(ty.width <= 8 if ty.is_float else 1 < ty.width < 8)


def _storage_type(ty: Any) -> Any:
    return torch.int8 if _is_narrow(ty) else dtype(ty)


def default_stream() -> Any:
    return make_stream(0 if settings.simulated else torch.cuda.default_stream().cuda_stream)


def current_stream() -> Any:
    return make_stream(0 if settings.simulated else torch.cuda.current_stream().cuda_stream)


def get_leading_dim(torch_tensor: Any) -> int | None:
    """The first mode of stride 1, by preference one that has several elements."""
    modes = [mode for mode, stride in enumerate(torch_tensor.stride()) if stride == 1]
    return min(modes, key=lambda mode: torch_tensor.shape[mode] == 1, default=None)


def as_tensor(pointer: Any, shape: Any, torch_type: Any) -> Any:
    """A tensor over the memory at that address. PyTorch takes it for host memory."""
    size = math.prod(shape) * torch_type.itemsize
    memory = (ctypes.c_byte * size).from_address(int(getattr(pointer, "address", pointer)))
    return torch.frombuffer(memory, dtype=torch_type).view(*shape)


def create_and_permute_torch_tensor(
    shape: tuple[int, ...],
    dtype: Any,
    permute_order: tuple[int, ...] | None = None,
    init_type: TensorInitType = TensorInitType.RANDOM,
    init_config: InitConfig = None,
    device: Any = None,
) -> Any:
    values = torch.empty(shape, dtype=torch.float32, device=device)
    if wanted := _CONFIGS.get(init_type):
        if not isinstance(config := init_config or wanted(), wanted):
            raise ValueError(f"{init_type} takes a {wanted.__name__}, not {init_config}")
        if isinstance(config, ScalarInitConfig):
            values.fill_(config.value)
        elif isinstance(config, RandomInitConfig):
            values.random_(config.min_val, config.max_val)
        elif isinstance(config, GaussianInitConfig):
            values.normal_(config.mean, config.std).mul_(config.scale)
    return (values if permute_order is None else values.permute(permute_order)).to(dtype)


def matrix(
    l: int,  # noqa: E741
    mode0: int,
    mode1: int,
    is_mode0_major: bool,
    cutlass_dtype: Any,
    init_type: TensorInitType = TensorInitType.RANDOM,
    init_config: InitConfig = None,
    device: Any = None,
) -> Any:
    """A batch of matrices, of shape `(mode0, mode1, l)`."""
    shape, order = (
        ((l, mode1, mode0), (2, 1, 0)) if is_mode0_major else ((l, mode0, mode1), (1, 2, 0))
    )
    if init_type is TensorInitType.RANDOM and not getattr(cutlass_dtype, "signed", True):
        init_config = init_config or RandomInitConfig(0, 4)
    storage = _storage_type(cutlass_dtype)
    return create_and_permute_torch_tensor(shape, storage, order, init_type, init_config, device)


def convert_cute_tensor(
    f32_torch_tensor: Any,
    cute_tensor: HostTensor,
    dtype: Any,
    is_dynamic_layout: bool = True,
    enable_tvm_ffi: bool = False,
) -> HostTensor:
    """Fills a tensor of a narrow type, which PyTorch cannot do. It leaves any other as it is."""
    if _is_narrow(dtype) and f32_torch_tensor.numel():
        source = from_dlpack(f32_torch_tensor.to(_device()))
        if is_dynamic_layout:
            source.mark_layout_dynamic(get_leading_dim(f32_torch_tensor))
        library.module("cutlass.testing").convert(source, cute_tensor)
    return cute_tensor


def cute_tensor_like(
    data_ref: Any,
    cutlass_dtype: Any,
    is_dynamic_layout: bool,
    assumed_align: int | None = None,
    enable_tvm_ffi: bool = False,
) -> tuple[HostTensor, Any]:
    """A copy on the device with that element type, and the PyTorch tensor that holds it."""
    storage = torch.empty_like(data_ref, dtype=_storage_type(cutlass_dtype), device=_device())
    tensor = from_dlpack(storage, assumed_align)
    tensor.element_type = cutlass_dtype
    if is_dynamic_layout:
        tensor.mark_layout_dynamic(get_leading_dim(storage))
    if _is_narrow(cutlass_dtype):
        convert_cute_tensor(data_ref.float(), tensor, cutlass_dtype, is_dynamic_layout)
    else:
        storage.copy_(data_ref)
    return tensor, storage


def create_cute_tensor_for_fp8(
    storage_tensor: Any,
    dtype: Any,
    leading_dim: int,
    source_f32_tensor: Any = None,
    assumed_align: int = 16,
    mark_dynamic_layout: bool = True,
) -> HostTensor:
    """A view of the storage. If its type is narrow, it is filled from the source."""
    tensor = from_dlpack(storage_tensor, assumed_align)
    tensor.element_type = dtype
    if mark_dynamic_layout:
        tensor.mark_layout_dynamic(leading_dim)
    if source_f32_tensor is not None:
        convert_cute_tensor(source_f32_tensor, tensor, dtype, mark_dynamic_layout)
    return tensor
