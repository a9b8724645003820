from cutec.operators.metadata.operands.base import OperandsMetadata
from cutec.operators.metadata.operands.gemm import GemmOperandsMetadata
from cutec.operators.metadata.operands.grouped_gemm import (
    GroupedGemmOperandsMetadata,
    IndexPtrGroupedGemmOperandsMetadata,
)

__all__ = [
    "GemmOperandsMetadata",
    "GroupedGemmOperandsMetadata",
    "IndexPtrGroupedGemmOperandsMetadata",
    "OperandsMetadata",
]
