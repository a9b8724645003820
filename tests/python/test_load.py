import contextlib
import ctypes
import io
import subprocess
import sys
import tempfile
import unittest
import warnings
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import tvm_ffi
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal
from support import EXPORTS, in_new_process, integers

import cutec
from cutec.operators import GlobalOptions


class ThroughDLPack(unittest.TestCase):
    use_tvm_ffi = False

    def setUp(self) -> None:
        self.addCleanup(GlobalOptions().restore, GlobalOptions().save())
        GlobalOptions().use_tvm_ffi = self.use_tvm_ffi
        self.exports = cutec.load(EXPORTS)
        self.x, self.y = integers(9, dtype=np.float32), integers(9, dtype=np.float32)

    def test_takes_the_chosen_route(self) -> None:
        with mock.patch("tvm_ffi.from_dlpack", wraps=tvm_ffi.from_dlpack) as convert:
            self.exports.saxpy(1, self.x, self.y)
        self.assertEqual(convert.call_count, 2 if self.use_tvm_ffi else 0)

    def test_positions_and_keywords(self) -> None:
        expected = 5 * self.x + self.y
        self.exports.saxpy(2, self.x, self.y)
        self.exports.saxpy(3.0, y=self.y, x=self.x, stream=0)
        assert_array_equal(self.y, expected)
        self.assertEqual(self.exports.saxpy.parameter_names, ["a", "x", "y", "stream"])

    def test_a_byte_holds_two_int4s(self) -> None:
        values = np.arange(-8, 8).reshape(2, 8)
        packed = (values[:, ::2] & 15 | values[:, 1::2] << 4).astype(np.uint8)
        for x in packed, cutec.TensorWrapper(packed.view(np.int8), cutec.Numeric.Int4):
            y = np.zeros((2, 8), np.int32)
            self.exports.widen(x, y)
            assert_array_equal(y, values)

    def test_releases_tensors(self) -> None:
        before = sys.getrefcount(self.x)
        self.exports.saxpy(2, self.x, self.y)
        self.assertRaises(TypeError, self.exports.saxpy, 2, self.x, None)
        self.assertEqual(sys.getrefcount(self.x), before)

    def test_strides(self) -> None:
        x = integers(6, 8, dtype=np.int32)
        for view in x.T, x[1::2, ::3], np.broadcast_to(x[0], (3, 8)), x[:0]:
            y = np.zeros(view.shape, np.int32)
            self.exports.gather(view, y)
            assert_array_equal(y, view)

    def test_an_output_must_not_overlap_itself(self) -> None:
        x, room = integers(3, 4, dtype=np.int32), np.zeros(64, np.int32)
        for rows in range(14):
            for columns in range(6):
                y = as_strided(room, x.shape, (4 * rows, 4 * columns))
                try:
                    self.exports.scatter(x, y)
                except ValueError as error:
                    self.assertIn("overlap", str(error))
                    self.assertFalse(0 < 3 * columns < rows or 0 < 2 * rows < columns)
                else:
                    self.assertEqual(len({i * rows + j * columns for i, j in np.ndindex(3, 4)}), 12)
                    assert_array_equal(y, x)

    def test_a_wrapper_of_a_resized_array_is_refused(self) -> None:
        y = np.zeros(9, np.float32)
        wrapper = cutec.TensorWrapper(y)
        self.exports.saxpy(1, self.x, wrapper)
        y.resize(1 << 20, refcheck=False)
        self.assertRaisesRegex(ValueError, "y: .*changed", self.exports.saxpy, 1, self.x, wrapper)

    def test_an_old_producer_may_be_read_only_by_its_array_interface(self) -> None:
        y = SimpleNamespace(
            __dlpack__=lambda: self.y.__dlpack__(), __dlpack_device__=self.y.__dlpack_device__
        )
        self.exports.saxpy(1, self.x, y)
        y.__array_interface__ = {"data": (self.y.ctypes.data, True)}
        self.assertRaisesRegex(ValueError, "y: .*read-only", self.exports.saxpy, 1, self.x, y)

    def test_overlapping_tensors_share_memory(self) -> None:
        x = np.ones(5, np.float32)
        self.exports.saxpy(1, x[:-1], x[1:])
        assert_array_equal(x, [1, 2, 3, 4, 5])

    def test_read_only(self) -> None:
        self.x.flags.writeable = False
        self.exports.saxpy(1, self.x, self.y)
        with self.assertRaisesRegex(ValueError, "y: .*read-only"):
            self.exports.saxpy(1, self.y, self.x)

    def test_undeclared_tensors_are_outputs_only_if_a_write_can_reach_them(self) -> None:
        x, first, second = (np.array([i, i + 1], np.int32) for i in (1, 3, 5))
        x.flags.writeable = False
        for route in range(3):
            self.exports.undeclared(x, first, second, route)
        assert_array_equal([first, second], [[1, 4], [1, 2]])
        for outputs in (x, second), (first, x):
            self.assertRaisesRegex(ValueError, "read-only", self.exports.undeclared, x, *outputs, 0)

    def test_flags_that_only_a_versioned_capsule_has(self) -> None:
        def flagged(array: Any, **versioned: bool) -> object:
            def export(max_version: object = None) -> object:
                if max_version is None:
                    return self.y.__dlpack__()
                return array.__dlpack__(max_version=max_version, **versioned)

            return SimpleNamespace(__dlpack__=export, __dlpack_device__=array.__dlpack_device__)

        frozen = self.y.view()
        frozen.flags.writeable = False
        for y, message in (flagged(frozen), "read-only"), (flagged(self.y, copy=True), "a copy"):
            self.assertRaisesRegex(ValueError, message, self.exports.saxpy, 1, self.x, y)

    def test_wrong_tensors(self) -> None:
        for y, message in [
            (np.zeros(9), "y: the tensor holds Float64, not Float32"),
            (self.y.reshape(3, 3), "y: the tensor has rank 2, not 1"),
            (self.y[:4], "y: extent 0 is 4, but n is 9"),
            (cutec.TensorWrapper.fake((9,), np.float32), "y: the tensor has no data"),
        ]:
            self.assertRaisesRegex(ValueError, message, self.exports.saxpy, 1, self.x, y)


class ThroughTvmFfi(ThroughDLPack):
    use_tvm_ffi = True


class Arguments(unittest.TestCase):
    def setUp(self) -> None:
        self.exports = cutec.load(EXPORTS)
        self.x, self.y = np.ones(3, np.float32), np.zeros(3, np.float32)

    def test_refuses_a_tensor_that_exports_a_copy(self) -> None:
        self.addCleanup(GlobalOptions().restore, GlobalOptions().save())
        GlobalOptions().use_tvm_ffi = False
        copying = SimpleNamespace(
            __dlpack__=lambda **keywords: self.y.__dlpack__(copy=True, **keywords),
            __dlpack_device__=self.y.__dlpack_device__,
        )
        self.assertRaisesRegex(ValueError, "a copy", self.exports.saxpy, 1, self.x, copying)

    def test_numbers(self) -> None:
        y = np.zeros(5)
        self.exports.numbers(True, np.int64(-128), 2**63 + 2**11, 0.1, y)
        assert_array_equal(y, [1, -128, 2.0**63 + 2**11, float(np.float16(0.1)), 0])
        for flag, small, large in (2, 0, 0), (0, 128, 0), (0, 0, -1), (0, 0, 2**64), (0, 2**70, 0):
            with self.assertRaisesRegex(ValueError, "does not fit"):
                self.exports.numbers(flag, small, large, 0, y)
        with self.assertRaisesRegex(TypeError, "small: expected an integer, not float"):
            self.exports.numbers(0, 1.5, 0, 0, y)
        with self.assertRaisesRegex(TypeError, "half: expected a number, not str"):
            self.exports.numbers(0, 0, 0, "1", y)

    def test_structs(self) -> None:
        Pair = namedtuple("Pair", "constant x a")
        x, call = self.x, self.exports["in a struct"]
        for pair in (1, x), [2, x], {"x": x, "a": 4}, SimpleNamespace(a=8, x=x), Pair(0, x, 16):
            call(pair, self.y)
        assert_array_equal(self.y, [31] * 3)
        self.assertRaisesRegex(TypeError, "pair: expected 2 values", call, (1,), self.y)

    def test_pointers_and_faults(self) -> None:
        y = np.zeros(4, np.int32)
        self.exports.poke(y, 2)
        assert_array_equal(y, [0, 0, 7, 0])
        self.assertRaisesRegex(RuntimeError, "out-of-bounds", self.exports.poke, y, 4)

    def test_bounds_are_exact_at_any_alignment(self) -> None:
        y = np.zeros(8, np.int32)
        for start in 1, 2:
            with self.assertRaisesRegex(RuntimeError, "at byte -4 .*out-of-bounds"):
                self.exports.poke(y[start:], -1)

    def test_an_unwritten_workspace(self) -> None:
        with cutec.unwritten(self.y), self.assertRaisesRegex(RuntimeError, "uninitialized-read"):
            self.exports.saxpy(1, self.x, self.y)
        self.exports.saxpy(1, self.x, self.y)

    def test_only_what_calls_write_becomes_written(self) -> None:
        with cutec.unwritten(self.y):
            self.exports.poke(self.y.view(np.int32), 1)
            self.exports.saxpy(1, self.x[:1], self.y[1:2])
            with self.assertRaisesRegex(RuntimeError, "uninitialized-read"):
                self.exports.saxpy(1, self.x[:2], self.y[:2])
            self.y[:] = 9
            self.exports.saxpy(1, self.x, self.y)

    def test_types_that_numpy_lacks_and_alignment(self) -> None:
        x, y = integers(4, dtype=np.uint16), integers(5, dtype=np.uint16)
        x[:], y[:] = 0x3F80, 0
        seen = [cutec.TensorWrapper(each, cutec.Numeric.BFloat16) for each in (x, y[:4], y[1:])]
        self.exports.narrow_saxpy(2, None, seen[0], seen[1])
        assert_array_equal(y, [0x4000] * 4 + [0])
        with self.assertRaisesRegex(ValueError, "y: .*16"):
            self.exports.narrow_saxpy(2, x=seen[0], y=seen[2])

    def test_streams(self) -> None:
        protocol = SimpleNamespace(__cuda_stream__=lambda: (0, 64))
        named = SimpleNamespace(cuda_stream=64), SimpleNamespace(ptr=64)
        for stream in 64, *named, protocol, ctypes.c_void_p(64), ctypes.c_void_p():
            self.exports.saxpy(1, self.x, self.y, stream)
        assert_array_equal(self.y, [6] * 3)
        with self.assertRaisesRegex(TypeError, "expected a stream, not str"):
            self.exports.saxpy(1, self.x, self.y, "0")

    def test_defaults(self) -> None:
        exports, y = cutec.load(EXPORTS.parents[1] / "sim/defaults.cute"), np.zeros(7)
        for args, keywords, expected in [
            (((1,),), {}, [1, -3, 0.5, 4, 5, 2.5, 1]),
            (({"start": 1, "step": 2},), {"flag": False}, [1, -3, 2, 4, 5, 2.5, 0]),
            (((1, 2), (6, 7), 8), {}, [1, 2, 0.5, 6, 7, 8, 1]),
        ]:
            exports.show(y, *args, **keywords)
            assert_array_equal(y, expected)
        exports.compiled(y, (9,))
        assert_array_equal(y, [9, -3, 0.5, 4, 5, 2.5, 1])
        for span in (), {"stop": 1}, {"start": 1, "stpe": 2}:
            self.assertRaisesRegex(TypeError, "span: ", exports.show, y, span)

    def test_wrong_calls(self) -> None:
        saxpy, x, y = self.exports.saxpy, self.x, self.y
        self.assertRaisesRegex(TypeError, "missing 'y'", saxpy, 1, x)
        self.assertRaisesRegex(TypeError, "at most 4", saxpy, 1, x, y, 0, 0)
        self.assertRaisesRegex(TypeError, "'a' twice", saxpy, 1, x, y, a=1)
        self.assertRaisesRegex(TypeError, "no parameter 'z'", saxpy, 1, x, y, z=1)
        self.assertRaisesRegex(TypeError, "not list", saxpy, 1, [1.0], y)
        self.assertRaisesRegex(AttributeError, "saxpy", getattr, self.exports, "daxpy")


class Loading(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def extra(self, exports: cutec.Module) -> float:
        y = np.zeros(5)
        exports.numbers(0, 0, 0, 0, y)
        return float(y[4])

    def test_defines(self) -> None:
        self.assertEqual(self.extra(cutec.load(EXPORTS, defines={"EXTRA": 6})), 6)

    def test_line_info(self) -> None:
        with mock.patch("cutec._native.load_module", wraps=cutec._native.load_module) as loading:
            for line_info in False, True:
                cutec.load(EXPORTS.parents[2] / "examples/saxpy.cute", line_info=line_info)
                self.assertEqual(b".debug_line" in loading.call_args.args[0], line_info)

    def test_sees_a_changed_import(self) -> None:
        source, imported = self.folder / "main.cute", self.folder / "library/extra.cute"
        source.write_text("from extra import EXTRA\n" + EXPORTS.read_text().replace('"0"', "EXTRA"))
        imported.parent.mkdir()
        for value in 1, 2:
            imported.write_text(f"EXTRA = '{value}'\n")
            self.assertEqual(self.extra(cutec.load(source, include_dirs=[imported.parent])), value)

    def test_asynchronous_copies_only_read_their_source(self) -> None:
        for name in "ampere_gemm", "hopper_gemm":
            source = self.folder / f"{name}.cute"
            text = (EXPORTS.parents[2] / "examples" / source.name).read_text()
            source.write_text(text.replace("In[", "Out["))
            a, out = integers(8, 8, dtype=np.uint16), integers(8, 8, dtype=np.uint16)
            a[...] = 0x3F80
            a.flags.writeable = False
            ones, sums = (cutec.TensorWrapper(each, "BFloat16") for each in (a, out))
            gemm = cutec.load(source).gemm
            gemm(ones, ones, sums)
            assert_array_equal(out, 0x4100)
            self.assertRaisesRegex(ValueError, "read-only", gemm, sums, sums, ones)

    def test_module_file(self) -> None:
        command = [
            "cutec",
            str(EXPORTS),
            "--emit",
            "module",
            "-D",
            "EXTRA=3",
            "-o",
            str(self.folder),
        ]
        subprocess.run(command, check=True)
        module = self.folder / "exports.module"
        self.assertEqual(self.extra(cutec.load(module)), 3)
        module.write_bytes(module.read_bytes()[:-1])
        self.assertRaisesRegex(RuntimeError, "damaged", cutec.load, module)

    def test_a_module_of_format_2(self) -> None:
        """A release wrote it, for `axpy(term: Term(a, x), y)`, so it must not be made again."""
        exports, y = cutec.load(EXPORTS.with_name("format-2.module")), np.ones(3, np.float32)
        exports.axpy((2, np.arange(3, dtype=np.float32)), y)
        assert_array_equal(y, [1, 3, 5])
        self.assertRaisesRegex(ValueError, "y: extent 0 is 2", exports.axpy, (2, y), y[:2])

    def test_a_module_of_format_3(self) -> None:
        """An earlier compiler wrote it, for `axpy(x, y, a=2.0)`, so it must not be made again."""
        exports, y = cutec.load(EXPORTS.with_name("format-3.module")), np.ones(3, np.float32)
        exports.axpy(np.arange(3, dtype=np.float32), y)
        assert_array_equal(y, [1, 3, 5])

    def test_shows_prints_and_warnings_also_from_the_cache(self) -> None:
        source = self.folder / "noisy.cute"
        noise = "import warnings\nprint('hello')\nwarnings.warn('one')\nwarnings.warn('two')\n"
        source.write_text(noise + EXPORTS.read_text())
        for compiler in "cutec", "/nonexistent/cutec":
            with (
                mock.patch.dict("os.environ", CUTEC_COMPILER=compiler),
                warnings.catch_warnings(record=True, action="always") as caught,
                contextlib.redirect_stdout(io.StringIO()) as printed,
            ):
                cutec.load(source)
            self.assertEqual(printed.getvalue(), "hello\n")
            for each, text in zip(caught, ("cute:3:.*one", "cute:4:.*two"), strict=True):
                self.assertRegex(str(each.message), text)
                self.assertEqual((each.category, each.filename), (cutec.CompileWarning, __file__))
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            with warnings.catch_warnings(action="error"):
                self.assertRaises(cutec.CompileWarning, cutec.load, source)
            source.write_text("print('before the error')\n1 / 0\n")
            self.assertRaises(RuntimeError, cutec.load, source)
        self.assertEqual(printed.getvalue(), "hello\nbefore the error\n")

    def test_bad_files(self) -> None:
        source = self.folder / "bad.cute"
        self.assertRaises(FileNotFoundError, cutec.load, source)
        source.write_text("unheard_of\n")
        self.assertRaisesRegex(RuntimeError, "unheard_of", cutec.load, source)

    def test_never_simulates_unasked(self) -> None:
        output = in_new_process(
            "import cutec, numpy; x = numpy.ones(1, 'float32');"
            f"cutec.load({str(EXPORTS)!r}, arch='sm_90a').saxpy(1, x, x)"
        )
        self.assertRegex(output, "ValueError: x: the tensor is in host memory.*use_simulator")
