from dataclasses import dataclass, field
from typing import Any

from cutec.operators.arguments.grouped_gemm import Axis, IndexPtrGroupedGemmArguments
from cutec.operators.metadata.operand_constraints import OperandConstraints
from cutec.operators.metadata.operands.base import OperandsMetadata
from cutec.operators.status import Status


@dataclass
class IndexPtrGroupedGemmOperandsMetadata(OperandsMetadata):
    A: OperandConstraints
    B: OperandConstraints
    out: OperandConstraints
    offsets: OperandConstraints
    offsets_along: Axis
    accumulator_type: Any

    def supports(self, args: Any) -> Status:
        kinds = IndexPtrGroupedGemmArguments, IndexPtrGroupedGemmOperandsMetadata
        return self._supports_fields(args, *kinds)


@dataclass
class GroupedGemmOperandsMetadata(IndexPtrGroupedGemmOperandsMetadata):
    offsets_along: Axis = field(default="m", init=False)
