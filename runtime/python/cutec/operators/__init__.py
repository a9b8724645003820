"""The Operator API: finds, compiles and runs GEMMs with fused epilogues."""

from cutec._native import CompiledArtifact, Numeric, ScaleSwizzleMode, TargetSm, Transport
from cutec._tensors import NumericLike, TensorLike, TensorWrapper
from cutec.operators.arguments import (
    GemmArguments,
    GemmProblemSize,
    GroupedGemmArguments,
    PerformanceControls,
    RuntimeArguments,
)
from cutec.operators.base import (
    Operator,
    OperatorMetadata,
    get_operators,
    register_operator,
    unregister_operator,
)
from cutec.operators.config import GlobalOptions
from cutec.operators.epilogue import EpilogueArguments, Load, Store
from cutec.operators.operands import DenseTensor, Operand, ScaledOperand, ScaleMode
from cutec.operators.status import Status

__all__ = [
    "CompiledArtifact",
    "DenseTensor",
    "EpilogueArguments",
    "GemmArguments",
    "GemmProblemSize",
    "GlobalOptions",
    "GroupedGemmArguments",
    "Load",
    "Numeric",
    "NumericLike",
    "Operand",
    "Operator",
    "OperatorMetadata",
    "PerformanceControls",
    "RuntimeArguments",
    "ScaleMode",
    "ScaleSwizzleMode",
    "ScaledOperand",
    "Status",
    "Store",
    "TargetSm",
    "TensorLike",
    "TensorWrapper",
    "Transport",
    "get_operators",
    "register_operator",
    "unregister_operator",
]
