from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from cutec import _native
from cutec._tensors import NumericLike, TensorLike, TensorWrapper, public_type, to_numeric
from cutec.operators.arguments.base import Operand, PerformanceControls, RuntimeArguments
from cutec.operators.arguments.epilogue import EpilogueArguments, native_epilogue
from cutec.operators.arguments.operand import DenseTensor


class GemmProblemSize(NamedTuple):
    M: int
    N: int
    K: int
    L: int


def _is_packed_across_k(a: Any, b: Any) -> bool:
    """Whether K agrees in their bytes but not in their elements, which no operator multiplies."""
    if min(len(a.shape), len(b.shape)) < 2 or a.shape[-1] == b.shape[-2]:
        return False
    given = [getattr(each.runtime_tensor, "shape", each.shape) for each in (a, b)]
    return bool(a.dtype == b.dtype and given[0][-1] == given[1][-2])


@dataclass
class MatrixArguments(RuntimeArguments):
    """What dense and grouped GEMMs share."""

    A: Operand | TensorLike
    B: Operand | TensorLike
    out: Operand | TensorLike
    accumulator_type: NumericLike
    # Lets Hopper keep sums of 8-bit floats in its tensor cores, which drop their low bits.
    use_fast_accum: bool = field(default=False, kw_only=True)
    _OPERANDS: ClassVar[tuple[str, ...]] = "A", "B", "out"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            self._wrap_tensors()
            return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        self._wrap_tensors()
        super().__setattr__(name, value)

    def _wrap_tensors(self) -> None:
        """Gives their values to the fields that `_unwrapped` names, which `_arguments` holds."""
        fields = vars(self)
        for index, name in enumerate(fields.get("_unwrapped", ())):
            wrapper = given = fields["_given"][name]
            if not isinstance(given, TensorWrapper):
                wrapper = TensorWrapper(self._arguments.tensor(index))
                wrapper.runtime_tensor = given
            fields.setdefault(name, DenseTensor(wrapper))
        fields.pop("_unwrapped", None)

    def _start(
        self,
        given: dict[str, Any],
        accumulator_type: NumericLike,
        epilogue: EpilogueArguments | None,
        performance: PerformanceControls | None,
        use_fast_accum: bool,
        is_built_in: bool,
    ) -> None:
        """Wrapping plain tensors takes longer than a launch, so it waits until a field is used."""
        fields, tensors = vars(self), tuple(given.values())
        fields["epilogue"], fields["performance"] = epilogue, performance
        fields["use_fast_accum"] = use_fast_accum
        if not is_built_in or not _native.Arguments.are_plain(tensors):
            fields.update(given, accumulator_type=accumulator_type)
            self.__post_init__()
            return
        fields["accumulator_type"] = public_type(numeric := to_numeric(accumulator_type))
        fields["_arguments"] = _native.Arguments(
            tensors,
            numeric,
            native_epilogue(epilogue),
            performance is not None,
            bool(use_fast_accum),
        )
        fields["_unwrapped"], fields["_given"] = tuple(given), given
        given["accumulator_type"] = accumulator_type

    def _operand_parts(self) -> tuple[object, ...]:
        # Only a user's own kind of arguments may give that name another meaning.
        native_epilogue(getattr(self, "epilogue", None))
        operands = [getattr(self, name) for name in self._OPERANDS]
        if any(each is None for each in operands):
            raise ValueError("expected an Operand or a tensor, not NoneType")
        parts = tuple(each._parts() for each in operands)
        if None not in parts:
            return () if _is_packed_across_k(*operands[:2]) else parts
        # An operand of the user's own kind must still have the right shape, if it has one.
        if all(hasattr(each, "shape") for each in operands):
            self._shaped_like(operands)
        return ()

    def _shaped_like(self, operands: list[Any]) -> _native.Arguments:
        fakes = tuple((TensorWrapper.fake(each.shape, "Int32"),) for each in operands)
        epilogue = native_epilogue(getattr(self, "epilogue", None))
        return _native.Arguments(fakes, to_numeric(self.accumulator_type), epilogue, False, False)

    @property
    def problem_size(self) -> GemmProblemSize:
        self._check()
        operands = [getattr(self, name) for name in self._OPERANDS]
        return GemmProblemSize(*self._shaped_like(operands).problem_size)


@dataclass(init=False)
class GemmArguments(MatrixArguments):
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
        given, is_built_in = {"A": A, "B": B, "out": out}, type(self) is GemmArguments
        self._start(given, accumulator_type, epilogue, performance, use_fast_accum, is_built_in)
