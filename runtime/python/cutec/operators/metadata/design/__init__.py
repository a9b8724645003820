from cutec.operators.metadata.design.base import BLASDesignMetadata, DesignMetadata
from cutec.operators.metadata.design.sm100 import Sm100DesignMetadata, Sm107DesignMetadata
from cutec.operators.metadata.design.tile_scheduler import (
    CLCDynamicPersistentTileSchedulerMetadata,
    StaticPersistentTileSchedulerMetadata,
    TileSchedulerMetadata,
)

__all__ = [
    "BLASDesignMetadata",
    "CLCDynamicPersistentTileSchedulerMetadata",
    "DesignMetadata",
    "Sm100DesignMetadata",
    "Sm107DesignMetadata",
    "StaticPersistentTileSchedulerMetadata",
    "TileSchedulerMetadata",
]
