from abc import ABC, abstractmethod
from collections.abc import Callable

from cutec.operators.arch import TargetLike
from cutec.operators.arguments import RuntimeArguments
from cutec.operators.base import Operator


class Heuristic(ABC):
    @abstractmethod
    def rank(
        self,
        args: RuntimeArguments | None,
        operators: list[Operator],
        *,
        target_sm: TargetLike | None = None,
        limit: int | None = None,
    ) -> list[Operator]:
        """Some or all of the operators, best first. Only the first `limit` will be kept."""


available_heuristics: dict[str, type[Heuristic]] = {}


def register_heuristic[T: type[Heuristic]](name: str) -> Callable[[T], T]:
    """A decorator."""

    def register(heuristic: T) -> T:
        available_heuristics[name] = heuristic
        return heuristic

    return register


def get_heuristic(name: str) -> type[Heuristic]:
    if name not in available_heuristics:
        raise KeyError(
            f"No heuristic registered under {name!r}: try {sorted(available_heuristics)}"
        )
    return available_heuristics[name]
