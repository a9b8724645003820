from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from cutec._tensors import NumericLike, TensorLike, to_numeric
from cutec.operators.arguments.base import Operand, PerformanceControls
from cutec.operators.arguments.epilogue import EpilogueArguments
from cutec.operators.arguments.gemm import MatrixArguments
from cutec.operators.arguments.operand import _operand_or_dense

type Axis = Literal["m", "n", "k"]

# Which operand has a matrix for each group.
_BATCHED = {"m": "B", "n": "A", "k": "out"}


class IndexPtrGroupedGemmProblemSize(NamedTuple):
    M: int
    N: int
    K: int
    G: int
    offsets: tuple[int, ...]
    offsets_along: Axis


@dataclass(init=False)
class IndexPtrGroupedGemmArguments(MatrixArguments):
    """Each of `offsets` ends a group along M, N or K. The built-in operators take groups along M."""

    offsets: Operand | TensorLike = field(metadata={"alignment_bytes": 4})
    offsets_along: Axis
    epilogue: EpilogueArguments | None = None
    _OPERANDS: ClassVar[tuple[str, ...]] = "A", "B", "out", "offsets"

    def __init__(
        self,
        A: Operand | TensorLike,
        B: Operand | TensorLike,
        out: Operand | TensorLike,
        accumulator_type: NumericLike,
        offsets: Operand | TensorLike,
        offsets_along: Axis,
        epilogue: EpilogueArguments | None = None,
        *,
        performance: PerformanceControls | None = None,
        use_fast_accum: bool = False,
    ) -> None:
        vars(self)["offsets_along"] = offsets_along
        given = {"A": A, "B": B, "out": out, "offsets": offsets}
        is_built_in = type(self) is GroupedGemmArguments and offsets_along == "m"
        self._start(given, accumulator_type, epilogue, performance, use_fast_accum, is_built_in)

    def _validate(self) -> None:
        if self.offsets_along not in _BATCHED:
            raise ValueError(f"offsets_along must be 'm', 'n' or 'k', not {self.offsets_along!r}")
        offsets: Any = _operand_or_dense(self.offsets)
        if len(offsets.shape) != 1:
            raise ValueError(f"offsets must be a tensor of rank 1, not {offsets.shape}")
        if not to_numeric(offsets.dtype).is_integer:
            raise ValueError("offsets must have an integer dtype")
        for name in "A", "B", "out":
            shape = getattr(self, name).shape
            rank = 3 if name == _BATCHED[self.offsets_along] else 2
            if len(shape) != rank:
                raise ValueError(
                    f"{name} must be a tensor of rank {rank} when "
                    f"offsets_along={self.offsets_along!r}, not {tuple(shape)}"
                )
            if rank == 3 and shape[0] != offsets.shape[0]:
                raise ValueError(
                    f"{name} must have a matrix for each group, with "
                    f"group_count={offsets.shape[0]}, but is {tuple(shape)}"
                )

    def _operand_parts(self) -> tuple[object, ...]:
        return super()._operand_parts() if self.offsets_along == "m" else ()


@dataclass(init=False)
class GroupedGemmArguments(IndexPtrGroupedGemmArguments):
    """`out[start:end] = A[start:end] @ B[i]`. A and `out` may also have a batch of one."""

    def __init__(
        self,
        A: Operand | TensorLike,
        B: Operand | TensorLike,
        out: Operand | TensorLike,
        accumulator_type: NumericLike,
        offsets: Operand | TensorLike,
        epilogue: EpilogueArguments | None = None,
        **options: Any,
    ) -> None:
        options.setdefault("offsets_along", "m")
        super().__init__(A, B, out, accumulator_type, offsets, epilogue=epilogue, **options)

    def _validate(self) -> None:
        """The library checks the shapes, and an operator the offsets."""
