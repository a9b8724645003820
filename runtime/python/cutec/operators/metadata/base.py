from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cutec.operators.arch import TargetLike, TargetSm
from cutec.operators.arguments import RuntimeArguments
from cutec.operators.metadata.design import DesignMetadata
from cutec.operators.metadata.epilogue import EpilogueMetadata
from cutec.operators.metadata.operands import OperandsMetadata
from cutec.operators.status import Status, first_failure


@dataclass
class OperatorMetadata:
    """An operator suits every target that one of `supported_targets` is portable to.

    For an operator that checks its operands itself, `OperatorMetadata(name, targets)` is enough.
    """

    operator_name: str
    operator_class: Any = None
    supported_targets: Sequence[TargetLike] = ()
    operands: OperandsMetadata | None = None
    design: DesignMetadata | None = None
    epilogue: EpilogueMetadata | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.operator_class, type | None):
            self.operator_class, self.supported_targets = None, self.operator_class
        self.supported_targets = [TargetSm.ensure(each) for each in self.supported_targets]

    @property
    def name(self) -> str:
        return self.operator_name

    @property
    def provider(self) -> Any:
        return getattr(self.operator_class, "_provider", None)

    @property
    def tile_shape(self) -> Sequence[int]:
        return getattr(self.design, "tile_shape", (0, 0, 0))

    @property
    def cluster_shape(self) -> Sequence[int]:
        return getattr(self.design, "cluster_shape", (0, 0, 0))

    def supports(
        self, args: RuntimeArguments | None, *, target_sm: TargetLike | None = None
    ) -> Status:
        """Checks the target, the operands, the design and the epilogue, in that order."""
        if args is None and target_sm is None:
            raise ValueError("Either args or target_sm must be provided")
        if not (status := self.supports_target(target_sm)) or args is None:
            return status
        return first_failure(
            lambda: self.supports_operands(args),
            lambda: self.supports_design(args),
            lambda: self.supports_epilogue(args),
        )

    def supports_target(self, target_sm: TargetLike | None) -> Status:
        target = TargetSm.ensure(target_sm)
        if target is None or target.supports_operators_from(self.supported_targets):
            return Status.success()
        known = ", ".join(map(str, self.supported_targets))
        return Status.fail(
            f"Operator cannot be compiled for target {target}. Supported targets: {known}"
        )

    def supports_operands(self, args: RuntimeArguments) -> Status:
        return _ask(self.operands, "operands", args, args)

    def supports_design(self, args: RuntimeArguments) -> Status:
        return _ask(self.design, "design", args, args.performance)

    def supports_epilogue(self, args: RuntimeArguments) -> Status:
        return _ask(self.epilogue, "epilogue", args, getattr(args, "epilogue", None))


def _ask(part: Any, name: str, args: RuntimeArguments, given: object) -> Status:
    if part is not None:
        return first_failure(lambda: part.supports(args))
    if given is None:
        return Status.success()
    return Status.fail(f"{name} metadata is absent but argument is provided")
