from dataclasses import dataclass
from typing import Any

from cutec.operators.arguments import GemmArguments
from cutec.operators.metadata.operand_constraints import OperandConstraints
from cutec.operators.metadata.operands.base import OperandsMetadata
from cutec.operators.status import Status


@dataclass
class GemmOperandsMetadata(OperandsMetadata):
    A: OperandConstraints
    B: OperandConstraints
    out: OperandConstraints
    accumulator_type: Any

    def supports(self, args: Any) -> Status:
        return self._supports_fields(args, GemmArguments, GemmOperandsMetadata)
