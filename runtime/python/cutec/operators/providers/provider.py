from collections.abc import Callable
from typing import Any, ClassVar

from cutec.operators.arch import TargetLike, TargetSm
from cutec.operators.arguments import EpilogueArguments, RuntimeArguments
from cutec.operators.base import MetadataFilter, Operator


class Provider:
    """A set of operator classes, each of which makes its own operators."""

    _operator_classes_by_argtype: ClassVar[dict[type, list[type[Operator]]]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._operator_classes_by_argtype = {}

    @classmethod
    def register[T: type[Operator]](cls, operator_class: T) -> T:
        """A decorator."""
        if not issubclass(operator_class, Operator):
            raise TypeError(f"{operator_class.__name__} must inherit from Operator")
        operator_class._provider = cls
        by_type = cls._operator_classes_by_argtype
        by_type.setdefault(operator_class.supported_args_type, []).append(operator_class)
        return operator_class

    @classmethod
    def generate_operators(
        cls,
        metadata_filter: MetadataFilter | None = None,
        epilogue_args: EpilogueArguments | None = None,
        target_sm: TargetLike | None = None,
        args: RuntimeArguments | None = None,
    ) -> list[Operator]:
        """Asks the classes that take this type of arguments, or one that it derives from."""
        target, found = TargetSm.ensure(target_sm), []
        for kind, classes in cls._operator_classes_by_argtype.items():
            for each in classes if args is None or isinstance(args, kind) else ():
                if target is None or each.designed_for_min_cc <= target.cc:
                    found += each.generate_operators(
                        metadata_filter, epilogue_args=epilogue_args, target_sm=target, args=args
                    )
        return found


available_providers: dict[str, type[Provider]] = {}


def register_provider[T: type[Provider]](name: str) -> Callable[[T], T]:
    """A decorator that adds a provider to those that `get_operators` asks."""

    def register(provider: T) -> T:
        available_providers[name] = provider
        return provider

    return register
