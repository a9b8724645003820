from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from cutec.operators.arguments import RuntimeArguments
from cutec.operators.mma import MmaInstruction
from cutec.operators.status import Status, require


@dataclass
class DesignMetadata(ABC):
    @abstractmethod
    def supports(self, args: RuntimeArguments) -> Status: ...


def check_shape(name: str, shape: Sequence[int]) -> Status:
    if len(shape) != 3:
        return Status.fail(f"{name} must have rank 3, got {shape}")
    return require(min(shape) > 0, f"{name} dimensions must be positive, got {shape}")


@dataclass(kw_only=True)
class BLASDesignMetadata(DesignMetadata):
    """Both shapes are (M, N, K). The blocks along K of a cluster share the sums of one tile."""

    mma_instruction_type: type[MmaInstruction]
    tile_shape: tuple[int, ...]
    cluster_shape: tuple[int, ...]
    num_smem_stages: int | None = None

    def __post_init__(self) -> None:
        check_shape("tile_shape", self.tile_shape).raise_on_error()
        check_shape("cluster_shape", self.cluster_shape).raise_on_error()

    def supports(self, args: RuntimeArguments) -> Status:
        return require(args.performance is None, "this design takes no performance controls")
