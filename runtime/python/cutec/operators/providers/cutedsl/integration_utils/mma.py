import importlib
from collections.abc import Sequence


def get_max_active_clusters(cluster_shape: Sequence[int]) -> int:
    hardware = importlib.import_module("cutlass.utils").HardwareInfo()
    return int(hardware.get_max_active_clusters(cluster_shape[0] * cluster_shape[1]))
