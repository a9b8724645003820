"""Arguments of the usual types and layouts, for listing the built-in operators."""

import itertools
from collections.abc import Iterator

from cutec._tensors import TensorWrapper
from cutec.operators.arguments import (
    GemmArguments,
    GroupedGemmArguments,
    ScaledOperand,
    ScaleMode,
    ScaleSwizzleMode,
)

type _Factor = tuple[str, str, ScaleMode, ScaleSwizzleMode] | str

_SIDE = 256
_TILED, _PLAIN = ScaleSwizzleMode.Swizzle32x4x4, ScaleSwizzleMode.SwizzleNone
_MXFP8 = "Float8E4M3FN", "Float8E8M0FNU", ScaleMode.Blockwise1x32, _TILED
_MXFP4 = "Float4E2M1FN", *_MXFP8[1:]
_NVFP4 = "Float4E2M1FN", "Float8E4M3FN", ScaleMode.Blockwise1x16, _TILED
_BY_ROWS = "Float8E4M3FN", "Float32", ScaleMode.Blockwise1x128, _PLAIN
_BY_SQUARES = "Float8E4M3FN", "Float32", ScaleMode.Blockwise128x128, _PLAIN
_INT4 = "Int4", "BFloat16", ScaleMode.Blockwise1x128, _PLAIN
# A, B and out.
_TYPES: list[tuple[_Factor, _Factor, str]] = [
    *[(x, x, out) for x in ("Float16", "BFloat16") for out in (x, "Float32")],
    ("Float32", "Float32", "Float32"),
    ("Int8", "Int8", "Int32"),
    *[(x, x, "BFloat16") for x in ("Float8E4M3FN", "Float8E5M2", _MXFP8, _MXFP4, _NVFP4)],
    (_MXFP8, _MXFP4, "BFloat16"),
    (_BY_ROWS, _BY_SQUARES, "BFloat16"),
    ("Int8", "BFloat16", "BFloat16"),
    ("BFloat16", _INT4, "BFloat16"),
]


def _operand(factor: _Factor, is_row_major: bool) -> ScaledOperand | TensorWrapper:
    if isinstance(factor, str):
        strides = (_SIDE, 1) if is_row_major else (1, _SIDE)
        return TensorWrapper.fake((1, _SIDE, _SIDE), factor, (_SIDE**2, *strides))
    dtype, scale_dtype, mode, swizzle = factor
    count = ScaledOperand.numel_scale((_SIDE, _SIDE), mode, swizzle)
    quantized = _operand(dtype, is_row_major)
    assert isinstance(quantized, TensorWrapper)
    return ScaledOperand(quantized, TensorWrapper.fake((count,), scale_dtype), mode, swizzle)


def samples() -> Iterator[GemmArguments | GroupedGemmArguments]:
    offsets = TensorWrapper.fake((1,), "Int32")
    for types, orders in itertools.product(_TYPES, itertools.product((True, False), repeat=3)):
        a, b, out = map(_operand, types, orders)
        accumulator = "Int32" if types[2] == "Int32" else "Float32"
        yield GemmArguments(a, b, out, accumulator)
        yield GroupedGemmArguments(a, b, out, accumulator, offsets)
