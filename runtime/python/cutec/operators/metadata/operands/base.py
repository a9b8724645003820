from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

from cutec._tensors import to_numeric
from cutec.operators.metadata.operand_constraints import OperandConstraints
from cutec.operators.status import Status


@dataclass
class OperandsMetadata(ABC):
    @abstractmethod
    def supports(self, args: Any) -> Status: ...

    def _supports_fields(self, other: Any, arguments: type, peers: type) -> Status:
        """Holds each field of `peers` against that of arguments, or of other metadata."""
        if not isinstance(other, arguments | peers):
            return Status.fail(f"Expected {arguments.__name__}, got {type(other).__name__}")
        for name in [each.name for each in fields(peers)]:
            own, given = getattr(self, name), getattr(other, name)
            if isinstance(own, OperandConstraints):
                if not (status := own.supports(given)):
                    return Status.fail(f"Operand `{name}` is unsupported: {status.error}")
            elif name == "accumulator_type":
                if to_numeric(own) is not to_numeric(given):
                    return Status.fail(f"Expected accumulator type {own}, got {given}")
            elif own != given:
                return Status.fail(f"Expected {name} {own!r}, got {given!r}")
        return Status.success()
