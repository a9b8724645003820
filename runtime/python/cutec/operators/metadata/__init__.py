"""What an operator takes, and how it works."""

from cutec.operators.metadata.base import OperatorMetadata
from cutec.operators.metadata.design import (
    BLASDesignMetadata,
    CLCDynamicPersistentTileSchedulerMetadata,
    DesignMetadata,
    Sm100DesignMetadata,
    Sm107DesignMetadata,
    StaticPersistentTileSchedulerMetadata,
    TileSchedulerMetadata,
)
from cutec.operators.metadata.epilogue import EpilogueMetadata
from cutec.operators.metadata.operand_constraints import (
    DenseTensorConstraints,
    OperandConstraints,
    ScaledOperandConstraints,
)
from cutec.operators.metadata.operands import (
    GemmOperandsMetadata,
    GroupedGemmOperandsMetadata,
    IndexPtrGroupedGemmOperandsMetadata,
    OperandsMetadata,
)

__all__ = [
    "BLASDesignMetadata",
    "CLCDynamicPersistentTileSchedulerMetadata",
    "DenseTensorConstraints",
    "DesignMetadata",
    "EpilogueMetadata",
    "GemmOperandsMetadata",
    "GroupedGemmOperandsMetadata",
    "IndexPtrGroupedGemmOperandsMetadata",
    "OperandConstraints",
    "OperandsMetadata",
    "OperatorMetadata",
    "ScaledOperandConstraints",
    "Sm100DesignMetadata",
    "Sm107DesignMetadata",
    "StaticPersistentTileSchedulerMetadata",
    "TileSchedulerMetadata",
]
