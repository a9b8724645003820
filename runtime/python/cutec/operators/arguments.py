import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

from cutec import _native
from cutec._native import Numeric
from cutec._tensors import NumericLike, TensorLike, TensorWrapper, to_numeric, to_wrapper
from cutec.operators.epilogue import EpilogueArguments
from cutec.operators.operands import DenseTensor, Operand, to_operand

_CONVERSIONS: dict[object, Callable[[Any], object]] = {
    TensorLike: to_wrapper,
    NumericLike: to_numeric,
    Operand: to_operand,
    Operand | TensorLike: to_operand,
}


@functools.cache
def _conversions(kind: type) -> dict[str, Callable[[Any], object]]:
    hints = get_type_hints(kind)
    return {name: _CONVERSIONS[hint] for name, hint in hints.items() if hint in _CONVERSIONS}


@dataclass
class PerformanceControls:
    """An operator that has run-time controls derives its own. The built-in ones have none."""


@dataclass
class RuntimeArguments:
    """What an operation runs on. Fields marked TensorLike, NumericLike or Operand are converted."""

    performance: PerformanceControls | None = field(default=None, kw_only=True)

    def __setattr__(self, name: str, value: object) -> None:
        fields = vars(self)
        if "_unwrapped" in fields:
            self._wrap_tensors()
        # `_given` has the converted fields' original values, from their first conversion on.
        if "_given" in fields and (convert := self._converters().get(name)):
            fields.update({name: convert(value), "_given": {**fields["_given"], name: value}})
        else:
            fields[name] = value
        fields.pop("_arguments", None)

    def __post_init__(self) -> None:
        vars(self)["_arguments"] = self._arguments

    def _wrap_tensors(self) -> None:
        """Gives their values to the fields that `_unwrapped` names, which `_arguments` holds."""
        fields = vars(self)
        for index, name in enumerate(fields.get("_unwrapped", ())):
            wrapper = TensorWrapper(self._arguments.tensor(index))
            wrapper.runtime_tensor = fields["_given"][name]
            fields.setdefault(name, DenseTensor(wrapper))
        fields.pop("_unwrapped", None)

    def _validate(self) -> None:
        """A subclass raises here if its fields disagree. It sees them as given, unconverted."""

    def _converters(self) -> dict[str, Callable[[Any], object]]:
        kind: type = type(self)
        return _conversions(kind)

    def _validate_and_convert(self) -> None:
        fields = vars(self)
        if "_given" in fields:
            unconverted = object.__new__(type(self))
            vars(unconverted).update(fields, **fields["_given"])
            unconverted._validate()
            return
        self._validate()
        converters = self._converters()
        given = {name: fields[name] for name in converters if name in fields}
        fields.update({name: converters[name](each) for name, each in given.items()}, _given=given)

    def _operands(self) -> tuple[Any, ...]:
        return ()

    @functools.cached_property
    def _arguments(self) -> _native.Arguments:
        """The library's form of them, which it has checked."""
        self._validate_and_convert()
        epilogue = getattr(self, "epilogue", None)
        return _native.Arguments(
            tuple(operand._parts() for operand in self._operands()),
            getattr(self, "accumulator_type", Numeric.Float32),
            None if epilogue is None else epilogue._epilogue,
            self.performance is not None,
            bool(getattr(self, "use_fast_accum", False)),
        )


class GemmProblemSize(NamedTuple):
    M: int
    N: int
    K: int
    L: int


@dataclass
class _MatrixArguments(RuntimeArguments):
    A: Operand | TensorLike
    B: Operand | TensorLike
    out: Operand | TensorLike
    accumulator_type: NumericLike
    # Lets Hopper keep sums of 8-bit floats in its tensor cores, which drop their low bits.
    use_fast_accum: bool = field(default=False, kw_only=True)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            self._wrap_tensors()
            return object.__getattribute__(self, name)

    def _start(
        self,
        given: dict[str, Any],
        accumulator_type: NumericLike,
        epilogue: EpilogueArguments | None,
        performance: PerformanceControls | None,
        use_fast_accum: bool,
    ) -> None:
        """Wrapping plain tensors takes longer than a launch, so it waits until a field is used."""
        fields, tensors = vars(self), tuple(given.values())
        fields["epilogue"], fields["performance"] = epilogue, performance
        fields["use_fast_accum"] = use_fast_accum
        if type(self) not in _BUILT_IN or not _native.Arguments.are_plain(tensors):
            for name, value in (*given.items(), ("accumulator_type", accumulator_type)):
                setattr(self, name, value)
            self.__post_init__()
            return
        fields["accumulator_type"] = numeric = to_numeric(accumulator_type)
        fields["_arguments"] = _native.Arguments(
            tensors,
            numeric,
            None if epilogue is None else epilogue._epilogue,
            performance is not None,
            bool(use_fast_accum),
        )
        fields["_unwrapped"], fields["_given"] = tuple(given), given
        given["accumulator_type"] = accumulator_type

    def _operands(self) -> tuple[Any, ...]:
        return self.A, self.B, self.out

    @property
    def problem_size(self) -> GemmProblemSize:
        return GemmProblemSize(*self._arguments.problem_size)


@dataclass(init=False)
class GemmArguments(_MatrixArguments):
    """`out = A @ B`, for (L, M, K), (L, K, N) and (L, M, N), or all three without L."""

    epilogue: EpilogueArguments | None = None

    def __init__(
        self,
        A: Operand | TensorLike,
        B: Operand | TensorLike,
        out: Operand | TensorLike,
        accumulator_type: NumericLike,
        epilogue: EpilogueArguments | None = None,
        *,
        performance: PerformanceControls | None = None,
        use_fast_accum: bool = False,
    ) -> None:
        given = {"A": A, "B": B, "out": out}
        self._start(given, accumulator_type, epilogue, performance, use_fast_accum)


@dataclass(init=False)
class GroupedGemmArguments(_MatrixArguments):
    """`out[start:end] = A[start:end] @ B[i]`, where each of `offsets` ends a group."""

    offsets: Operand | TensorLike
    epilogue: EpilogueArguments | None = None

    def __init__(
        self,
        A: Operand | TensorLike,
        B: Operand | TensorLike,
        out: Operand | TensorLike,
        accumulator_type: NumericLike,
        offsets: Operand | TensorLike,
        epilogue: EpilogueArguments | None = None,
        *,
        performance: PerformanceControls | None = None,
        use_fast_accum: bool = False,
    ) -> None:
        given = {"A": A, "B": B, "out": out, "offsets": offsets}
        self._start(given, accumulator_type, epilogue, performance, use_fast_accum)

    def _operands(self) -> tuple[Any, ...]:
        return *super()._operands(), self.offsets


_BUILT_IN = GemmArguments, GroupedGemmArguments
