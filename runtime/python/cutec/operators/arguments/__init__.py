from cutec.operators.arguments.base import Operand, PerformanceControls, RuntimeArguments
from cutec.operators.arguments.epilogue import EpilogueArguments, Load, Store, Transport
from cutec.operators.arguments.gemm import GemmArguments, GemmProblemSize
from cutec.operators.arguments.grouped_gemm import (
    GroupedGemmArguments,
    IndexPtrGroupedGemmArguments,
    IndexPtrGroupedGemmProblemSize,
)
from cutec.operators.arguments.operand import (
    DenseTensor,
    ScaledOperand,
    ScaleMode,
    ScaleSwizzleMode,
)

__all__ = [
    "DenseTensor",
    "EpilogueArguments",
    "GemmArguments",
    "GemmProblemSize",
    "GroupedGemmArguments",
    "IndexPtrGroupedGemmArguments",
    "IndexPtrGroupedGemmProblemSize",
    "Load",
    "Operand",
    "PerformanceControls",
    "RuntimeArguments",
    "ScaleMode",
    "ScaleSwizzleMode",
    "ScaledOperand",
    "Store",
    "Transport",
]
