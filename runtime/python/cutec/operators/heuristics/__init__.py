"""Orders in which `get_operators` can give its operators."""

from cutec.operators.heuristics.base import (
    Heuristic,
    available_heuristics,
    get_heuristic,
    register_heuristic,
)
from cutec.operators.heuristics.nvmatmul import NvMatmulHeuristics
from cutec.operators.heuristics.rankers import ModelHeuristic, TimedHeuristic

__all__ = [
    "Heuristic",
    "ModelHeuristic",
    "NvMatmulHeuristics",
    "TimedHeuristic",
    "available_heuristics",
    "get_heuristic",
    "register_heuristic",
]
