"""`cutlass.operators` takes CuTe's tensors and types, and an operator whose kernel is a jit function."""

import cutlass
import cutlass.cute as cute
import cutlass.operators as ops
import numpy as np
from cutlass.cute.runtime import from_dlpack
from cutlass.operators.providers.cutedsl.operator import CuteDslOperator
from cutlass.operators.utils.generate import construct_dense_gemm_operands


def aligned(values):
    room = np.empty(values.nbytes + 16, np.uint8)
    array = room[-room.ctypes.data % 16 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


@cute.kernel
def multiply(a, b, out):
    i, j, _ = cute.arch.thread_idx()
    out[i, j] = 0.0
    for k in range(a.shape[1]):
        out[i, j] += a[i, k] * b[k, j]


@cute.jit
def launch(a, b, out, stream):
    multiply(a, b, out).launch(block=(*out.shape, 1), stream=stream)


@ops.CuTeDSLProvider.register
class Doubles(CuteDslOperator):
    supported_args_type, designed_for_min_cc = ops.GemmArguments, 80

    def _compile(self, args, target_sm=None):
        tensors, stream = (
            (args.A.tensor, args.B.tensor, args.out.tensor),
            cute.runtime.make_fake_stream(),
        )
        return self.cute_compile(launch, *tensors, stream, target_sm=target_sm)

    def _run(self, args, artifact, stream, workspace=None):
        self.cute_run(artifact.compiled_obj, args.A.tensor, args.B.tensor, args.out.tensor, stream)

    @classmethod
    def _generate_operators(cls, metadata_filter, epilogue_args, target_sm, args):
        operands = construct_dense_gemm_operands(*[cutlass.Float64] * 4, *[(0, 0, 1)] * 3, 16)
        metadata = ops.OperatorMetadata("doubles", cls, [ops.TargetSm("80")], operands)
        return [cls(metadata)] if metadata_filter(metadata) else []


for dtype, cutlass_type in (np.float64, cutlass.Float64), (np.float32, cutlass.Float32):
    a, out = (aligned(np.arange(16, dtype=dtype).reshape(4, 4)) for _ in range(2))
    args = ops.GemmArguments(a, from_dlpack(a, assumed_align=16), out, cutlass_type)
    assert args.A.dtype is args.B.dtype is args.accumulator_type is cutlass_type
    operator = ops.get_operators(args)[0]
    assert isinstance(operator, Doubles) == (dtype is np.float64)
    operator.run(args)
    assert (out == a @ a).all()
