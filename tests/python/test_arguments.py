"""The rules have their tests in C++. These check that Python reaches them."""

import copy
import runpy
import tempfile
import unittest
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from support import integers

import cutec.operators as ops

fake = ops.TensorWrapper.fake
TILED, PLAIN = ops.ScaleSwizzleMode.Swizzle32x4x4, ops.ScaleSwizzleMode.SwizzleNone


def gemm(*shapes: tuple[int, ...]) -> ops.GemmArguments:
    a, b, out = (fake(shape, np.float16) for shape in shapes)
    return ops.GemmArguments(a, b, out, np.float32)


class Tensors(unittest.TestCase):
    def test_dense(self) -> None:
        array = integers(4, 6).T
        dense = ops.DenseTensor(array)
        self.assertEqual((dense.shape, dense.stride), ((6, 4), (1, 6)))
        self.assertEqual((dense.dtype, dense.data_ptr), (ops.Numeric.Float16, array.ctypes.data))
        self.assertIs(dense.copy().tensor.runtime_tensor, array)
        self.assertEqual(dense.compile_time_tensor.data_ptr, 0)
        self.assertIsInstance(array, ops.TensorLike)
        self.assertNotIsInstance([1], ops.TensorLike)

    def test_packed(self) -> None:
        packed = ops.TensorWrapper(np.zeros((4, 8), np.uint8), ops.Numeric.Float4E2M1FN)
        self.assertEqual((packed.shape, packed.stride), ((4, 16), (16, 1)))
        self.assertRaises(ValueError, ops.TensorWrapper, integers(4), np.float32)

    def test_pytorch_tensor_with_no_data(self) -> None:
        meta: Any = SimpleNamespace(
            is_meta=True, shape=(8, 4), dtype="torch.float4_e2m1fn_x2", stride=lambda: (1, 8)
        )
        self.assertEqual(ops.TensorWrapper(meta).shape, (16, 4))

    def test_numeric_like(self) -> None:
        for name in ops.Numeric.Float16, np.float16, np.dtype("float16"), "torch.float16":
            self.assertEqual(fake((1,), name).dtype, ops.Numeric.Float16)
        self.assertRaises(ValueError, fake, (1,), np.complex64)

    def test_scales(self) -> None:
        mode, numel_scale = ops.ScaleMode.Blockwise1x32, ops.ScaledOperand.numel_scale
        self.assertEqual(ops.ScaleMode.numel(mode), 32)
        self.assertTrue(ops.ScaleMode.compare(mode, (1, 32)))
        self.assertFalse(ops.ScaleMode.compare(mode, ops.ScaleMode.Blockwise1x16))
        self.assertEqual(numel_scale((2, 100, 33), mode, PLAIN), 400)
        self.assertEqual(numel_scale((100, 33), (1, 1, 32), TILED), 512)
        self.assertRaises(ValueError, numel_scale, (100,), mode, TILED)
        self.assertRaises(ValueError, numel_scale, (100, 32), mode, "tiled")


class Arguments(unittest.TestCase):
    def test_problem_size(self) -> None:
        args = gemm((5, 2, 4), (5, 4, 3), (5, 2, 3))
        self.assertEqual(args.problem_size, ops.GemmProblemSize(M=2, N=3, K=4, L=5))
        self.assertIsInstance(args.A, ops.DenseTensor)
        self.assertEqual(args.accumulator_type, ops.Numeric.Float32)

    def test_mismatch(self) -> None:
        self.assertRaisesRegex(ValueError, r"\(5, 3\)", gemm, (2, 4), (5, 3), (2, 3))
        self.assertRaisesRegex(ValueError, "not list", ops.GemmArguments, [], [], [], np.float32)

    def test_assignment_is_checked_at_the_next_use(self) -> None:
        args = gemm((2, 4), (4, 3), (2, 3))
        args.A = integers(7, 4)
        self.assertRaises(ValueError, getattr, args, "problem_size")
        args.out = integers(7, 3)
        self.assertEqual(args.problem_size.M, 7)

    def test_fields_describe_plain_tensors_as_they_were_given(self) -> None:
        a, b, out, ends = integers(2, 4), integers(1, 4, 3), integers(2, 3), np.array([2], np.int32)
        args: Any = ops.GroupedGemmArguments(a, b, out, np.float32, ends)
        a.resize(4, 2)
        other = copy.copy(args)
        other.out = integers(2, 3)
        for each in args, other, replace(args):
            self.assertIsInstance(each.offsets, ops.DenseTensor)
            self.assertIs(each.A.runtime_tensor, a)
            self.assertEqual((each.A.shape, each.B.shape), ((2, 4), (1, 4, 3)))
            self.assertEqual(each.problem_size, (2, 3, 4, 1))
        self.assertIs(args.out.runtime_tensor, out)
        self.assertIsNot(other.out.runtime_tensor, out)
        self.assertFalse(hasattr(args, "C"))

    def test_a_subclass_validates_plain_tensors(self) -> None:
        class Refusing(ops.GemmArguments):
            def _validate(self) -> None:
                raise LookupError(type(self.A).__name__)

        x = integers(2, 2)
        self.assertRaisesRegex(LookupError, "ndarray", Refusing, x, x, x, np.float32)

    def test_scaled_operands(self) -> None:
        def scaled(count: int) -> ops.GemmArguments:
            values, factors = fake((128, 128), "float8_e4m3fn"), fake((count,), "float8_e8m0fnu")
            a = ops.ScaledOperand(values, factors, ops.ScaleMode.Blockwise1x32, TILED)
            b = replace(a, quantized=ops.DenseTensor(fake((128, 128), values.dtype, (1, 128))))
            return ops.GemmArguments(a, b, fake((128, 128), np.float16), np.float32)

        operator = ops.get_operators(gemm((8, 8), (8, 8), (8, 8)))[0]
        self.assertNotIn("512 elements", str(operator.supports(scaled(512)).error))
        self.assertIn("512 elements", str(operator.supports(scaled(511)).error))

    def test_own_fields_are_converted(self) -> None:
        @dataclass
        class Cast(ops.RuntimeArguments):
            x: ops.TensorLike
            to: ops.NumericLike

        cast = Cast(integers(3), np.int8, performance=ops.PerformanceControls())
        self.assertIsInstance(cast.x, ops.TensorWrapper)
        self.assertEqual(cast.to, ops.Numeric.Int8)

    def test_validate_sees_fields_as_given(self) -> None:
        seen = []

        @dataclass
        class Checked(ops.RuntimeArguments):
            x: Any
            to: ops.NumericLike

            def _validate(self) -> None:
                seen.append(self.to)
                if self.to is None:
                    raise LookupError

        self.assertRaises(LookupError, Checked, 1, None)
        args = Checked(1, np.int8)
        args.x = 2
        ops.get_operators(args)
        args.to = np.int16
        ops.get_operators(args)
        self.assertEqual(seen, [None, np.int8, np.int8, np.int16])
        self.assertEqual(args.to, ops.Numeric.Int16)

    def test_operands_define_their_copies(self) -> None:
        self.assertIn("__copy__", ops.Operand.__abstractmethods__)
        dense = ops.DenseTensor(integers(2, 32))
        for operand in dense, ops.ScaledOperand(dense, integers(2), (1, 32), PLAIN):
            for other in operand.copy(), copy.copy(operand):
                self.assertIsNot(other, operand)
                self.assertEqual(other, operand)

    def test_a_target_may_be_a_number(self) -> None:
        args = gemm((8, 8), (8, 8), (8, 8))
        self.assertEqual(ops.get_operators(args, 90), ops.get_operators(args, "90"))
        self.assertRaisesRegex(ValueError, "Invalid TargetSm", ops.get_operators, args, -90)
        self.assertRaisesRegex(TypeError, "a target .* not float", ops.get_operators, args, 9.0)


class Epilogues(unittest.TestCase):
    def test_trace_and_wrappers(self) -> None:
        d, text = integers(4, 6), "def f(accum, a, C): D = a * accum + C; return D"
        epilogue = ops.EpilogueArguments(text, a=2, C=d[0], D=ops.Store(d))
        epilogue.trace((1, 4, 6), np.float32)
        self.assertRaisesRegex(ValueError, "C .* broadcast", epilogue.trace, (4, 5), np.float32)
        self.assertRaisesRegex(ValueError, "D has shape", epilogue.trace, (2, 4, 6), np.float32)
        self.assertRaisesRegex(ValueError, "rank", epilogue.trace, (6,), np.float32)
        shapes = {name: each.shape for name, each in epilogue.to_tensor_wrappers().items()}
        self.assertEqual(shapes, {"C": (6,), "D": (4, 6)})

    def test_parameters(self) -> None:
        d = integers(2, 2)
        text = "def f(accum, alpha): F = accum * alpha; D = relu(F); return D, F"
        epilogue = ops.EpilogueArguments(text, F=d, D=d, alpha=2)
        self.assertEqual(epilogue.parameter_names, ["alpha", "D", "F"])
        self.assertEqual(epilogue.parameters[0], 2)
        with self.assertRaisesRegex(ValueError, "beta"):
            ops.EpilogueArguments(text, F=d, D=d, alpha=2, beta=1)
        with self.assertRaisesRegex(ValueError, "alpha: expected a tensor or a number"):
            ops.EpilogueArguments(text, F=d, D=d, alpha="2")  # type: ignore[arg-type]

    def test_bad_functions(self) -> None:
        def relu(x: Any) -> Any:
            return -x

        def uses_another_relu(accum: Any) -> Any:
            D = relu(accum)
            return D

        d = integers(2, 2)
        self.assertRaisesRegex(ValueError, "relu", ops.EpilogueArguments, uses_another_relu, D=d)
        self.assertRaises(SyntaxError, ops.EpilogueArguments, "def f(accum:", D=d)
        self.assertRaisesRegex(
            ValueError, "accum", ops.EpilogueArguments, "def f(D): return D", D=d
        )
        self.assertRaises(TypeError, ops.EpilogueArguments, print, D=d)

    def test_a_function_whose_file_has_changed(self) -> None:
        file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "edited.py"
        text = (
            "import math\ndef outer(k):\n  def f(accum):\n    'Doc.'\n"
            "    D = clamp(math.tanh(-accum), max=1) {} k\n    return D\n  return f\n"
        )
        file.write_text(text.format("*"))
        unchanged = runpy.run_path(str(file))["outer"](2)
        self.assertEqual(ops.EpilogueArguments(unchanged, D=integers(2)).parameter_names, ["D"])
        file.write_text(text.format("**"))
        stale = runpy.run_path(str(file))["outer"](2)
        file.write_text(text.format("+") + "\n\n")
        self.assertRaisesRegex(ValueError, "changed", ops.EpilogueArguments, stale, D=integers(2))

    def test_transports(self) -> None:
        d, via = integers(2, 2), ops.Transport
        self.assertRaises(ValueError, ops.Load, d, via=via.SYNC_GMEM_STORE)
        self.assertRaises(ValueError, ops.Store, d, via=via.ASYNC_GMEM_LOAD)
        self.assertRaises(ValueError, ops.Load, d, num_bits_per_copy=64)
        self.assertRaises(TypeError, ops.Load, d, via=via.SYNC_GMEM_LOAD, num_bits_per_copy=64.0)
