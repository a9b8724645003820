import enum
import unittest
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from support import integers

import cutec

FAMILIES = Path(__file__).parent.parent / "sim/families.cute"


class Families(unittest.TestCase):
    def setUp(self) -> None:
        self.exports = cutec.load(FAMILIES)

    def test_chooses_by_type_extent_and_presence(self) -> None:
        for dtype, width in (np.float32, 2), (np.float32, 4), (np.float16, 2):
            x, y = integers(3, width, dtype=dtype), integers(3, width, dtype=dtype)
            bias = integers(width, dtype=np.float32)
            self.exports.affine(x, y)
            assert_array_equal(y, x)
            self.exports.affine(x, y, bias, "NEGATE")
            assert_array_equal(y, bias - x)

    def test_a_number_is_never_a_position(self) -> None:
        exports = cutec.load(Path(__file__).with_name("choices.cute"))
        self.assertEqual([exports.gain(each) for each in ("ONE", "TWO")], [1, 2])
        self.assertEqual([exports.level(each) for each in (0, 1, "LOW")], [0, 1, 0])
        self.assertEqual([exports.percent(each) for each in (0.5, 1, 2.0)], [50, 100, 200])
        self.assertEqual([exports.mixed(each) for each in (0, 1, "auto")], [0, 1, 9])
        for name, value in ("gain", 0), ("gain", 1), ("level", 2), ("percent", 0), ("mixed", 2):
            self.assertRaisesRegex(ValueError, "is not one of", exports[name], value)

    def test_optional_numbers_and_enums(self) -> None:
        x, y = integers(5, 4, dtype=np.float32), integers(5, 4, dtype=np.float32)
        x.flags.writeable = False
        for mode in 5, "NEGATE", enum.Enum("Mode", {"NEGATE": 0}).NEGATE:  # type: ignore[attr-defined]
            self.exports.affine(x, y, None, mode, cap=0)
            assert_array_equal(y, np.minimum(-x, 0))
        with self.assertRaisesRegex(ValueError, "mode: 'FLIP' is not one of KEEP, NEGATE"):
            self.exports.affine(x, y, mode="FLIP")

    def test_names_what_it_supports(self) -> None:
        x = integers(1, 2, dtype=np.float64)
        with self.assertRaisesRegex(ValueError, "is Float64, .* Float32, Float16 or BFloat16"):
            self.exports.affine(x, x)
        x = integers(1, 2, dtype=np.float16)
        with self.assertRaisesRegex(ValueError, "but with cap=given it must be Float32$"):
            self.exports.affine(x, x, cap=1)

    def test_results(self) -> None:
        self.assertEqual(self.exports.plan(16), (2, True))
        self.assertEqual(self.exports.plan(17, {"rounding": "up", "twice": True}), (6, False))
        self.assertEqual(self.exports.narrow(-5), -5)
        self.assertEqual(self.exports.first_type(None), 0)
        self.assertEqual(self.exports.first_type(integers(3, dtype=np.int8)), 8)
        whole = integers(5, dtype=np.int32)
        self.assertEqual(self.exports.halves(whole[:3], whole), (3, 2.5))

    def test_takes_the_row_of_the_nearest_gpu(self) -> None:
        """The simulated one has 4 multiprocessors."""
        self.assertEqual(self.exports.tile_for(100, 100), 128)

    def test_the_default_takes_what_a_row_refuses(self) -> None:
        self.assertEqual(self.exports.tile_for(100, 99), 32)
