from typing import Any

from cutec._tensors import to_numeric


def construct_dense_gemm_operands(
    a_dtype: Any,
    b_dtype: Any,
    out_dtype: Any,
    acc_dtype: Any,
    stride_A: tuple[int, ...],
    stride_B: tuple[int, ...],
    stride_out: tuple[int, ...],
    alignment_bytes: int,
) -> Any:
    """The `GemmOperandsMetadata` of three matrices that are aligned alike."""
    # The metadata imports this package.
    from cutec.operators.metadata import DenseTensorConstraints, GemmOperandsMetadata

    a, b, out = (
        DenseTensorConstraints(dtype, stride, 8 * alignment_bytes // to_numeric(dtype).width)
        for dtype, stride in ((a_dtype, stride_A), (b_dtype, stride_B), (out_dtype, stride_out))
    )
    return GemmOperandsMetadata(a, b, out, acc_dtype)
