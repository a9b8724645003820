"""Markers for the fields of arguments that are converted."""

from cutec._tensors import NumericLike, TensorLike

__all__ = ["NumericLike", "TensorLike"]
