from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from cutec.operators.arch import TargetSm

_SINCE_BLACKWELL = "100f", "110f", "120f", "107f"


@dataclass(kw_only=True, frozen=True)
class TileSchedulerMetadata(ABC):
    @classmethod
    @abstractmethod
    def supported_targets(cls, design: Any = None, operands: Any = None) -> list[TargetSm]: ...


class StaticPersistentTileSchedulerMetadata(TileSchedulerMetadata):
    """Each block takes the tiles that its index gives it."""

    @classmethod
    def supported_targets(cls, design: Any = None, operands: Any = None) -> list[TargetSm]:
        return list(map(TargetSm, ("80", "90", *_SINCE_BLACKWELL)))


class CLCDynamicPersistentTileSchedulerMetadata(TileSchedulerMetadata):
    """A block that has finished a tile takes that of a block that has not started."""

    @classmethod
    def supported_targets(cls, design: Any = None, operands: Any = None) -> list[TargetSm]:
        return list(map(TargetSm, _SINCE_BLACKWELL))
