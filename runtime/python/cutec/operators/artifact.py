from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cutec.operators.arch import TargetSm

if TYPE_CHECKING:
    from cutec.operators.base import Operator


@dataclass
class CompiledArtifact:
    """What an operator's `compile` gives, and its `run` takes."""

    compiled_obj: Any
    operator_obj: "Operator"
    compiled_for: TargetSm | None
