"""Calls compiled .cute files on the tensors of PyTorch, JAX and CuPy."""

from cutec._loading import CompileError, CompileWarning, Module, load, unwritten, use_simulator
from cutec._native import Function, Numeric, Parameter, TargetSm
from cutec._stand_in import language_name, stand_in
from cutec._tensors import NumericLike, TensorLike, TensorWrapper

__all__ = [
    "CompileError",
    "CompileWarning",
    "Function",
    "Module",
    "Numeric",
    "NumericLike",
    "Parameter",
    "TargetSm",
    "TensorLike",
    "TensorWrapper",
    "load",
    "stand_in",
    "unwritten",
    "use_simulator",
]

__getattr__ = language_name
