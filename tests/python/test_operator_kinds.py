"""Each kind of product and of epilogue, from arguments to results, against NumPy."""

import itertools
import unittest
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from support import RANDOM, integers, product

import cutec
import cutec.operators as ops
from cutec.operators.fusion.activation import swiglu
from cutec.operators.fusion.evt_ops import amax, sum

M, N, K = 9, 144, 256
PLAIN = ops.ScaleSwizzleMode.SwizzleNone


def run(*arguments: Any) -> None:
    args = ops.GemmArguments(*arguments)
    ops.get_operators(args)[0].run(args)


def aligned(values: Any, dtype: Any) -> Any:
    array = integers(*values.shape, dtype=dtype)
    array[...] = values
    return array


class Products(unittest.TestCase):
    def test_integer_sums_are_exact(self) -> None:
        a, b = (aligned(RANDOM.integers(100, 128, (rows, 2048)), np.int8) for rows in (M, 16))
        out = integers(M, 16, dtype=np.int32)
        run(a, b.T, out, np.int32)
        assert_array_equal(out, a.astype(np.int64) @ b.T.astype(np.int64))
        self.assertGreater(out.min(), 2**24)
        self.assertEqual(ops.get_operators(ops.GemmArguments(a, b.T, out, np.float32)), [])

    def test_4_bit_weights(self) -> None:
        x, out = integers(M, K), integers(M, N, dtype=np.float32)
        weights = RANDOM.integers(-8, 8, (N, K))
        packed = aligned(weights[:, ::2] & 15 | (weights[:, 1::2] & 15) << 4, np.uint8)
        scales = integers(N, K // 64)
        quantized = ops.TensorWrapper(packed.T, "Int4")
        run(x, ops.ScaledOperand(quantized, scales.T, (1, 64), PLAIN), out, np.float32)
        assert_array_equal(out, product(x, (weights * scales.repeat(64, 1)).T))

    def test_scales_are_read_by_their_strides(self) -> None:
        x, weights = integers(2, M, K), integers(2, N, K, dtype=np.int8)
        scales, out = integers(2, N, K // 64), integers(2, M, N, dtype=np.float32)
        expected = product(x, (weights * scales.repeat(64, 2)).swapaxes(1, 2))
        for order in itertools.permutations(range(3)):
            stored = aligned(scales.transpose(order), np.float16).transpose(np.argsort(order))
            for given in stored, stored.swapaxes(1, 2):
                out[...] = 0
                run(
                    x,
                    ops.ScaledOperand(weights.swapaxes(1, 2), given, (1, 64), PLAIN),
                    out,
                    "float32",
                )
                assert_array_equal(out, expected)

    def test_scales_whose_order_is_in_doubt_are_refused(self) -> None:
        def reasons(b: Any, a: Any = None, target: str = "90a") -> list[str]:
            a, out = fake((M, K), "Float16") if a is None else a, fake((M, b.shape[1]), "Float32")
            args = ops.GemmArguments(a, b, out, "Float32")
            self.assertEqual(ops.get_operators(args, target), [])
            return ops.why_unsupported(args, target)

        def scaled(dtype: str, rows: int, scales: Any, block: int) -> Any:
            return ops.ScaledOperand(fake((K, rows), dtype, (1, K)), scales, (1, block), PLAIN)

        fake = ops.TensorWrapper.fake
        self.assertIn("square", reasons(scaled("Int8", 4, fake((4, 4), "Float16"), 64))[0])
        jumbled = fake((2, 32), "Float16", (1, 2))
        self.assertIn("row-major", reasons(scaled("Int8", 16, jumbled, 64))[0])
        element, power = "Float8E4M3FN", "Float8E8M0FNU"
        a = ops.ScaledOperand(fake((M, K), element), fake((M, 8), power), (1, 32), PLAIN)
        self.assertIn("order", reasons(scaled(element, N, fake((8, N), power), 32), a, "100a")[0])

    def test_every_8_bit_weight_on_every_generation(self) -> None:
        self.addCleanup(cutec.use_simulator, "sm_90a", multiprocessors=4)
        x = integers(K, 16)
        for arch, dtype in ("sm_90a", np.int8), ("sm_100a", np.uint8):
            cutec.use_simulator(arch, multiprocessors=4)
            weights = aligned(np.arange(M * K).reshape(M, K), dtype)
            out = integers(M, 16, dtype=np.float32)
            run(weights, x, out, np.float32)
            assert_array_equal(out, product(weights, x))

    def test_block_wise_8_bit_floats(self) -> None:
        def factor(rows: int, mode: ops.ScaleMode, transposed: bool) -> tuple[Any, Any]:
            codes = aligned(RANDOM.integers(6, 9, (rows, K)) * 8, np.uint8)
            scales = integers(-(-rows // mode[1]), K // 128, dtype=np.float32)
            values = 2.0 ** (codes // 8 - 7.0) * scales.repeat(mode[1], 0)[:rows].repeat(128, 1)
            codes, scales = (codes.T, scales.T) if transposed else (codes, scales)
            quantized = ops.TensorWrapper(codes, "Float8E4M3FN")
            return ops.ScaledOperand(quantized, scales, mode, PLAIN), values

        a, left = factor(M, ops.ScaleMode.Blockwise1x128, False)
        b, right = factor(N, ops.ScaleMode.Blockwise128x128, True)
        out = integers(M, N, dtype=np.float32)
        run(a, b, out, np.float32)
        assert_array_equal(out, left @ right.T)

    def test_6_bit_floats_are_packed_in_threes_of_bytes(self) -> None:
        cutec.use_simulator("sm_100a", multiprocessors=4)
        self.addCleanup(cutec.use_simulator, "sm_90a", multiprocessors=4)
        codes = RANDOM.integers(8, 32, (M, 128))
        bits = (codes[..., None] >> np.arange(6) & 1).reshape(M, -1)
        packed = aligned(np.packbits(bits, -1, "little"), np.uint8)
        a, b = (ops.TensorWrapper(x, "Float6E2M3FN") for x in (packed, packed.T))
        out, values = (
            integers(M, M, dtype=np.float32),
            (1 + codes % 8 / 8) * 2.0 ** (codes // 8 - 1),
        )
        run(a, b, out, np.float32)
        assert_array_equal(out, values @ values.T)


class Epilogues(unittest.TestCase):
    def setUp(self) -> None:
        self.a, self.b = integers(M, 16), integers(16, N)

    def test_swiglu_and_reductions(self) -> None:
        def epilogue(accum: Any, bias: Any) -> Any:
            D = swiglu(accum / 8 + bias)
            of_rows = sum(accum, -1)
            of_columns = amax(accum, dim=[0])
            return D, of_rows, of_columns, accum

        bias = integers(N)
        shapes = {"D": (M, N // 2), "of_rows": (M,), "of_columns": (N,), "accum": (M, N)}
        outputs = {name: integers(*shape, dtype=np.float32) for name, shape in shapes.items()}
        fused = ops.EpilogueArguments(epilogue, bias=bias, **outputs)
        run(self.a, self.b, outputs["D"], np.float32, fused)
        for found, expected in zip(outputs.values(), epilogue(product(self.a, self.b), bias)):
            assert_allclose(found, expected, rtol=1e-5, atol=1e-6)

    def test_many_arguments(self) -> None:
        inputs = {f"x{i}": integers(M, N, dtype=np.float32) for i in range(30)}
        text = f"def f(accum, {', '.join(inputs)}): D = accum + {' + '.join(inputs)}; return D"
        out = integers(M, N)
        run(self.a, self.b, out, np.float32, ops.EpilogueArguments(text, D=out, **inputs))
        assert_array_equal(out, product(self.a, self.b) + np.sum(list(inputs.values()), 0))
