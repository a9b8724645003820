import importlib
from typing import Any, NamedTuple

from cutec._tensors import TensorWrapper


class GemmMajorModes(NamedTuple):
    A: Any
    B: Any
    out: Any


def make_ptr(
    tensor: TensorWrapper,
    nullptr: bool = False,
    address_space: Any = None,
    assumed_align: int | None = 16,
) -> Any:
    cute = importlib.import_module("cutlass.cute")
    space = cute.AddressSpace.gmem if address_space is None else address_space
    address = 0 if nullptr else tensor.data_ptr
    return cute.runtime.make_ptr(tensor.dtype, address, space, assumed_align=assumed_align)


def gemm_major_modes(gemm: Any) -> GemmMajorModes:
    """Takes a GEMM's arguments, or the metadata of its operands."""
    nvgpu = importlib.import_module("cutlass.cute.nvgpu")
    factor, result = nvgpu.OperandMajorMode, nvgpu.OutputMajorMode
    a, b, out = (each.stride[-2] == 1 for each in (gemm.A, gemm.B, gemm.out))
    return GemmMajorModes(
        factor.MN if a else factor.K, factor.K if b else factor.MN, result.M if out else result.N
    )
