from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from cutec._tensors import to_numeric
from cutec.operators.arguments import DenseTensor, ScaledOperand, ScaleMode, ScaleSwizzleMode
from cutec.operators.status import Status, first_failure, require
from cutec.operators.utils.tensor import major_mode


class OperandConstraints(ABC):
    @abstractmethod
    def supports(self, operand: Any) -> Status:
        """Takes an operand, or other constraints, which must be at least as strict."""


@dataclass
class DenseTensorConstraints(OperandConstraints):
    """`stride` has a 1 for the contiguous mode, or is None if any may be. Its first mode, the batch,
    may be missing from a tensor. The other strides are multiples of `divisibility` elements."""

    dtype: Any
    stride: tuple[int, ...] | None
    divisibility: int
    ptr_alignment_bytes: int | None = None

    def __post_init__(self) -> None:
        if not self.ptr_alignment_bytes:
            self.ptr_alignment_bytes = self.divisibility * to_numeric(self.dtype).width // 8

    def supports(self, operand: Any) -> Status:
        if not isinstance(operand, DenseTensor | DenseTensorConstraints):
            return Status.fail(f"Expected a DenseTensor, got {type(operand).__name__}")
        if to_numeric(operand.dtype) is not to_numeric(self.dtype):
            return Status.fail(f"Expected element type {self.dtype}, got {operand.dtype}")
        strides, major = operand.stride or (), None
        # The stride of a mode of one element never counts.
        extents = operand.shape if isinstance(operand, DenseTensor) else (0,) * len(strides)
        if self.stride is not None:
            missing = len(self.stride) - len(strides)
            if missing not in (0, 1):
                return Status.fail(f"Expected strides of rank {len(self.stride)}, got {strides}")
            major = self.stride.index(1) - missing
            if major < 0 or (strides[major] != 1 and extents[major] != 1):
                return Status.fail(f"Expected stride[{major}] to be 1, got strides {strides}")
        if isinstance(operand, DenseTensorConstraints):
            return require(
                operand.divisibility % self.divisibility == 0,
                f"Expected a divisibility divisible by {self.divisibility}",
            )
        major = major_mode(extents, strides) if major is None else major
        others = [x for mode, x in enumerate(strides) if mode != major and extents[mode] != 1]
        if any(each % self.divisibility for each in others):
            return Status.fail(f"Expected strides divisible by {self.divisibility}, got {strides}")
        return require(
            operand.data_ptr % (self.ptr_alignment_bytes or 1) == 0,
            f"Expected data pointer to be {self.ptr_alignment_bytes}B-aligned",
        )


@dataclass
class ScaledOperandConstraints(OperandConstraints):
    """It also has the attributes of `quantized`."""

    quantized: DenseTensorConstraints
    scale: DenseTensorConstraints
    mode: ScaleMode | tuple[int, ...]
    swizzle: ScaleSwizzleMode

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "quantized":
            raise AttributeError(name)
        return getattr(self.quantized, name)

    def supports(self, operand: Any) -> Status:
        if not isinstance(operand, ScaledOperand | ScaledOperandConstraints):
            return Status.fail(f"Expected a ScaledOperand, got {type(operand).__name__}")
        return first_failure(
            lambda: self.quantized.supports(operand.quantized),
            lambda: self.scale.supports(operand.scale),
            lambda: require(
                ScaleMode.compare(self.mode, operand.mode),
                f"Expected scale mode {self.mode}, got {operand.mode}",
            ),
            lambda: require(
                self.swizzle == operand.swizzle,
                f"Expected scale swizzle mode {self.swizzle}, got {operand.swizzle}",
            ),
        )
