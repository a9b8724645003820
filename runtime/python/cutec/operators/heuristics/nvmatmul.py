"""NVIDIA's names for ranking by a model. Here the model is cutec's own."""

from cutec.operators.heuristics.base import register_heuristic
from cutec.operators.heuristics.rankers import ModelHeuristic


def is_available() -> bool:
    """It needs no other package."""
    return True


@register_heuristic("nvmatmul")
class NvMatmulHeuristics(ModelHeuristic):
    """The name of the GPU changes nothing."""

    def __init__(self, gpu: str = "B200") -> None:
        self.gpu = gpu
