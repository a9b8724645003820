import functools
import importlib
from dataclasses import dataclass
from typing import Any, ClassVar

from cutec import _native
from cutec.operators import arguments
from cutec.operators.arch import TargetLike, TargetSm
from cutec.operators.artifact import CompiledArtifact
from cutec.operators.base import MetadataFilter, Operator
from cutec.operators.metadata import OperatorMetadata
from cutec.operators.providers.cutedsl.gemm.form import Form, epilogue_key
from cutec.operators.providers.cutedsl.gemm.samples import samples
from cutec.operators.status import Status

_KERNELS = _native.all_operators()


@dataclass
class Query:
    """The filter that `get_operators` gives to providers: the user's, and support for its arguments.

    The built-in operators ask the library about the second, which is far quicker.
    """

    args: arguments.RuntimeArguments | None
    own_filter: MetadataFilter | None
    target: TargetSm | None
    built_in_count: int = 0  # How many have passed.

    def likes(self, metadata: OperatorMetadata) -> bool:
        return self.own_filter is None or bool(self.own_filter(metadata))

    def is_served_by(self, operator: Operator) -> Status:
        if self.args is None:
            return operator.metadata.supports_target(self.target)
        return operator.supports(self.args, self.target)

    def __call__(self, metadata: OperatorMetadata) -> bool:
        if not self.likes(metadata):
            return False
        if self.args is None:
            return bool(metadata.supports_target(self.target))
        return bool(metadata.supports(self.args, target_sm=self.target))


class _Artifact(CompiledArtifact):
    """Its `compiled_obj` takes A, B, out and a stream, or A, B, a stream and an epilogue's
    parameters. A grouped one has the offsets after `out`, or after B."""

    def __init__(self, operator: "BuiltInOperator", native: _native.Artifact, args: Any) -> None:
        self.operator_obj, self.compiled_for = operator, TargetSm.ensure(native.target)
        self.native, self._options = native, {"use_fast_accum": args.use_fast_accum}
        self._accumulator, self._is_grouped = args.accumulator_type, hasattr(args, "offsets")
        epilogue = args.epilogue
        self._epilogue = epilogue and (epilogue.epilogue_fn, epilogue.parameter_names)

    @functools.cached_property
    def compiled_obj(self) -> Any:
        if _native.use_tvm_ffi():
            return importlib.import_module("tvm_ffi").convert(self._call)
        return self._call

    def _call(self, a: Any, b: Any, *rest: Any) -> None:
        left, epilogue = list(rest), None
        out = None if self._epilogue else left.pop(0)
        offsets = [left.pop(0)] if self._is_grouped else []
        stream = left.pop(0)
        if self._epilogue:
            function, names = self._epilogue
            keywords = dict(zip(names, left, strict=True))
            epilogue, out = arguments.EpilogueArguments(function, **keywords), keywords["D"]
        kind: Any = arguments.GroupedGemmArguments if offsets else arguments.GemmArguments
        args = kind(a, b, out, self._accumulator, *offsets, epilogue, **self._options)
        self.operator_obj.run(args, self, getattr(stream, "value", stream) or 0)


class BuiltInOperator(Operator):
    """One of the library's kernels.

    Its metadata has the types and layouts that it was found for, but it takes any that it can.
    """

    supported_args_type: ClassVar[Any] = arguments.GemmArguments
    designed_for_min_cc = 80

    def __init__(self, kernel: _native.Operator, form: Form) -> None:
        self._kernel, self._form = kernel, form

    @functools.cached_property
    def _metadata(self) -> OperatorMetadata:  # type: ignore[override]
        return self._form.metadata(self._kernel, type(self))

    def supports(
        self, args: arguments.RuntimeArguments, target_sm: TargetLike | None = None
    ) -> Status:
        return Status(self._kernel.supports(args._arguments, TargetSm.ensure(target_sm)))

    def compile(
        self, args: arguments.RuntimeArguments, target_sm: TargetLike | None = None
    ) -> CompiledArtifact:
        native = self._kernel.compile(args._arguments, TargetSm.ensure(target_sm))
        return _Artifact(self, native, args)

    def run(
        self,
        args: arguments.RuntimeArguments,
        compiled_artifact: Any = None,
        stream: object = None,
        workspace: Any = None,
        assume_supported_args: bool = False,
    ) -> None:
        """By default it runs on the framework's current stream. It needs no workspace."""
        if compiled_artifact is not None:
            if type(compiled_artifact) is not _Artifact:
                raise ValueError("the artifact was compiled by another operator")
            compiled_artifact = compiled_artifact.native
        self._kernel.run(args._arguments, compiled_artifact, stream, assume_supported_args)

    _compile, _run = compile, run

    def measure(self, args: arguments.RuntimeArguments) -> float:
        """Runs it many times, and gives the seconds that each took."""
        return self._kernel.measure(args._arguments)

    def _cost(self, args: Any, target_sm: TargetSm | None) -> float:
        return self._kernel.cost(args._arguments, target_sm)

    @classmethod
    def _generate_operators(
        cls, metadata_filter: MetadataFilter, epilogue_args: Any, target_sm: Any, args: Any
    ) -> list[Operator]:
        found: list[Operator] = []
        if args is None:
            found += [
                x for x in _listed() if type(x) is cls and x.metadata.supports_target(target_sm)
            ]
        elif (key := args._arguments.form) and _kind(key) is cls:
            places = _native.get_operators(args._arguments, target_sm)
            if args.epilogue is None:
                operators = _operators_for(key)
                found = [operators[i] for i in places]
            else:
                # Their metadata describes the epilogue, so only searches with its like share them.
                kept = _kept_for(key, epilogue_key(args.epilogue), tuple(places))
                if not kept:
                    form = Form(key, args.epilogue)
                    kept[:] = [cls(_KERNELS[i], form) for i in places]
                found += kept
        query = metadata_filter if type(metadata_filter) is Query else None
        if wanted := query.own_filter if query else metadata_filter:
            found = [each for each in found if wanted(each.metadata)]
        if query:
            query.built_in_count += len(found)
        return found


class GemmOperator(BuiltInOperator):
    """Multiplies dense tensors."""


class ScaledGemmOperator(BuiltInOperator):
    """Has a `ScaledOperand` as A, B or both."""


class GroupedGemmOperator(BuiltInOperator):
    supported_args_type = arguments.IndexPtrGroupedGemmArguments


@functools.cache
def _kind(key: tuple[Any, ...]) -> type[BuiltInOperator]:
    form = Form(key, None)
    dense = ScaledGemmOperator if form.is_scaled else GemmOperator
    return GroupedGemmOperator if form.is_grouped else dense


@functools.cache
def _operators_for(key: tuple[Any, ...]) -> list[BuiltInOperator]:
    """An operator for each kernel, whether or not it takes arguments of this form."""
    form = Form(key, None)
    return [_kind(key)(kernel, form) for kernel in _KERNELS]


@functools.lru_cache(maxsize=64)
def _kept_for(*search: object) -> list[BuiltInOperator]:
    """The first such search fills it."""
    return []


def refusals(args: arguments.RuntimeArguments, target: TargetSm | None) -> list[str]:
    """Why each kernel that runs on the target refuses the arguments, if it does."""
    suited = [x for x in _KERNELS if not target or target.supports_operators_from(x.targets)]
    return [str(error) for x in suited if (error := x.supports(args._arguments, target))]


@functools.cache
def _listed() -> list[BuiltInOperator]:
    return [
        operator
        for args in samples()
        if (key := args._arguments.form)
        for operator in _operators_for(key)
        if operator.supports(args)
    ]
