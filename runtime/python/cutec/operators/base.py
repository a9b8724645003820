from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from cutec import _native
from cutec._loading import to_target
from cutec._native import CompiledArtifact, TargetSm
from cutec._tensors import TensorLike
from cutec.operators.arguments import RuntimeArguments
from cutec.operators.status import Status

type TargetLike = TargetSm | str | int | None


def _target(target: TargetLike) -> TargetSm | None:
    return None if target is None else to_target(target)


class OperatorMetadata(_native.OperatorMetadata):
    """An operator's name and design. It suits every target that a supported one is portable to."""

    def __init__(
        self,
        name: str,
        supported_targets: Iterable[TargetSm | str | int],
        tile_shape: Sequence[int] = (0, 0, 0),
        cluster_shape: Sequence[int] = (0, 0, 0),
    ) -> None:
        super().__init__(name, list(map(to_target, supported_targets)), tile_shape, cluster_shape)


class Operator:
    """One way to run an operation.

    A subclass defines `_supports_operands`, `_compile` and `_run`, and may define the other hooks.
    """

    def __init__(self, metadata: OperatorMetadata) -> None:
        self._operator = _native.Operator(metadata, self)

    @property
    def metadata(self) -> _native.OperatorMetadata:
        return self._operator.metadata

    def supports(self, args: RuntimeArguments, target_sm: TargetLike = None) -> Status:
        """Checks the target if there is one, then the operands, the design and the epilogue."""
        return Status(self._operator.supports(args, _target(target_sm)))

    def compile(self, args: RuntimeArguments, target_sm: TargetLike = None) -> CompiledArtifact:
        """The result serves all arguments of the same types, layouts and epilogue."""
        return self._operator.compile(args, _target(target_sm))

    def run(
        self,
        args: RuntimeArguments,
        compiled_artifact: CompiledArtifact | None = None,
        stream: object = None,
        workspace: TensorLike | None = None,
        assume_supported_args: bool = False,
    ) -> None:
        """Compiles at need, and queues the kernel, by default on the framework's current stream."""
        self._operator.run(args, compiled_artifact, stream, workspace, assume_supported_args)

    def get_workspace_size(self, args: RuntimeArguments) -> int:
        """In bytes."""
        return self._operator.workspace_size(args._arguments)

    def __copy__(self) -> Self:
        # The library calls the hooks of the object that it was made for, and does not own it.
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        if not isinstance(self, _BuiltIn):
            other._operator = _native.Operator(self.metadata, other)
        return other

    def __repr__(self) -> str:
        return f"<Operator {self.metadata.name}>"

    def _supports_operands(self, args: Any) -> Status:
        raise NotImplementedError

    def _supports_design(self, args: Any) -> Status | None:
        """None refuses any performance controls."""
        return None

    def _supports_epilogue(self, args: Any) -> Status | None:
        """None refuses any epilogue."""
        return None

    def _supports(self, args: Any, target_sm: TargetSm | None = None) -> Status:
        """A last check, once the others have passed."""
        return Status.success()

    def _cost(self, args: Any, target_sm: TargetSm | None) -> float:
        """Estimated seconds, by which `get_operators` sorts."""
        return 0.0

    def _compile(self, args: Any, target_sm: TargetSm) -> Any:
        """Gives whatever `_run` needs."""
        raise NotImplementedError

    def _run(self, args: Any, compiled: Any, stream: Any, workspace: Any) -> None:
        raise NotImplementedError


class _BuiltIn(Operator):
    def __init__(self, operator: _native.Operator) -> None:
        self._operator = operator


_operators: dict[str, Operator] = {
    operator.metadata.name: _BuiltIn(operator) for operator in _native.all_operators()
}


def register_operator(operator: Operator) -> None:
    """Adds it to those that `get_operators` considers. Its name must be new."""
    operator._operator.register()
    _operators[operator.metadata.name] = operator


def unregister_operator(name: str) -> None:
    _native.unregister_operator(name)
    _operators.pop(name, None)


def get_operators(
    args: RuntimeArguments | None = None,
    target_sm: TargetLike = None,
    *,
    metadata_filter: Callable[[_native.OperatorMetadata], bool] | None = None,
) -> list[Operator]:
    """Those that support the arguments, best first, by default on the tensors' device."""
    target = _target(target_sm)
    if args is None and target is not None:
        raise TypeError("target_sm needs args")
    # The copy keeps them alive, should a hook or another thread unregister one meanwhile.
    known = dict(_operators)
    names = known if args is None else _native.get_operators(args, target)
    found = [known[name] for name in names if name in known]
    return [each for each in found if metadata_filter(each.metadata)] if metadata_filter else found
