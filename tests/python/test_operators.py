import copy
import math
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from support import RANDOM, integers, product

import cutec
import cutec.operators as ops
from cutec.operators.workspace import AllocationRequirement, Workspace

M, N, K = 40, 24, 72


class BuiltIn(unittest.TestCase):
    def setUp(self) -> None:
        self.a, self.b, self.d = integers(M, K), integers(K, N), integers(M, N)

    def run_with(self, epilogue: ops.EpilogueArguments | None) -> None:
        args = ops.GemmArguments(self.a, self.b, self.d, np.float32, epilogue)
        ops.get_operators(args)[0].run(args)

    def assert_refused(self, args: ops.GemmArguments, message: str) -> None:
        x = ops.TensorWrapper.fake((M, M), np.float16)
        operator = ops.get_operators(ops.GemmArguments(x, x, x, np.float32))[0]
        self.assertRegex(str(operator.supports(args).error), message)
        self.assertRaisesRegex(ValueError, message, operator.run, args)
        self.assertEqual(ops.get_operators(args), [])

    def test_dense(self) -> None:
        self.run_with(None)
        assert_array_equal(self.d, product(self.a, self.b))

    def test_sums_of_8_bit_floats_are_accurate_unless_asked_to_be_fast(self) -> None:
        # From 0.5 to 1.875, so that every dropped bit lowers the sum.
        codes = [integers(rows, 16384, dtype=np.uint8) for rows in (8, 8)]
        for each in codes:
            each[...] = RANDOM.integers(0x30, 0x40, each.shape)
        a, b = (ops.TensorWrapper(x, "Float8E4M3FN") for x in (codes[0], codes[1].T))
        left, right = ((1 + x % 8 / 8) * 2.0 ** (x // 8 - 7.0) for x in codes)
        out = integers(8, 8, dtype=np.float32)
        args = ops.GemmArguments(a, b, out, np.float32)
        operator = ops.get_operators(args, metadata_filter=lambda x: x.cluster_shape[2] == 1)[0]
        operator.run(args)
        assert_allclose(out, left @ right.T, rtol=1e-3)
        accurate = operator.compile(args)
        args.use_fast_accum = True
        self.assertRaisesRegex(ValueError, "without fast accum", operator.run, args, accurate)
        operator.run(args)
        self.assertLess((out / (left @ right.T)).max(), 0.95)

    def test_reused_arguments_refuse_a_resized_array(self) -> None:
        out = np.zeros((M, N), np.float32)
        args = ops.GemmArguments(self.a, self.b, out, np.float32)
        operator = ops.get_operators(args)[0]
        operator.run(args)
        out.resize(1 << 20, refcheck=False)
        self.assertRaisesRegex(ValueError, "out: .*changed", operator.run, args)

    def test_compiles_ahead_for_any_size(self) -> None:
        x = ops.TensorWrapper.fake((256, 256), np.float16)
        ahead = ops.GemmArguments(x, x, x, accumulator_type=np.float32)
        operator = ops.get_operators(ahead, target_sm="80")[0]
        compiled = operator.compile(ahead, target_sm="80")
        self.assertRaisesRegex(ValueError, "no data", operator.run, ahead, compiled)
        args = ops.GemmArguments(self.a, self.b, self.d, np.float32)
        for _ in range(2):
            self.a += 1
            operator.run(args, compiled, stream=0, assume_supported_args=True)
            assert_array_equal(self.d, product(self.a, self.b))

    def test_epilogue_with_two_results(self) -> None:
        def my_epi(accum: Any, alpha: Any, C: Any, beta: Any) -> Any:
            F = (accum * alpha) + (C * beta)
            D = relu(F)  # type: ignore[name-defined]  # noqa: F821
            return D, F

        c, f = integers(M, N), integers(M, N)
        load = ops.Load(c, via=ops.Transport.ASYNC_GMEM_LOAD)
        store = ops.Store(self.d, via=ops.Transport.SYNC_GMEM_STORE)
        self.run_with(ops.EpilogueArguments(my_epi, alpha=0.5, C=load, beta=2, D=store, F=f))
        assert_array_equal(f, product(self.a, self.b) / 2 + 2 * c)
        assert_array_equal(self.d, np.maximum(f, 0))

    def test_epilogue_with_a_closure_and_a_reduction(self) -> None:
        unary_op, scale = math.tanh, 0.03125

        def epi(accum: Any, bias: Any) -> Any:
            D = unary_op(accum * scale + bias / math.pi)
            total = sum(accum)
            return D, total

        bias, total = integers(1, N), integers(1, dtype=np.float32)
        self.run_with(ops.EpilogueArguments(epi, bias=bias, D=self.d, total=total))
        accum = product(self.a, self.b)
        assert_allclose(self.d, np.tanh(accum * scale + bias / np.pi), atol=2e-3)
        self.assertEqual(total[0], accum.sum())

    def test_grouped(self) -> None:
        b, ends = integers(3, N, K).transpose(0, 2, 1), np.array([7, 7, M], np.int32)
        args = ops.GroupedGemmArguments(self.a, b, self.d, np.float32, offsets=ends)
        ops.get_operators(args, target_sm="90a")[0].run(args)
        assert_array_equal(self.d[:7], product(self.a[:7], b[0]))
        assert_array_equal(self.d[7:], product(self.a[7:], b[2]))
        args.offsets = ends[:2]
        self.assertEqual(ops.get_operators(args, target_sm="90a"), [])

    def test_block_scaled_packed_fp4(self) -> None:
        cutec.use_simulator("sm_100a", multiprocessors=4)
        self.addCleanup(cutec.use_simulator, "sm_90a", multiprocessors=4)
        mode, swizzle = ops.ScaleMode.Blockwise1x32, ops.ScaleSwizzleMode.Swizzle32x4x4

        def operand(packed: Any, rows: int, exponent: int) -> ops.ScaledOperand:
            count = ops.ScaledOperand.numel_scale((rows, 128), mode, swizzle)
            scale = integers(count, dtype=np.uint8)
            scale[:] = 127 + exponent
            values = ops.TensorWrapper(packed, ops.Numeric.Float4E2M1FN)
            return ops.ScaledOperand(
                values, ops.TensorWrapper(scale, "float8_e8m0fnu"), mode, swizzle
            )

        def unpacked(packed: Any) -> Any:
            sizes = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
            codes = np.stack([packed & 15, packed >> 4], -1).reshape(len(packed), -1)
            return np.concatenate([sizes, -sizes])[codes]

        a, b = integers(M, 64, dtype=np.uint8), integers(N, 64, dtype=np.uint8)
        out = integers(M, N, dtype=np.float32)
        args = ops.GemmArguments(operand(a, M, 2), operand(b.T, N, -1), out, np.float32)
        ops.get_operators(args, target_sm="100")[0].run(args)
        assert_array_equal(out, 2 * product(unpacked(a), unpacked(b).T))

    def test_outputs_must_not_overlap_other_tensors(self) -> None:
        x, y, d = (integers(M, M) for _ in range(3))
        for name, a, b in ("A", d, y), ("B", x, d.T):
            args = ops.GemmArguments(a, b, d, np.float32)
            self.assert_refused(args, f"out is written.* overlap that of {name}")
        operator = ops.get_operators(ops.GemmArguments(x, y.T, d, np.float32))[0]
        with self.assertRaisesRegex(ValueError, "overlap that of B"):
            operator.run(args, assume_supported_args=True)

        text = "def f(accum, C): D = accum + C; F = -accum; return D, F"
        for name, c, f in ("C", d.T, integers(M, M)), ("C", d[0], integers(M, M)), ("F", x, d):
            args = ops.GemmArguments(
                x, y, d, np.float32, ops.EpilogueArguments(text, C=c, D=d, F=f)
            )
            self.assert_refused(args, f"D is written.* overlap that of {name}")

    def test_updates_in_place_beside_its_input(self) -> None:
        both = integers(M, K + N)
        self.a, self.d = both[:, :K], both[:, K:]
        expected = product(self.a, self.b) + self.d
        text = "def f(accum, C): D = accum + C; return D"
        self.run_with(ops.EpilogueArguments(text, C=self.d, D=self.d))
        assert_array_equal(self.d, expected)
        args = ops.GemmArguments(self.a, self.b, both[:, K - 8 : -8], np.float32)
        self.assert_refused(args, "overlap that of A")

    def test_a_row_with_a_negative_stride_is_unsupported(self) -> None:
        x, rows = ops.TensorWrapper.fake((2, 8, 8), np.float16), integers(2, 1, 8)[::-1]
        epilogue = ops.EpilogueArguments("def f(accum, r): D = accum + r; return D", r=rows, D=x)
        operator = ops.get_operators(ops.GemmArguments(x, x, x, np.float32))[0]
        status = operator.supports(ops.GemmArguments(x, x, x, np.float32, epilogue))
        self.assertIn("r has a negative stride", str(status.error))

    def test_refusals_say_why(self) -> None:
        args = ops.GemmArguments(self.a, self.b, self.d, np.float32)
        operator = ops.get_operators(args, "90a", metadata_filter=lambda m: "sm90" in m.name)[0]
        self.assertTrue(operator.supports(args))
        self.assertRaisesRegex(
            ValueError, "target 80", operator.supports(args, "80").raise_on_error
        )
        args.performance = ops.PerformanceControls()
        self.assertRaisesRegex(ValueError, "design", operator.run, args)


@dataclass
class SaxpyArguments(ops.RuntimeArguments):
    a: float
    x: ops.TensorLike
    y: ops.TensorLike


class Saxpy(ops.Operator):
    def __init__(self, name: str = "saxpy") -> None:
        super().__init__(ops.OperatorMetadata(name, ["90a"]))

    def _supports_operands(self, args: ops.RuntimeArguments) -> ops.Status:
        if isinstance(args, SaxpyArguments):
            return ops.Status.success()
        return ops.Status.fail(TypeError("not a saxpy"))

    def _supports(self, args: SaxpyArguments, target_sm: ops.TargetSm | None = None) -> ops.Status:
        return ops.Status.success() if 1 / args.a > 0 else ops.Status.fail("a is negative")

    def _compile(self, args: SaxpyArguments, target_sm: ops.TargetSm) -> cutec.Function:
        return cutec.load(Path(__file__).with_name("exports.cute"), arch=target_sm).saxpy

    def _run(self, args: SaxpyArguments, compiled: Any, stream: Any, workspace: Any) -> None:
        compiled(args.a, args.x, args.y, stream)


class Own(unittest.TestCase):
    def setUp(self) -> None:
        self.operator = Saxpy()
        self.y = np.ones(3, np.float32)
        self.args = SaxpyArguments(2, self.y, self.y)

    def test_is_found_and_runs(self) -> None:
        self.assertEqual(ops.get_operators(self.args), [])
        ops.register_operator(self.operator)
        self.addCleanup(ops.unregister_operator, "saxpy")
        self.assertRaises(ValueError, ops.register_operator, Saxpy())
        self.assertEqual(ops.get_operators(self.args), [self.operator])
        self.operator.run(self.args)
        self.operator.run(self.args, self.operator.compile(self.args))
        assert_array_equal(self.y, [9] * 3)

    def test_its_workspace_is_checked(self) -> None:
        class Needy(Saxpy):
            def _get_workspace_size(self, args: Any) -> AllocationRequirement:
                return AllocationRequirement(64, 4)

        room, operator = np.zeros(16, np.float32), Needy()
        for given, reason in (
            (None, "64 bytes, but was given none"),
            (Workspace(room[1:]), "64 bytes, but was given 60"),
            (Workspace(room.ctypes.data + 2), "aligned to 4"),
        ):
            self.assertRaisesRegex(ValueError, reason, operator.run, self.args, workspace=given)
        operator.run(self.args, workspace=Workspace(room))
        assert_array_equal(self.y, [3] * 3)

    def test_order_of_checks(self) -> None:
        other = ops.RuntimeArguments(performance=ops.PerformanceControls())
        self.assertIn("target", str(self.operator.supports(other, "80").error))
        self.assertRaisesRegex(TypeError, "not a saxpy", self.operator.run, other)
        self.args.a, self.args.performance = -1, other.performance
        self.assertIn("design", str(self.operator.supports(self.args).error))
        self.args.performance = None
        self.assertIn("negative", str(self.operator.supports(self.args).error))

    def test_may_be_unregistered_during_a_search(self) -> None:
        class Remover(Saxpy):
            def _supports_operands(self, args: ops.RuntimeArguments) -> ops.Status:
                ops.unregister_operator("saxpy")
                return ops.Status.fail("not this one")

        ops.register_operator(Remover("remover"))
        self.addCleanup(ops.unregister_operator, "remover")
        ops.register_operator(Saxpy())
        self.assertEqual([each.metadata.name for each in ops.get_operators(self.args)], ["saxpy"])

    def test_a_copy_outlives_its_original(self) -> None:
        copy.copy(Saxpy()).run(self.args)
        assert_array_equal(self.y, [3] * 3)

    def test_a_hook_may_raise(self) -> None:
        self.args.a = 0
        self.assertRaises(ZeroDivisionError, self.operator.supports, self.args)
