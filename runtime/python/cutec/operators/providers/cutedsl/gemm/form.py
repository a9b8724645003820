"""The metadata of a built-in operator, for the types and layouts that it was found for."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from cutec import _native
from cutec._native import Numeric, ScaleSwizzleMode
from cutec._tensors import TensorWrapper, public_type
from cutec.operators import metadata, mma
from cutec.operators.arguments import EpilogueArguments


class _Matrix(NamedTuple):
    """As `Arguments.form` has it."""

    dtype: int
    is_row_major: bool
    alignment: int
    scale_rows: int
    scale_block: int
    scale_dtype: int
    swizzle: int

    def constraints(self) -> metadata.OperandConstraints:
        dtype, bits = Numeric(self.dtype), 8 * self.alignment
        stride = (0, 0, 1) if self.is_row_major else (0, 1, 0)
        divisibility = bits // math.gcd(bits, dtype.width)
        dense = metadata.DenseTensorConstraints(
            public_type(dtype), stride, divisibility, self.alignment
        )
        if not self.scale_block:
            return dense
        scale = metadata.DenseTensorConstraints(public_type(Numeric(self.scale_dtype)), None, 1, 16)
        mode = 1, self.scale_rows, self.scale_block
        return metadata.ScaledOperandConstraints(dense, scale, mode, ScaleSwizzleMode(self.swizzle))

    def __str__(self) -> str:
        scales = f"by{Numeric(self.scale_dtype).name}per{self.scale_rows}x{self.scale_block}"
        return Numeric(self.dtype).name + (scales if self.scale_block else "")


def _without_data(value: Any) -> Any:
    is_tensor = isinstance(value, TensorWrapper)
    return TensorWrapper.fake(value.shape, value.dtype, value.stride) if is_tensor else value


def epilogue_key(epilogue: EpilogueArguments) -> tuple[object, ...]:
    """All that a `Form` keeps of it."""
    values = [
        (x.shape, x.dtype, x.stride) if isinstance(x, TensorWrapper) else x
        for x in epilogue.parameters
    ]
    moves = [(name, type(x), x.via, x.num_bits_per_copy) for name, x in epilogue.transports.items()]
    return epilogue.epilogue_fn, *values, *moves


class Form:
    """It keeps none of the arguments' tensors alive."""

    def __init__(self, form: tuple[Any, ...], epilogue: EpilogueArguments | None) -> None:
        _, self.is_grouped, accumulator, *matrices = form
        self._accumulator = Numeric(accumulator)
        self._matrices = [_Matrix(*each) for each in matrices]
        self.is_scaled = any(each.scale_block for each in self._matrices)
        self._epilogue = None
        if epilogue is not None:
            self._epilogue = own = metadata.EpilogueMetadata(epilogue)
            own.tensors = {name: _without_data(value) for name, value in own.tensors.items()}
            own.transports = {
                name: replace(how, tensor=own.tensors[name]) for name, how in own.transports.items()
            }

    def metadata(self, kernel: _native.Operator, kind: type) -> metadata.OperatorMetadata:
        layouts = "".join("nt"[each.is_row_major] for each in self._matrices)
        name = "_".join([kernel.name, *map(str, self._matrices), self._accumulator.name, layouts])
        return metadata.OperatorMetadata(
            name, kind, kernel.targets, self._operands(), self._design(kernel), self._epilogue
        )

    def _operands(self) -> Any:
        a, b, out = (each.constraints() for each in self._matrices)
        accumulator = public_type(self._accumulator)
        if not self.is_grouped:
            return metadata.GemmOperandsMetadata(a, b, out, accumulator)
        offsets = metadata.DenseTensorConstraints(public_type(Numeric.Int32), None, 1)
        return metadata.GroupedGemmOperandsMetadata(a, b, out, offsets, accumulator)

    def _design(self, kernel: _native.Operator) -> Any:
        """The tile's K is what 128 bytes of the wider factor hold."""
        (rows, columns, _), cluster, cc = kernel.tile, tuple(kernel.cluster), kernel.targets[0].cc
        depth = 1024 // max(Numeric(each.dtype).width for each in self._matrices[:2])
        if cc < 100:
            return metadata.BLASDesignMetadata(
                mma_instruction_type=mma.HopperWgmma if cc == 90 else mma.AmpereMma,
                tile_shape=(rows, columns, depth),
                cluster_shape=cluster,
            )
        return metadata.Sm100DesignMetadata(
            mma_instruction_type=mma.BlackwellTcgen05Mma,
            tile_shape=(rows * cluster[0], columns, depth),
            cluster_shape=cluster,
            use_2cta_mma=cluster[0] == 2,
            use_tma_store=True,
            tile_scheduler=metadata.CLCDynamicPersistentTileSchedulerMetadata()
            if kernel.is_dynamic
            else metadata.StaticPersistentTileSchedulerMetadata(),
            fallback_cluster_shape=tuple(fallback)
            if any(fallback := kernel.fallback_cluster)
            else None,
        )
