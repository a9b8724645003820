from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cutec.operators.arch import TargetSm
from cutec.operators.base import Operator
from cutec.operators.heuristics.base import Heuristic, register_heuristic
from cutec.operators.providers.cutedsl.gemm import BuiltInOperator


@register_heuristic("model")
class ModelHeuristic(Heuristic):
    """By each operator's estimate of its time, which is the default order."""

    def rank(
        self, args: Any, operators: list[Operator], *, target_sm: Any = None, limit: Any = None
    ) -> list[Operator]:
        if args is None:
            raise TypeError(f"{type(self).__name__} needs the arguments of an operation")
        return sorted(operators, key=lambda each: each._cost(args, TargetSm.ensure(target_sm)))


@register_heuristic("timed")
class TimedHeuristic(ModelHeuristic):
    """Runs the model's best few built-in operators on the arguments, and puts them first, by time."""

    def __init__(self, candidates: int = 12) -> None:
        self.candidates = candidates

    def rank(
        self, args: Any, operators: list[Operator], *, target_sm: Any = None, limit: Any = None
    ) -> list[Operator]:
        ranked = super().rank(args, operators, target_sm=target_sm)
        if (epilogue := getattr(args, "epilogue", None)) and epilogue._updates_in_place():
            raise ValueError("timing would apply this epilogue many times to the tensor it updates")
        timed = [each for each in ranked if isinstance(each, BuiltInOperator)][: self.candidates]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda each: each.compile(args), timed))
        timed.sort(key=lambda each: each.measure(args))
        return [*timed, *(each for each in ranked if each not in timed)]
