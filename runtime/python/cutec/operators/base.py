from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from cutec.operators.arch import TargetLike, TargetSm, device_target
from cutec.operators.arguments import EpilogueArguments, RuntimeArguments
from cutec.operators.artifact import CompiledArtifact
from cutec.operators.metadata import OperatorMetadata
from cutec.operators.status import Status, first_failure
from cutec.operators.utils.device import to_cuda_stream
from cutec.operators.workspace import AllocationRequirement, check_workspace

type MetadataFilter = Callable[[OperatorMetadata], object]


class _Plain(CompiledArtifact):
    """Holds what a `_compile` gave that is no artifact. Its `_run` gets that back."""


class Operator(ABC):
    """One way to run an operation.

    A subclass defines `_compile` and `_run`. To be found through a provider, it also defines
    `_generate_operators` and the two attributes below.
    """

    supported_args_type: ClassVar[type[RuntimeArguments]]
    designed_for_min_cc: ClassVar[int]
    _provider: ClassVar[Any] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        hooks = cls._compile, cls._run
        is_abstract = any(getattr(hook, "__isabstractmethod__", False) for hook in hooks)
        if "_generate_operators" in vars(cls) and not is_abstract:
            for name in "supported_args_type", "designed_for_min_cc":
                if not hasattr(cls, name):
                    raise TypeError(f"the operator {cls.__name__} must define '{name}'")

    def __init__(self, metadata: OperatorMetadata) -> None:
        self._metadata = metadata

    @property
    def metadata(self) -> OperatorMetadata:
        return self._metadata

    def supports(self, args: RuntimeArguments, target_sm: TargetLike | None = None) -> Status:
        """Checks the target if there is one, then the operands, the design and the epilogue."""
        target, metadata = TargetSm.ensure(target_sm), self.metadata
        args._check()

        def either(own: Status | None, default: Callable[[Any], object]) -> object:
            return default(args) if own is None else own

        return first_failure(
            lambda: metadata.supports_target(target),
            lambda: either(self._supports_operands(args), metadata.supports_operands),
            lambda: either(self._supports_design(args), metadata.supports_design),
            lambda: either(self._supports_epilogue(args), metadata.supports_epilogue),
            lambda: self._supports(args, target_sm=target),
        )

    def compile(
        self, args: RuntimeArguments, target_sm: TargetLike | None = None
    ) -> CompiledArtifact:
        """The result serves all arguments of the same types, layouts and epilogue."""
        self._require_support(args, target_sm)
        return args._lend(lambda: self._compile_for(args, target_sm), runs=False)

    def run(
        self,
        args: RuntimeArguments,
        compiled_artifact: CompiledArtifact | None = None,
        stream: object = None,
        workspace: Any = None,
        assume_supported_args: bool = False,
    ) -> None:
        """Compiles at need, and queues the kernel."""
        if not assume_supported_args:
            self._require_support(args, None)
        check_workspace(workspace, self.get_workspace_size(args))

        def work() -> None:
            artifact = compiled_artifact or self._compile_for(args, None)
            if isinstance(artifact, _Plain):
                self._run(args, artifact.compiled_obj, stream, workspace)
            else:
                self._run(
                    args, artifact, to_cuda_stream(0) if stream is None else stream, workspace
                )

        args._lend(work, runs=True)

    def get_workspace_size(self, args: RuntimeArguments) -> AllocationRequirement:
        return self._get_workspace_size(args)

    def initialize_workspace(self, args: RuntimeArguments, workspace: Any) -> None:
        check_workspace(workspace, self.get_workspace_size(args))
        self._initialize_workspace(args, workspace)

    @classmethod
    def generate_operators(
        cls,
        metadata_filter: MetadataFilter | None,
        epilogue_args: EpilogueArguments | None = None,
        target_sm: TargetLike | None = None,
        args: RuntimeArguments | None = None,
    ) -> list["Operator"]:
        """This class's operators that pass the filter. The rest only lets it make fewer."""
        wanted = metadata_filter or (lambda metadata: True)
        return cls._generate_operators(wanted, epilogue_args, TargetSm.ensure(target_sm), args)

    def __repr__(self) -> str:
        return f"<Operator {self.metadata.operator_name}>"

    def _require_support(self, args: RuntimeArguments, target_sm: TargetLike | None) -> None:
        status = self.supports(args, target_sm)
        if type(status.error) is ValueError:
            raise ValueError(f"Operator does not support the provided arguments: {status.error}")
        status.raise_on_error()

    def _compile_for(
        self, args: RuntimeArguments, target_sm: TargetLike | None
    ) -> CompiledArtifact:
        target = TargetSm.ensure(target_sm) or device_target()
        self.metadata.supports_target(target).raise_on_error()
        made = self._compile(args, target)
        return made if isinstance(made, CompiledArtifact) else _Plain(made, self, target)

    def _supports_operands(self, args: Any) -> Status | None:
        """For this and the next two, None leaves it to the metadata."""
        return None

    def _supports_design(self, args: Any) -> Status | None:
        return None

    def _supports_epilogue(self, args: Any) -> Status | None:
        return None

    def _supports(self, args: Any, target_sm: TargetSm | None = None) -> Status:
        """A last check, once the others have passed."""
        return Status.success()

    def _cost(self, args: Any, target_sm: TargetSm | None) -> float:
        """Estimated seconds, by which `get_operators` sorts."""
        return 0.0

    @abstractmethod
    def _compile(self, args: Any, target_sm: Any) -> Any:
        """Gives whatever `_run` needs."""

    @abstractmethod
    def _run(self, args: Any, compiled_artifact: Any, stream: Any, workspace: Any) -> None: ...

    @classmethod
    def _generate_operators(
        cls, metadata_filter: MetadataFilter, epilogue_args: Any, target_sm: Any, args: Any
    ) -> list["Operator"]:
        raise NotImplementedError(f"{cls.__name__} must define _generate_operators")

    def _get_workspace_size(self, args: Any) -> AllocationRequirement:
        return AllocationRequirement.empty()

    def _initialize_workspace(self, args: Any, workspace: Any) -> None:
        if self._get_workspace_size(args).size_bytes:
            raise NotImplementedError(f"{type(self).__name__} must define _initialize_workspace")
