"""Helpers for those who write operators."""

from cutec.operators.utils import common, device, dtype, gemm, generate, layout, tensor

__all__ = ["common", "device", "dtype", "gemm", "generate", "layout", "tensor"]
