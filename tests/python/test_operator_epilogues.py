"""What an epilogue's values mean, and which inputs it takes, against NumPy."""

import unittest
from typing import Any, cast

import numpy as np
from numpy.testing import assert_array_equal
from support import RANDOM, in_new_process, integers, product

import cutec.operators as ops

N, K = 24, 32


def fused(a: Any, b: Any, text: str, **tensors: Any) -> ops.GemmArguments:
    accumulator = "int32" if a.dtype == np.int8 else "float32"
    return ops.GemmArguments(
        a, b, tensors["D"], accumulator, ops.EpilogueArguments(text, **tensors)
    )


def run(args: Any) -> None:
    ops.get_operators(args)[0].run(args)


class Values(unittest.TestCase):
    def test_comparisons_and_masks_are_numbers(self) -> None:
        a, b, out = integers(5, K), integers(K, N), integers(5, N, dtype=np.float32)
        mask = integers(5, N, dtype=np.int8) > 0
        text = "def f(accum, m): D = where(m, (accum > 0) - (accum < 0), -(accum > 0) * 2**20 * 2**20); return D"
        run(fused(a, b, text, m=mask, D=out))
        sums = product(a, b)
        assert_array_equal(out, np.where(mask, np.sign(sums), (sums > 0) * -(2.0**40)))

    def test_logic_takes_only_booleans(self) -> None:
        a, b, out = integers(5, K), integers(K, N), integers(5, N, dtype=np.float32)
        mask, x = integers(N, dtype=np.int8) > 0, product(a, b)
        text = "def f(accum, m): D = ((accum > 0) & m) + 2 * (~m | (accum < -3)) + 4 * (m ^ ~(accum == 1)); return D"
        args = fused(a, b, text, m=mask, D=out)
        run(args)
        assert_array_equal(out, ((x > 0) & mask) + 2 * (~mask | (x < -3)) + 4 * (mask ^ (x != 1)))
        numbers = fused(a, b, text, m=mask.view(np.uint8), D=out)
        self.assertRaisesRegex(RuntimeError, "`&` takes only Boolean", run, numbers)
        operator = ops.get_operators(args)[0]
        self.assertRaisesRegex(
            ValueError, "m differs", operator.run, numbers, operator.compile(args)
        )
        with self.assertRaisesRegex(ValueError, "`~` takes only Boolean"):
            ops.EpilogueArguments("def f(accum): D = ~accum; return D", D=out)

    def test_integers_stay_exact_on_their_way_to_int32(self) -> None:
        a, b = integers(5, 2048, dtype=np.int8), integers(N, 2048, dtype=np.int8)
        a[...], b[...] = RANDOM.integers(100, 128, a.shape), RANDOM.integers(100, 128, b.shape)
        out, bias = integers(5, N, dtype=np.int32), integers(N, dtype=np.int8)
        expected = a.astype(np.int64) @ b.T * 3 + out - bias
        text = "def f(accum, C, bias): D = relu(accum * 3 + C - bias); return D"
        run(fused(a, b.T, text, C=out, bias=bias, D=out))
        assert_array_equal(out, expected)

    def test_a_reduction_of_a_broadcast_input_is_refused(self) -> None:
        a, b, out = integers(5, K), integers(K, N), integers(5, N)
        total = integers(1, dtype=np.float32)
        text = "def f(accum, x): D = accum; total = sum(x * x); return D, total"
        with self.assertRaisesRegex(ValueError, "accumulator's shape"):
            fused(a, b, text, x=integers(N), D=out, total=total)
        run(fused(a, b, text, x=(x := integers(5, N)), D=out, total=total))
        self.assertEqual(total[0], (x.astype(np.float32) ** 2).sum())

    def test_standing_in_rounds_each_step(self) -> None:
        printed = in_new_process("""
import cutec, cutec.operators as ops
from support import integers
def small_part(half):
    a, b, d = integers(1, 8), integers(8, 8), integers(1, 8)
    a[...], b[...] = 16, 16
    text = "def f(accum, half): D = accum + half - accum; return D"
    fused = ops.EpilogueArguments(text, half=half, D=d)
    args = ops.GemmArguments(a, b, d, "float32", fused)
    ops.get_operators(args)[0].run(args)
    print(d[0, 0])
small_part(0.5)
cutec.stand_in()
small_part(0.5)
small_part(integers(8, dtype="float32") * 0 + 0.5)
""")
        self.assertEqual(printed.split()[-3:], ["0.5", "0.0", "0.5"])

    def test_errors_are_in_the_users_lines(self) -> None:
        with self.assertRaisesRegex(ValueError, r"epilogue.py:1:19: .*\n1 \| def"):
            ops.EpilogueArguments("def f(accum): D = accum // 2; return D", D=integers(8, 8))


class Inputs(unittest.TestCase):
    TEXT = "def f(accum, C): D = accum + C; return D"

    def test_text_is_no_epilogue(self) -> None:
        a, text = integers(8, 8), cast(Any, self.TEXT)
        for first in a, ops.DenseTensor(a):
            with self.assertRaisesRegex(TypeError, "must be EpilogueArguments"):
                ops.GemmArguments(first, a, integers(8, 8), "float32", text)

    def test_in_place_with_one_row_or_in_groups(self) -> None:
        a, b, out = integers(20, K), integers(2, K, 200), integers(20, 200, dtype=np.float32)
        expected = out + np.concatenate([product(a[:5], b[0]), product(a[5:], b[1])])
        ends = integers(2, dtype=np.int32)
        ends[:] = 5, 20
        epilogue = ops.EpilogueArguments(self.TEXT, C=out, D=out)
        run(ops.GroupedGemmArguments(a, b, out, "float32", ends, epilogue))
        assert_array_equal(out, expected)
        run(fused(a[:1], b[0], self.TEXT, C=out[:1], D=out[:1]))
        assert_array_equal(out[:1], expected[:1] + product(a[:1], b[0]))

    def test_an_artifact_for_one_row_serves_more(self) -> None:
        a, b, c, out = integers(8, K), integers(K, N), integers(8, N), integers(8, N)
        one = fused(a[:1], b, self.TEXT, C=c[:1], D=out[:1])
        operator = ops.get_operators(one)[0]
        for given in c, c[:1]:
            operator.run(fused(a, b, self.TEXT, C=given, D=out), operator.compile(one))
            assert_array_equal(out, product(a, b) + given)

    def test_a_number_for_each_batch(self) -> None:
        a, b, c, out = integers(3, 5, K), integers(3, K, N), integers(3, 1, 1), integers(3, 5, N)
        run(fused(a, b, self.TEXT, C=c, D=out))
        assert_array_equal(out, product(a, b) + c)

    def test_each_search_has_its_own_metadata_and_cannot_change_the_tensors(self) -> None:
        for dtype in "Float32", "Float16":
            c = integers(N, dtype=dtype.lower())
            args: Any = fused(integers(5, K), integers(K, N), self.TEXT, C=c, D=integers(5, N))
            found: Any = ops.get_operators(args)[0].metadata.epilogue
            self.assertEqual(found.tensors["C"].dtype, ops.Numeric[dtype])
        with self.assertRaisesRegex(TypeError, "cannot change"):
            args.epilogue.tensors["C"] = 2.0
