import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Self

from cutec import _native
from cutec._native import ScaleSwizzleMode as ScaleSwizzleMode
from cutec._tensors import TensorLike, TensorWrapper, is_tensor, to_wrapper
from cutec.operators.arguments.base import Operand


@dataclass(frozen=True, init=False)
class DenseTensor(Operand):
    """It also has its tensor's attributes, such as `shape` and `dtype`."""

    tensor: TensorWrapper

    def __init__(self, tensor: TensorLike) -> None:
        vars(self)["tensor"] = to_wrapper(tensor)

    def __copy__(self) -> Self:
        return replace(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "tensor":
            raise AttributeError(name)
        return getattr(self.tensor, name)

    def _parts(self) -> tuple[object, ...]:
        return (self.tensor,)


def _operand_or_dense(value: Operand | TensorLike) -> Operand:
    if isinstance(value, Operand):
        return value
    if not is_tensor(value):
        raise ValueError(f"expected an Operand or a tensor, not {type(value).__name__}")
    return DenseTensor(value)


class ScaleMode(Enum):
    """The (batch, row, column) block of elements that share a scale factor."""

    Blockwise1x16 = (1, 1, 16)
    Blockwise1x32 = (1, 1, 32)
    Blockwise1x128 = (1, 1, 128)
    Blockwise128x128 = (1, 128, 128)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, tuple):
            return ((1,) * 3 + other)[-3:] == self.value and set(other[:-3]) <= {1}
        return self is other

    def __hash__(self) -> int:
        return hash(self.value)

    def __getitem__(self, index: int) -> int:
        return self.value[index]

    def __len__(self) -> int:
        return len(self.value)

    @staticmethod
    def compare(mode1: "ScaleMode | Sequence[int]", mode2: "ScaleMode | Sequence[int]") -> bool:
        """Whether they are the same block. Leading ones make no difference."""
        return _native.scale_block(_extents(mode1)) == _native.scale_block(_extents(mode2))

    @staticmethod
    def numel(scale: "ScaleMode | Sequence[int]") -> int:
        return math.prod(_native.scale_block(_extents(scale)))


def _extents(mode: ScaleMode | Sequence[int]) -> Sequence[int]:
    return mode.value if isinstance(mode, ScaleMode) else mode


def _swizzle(swizzle: object) -> ScaleSwizzleMode:
    if not isinstance(swizzle, ScaleSwizzleMode):
        raise ValueError(f"expected a ScaleSwizzleMode, not {swizzle!r}")
    return swizzle


def _dense(value: DenseTensor | TensorLike) -> DenseTensor:
    return value if isinstance(value, DenseTensor) else DenseTensor(value)


@dataclass(frozen=True, init=False)
class ScaledOperand(Operand):
    """`scale * quantized`, where each factor covers a block of `mode`'s shape.

    It also has the attributes of `quantized`.
    """

    quantized: DenseTensor
    scale: DenseTensor
    mode: ScaleMode | tuple[int, ...]
    swizzle: ScaleSwizzleMode

    def __init__(
        self,
        quantized: DenseTensor | TensorLike,
        scale: DenseTensor | TensorLike,
        mode: ScaleMode | tuple[int, ...],
        swizzle: ScaleSwizzleMode,
    ) -> None:
        vars(self).update(
            quantized=_dense(quantized), scale=_dense(scale), mode=mode, swizzle=_swizzle(swizzle)
        )

    def __copy__(self) -> Self:
        return replace(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "quantized":
            raise AttributeError(name)
        return getattr(self.quantized, name)

    @staticmethod
    def numel_scale(
        quantized_shape: Sequence[int], mode: ScaleMode | Sequence[int], swizzle: ScaleSwizzleMode
    ) -> int:
        """How many factors a tensor of shape (L, outer, K) or (outer, K) has."""
        return _native.numel_scale(quantized_shape, _extents(mode), _swizzle(swizzle))

    def _parts(self) -> tuple[object, ...]:
        return self.quantized.tensor, self.scale.tensor, _extents(self.mode), self.swizzle
