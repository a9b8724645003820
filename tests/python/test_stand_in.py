import json
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

import numpy as np
import support

import cutec

PROGRAMS = Path(__file__).with_name("programs")

# Prints y[0], and whether the compiler was needed.
FILLS = """
import os, sys
import cutlass, cutlass.cute as cute, numpy as np
from cutec._stand_in import compiler
import helpers

OFFSET = int(os.environ.get("OFFSET", "0"))
compiles, real = [], compiler.compile
compiler.compile = lambda *given: compiles.append(1) or real(*given)

def make(step):
    @cute.kernel
    def kernel(y):
        y[0] = helpers.base() + OFFSET + step + int(os.environ.get("INSIDE", "0"))

    @cute.jit
    def fill(y):
        kernel(y).launch()

    return fill

y = np.zeros(1, np.int32)
filled = cute.compile(make(int(sys.argv[1])), y, options=os.environ.get("OPTIONS"))
filled(y)
print(y[0], "compiled" if compiles else "cached")
"""


class StandIn(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write("fills.py", FILLS)
        self.write("helpers.py", "def base():\n    return 100\n")

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(textwrap.dedent(text))
        return self.folder / name

    def start(self, *words: str | Path, **variables: str) -> subprocess.Popen[str]:
        variables |= {"CUTEC_CACHE_DIR": str(self.folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.Popen(
            [sys.executable, "-m", "cutec", "--sim", "sm_90a", *words],
            cwd=self.folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process: subprocess.Popen[str]) -> str:
        output, errors = process.communicate()
        self.assertEqual(process.returncode, 0, errors)
        return output.strip()

    def python(self, *words: str | Path, **variables: str) -> str:
        return self.finish(self.start(*words, **variables))

    def failure(self, *words: str | Path) -> str:
        process = self.start(*words)
        errors = process.communicate()[1]
        self.assertNotEqual(process.returncode, 0)
        return errors

    def test_a_compiled_function_has_its_code(self) -> None:
        self.write(
            "has_code.py", FILLS + 'print(".entry" in filled.__ptx__, filled.artifacts.CUBIN[1:4])'
        )
        self.assertEqual(self.python("has_code.py", "1").splitlines()[-1], "True b'ELF'")

    def test_ptx_is_kept_when_asked(self) -> None:
        self.python("fills.py", "1")
        self.assertFalse([*self.folder.glob("*.ptx")])
        self.python("fills.py", "1", OPTIONS="--keep-ptx --dump-dir=kept")
        self.python("fills.py", "2", CUTE_DSL_KEEP="ir,ptx", CUTE_DSL_DUMP_DIR="kept")
        kept = [file.read_text() for file in self.folder.glob("kept/fill_*.sm_90a.ptx")]
        self.assertEqual([".entry" in ptx for ptx in kept], [True, True])

    def test_a_package_has_its_folder(self) -> None:
        text = "import cutlass, os\nprint(os.path.isdir(cutlass.__path__[0] + '/cute'))"
        self.assertEqual(self.python(self.write("folder.py", text)), "True")

    def test_a_set_keeps_its_order(self) -> None:
        script = self.write(
            "sets.py",
            """
            import cutlass.cute as cute

            SETS = {7, 15, 23}, frozenset({8, 16, 32, 64, 128})
            print(cute.jit(lambda: [*map(list, SETS)])() == [*map(list, SETS)])
            """,
        )
        self.assertEqual(self.python(script), "True")

    def test_a_false_assumption_has_its_line(self) -> None:
        script = self.write(
            "assumes.py",
            """
            import cutlass.cute as cute

            @cute.jit
            def main(n):
                cute.printf("%d", cute.assume(n, 128))

            main(192)
            """,
        )
        self.assertRegex(self.failure(script), r"not a multiple of 128\nchecked at .*assumes.py:6")

    def test_plain_python_computes_with_tuples_as_in_cute_dsl(self) -> None:
        script = self.write(
            "tuples.py",
            """
            import cutlass.cute as cute

            shape = (2, 3), 4
            print(cute.ceil_div(10, 4), cute.round_up(10, 4), cute.round_up((10, 9), (4, 2)))
            print(cute.flatten(shape), cute.select(shape, mode=[0]), cute.depth(shape))
            """,
        )
        self.assertEqual(
            self.python("--record", "kernels.cute", script), "3 12 (12, 10)\n(2, 3, 4) ((2, 3),) 2"
        )
        recording = self.folder / "kernels.cute"
        self.assertNotIn("@recorded", recording.read_text() if recording.exists() else "")

    def test_programs_check_themselves_and_again_from_the_cache(self) -> None:
        for name in "objects calls effects package host_tensors own_operator own_arguments".split():
            for turn in "first", "second":
                with self.subTest(name, turn=turn):
                    self.python(PROGRAMS / f"{name}.py")

    def test_tracing_is_turned_on_from_the_environment(self) -> None:
        timeline = self.folder / "iket.json"
        self.python(PROGRAMS / "marks.py")
        self.assertFalse(timeline.exists())
        self.python(PROGRAMS / "marks.py", CUTE_DSL_COMPILER_OPT="iket")
        mark = json.loads(timeline.read_text())[-1]
        self.assertEqual((mark["name"], mark["args"]), ("here", {"payload": 7}))

    def test_whatever_was_read_is_in_the_key(self) -> None:
        self.assertEqual(self.python("fills.py", "1"), "101 compiled")
        self.assertEqual(self.python("fills.py", "1", UNREAD="1"), "101 cached")
        self.assertEqual(self.python("fills.py", "2"), "102 compiled")
        self.assertEqual(self.python("fills.py", "1", OFFSET="10"), "111 compiled")
        self.assertEqual(self.python("fills.py", "1", INSIDE="20"), "121 compiled")
        self.assertEqual(self.python("fills.py", "1", OPTIONS="--opt-level 1"), "101 compiled")
        self.write("helpers.py", "def base():\n    return 200\n")
        self.assertEqual(self.python("fills.py", "1"), "201 compiled")
        self.write("helpers.py", "def base():\n    return 100\n")
        self.assertEqual(self.python("fills.py", "1", OFFSET="10"), "111 cached")

    def test_a_damaged_cache_only_costs_time(self) -> None:
        self.python("fills.py", "1")
        for entry in (self.folder / "cache/python").iterdir():
            entry.write_bytes(entry.read_bytes()[:-9])
        self.assertEqual(self.python("fills.py", "1"), "101 compiled")
        self.assertEqual(self.python("fills.py", "1"), "101 cached")

    def test_a_file_that_changed_after_its_import_is_refused(self) -> None:
        edit = "\nopen('helpers.py', 'w').write('def base():\\n    return 7\\n')\ny = np"
        self.write("fills.py", FILLS.replace("\ny = np", edit).replace("base()", "base(y[0])"))
        self.write("helpers.py", "def base(value):\n    return value\n")
        self.assertIn("`base` runs only in Python", self.failure("fills.py", "1"))

    def test_a_reloaded_function_keeps_its_own_text(self) -> None:
        program = """
            import importlib, pathlib, versions
            def save(value):
                text = pathlib.Path("versions.py").read_text()
                pathlib.Path("versions.py").write_text(text.rpartition(" ")[0] + f" {value}")
            save(22)
            importlib.reload(versions)
            save(333)
            print(versions.value())
        """
        self.write("versions.py", "import cutlass.cute as cute\n@cute.jit\ndef value(): return 1")
        self.assertEqual(self.python(self.write("reloads.py", program)), "22")

    def test_exports_do_not_share_state_and_a_kernel_is_recorded_once(self) -> None:
        module = """
            import functools, itertools
            import cutlass.cute as cute
            SCALE, calls, numbers = 1, 0, itertools.count()
            scale = functools.cache(lambda: SCALE)
            @cute.kernel
            def kernel(y):
                y[0] = scale() + next(numbers) - next(numbers)
            @cute.jit
            def fill(y):
                import helpers
                kernel(y).launch(block=(helpers.base() // 100, 1, 1))
        """
        program = """
            import numpy as np, scaled
            for scaled.SCALE in 3, 4, 4:
                scaled.fill(np.zeros(1, np.int32))
        """
        self.write("scaled.py", module)
        self.python("--record", "scaled.cute", self.write("scales.py", program))
        (self.folder / "scaled.cute").rename(self.folder / "recording.cute")
        results = []
        for function in vars(cutec.load(self.folder / "recording.cute")).values():
            function(y := np.zeros(1, np.int32))
            results.append(y[0])
        self.assertEqual(results, [2, 3])

    def test_a_kernel_from_a_librarys_cache_is_recorded_or_refused(self) -> None:
        self.write("stores.py", FILLS + "filled.export_to_c('fill.o', 'fill')\n")
        self.write("loads.py", "import cutlass.cute as cute\ncute.runtime.load_module('fill.o')")
        self.python("stores.py", "1")
        self.assertIn("without `--record`", self.failure("--record", "late.cute", "loads.py"))
        self.python("--record", "early.cute", "stores.py", "1")
        self.python("--record", "late.cute", "loads.py")
        self.assertEqual(list(vars(cutec.load(self.folder / "late.cute"))), ["fill_i32"])

    def test_eight_processes_share_a_cache_and_a_recording(self) -> None:
        steps = [index % 4 for index in range(8)]
        processes = [self.start("--record", "all.cute", "fills.py", str(step)) for step in steps]
        values = [int(self.finish(process).split()[0]) for process in processes]
        self.assertEqual(values, [100 + step for step in steps])
        found = set()
        for function in vars(cutec.load(self.folder / "all.cute")).values():
            function(y := np.zeros(1, np.int32))
            found.add((function.name, y[0]))
        names, results = map(sorted, zip(*found))
        self.assertEqual(names, ["fill_i32", "fill_i32_2", "fill_i32_3", "fill_i32_4"])
        self.assertEqual(results, [100, 101, 102, 103])

    def test_recordings_have_no_paths_and_gain_nothing_from_the_same_run(self) -> None:
        for name in "objects", "calls", "package":
            with self.subTest(name):
                self.python("--record", f"{name}.cute", PROGRAMS / f"{name}.py")
                text = (self.folder / f"{name}.cute").read_text()
                self.assertNotIn(str(PROGRAMS.parent), text)
                cutec.load(self.folder / f"{name}.cute", include_dirs=[PROGRAMS])
        self.python("--record", "package.cute", PROGRAMS / "package.py")
        self.assertEqual((self.folder / "package.cute").read_text(), text)
        self.assertIn("import shelf", text)
        self.assertIn("def seven_times()", (self.folder / "calls.cute").read_text())

    def test_a_recording_gives_the_cubin_of_the_live_run(self) -> None:
        self.write("fills.py", FILLS + "open('live', 'wb').write(filled._module)\n")
        self.python("--record", "one.cute", "fills.py", "3")
        # Kernels are named after their export, so it gets the live function's name.
        self.write("one.cute", (self.folder / "one.cute").read_text().replace("fill_i32", "fill"))
        subprocess.run(["cutec", "one.cute"], cwd=self.folder, check=True)
        cubin = (self.folder / "one.sm_90a.cubin").read_bytes()
        self.assertIn(cubin, (self.folder / "live").read_bytes())

    def test_text_stays_text_in_a_recording(self) -> None:
        program = """
            import cutlass, cutlass.cute as cute, types
            TEXT = '"); raise SystemExit("\\n\\\\ é \\u2028'
            ODD = types.SimpleNamespace(**{TEXT: 1, "class": 2})
            @cute.jit
            def show():
                cute.printf("{} {}", len(TEXT), getattr(ODD, TEXT) + getattr(ODD, "class"))
            cute.compile(show)
        """
        self.python("--record", "text.cute", self.write("text.py", program))
        self.assertEqual(list(vars(cutec.load(self.folder / "text.cute"))), ["show"])

    def test_what_cannot_be_recorded_is_refused_and_no_file_is_lost(self) -> None:
        program = """
            import cutlass.cute as cute
            ring = [1]
            ring.append(ring)
            @cute.jit
            def show():
                cute.printf("{}", ring[1][0])
            cute.compile(show)
        """
        errors = self.failure("--record", "ring.cute", self.write("ring.py", program))
        self.assertIn("cannot record `show`: a `list` that it reads holds itself", errors)
        mine = self.write("mine.cute", "x = 1\n")
        self.assertIn("is not a recording", self.failure("--record", mine, "fills.py", "1"))
        self.assertEqual(mine.read_text(), "x = 1\n")

    def test_a_child_process_stands_in_too(self) -> None:
        program = """
            import subprocess, sys
            subprocess.run([sys.executable, "fills.py", "5"], check=True)
        """
        self.write("parent.py", program)
        self.assertEqual(self.python("-m", "parent"), "105 compiled")

    def test_nothing_changes_unless_asked_and_another_cutlass_is_an_error(self) -> None:
        code = "import cutec, importlib.util as u; print(u.find_spec('cutlass'))"
        self.assertEqual(support.in_new_process(code), "None\n")
        code = "import cutec, sys; sys.modules['cutlass'] = sys; cutec.stand_in()"
        self.assertIn("`cutlass` is already imported", support.in_new_process(code))

    def test_cpython_imports_all_of_the_library(self) -> None:
        program = """
            import importlib, pathlib, cutlass
            from cutec._stand_in import library
            root = pathlib.Path(cutlass.__file__).parent
            for file in root.rglob("*.cute"):
                parts = file.relative_to(root.parent).with_suffix("").parts
                module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
                for name in dir(module):
                    getattr(module, name)
            print(library.patches())
        """
        self.assertEqual(self.python(self.write("everything.py", program)), "[]")
