"""Host code reads and writes the caller's own arrays."""

import unittest
from pathlib import Path

import numpy as np
from support import integers

import cutec


class HostTensors(unittest.TestCase):
    def setUp(self) -> None:
        self.exports = cutec.load(Path(__file__).parents[1] / "gpu/host_tensors.cute")

    def test_host_code_writes_in_place(self) -> None:
        x, totals = integers(9, dtype=np.int32), np.zeros(9, np.int32)
        x.flags.writeable = False
        self.exports.running_total(x, totals, 9)
        self.assertEqual(totals.tolist(), np.cumsum(x).tolist())
        self.exports.increment(totals[8:])
        self.assertEqual(totals[8], x.sum() + 1)
        with self.assertRaisesRegex(ValueError, "read-only"):
            self.exports.running_total(totals, x, 9)

    def test_beside_a_device_tensor(self) -> None:
        y = np.zeros(4, np.int32)
        self.exports.scatter(np.array([3, 0], np.int32), y)
        self.assertEqual(y.tolist(), [2, 0, 0, 1])
