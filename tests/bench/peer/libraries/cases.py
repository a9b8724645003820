"""Kernels of FlashAttention-4, QuACK, Liger and FlashInfer, at the sizes of a language model."""

from types import SimpleNamespace
from typing import Any

from case import CASES, Case, Scalar, Tensor, Wrapped, case
from cutlass import BFloat16, Float8E4M3FN, Float32, Int32, Int64, Uint8

__all__ = ["CASES"]

H100_MULTIPROCESSORS = 132
ROWS, COLUMNS = 16384, 4096
BATCH, TOKENS, HEADS = 4, 4096, 16
EPSILON = Scalar(Float32, 1e-6)


def rows(dtype: Any = BFloat16, n: int = COLUMNS, m: int = ROWS, **options: Any) -> Tensor:
    """Any number of rows of a fixed length."""
    return Tensor(dtype, (m, n), known=(1,), **options)


def per_row(dtype: Any = Float32, m: int = ROWS, **options: Any) -> Tensor:
    return Tensor(dtype, (m,), **options)


def weights(dtype: Any = BFloat16) -> Tensor:
    return Tensor(dtype, (COLUMNS,), static=True)


@case("sm_90a")
def quack_softmax() -> Case:
    from quack.softmax import Softmax

    return Wrapped(Softmax(BFloat16, COLUMNS), rows(), rows(output=True))


@case("sm_90a")
def quack_softmax_backward() -> Case:
    from quack.softmax import SoftmaxBackward

    return Wrapped(SoftmaxBackward(BFloat16, COLUMNS), rows(), rows(), rows(output=True))


@case("sm_90a")
def quack_rmsnorm() -> Case:
    from quack.rmsnorm import RMSNorm
    from quack.rmsnorm_config import RmsNormFwdConfig

    config = RmsNormFwdConfig.from_analytical_heuristic(COLUMNS, 16, 9, False)
    results = rows(output=True), None, per_row(output=True), None
    kernel = RMSNorm(BFloat16, COLUMNS, config=config)
    return Wrapped(kernel, rows(), weights(Float32), None, None, *results, EPSILON)


@case("sm_90a")
def quack_rmsnorm_backward() -> Case:
    from quack.rmsnorm import RMSNormBackward
    from quack.rmsnorm_config import RmsNormBwdConfig

    config = RmsNormBwdConfig.from_analytical_heuristic(COLUMNS, 16, 16, 9)
    kernel = RMSNormBackward(BFloat16, COLUMNS, dout_dtype=BFloat16, num_acc=1, config=config)
    blocks = 2 * H100_MULTIPROCESSORS
    given = rows(), weights(Float32), rows(), None, per_row(), None
    results = rows(output=True), rows(Float32, m=blocks, output=True), None, None
    return Wrapped(kernel, *given, *results, Scalar(Int32, blocks))


@case("sm_90a")
def quack_cross_entropy() -> Case:
    from quack.cross_entropy import CrossEntropy

    m, n = 4096, 65536
    given = rows(n=n, m=m), per_row(Int64, m, below=n), None
    results = per_row(m=m, output=True), per_row(m=m, output=True), None
    return Wrapped(CrossEntropy(BFloat16, n), *given, *results, None, Scalar(Int32, -100))


@case("sm_90a")
def quack_top_k() -> Case:
    from quack.topk import TopK

    m, n, k = 65536, 256, 8
    results = [rows(dtype, k, m, output=True) for dtype in (Float32, Int32)]
    return Wrapped(TopK(Float32, n, k), rows(Float32, n, m), *results)


@case("sm_90a")
def quack_rotary() -> Case:
    from quack.rotary import RotaryKernel

    x, y = [Tensor(BFloat16, (BATCH, TOKENS, 32, 128), output=each) for each in (False, True)]
    angles = rows(n=64, m=TOKENS)
    kernel = RotaryKernel(BFloat16, 128, interleaved=False, conjugate=False)
    return Wrapped(kernel, x, angles, angles, None, None, y, Scalar(Int32, TOKENS))


@case("sm_90a")
def quack_hadamard() -> Case:
    from quack.transform.hadamard import HadamardTransform

    kernel = HadamardTransform(BFloat16, COLUMNS)
    scalars = Scalar(Float32, 1 / 64), Scalar(Int32, H100_MULTIPROCESSORS)
    return Wrapped(kernel, rows(), rows(output=True), *scalars)


def quack_product(
    name: str, dtype: Any, mnk: tuple[int, int, int], tile: tuple[int, int], **options: Any
) -> Case:
    from quack import gemm_default_epi
    from quack.tile_scheduler import TileSchedulerOptions

    cls, (m, n, k) = getattr(gemm_default_epi, name), mnk
    kernel = cls(Float32, dtype, tile, (2, 1, 1), **options)
    scratch = []
    if "split_k" in options:
        tiles = m // tile[0], n // tile[1], 1
        scratch.append(Tensor(Int32, tiles, (1, 0, 2), below=1))
        scratch.append(Tensor(Float32, (tile[0] * tile[1], *tiles), (0, 2, 1, 3)))

    def run(a: Any, b: Any, d: Any, wave: Any, swizzle: Any, *rest: Any, stream: Any) -> None:
        epilogue = cls.EpilogueArguments(
            **dict(zip(("split_k_semaphore", "split_k_workspace"), rest))
        )
        schedule = TileSchedulerOptions(wave, max_swizzle_size=swizzle)
        kernel(a, b, d, None, epilogue, schedule, None, stream)

    operands = Tensor(dtype, (1, m, k)), Tensor(dtype, (1, n, k))
    schedule = Scalar(Int32, H100_MULTIPROCESSORS // 2), Scalar(Int32, 8)
    return Wrapped(run, *operands, Tensor(BFloat16, (1, m, n), output=True), *schedule, *scratch)


@case("sm_90a")
def quack_gemm() -> Case:
    return quack_product("GemmDefaultSm90", BFloat16, (4096, 4096, 4096), (128, 256))


@case("sm_90a")
def quack_gemm_pingpong() -> Case:
    return quack_product("GemmDefaultSm90", BFloat16, (4096, 4096, 4096), (128, 192), pingpong=True)


@case("sm_90a")
def quack_gemm_split_k() -> Case:
    return quack_product("GemmDefaultSm90", BFloat16, (1024, 1024, 16384), (128, 256), split_k=4)


@case("sm_90a")
def quack_gemm_fp8() -> Case:
    return quack_product("GemmDefaultSm90", Float8E4M3FN, (4096, 4096, 4096), (128, 128))


@case("sm_100a")
def quack_gemm_sm100() -> Case:
    return quack_product("GemmDefaultSm100", BFloat16, (4096, 4096, 4096), (256, 256))


def heads(features: int, count: int = HEADS, **options: Any) -> Tensor:
    return Tensor(BFloat16, (BATCH, TOKENS, count, features), **options)


def per_query(features: int = 1, **options: Any) -> Tensor:
    return Tensor(Float32, (BATCH, HEADS, TOKENS * features), **options)


def attention_facts(arch: int, features: int, causal: bool, key_heads: int) -> dict[str, Any]:
    """What FlashAttention-4 chooses its configuration by."""
    return {
        "device_arch": arch,
        "num_sms": H100_MULTIPROCESSORS,
        "dtype": "torch.bfloat16",
        "num_heads": HEADS,
        "num_heads_kv": key_heads,
        "batch_size": BATCH,
        "causal": causal,
        "local": False,
        **dict.fromkeys(("head_dim", "head_dim_v"), features),
        **dict.fromkeys(("total_q", "total_k"), BATCH * TOKENS),
        **dict.fromkeys(("max_seqlen_q", "max_seqlen_k"), TOKENS),
    }


def chosen(config: Any, names: str) -> dict[str, Any]:
    return {name: getattr(config, name) for name in names.split()}


def flash_forward_case(arch: int, features: int, causal: bool, key_heads: int = HEADS) -> Case:
    from flash_attn.cute import config as configs
    from flash_attn.cute import flash_fwd, flash_fwd_sm90, flash_fwd_sm100

    facts = attention_facts(arch, features, causal, key_heads)
    config = configs.select_fwd_config(configs.FwdHeuristicInputs(**facts, has_lse=True))
    options = {"qhead_per_kvhead": HEADS // key_heads, "is_causal": causal}
    if arch == 100:
        kernel = flash_fwd_sm100.FlashAttentionForwardSm100(features, config=config, **options)
    elif arch == 90:
        options |= chosen(config, "pack_gqa tile_m tile_n intra_wg_overlap mma_pv_is_rs registers")
        make = flash_fwd_sm90.FlashAttentionForwardSm90
        kernel = make(BFloat16, features, num_stages=2, **options)
    else:
        options |= chosen(config, "pack_gqa tile_m tile_n")
        kernel = flash_fwd.FlashAttentionForwardSm80(BFloat16, features, **options)
    keys = heads(features, key_heads)
    results = heads(features, output=True), per_query(output=True)
    return Wrapped(kernel, heads(features), keys, keys, *results, Scalar(Float32, features**-0.5))


@case("sm_90a")
def flash_forward() -> Case:
    return flash_forward_case(90, 128, causal=False)


@case("sm_90a")
def flash_forward_causal() -> Case:
    return flash_forward_case(90, 64, causal=True)


@case("sm_90a")
def flash_forward_grouped() -> Case:
    return flash_forward_case(90, 128, causal=True, key_heads=4)


@case("sm_100a")
def flash_forward_sm100() -> Case:
    return flash_forward_case(100, 128, causal=True)


def flash_backward_case(features: int, causal: bool) -> Case:
    from flash_attn.cute.config import BwdHeuristicInputs, select_bwd_config
    from flash_attn.cute.flash_bwd_sm90 import FlashAttentionBackwardSm90

    config = select_bwd_config(BwdHeuristicInputs(**attention_facts(90, features, causal, HEADS)))
    kernel = FlashAttentionBackwardSm90(
        BFloat16,
        features,
        is_causal=causal,
        **{f"{each}_stage": getattr(config, f"num_stages_{each}") for each in ("Q", "dO", "PdS")},
        **chosen(config, "tile_m tile_n spt registers num_threads dQ_single_wg hdim_multiple_of"),
        **chosen(config, "SdP_swapAB dKV_swapAB dQ_swapAB"),
        **chosen(config, "AtomLayoutMSdP AtomLayoutNdKV AtomLayoutMdQ"),
    )
    padded = -(-TOKENS // config.tile_m) * config.tile_m
    totals, dq = [Tensor(Float32, (BATCH, HEADS, padded * each)) for each in (1, features)]
    # Blocks add to dQ in no fixed order, so only dK and dV are compared.
    results = [heads(features, output=True)] * 2
    given = [heads(features)] * 4
    return Wrapped(kernel, *given, totals, totals, dq, *results, Scalar(Float32, features**-0.5))


@case("sm_90a")
def flash_backward() -> Case:
    return flash_backward_case(128, causal=False)


@case("sm_90a")
def flash_backward_causal() -> Case:
    return flash_backward_case(64, causal=True)


@case("sm_90a")
def flash_preprocess() -> Case:
    from flash_attn.cute.flash_bwd_preprocess import FlashAttentionBackwardPreprocess

    kernel = FlashAttentionBackwardPreprocess(BFloat16, 128, 128)
    totals = per_query(output=True), per_query(), per_query(output=True), per_query(128)
    return Wrapped(kernel, heads(128), heads(128), *totals, *[None] * 5, Scalar(Float32, 1.0))


@case("sm_90a")
def flash_postprocess() -> Case:
    from flash_attn.cute.flash_bwd_postprocess import FlashAttentionBackwardPostprocess

    kernel = FlashAttentionBackwardPostprocess(BFloat16, 128, 90, 64)
    tensors = per_query(128), heads(128, output=True)
    return Wrapped(kernel, *tensors, Scalar(Float32, 0.5), None, None, None)


@case("sm_90a")
def flash_combine() -> Case:
    from flash_attn.cute.flash_fwd_combine import FlashAttentionForwardCombine

    kernel = FlashAttentionForwardCombine(
        BFloat16, Float32, 128, HEADS, k_block_size=128, log_max_splits=5
    )
    queries = BATCH, 1024, HEADS
    parts = Tensor(Float32, (8, *queries, 128), known=(4,))
    totals = Tensor(Float32, (8, *queries), (2, 3, 1, 0))
    return Wrapped(
        kernel, parts, totals, Tensor(BFloat16, (*queries, 128), known=(3,), output=True)
    )


@case("sm_90a")
def liger_softmax() -> Case:
    from liger_kernel.ops.backends._cutedsl.softmax import _LigerSoftmaxCuTeDSLForward

    return Wrapped(_LigerSoftmaxCuTeDSLForward(BFloat16, COLUMNS), rows(), rows(output=True))


@case("sm_90a")
def liger_swiglu_backward() -> Case:
    from liger_kernel.ops.backends._cutedsl.swiglu import _LigerSwiGLUCuTeDSLBackward

    kernel = _LigerSwiGLUCuTeDSLBackward(BFloat16, COLUMNS)
    return Wrapped(kernel, *[rows()] * 3, *[rows(output=True)] * 2)


@case("sm_90a")
def liger_layernorm_backward() -> Case:
    from liger_kernel.ops.backends._cutedsl.layer_norm import _LigerLayerNormCuTeDSLBackward

    kernel = _LigerLayerNormCuTeDSLBackward(BFloat16, COLUMNS, False)
    blocks = 2 * H100_MULTIPROCESSORS
    given = rows(), weights(), rows(), per_row(), per_row()
    results = rows(output=True), rows(Float32, m=blocks, output=True), None
    return Wrapped(kernel, *given, *results, Scalar(Int32, blocks))


@case("sm_90a")
def liger_kl_divergence() -> Case:
    from liger_kernel.ops.backends._cutedsl.kl_div import _LigerKLDivCuTeDSLForward

    kernel = _LigerKLDivCuTeDSLForward(Float32, COLUMNS, True)
    return Wrapped(kernel, rows(Float32), rows(Float32), per_row(output=True), EPSILON)


@case("sm_90a")
def flashinfer_add_rmsnorm() -> Case:
    from flashinfer.norm.kernels import fused_add_rmsnorm as module

    # The kernel asks PyTorch how much shared memory there is.
    h100 = SimpleNamespace(shared_memory_per_block_optin=227 * 1024)
    cuda = SimpleNamespace(current_device=int, get_device_properties=lambda _: h100)
    module.torch = SimpleNamespace(cuda=cuda)
    kernel = module.FusedAddRMSNormKernel(BFloat16, COLUMNS, 0.0, sm_version=90)
    tensors = rows(output=True), rows(output=True), weights()
    return Wrapped(kernel, *tensors, Scalar(Int64, ROWS), EPSILON, False)


@case("sm_90a")
def flashinfer_mxfp8() -> Case:
    from flashinfer.quantization.kernels.mxfp8_quantize import MXFP8QuantizeLinearKernel

    kernel = MXFP8QuantizeLinearKernel(BFloat16, COLUMNS, False, True, None)
    groups = ROWS * COLUMNS // 32
    results = rows(Uint8, output=True), per_row(Uint8, groups, output=True)
    counts = Scalar(Int32, groups), Scalar(Int32, 4 * H100_MULTIPROCESSORS)
    return Wrapped(kernel, rows(), *results, *counts)


@case("sm_90a")
def flashinfer_delta_decode() -> Case:
    from flashinfer.gdn_kernels import gdn_decode_pretranspose as module

    batch, keys, values, n = 128, 16, 32, 128
    state = Tensor(Float32, (batch * values, n, n), known=(1, 2), output=True)
    per_head = Tensor(Float32, (values,), static=True)
    gates = Tensor(BFloat16, (batch, 1, values))
    q, v = [Tensor(BFloat16, (batch, 1, count, n)) for count in (keys, values)]
    o = Tensor(BFloat16, v.shape, output=True)
    tensors = state, per_head, gates, per_head, q, q, v, gates, o, *[per_row(Int32, below=1)] * 3
    constants = 1.0, 20.0, n**-0.5, values, 1, keys, n, n, True, True, False
    return Wrapped(module.run_gdn_decode_kernel_small_batch_pretranspose, *tensors, *constants)
