"""The examples, and the kernels of the nvidia-cutlass-operators package."""

from typing import Any

import cutlass.cute as cute
from case import CASES, Case, Example, Scalar, Stream, Tensor, case
from cutlass import BFloat16, Constexpr, Float4E2M1FN, Float8E4M3FN, Float16, Float32, Int8, Int32

__all__ = ["CASES"]

H100_MULTIPROCESSORS = 132


def in_and_out(dtype: Any, *shape: int) -> tuple[Tensor, Tensor]:
    return Tensor(dtype, shape), Tensor(dtype, shape, output=True)


@case("sm_90a")
def saxpy() -> Case:
    from saxpy import saxpy

    return Example(saxpy, Scalar(Float32, 2.0), *in_and_out(Float32, 1 << 26))


@case("sm_90a")
def elementwise() -> Case:
    from elementwise import add

    a, c = in_and_out(Float32, 1 << 26)
    return Example(add, a, a, c)


@case("sm_90a")
def transpose() -> Case:
    from transpose import transpose

    return Example(transpose, *in_and_out(Float32, 8192, 8192))


@case("sm_90a")
def softmax() -> Case:
    from softmax import softmax

    return Example(softmax, *in_and_out(BFloat16, 16384, 4096))


@case("sm_90a")
def rmsnorm() -> Case:
    from rmsnorm import rmsnorm

    x, y = in_and_out(BFloat16, 8192, 14336)
    return Example(rmsnorm, x, Tensor(BFloat16, (14336,)), y, Scalar(Float32, 1e-6))


def example_gemm(gemm: Any) -> Case:
    a, c = in_and_out(BFloat16, 4096, 4096)
    return Example(gemm, a, a, c)


@case("sm_90a")
def ampere_gemm() -> Case:
    from ampere_gemm import gemm

    return example_gemm(gemm)


@case("sm_90a")
def hopper_gemm() -> Case:
    from hopper_gemm import gemm

    return example_gemm(gemm)


def example_attention(function: Any, head_size: int) -> Case:
    q, o = in_and_out(BFloat16, 4, 16, 4096, head_size)
    return Example(function, q, q, q, o)


@case("sm_90a")
def attention() -> Case:
    from attention import full_128

    return example_attention(full_128, 128)


@case("sm_90a")
def causal_attention() -> Case:
    from attention import causal_64

    return example_attention(causal_64, 64)


def batches(a: Any, b: Any, c: Any, size: int = 4096) -> tuple[Tensor, Tensor, Tensor]:
    """A[l, m, k], B[l, k, n] and C[l, m, n], with k of stride 1."""
    shape = (1, size, size)
    return Tensor(a, shape), Tensor(b, shape, (1, 2, 0)), Tensor(c, shape, output=True)


@case("sm_90a")
def package_sm80() -> Case:
    from cutlass.operators.providers.cutedsl.gemm.implementations import (
        sm80_tensorop_gemm_impl as module,
    )

    kernel = module.Sm80TensorOpGemmKernel(*[Float16] * 3, Float32)
    return Case(kernel, *batches(Float16, Float16, Float16), Stream())


def package_hopper(dtype: Any, tile: tuple[int, int], cluster: tuple[int, int]) -> Case:
    from cutlass.operators.providers.cutedsl.gemm.implementations import (
        sm90_static_persistent_impl as module,
    )

    kernel = module.Sm90StaticPersistentGemmKernel(Float32, tile, cluster)
    wave = H100_MULTIPROCESSORS // (cluster[0] * cluster[1])
    return Case(kernel, *batches(dtype, dtype, BFloat16), wave, Stream())


@case("sm_90a")
def package_sm90() -> Case:
    return package_hopper(BFloat16, (128, 256), (2, 1))


@case("sm_90a")
def package_sm90_fp8() -> Case:
    return package_hopper(Float8E4M3FN, (128, 128), (1, 2))


@case("sm_100a")
def package_sm100() -> Case:
    from cutlass.operators.providers.cutedsl.gemm.implementations import (
        sm100_persistent_impl as module,
    )

    scheduler = module.PersistentTileSchedulerType.CLC
    kernel = module.PersistentDenseGemmKernel(
        Float32, True, (256, 256), (2, 1), True, scheduler, None
    )
    return Case(kernel, *batches(BFloat16, BFloat16, BFloat16), Stream(), 74)


@case("sm_100a")
def package_sm100_grouped() -> Case:
    from cutlass.operators.providers.cutedsl.gemm.implementations import (
        sm100_contiguous_offset_2d3d_dense_gemm_impl as module,
    )

    kernel = module.ContiguousOffset2D3DGemmDenseKernel(Float32, False, (128, 128), (1, 1))
    a, c = in_and_out(Float16, 4096, 4096)
    b = Tensor(Float16, (8, 4096, 4096), (1, 2, 0))
    return Case(kernel, a, b, c, Tensor(Int32, (8,)), 148, Stream())


@case("sm_100a")
def package_sm100_mixed() -> Case:
    from cutlass.operators.providers.cutedsl.gemm.implementations import (
        sm100_mixed_input_impl as module,
    )

    make = module.MixedInputGemmKernel
    kernel = make(0, 0, Float32, True, (256, 128, 64), (2, 1), True, False, Int8)
    a, b, c = batches(Int8, BFloat16, BFloat16)
    return Case(kernel, a, None, b, c, 74, Stream())


@cute.jit
def by_pointers(kernel: Constexpr, a: Any, b: Any, scales: Any, c: Any, stream: Any) -> None:
    from cutlass.tensor_utils import LayoutEnum

    pointers = [each.iterator for each in (a, b, scales, scales, c)]
    layouts = (*[cute.nvgpu.OperandMajorMode.K] * 2, LayoutEnum.ROW_MAJOR)
    kernel(*pointers, layouts, (a.shape[1], b.shape[2], a.shape[2], a.shape[0]), 74, stream)


@case("sm_100a")
def package_sm100_fp4() -> Case:
    from cutlass.operators.providers.cutedsl.gemm.implementations import (
        sm100_dense_blockscaled_static_persistent_impl as module,
    )

    kernel = module.PersistentDenseBlockScaledGemmKernel(16, (256, 256), (2, 1))
    a, b, c = batches(Float4E2M1FN, Float4E2M1FN, BFloat16)
    return Case(by_pointers, kernel, a, b, Tensor(Float8E4M3FN, (1 << 20,)), c, Stream())
