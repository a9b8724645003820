import math
from dataclasses import dataclass
from typing import ClassVar

from cutec.operators.metadata.design.base import BLASDesignMetadata, check_shape
from cutec.operators.metadata.design.tile_scheduler import TileSchedulerMetadata
from cutec.operators.status import Status, require


@dataclass
class Sm100DesignMetadata(BLASDesignMetadata):
    """With `use_2cta_mma`, the tile is that of a pair of blocks."""

    use_2cta_mma: bool
    use_tma_store: bool
    tile_scheduler: TileSchedulerMetadata | None = None
    fallback_cluster_shape: tuple[int, ...] | None = None
    max_cluster_size: ClassVar[int] = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        if math.prod(self.cluster_shape) > self.max_cluster_size:
            raise ValueError(
                f"cluster_shape {self.cluster_shape} is too large: "
                f"the limit is {self.max_cluster_size} blocks"
            )
        if (fallback := self.fallback_cluster_shape) is not None:
            self.is_valid_fallback_cluster(self.cluster_shape, fallback).raise_on_error()

    def use_fallback_cluster(self) -> bool:
        return self.fallback_cluster_shape is not None

    @classmethod
    def is_valid_fallback_cluster(
        cls, cluster_shape: tuple[int, ...], fallback_cluster_shape: tuple[int, ...]
    ) -> Status:
        preferred, fallback = tuple(cluster_shape), tuple(fallback_cluster_shape)
        return check_shape("fallback_cluster_shape", fallback) and require(
            fallback != preferred
            and fallback[2:] == preferred[2:]
            and not any(whole % part for whole, part in zip(preferred, fallback)),
            f"fallback_cluster_shape {fallback} must differ from cluster_shape {preferred}, "
            "evenly divide it, and agree on the trailing dimension",
        )


@dataclass
class Sm107DesignMetadata(Sm100DesignMetadata):
    enable_breuse: bool = False
    max_cluster_size: ClassVar[int] = 30
