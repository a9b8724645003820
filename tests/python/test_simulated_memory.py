import unittest
from pathlib import Path

import numpy as np
from support import RANDOM, in_new_process

import cutec

KERNELS = Path(__file__).with_name("simulated.cute")


class Gaps(unittest.TestCase):
    def test_just_a_views_elements_are_in_bounds(self) -> None:
        exports, one = cutec.load(KERNELS), np.array([-1], np.int32)
        for _ in range(12):
            whole = np.arange(24, dtype=np.int32).reshape(4, 6)
            rows, columns = (slice(None, *RANDOM.integers(1, (6, 4))) for _ in range(2))
            view = whole[rows, columns].T if RANDOM.integers(2) else whole[rows, columns]
            inside = set(view.flatten().tolist())
            for at in range(24):
                found = np.zeros(1, np.int32)
                if at in inside:
                    exports.peek(view, at, found)
                    exports.poke(one, view, at)
                    self.assertEqual(found[0], at)
                    continue
                fault = "strides skip.*out-of-bounds" if at < max(inside) else "out-of-bounds"
                self.assertRaisesRegex(RuntimeError, fault, exports.peek, view, at, found)
                self.assertRaisesRegex(RuntimeError, fault, exports.poke, one, view, at)
            self.assertEqual(set(np.flatnonzero(whole == -1).tolist()), inside)

    def test_interleaved_views_keep_each_other(self) -> None:
        whole = np.arange(6, dtype=np.int32).reshape(1, 6)
        cutec.load(KERNELS).poke(whole[0, 3:4], whole[:, ::2], 4)
        self.assertEqual(whole.tolist(), [[0, 1, 2, 3, 3, 5]])

    def test_a_mark_leaves_the_gaps_written(self) -> None:
        whole, found = np.arange(6, dtype=np.int32).reshape(1, 6), np.zeros(1, np.int32)
        with cutec.unwritten(whole[:, ::2]):
            cutec.load(KERNELS).peek(whole, 3, found)
            self.assertRaisesRegex(
                RuntimeError, "uninit", cutec.load(KERNELS).peek, whole, 2, found
            )
        self.assertEqual(found[0], 3)


class DependentCalls(unittest.TestCase):
    def printed(self, between: str, waits: bool) -> str:
        return in_new_process(f"""
import cutec, numpy
cutec.use_simulator("sm_90a")
exports = cutec.load({str(KERNELS)!r})
x, y = numpy.zeros(1, "int32"), numpy.zeros(1, "int32")
exports.produce(x)
{between}
exports.consume(x, y, {waits})
print(y[0])
""")

    def test_a_missing_wait_draws_a_warning(self) -> None:
        self.assertRegex(self.printed("", False), r"^1\n.*warning: .*griddepcontrol.wait")

    def test_a_wait_draws_none(self) -> None:
        self.assertEqual(self.printed("", True), "1\n")

    def test_a_write_by_the_host_shows_that_it_waited(self) -> None:
        self.assertEqual(self.printed("x[0] = 5", False), "5\n")
