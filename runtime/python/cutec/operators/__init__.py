"""The Operator API: finds, compiles and runs GEMMs with fused epilogues."""

from cutec._native import Numeric
from cutec._tensors import NumericLike, TensorLike, TensorWrapper
from cutec.operators import fusion, mma, utils, workspace
from cutec.operators.arch import ArchPortability, TargetSm
from cutec.operators.arguments import (
    DenseTensor,
    EpilogueArguments,
    GemmArguments,
    GemmProblemSize,
    GroupedGemmArguments,
    IndexPtrGroupedGemmArguments,
    Load,
    Operand,
    PerformanceControls,
    RuntimeArguments,
    ScaledOperand,
    ScaleMode,
    ScaleSwizzleMode,
    Store,
    Transport,
)
from cutec.operators.artifact import CompiledArtifact
from cutec.operators.base import Operator
from cutec.operators.config import GlobalOptions
from cutec.operators.heuristics import (
    Heuristic,
    available_heuristics,
    get_heuristic,
    register_heuristic,
)
from cutec.operators.manifest import (
    Manifest,
    get_operators,
    register_operator,
    unregister_operator,
    why_unsupported,
)
from cutec.operators.metadata import OperatorMetadata
from cutec.operators.providers import (
    CuTeDSLProvider,
    Provider,
    available_providers,
    register_provider,
)
from cutec.operators.status import Status

__version__ = "0.3.0"  # Of nvidia-cutlass-operators, whose API this is.
__all__ = [
    "ArchPortability",
    "CompiledArtifact",
    "CuTeDSLProvider",
    "DenseTensor",
    "EpilogueArguments",
    "GemmArguments",
    "GemmProblemSize",
    "GlobalOptions",
    "GroupedGemmArguments",
    "Heuristic",
    "IndexPtrGroupedGemmArguments",
    "Load",
    "Manifest",
    "Numeric",
    "NumericLike",
    "Operand",
    "Operator",
    "OperatorMetadata",
    "PerformanceControls",
    "Provider",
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
    "available_heuristics",
    "available_providers",
    "fusion",
    "get_heuristic",
    "get_operators",
    "mma",
    "register_heuristic",
    "register_operator",
    "register_provider",
    "unregister_operator",
    "utils",
    "why_unsupported",
    "workspace",
]
