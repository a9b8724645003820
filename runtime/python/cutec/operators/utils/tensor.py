import sys
from collections.abc import Sequence
from typing import Any

from cutec._tensors import TensorWrapper as TensorWrapper
from cutec._tensors import get_stride_rank as get_stride_rank


def major_mode(shape: Sequence[int], stride: Sequence[int]) -> int | None:
    """The mode of several elements that has stride 1. In a tensor of one element, the last."""
    if all(extent == 1 for extent in shape):
        return len(shape) - 1
    return next((i for i, each in enumerate(stride) if each == 1 and shape[i] != 1), None)


def major_mode_from_tensor(tensor: TensorWrapper) -> int | None:
    return major_mode(tensor.shape, tensor.stride)


def normalized_major_stride(
    shape: Sequence[int], stride: Sequence[int], prepend_zeros_to_rank: int | None = None
) -> tuple[int, ...] | None:
    """Zeros, with a 1 for the major mode."""
    major, rank = major_mode(shape, stride), len(shape)
    modes = range(rank - max(rank, prepend_zeros_to_rank or 0), rank)
    return None if major is None else tuple(int(mode == major) for mode in modes)


def get_stride_order(stride: Sequence[int]) -> tuple[int, ...]:
    """The modes, from the outermost in."""
    return tuple(sorted(range(len(stride)), key=lambda mode: -stride[mode]))


def strides_to_layout_string(*strides: Sequence[int]) -> str:
    """A "t" for each row-major matrix, and an "n" for each column-major one."""
    return "".join({(0, 1): "t", (1, 0): "n"}[each[-2], each[-1]] for each in strides)


def pre_shuffle_int4_a(tensor: Any) -> Any:
    """Swaps the middle two of each four elements along the last mode, for a kernel of your own.
    The built-in operators take Int4 in its natural order."""
    shape = tuple(tensor.shape)
    if not shape or shape[-1] % 8:
        raise ValueError(f"the last mode must be divisible by 8, but the shape is {shape}")
    return tensor.reshape(*shape[:-1], shape[-1] // 4, 2, 2).swapaxes(-1, -2).reshape(shape)


def _is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_torch_tensor(inp: Any) -> bool:
    return _is_instance(inp, "torch", "Tensor")


def is_torch_fake_tensor(inp: Any) -> bool:
    return _is_instance(inp, "torch._subclasses.fake_tensor", "FakeTensor")


def is_numpy_tensor(inp: Any) -> bool:
    return _is_instance(inp, "numpy", "ndarray")


def is_jax_array(inp: Any) -> bool:
    return _is_instance(inp, "jax", "Array")
