"""Finds operators."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, ClassVar

from cutec.operators.arch import TargetLike, TargetSm, device_target
from cutec.operators.arguments import RuntimeArguments
from cutec.operators.base import MetadataFilter, Operator
from cutec.operators.heuristics import Heuristic
from cutec.operators.providers import Provider, available_providers
from cutec.operators.providers.cutedsl.gemm import BuiltInOperator, Query
from cutec.operators.providers.cutedsl.gemm.operator import refusals


class _Registered(Provider):
    """The operators that were given to `register_operator`."""

    by_name: ClassVar[dict[str, Operator]] = {}

    @classmethod
    def generate_operators(  # type: ignore[override]
        cls, metadata_filter: Query, epilogue_args: Any, target_sm: TargetSm | None, args: Any
    ) -> list[Operator]:
        if not cls.by_name:
            return []
        target = target_sm if args is None else target_sm or device_target()
        return [
            each
            for each in list(cls.by_name.values())
            if each.metadata.supports_target(target) and metadata_filter.likes(each.metadata)
        ]


def register_operator(operator: Operator) -> None:
    """Adds it to those that `get_operators` considers. Its name must be new."""
    name = operator.metadata.operator_name
    if name in _Registered.by_name:
        raise ValueError(f"an operator named '{name}' is already registered")
    _Registered.by_name[name] = operator


def unregister_operator(name: str) -> None:
    _Registered.by_name.pop(name, None)


class Manifest:
    """A list of operators of your choosing, to search many times."""

    def __init__(self) -> None:
        self.operators: list[Operator] = []

    def add_operators(self, operators: Iterable[Operator]) -> None:
        self.operators += operators

    def filter_operators(
        self,
        args: RuntimeArguments | None = None,
        metadata_filter: MetadataFilter | None = None,
        target_sm: TargetLike | None = None,
        providers: list[type[Provider]] | None = None,
    ) -> list[Operator]:
        query = Query(args, metadata_filter, TargetSm.ensure(target_sm))
        return [
            each
            for each in self.operators
            if (providers is None or each.metadata.provider in providers)
            and query.likes(each.metadata)
            and query.is_served_by(each)
            # A built-in one takes more than its metadata says, and would be here for each type.
            and (
                args is None
                or not isinstance(each, BuiltInOperator)
                or each.metadata.supports(args)
            )
        ]

    @staticmethod
    def get_operators(
        args: RuntimeArguments | None = None,
        metadata_filter: MetadataFilter | None = None,
        target_sm: TargetLike | None = None,
        providers: Iterable[Provider | type[Provider]] | None = None,
    ) -> list[Operator]:
        target, epilogue = TargetSm.ensure(target_sm), getattr(args, "epilogue", None)
        query, found = Query(args, metadata_filter, target), list[Operator]()
        if args is not None:
            args._check()
        asked: Any = (
            (*available_providers.values(), _Registered) if providers is None else providers
        )
        for each in asked:
            found += each.generate_operators(
                query, epilogue_args=epilogue, target_sm=target, args=args
            )
        # The built-in ones come checked and in order.
        if len(found) == query.built_in_count:
            return found
        found = [x for x in found if isinstance(x, BuiltInOperator) or query.is_served_by(x)]
        return found if args is None else sorted(found, key=lambda each: each._cost(args, target))


def get_operators(
    args: RuntimeArguments | None = None,
    *rest: Any,
    **keywords: Any,
) -> list[Operator]:
    """Those that support the arguments, best first, by default on the tensors' device.

    After `args` come `metadata_filter`, `target_sm`, `providers`, `heuristic` and `limit`. A target
    may also stand second, alone.
    """
    if len(rest) == 1 and not callable(rest[0]) and "target_sm" not in keywords:
        return _search(args, target_sm=rest[0], **keywords)
    return _search(args, *rest, **keywords)


def why_unsupported(args: RuntimeArguments, target_sm: TargetLike | None = None) -> list[str]:
    """Each reason for which built-in operators refuse the arguments, from the most usual."""
    reasons = Counter(refusals(args, TargetSm.ensure(target_sm) or device_target()))
    return [reason for reason, _ in reasons.most_common()]


def _search(
    args: RuntimeArguments | None,
    metadata_filter: MetadataFilter | None = None,
    target_sm: TargetLike | None = None,
    providers: Iterable[Provider | type[Provider]] | None = None,
    heuristic: Heuristic | None = None,
    limit: int | None = None,
) -> list[Operator]:
    if limit is not None and limit <= 0:
        raise ValueError(f"limit must be a positive integer, not {limit}")
    if not isinstance(heuristic, Heuristic | None):
        raise TypeError(f"heuristic must be a Heuristic, not {heuristic!r}; see get_heuristic")
    found = Manifest.get_operators(args, metadata_filter, target_sm, providers)
    if heuristic is not None:
        ranked = heuristic.rank(args, list(found), target_sm=target_sm, limit=limit)
        if Counter(map(id, ranked)) - Counter(map(id, found)):
            raise RuntimeError(
                f"Heuristic {type(heuristic).__name__} returned an Operator not present in the "
                "candidates, or one of them twice"
            )
        found = ranked
    return found if limit is None else found[:limit]
