"""Calls compiled .cute files on the tensors of PyTorch, JAX and CuPy."""

from cutec._loading import CompileWarning, Module, load, use_simulator
from cutec._native import Function, Numeric, TargetSm
from cutec._tensors import NumericLike, TensorLike, TensorWrapper

__all__ = [
    "CompileWarning",
    "Function",
    "Module",
    "Numeric",
    "NumericLike",
    "TargetSm",
    "TensorLike",
    "TensorWrapper",
    "load",
    "use_simulator",
]
