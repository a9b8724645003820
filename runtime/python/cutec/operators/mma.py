"""The families of tensor-core instructions, which a design names."""

from typing import Any, ClassVar

from cutec._native import Numeric
from cutec._tensors import to_numeric
from cutec.operators.arch import TargetSm


class MmaInstruction:
    _targets: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def supported_targets(cls, design: Any = None, operands: Any = None) -> list[TargetSm]:
        if not cls._targets:
            raise NotImplementedError(f"{cls.__name__} does not say what its targets are")
        return list(map(TargetSm, cls._targets))

    @staticmethod
    def shape_k(operands: Any) -> int:
        """How much of K one instruction takes."""
        a, b = to_numeric(operands.A.dtype), to_numeric(operands.B.dtype)
        return 64 if a is b is Numeric.Float4E2M1FN else 256 // max(a.width, 8)


class AmpereMma(MmaInstruction):
    _targets = ("80",)


class HopperWgmma(MmaInstruction):
    _targets = ("90a",)


class BlackwellTcgen05Mma(MmaInstruction):
    _targets = ("100f", "110f")

    @classmethod
    def supported_targets(cls, design: Any = None, operands: Any = None) -> list[TargetSm]:
        if design is not None and operands is not None:
            if to_numeric(operands.A.dtype) in (Numeric.Int8, Numeric.Uint8):
                return [TargetSm("100a"), TargetSm("110a")]
            if design.tile_shape[2] == 96:
                return [TargetSm("103a")]
        return super().supported_targets()


class BlackwellTcgen05MmaSparse(MmaInstruction):
    pass


class RubinTcgen05Mma(MmaInstruction):
    _targets = ("107f",)

    @staticmethod
    def shape_k(operands: Any) -> int:
        return 2 * MmaInstruction.shape_k(operands)
