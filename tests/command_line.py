#!/usr/bin/env python3
"""Tests the command line as a user calls it: command_line.py CUTEC CXX CUDA_INCLUDE [TEST...]"""

import json
import os
import pty
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

CUTEC, CXX, CUDA_INCLUDE = (str(Path(argument).absolute()) for argument in sys.argv[1:4])
ROOT = Path(__file__).absolute().parent.parent
SAXPY = (ROOT / "examples/saxpy.cute").read_text()
WRONG = """\
import cutlass.cute as cute

@cute.jit
def pick(i):
    return "é", [1, 2][i]

pick(0)
"""
TWO_KERNELS = """\
import cutlass.cute as cute
from cutec import Out, export
from cutlass import Int32, utils

@cute.kernel
def pick(y: cute.Tensor, n: Int32):
    shared = utils.SmemAllocator().allocate_tensor(Int32, cute.make_layout(64))
    shared[n] = n
    y[0] = shared[0]

@cute.kernel
def pick_local(y: cute.Tensor, n: Int32):
    local = cute.make_rmem_tensor(64, Int32)
    local.store(y.load())
    y[0] = local[n]

@export
def main(y: Out[Int32, 64], n: Int32):
    pick(y, n).launch(smem=n)
    pick_local(y, n).launch()
"""
HOSTILE = '''\
import cutlass.cute as cute
from cutec import Dim, Out, export, require
from cutlass import Int32

@cute.kernel
def größe(y: cute.Tensor, ld: Int32):
    y[0] = ld
    cute.printf('"; */ ??/ $0 \\\\ é %d', ld)

@export(name="class")
def main(register: Int32, template: Out[Int32, Dim('"{n}\\\\')], stream: Int32, cutec: Int32):
    """Ends a comment */ and a line \\\\
    #error text stays text ??/
    """
    require(register > 0, '")\\n#error {} %s', register)
    größe(template, register + stream + cutec).launch()
'''
HOSTILE_CALLER = """\
#include <cstdio>
#include "2-my kernel.h"
int main() {
  int y = 0;
  std::puts(_2_my_kernel::class_(-1, {&y, {1}}, 0, 0).message().c_str());
}
"""


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write("saxpy.cute", SAXPY)
        self.write("wrong.cute", WRONG)

    def write(self, name: str, text: str) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    def cutec(self, *arguments: str | Path, status: int = 0, cwd: str = ".") -> tuple[str, str]:
        done = subprocess.run(
            [CUTEC, *arguments], cwd=self.folder / cwd, env={}, capture_output=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr.decode())
        return done.stdout.decode(), done.stderr.decode()

    def contents(self, name: str) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in (self.folder / name).iterdir()}


class Calls(InFolder):
    def test_wrong_calls_exit_with_2(self) -> None:
        for arguments, words in [
            ("", "no file"),
            ("absent.cute", "cannot read 'absent.cute'"),
            ("check saxpy.cute absent.cute", "cannot read"),
            (".", "cannot read"),
            ("saxpy.cute wrong.cute", "only `cutec check`"),
            ("saxpy.cute --fast", "unknown option '--fast'"),
            ("saxpy.cute -o", "needs a value"),
            ("saxpy.cute --arch sm_70", "sm_90a"),
            ("saxpy.cute --emit sass", "ptx"),
            ("saxpy.cute -D =1", "NAME=VALUE"),
            ("saxpy.cute --emit ir -o wrong.cute", "cannot write"),
            ("saxpy.cute --emit ir --depfile saxpy.cute", "source file"),
            ("check saxpy.cute -o out", "does not apply"),
            ("run saxpy.cute --arch sm_80,sm_90a", "one target"),
            ("explain type-chnage", "type-change"),
        ]:
            with self.subTest(arguments):
                self.assertIn(words, self.cutec(*arguments.split(), status=2)[1])
        self.assertEqual(set(self.contents(".")), {"saxpy.cute", "wrong.cute"})

    def test_errors_in_the_program_exit_with_1(self) -> None:
        self.write("empty.cute", "")
        for arguments, code in [
            ("wrong.cute", "dynamic-index"),
            ("check saxpy.cute wrong.cute", "dynamic-index"),
            ("run wrong.cute", "dynamic-index"),
            ("empty.cute", "no-exports"),
            ("saxpy.cute --cuda nowhere", "toolchain"),
        ]:
            with self.subTest(arguments):
                self.assertIn(f"[{code}]", self.cutec(*arguments.split(), status=1)[1])

    def test_check_is_silent_and_takes_python(self) -> None:
        self.write("kernel.py", SAXPY + "print('compile time')\n")
        self.assertEqual(self.cutec("check", "saxpy.cute", "kernel.py"), ("", ""))
        self.assertEqual(len(self.contents(".")), 3)

    def test_check_of_many_files_reports_in_order_and_once(self) -> None:
        names = [f"k{n}.cute" for n in range(40)]
        self.write("broken.cute", "assert False\n")
        texts = {3: WRONG, 17: "import broken\n", 18: "import broken\n", 39: WRONG}
        for n, name in enumerate(names):
            self.write(name, texts.get(n, SAXPY))
        self.assertEqual(self.cutec("check", *names[19:39]), ("", ""))
        errors = self.cutec("check", *names, status=1)[1]
        blamed = re.findall(r"^\S*?(\w+)\.cute:\d+:\d+: error", errors, re.MULTILINE)
        self.assertEqual(blamed, ["k3", "broken", "k39"])
        self.assertIn("absent.cute", self.cutec("check", *names[4:16], "absent.cute", status=2)[1])

    def test_closed_standard_streams(self) -> None:
        command = f"{shlex.quote(CUTEC)} saxpy.cute --arch sm_80 -o out <&- >&- 2>&-"
        subprocess.run(command, shell=True, cwd=self.folder, check=True)
        self.assertIn("saxpy.sm_80.cubin", self.contents("out"))

    def test_needs_no_temporary_folder(self) -> None:
        command = [CUTEC, "saxpy.cute", "--arch", "sm_80", "-o", "out"]
        for options in ([], ["-g"]):
            subprocess.run(
                command + options, cwd=self.folder, env={"TMPDIR": "/absent"}, check=True
            )
        self.assertIn(b".nv_debug_ptx_txt", (self.folder / "out/saxpy.sm_80.cubin").read_bytes())

    def test_include_dir(self) -> None:
        folder = Path(self.cutec("--include-dir")[0].rstrip("\n"))
        self.assertTrue((folder / "cutec/runtime.h").is_file())

    def test_every_option_is_documented(self) -> None:
        page = (ROOT / "docs/cli.md").read_text()
        for option in re.findall(r"--[a-z-]+", self.cutec("--help")[0]):
            self.assertIn(option, page)


SLOW = """\
import cutlass.cute as cute
from cutec import Aligned, In, Out, array, export
from cutlass import Float32

@cute.kernel
def kernel(x, y):
    i = cute.arch.thread_idx()[0]
    tile = cute.make_tensor(cute.arch.alloc_smem(Float32, 1024), 1024)
    tile[i * 32] = Float32(i)
    own = cute.make_tensor(x.iterator + 4 * i, 4).load()
    y[i * 8] = own.reduce(cute.ReductionOp.ADD, tile[i * 32], 0)

@export
def main(x: In[Float32, 128], y: Out[Float32, 256, Aligned(16)]):
    kernel(x, y).launch(block=32)

main(array(Float32, [0] * 128), array(Float32, [0] * 256))
"""


class Profile(InFolder):
    def test_the_worst_lines_come_first_with_advice(self) -> None:
        self.write("slow.cute", SLOW)
        printed = self.cutec("run", "slow.cute", "--profile")[0]
        self.assertIn("occupancy: 32 of 64 warps, limited by blocks", printed)
        self.assertIn("32.0-way bank conflicts", printed)
        (kernel,) = json.loads((self.folder / "cutec-profile.json").read_text())["kernels"]
        loads, stores, last = kernel["lines"][:3]
        self.assertEqual([loads["line"], stores["line"], last["line"]], [10, 9, 11])
        self.assertEqual(stores["shared_stores"]["bank_conflicts"], 31)
        self.assertEqual(
            loads["global_loads"],
            {"requests": 4, "widths": {"4": 4}, "sectors": 64, "sectors_used": 16},
        )
        self.assertIn("state an alignment of 16 for `x`", loads["advice"][-1])

    def test_it_needs_the_simulator(self) -> None:
        self.cutec("run", "slow.cute", "--profile", "--device", "gpu", status=2)


class Outputs(InFolder):
    def test_each_stage(self) -> None:
        for stage, name, words in [
            ("ast", "saxpy.ast", b"saxpy_kernel"),
            ("ir", "saxpy.sm_90a.ir", b"launch"),
            ("mlir", "saxpy.sm_90a.mlir", b"llvm.func"),
            ("llvm", "saxpy.sm_90a.ll", b"ptx_kernel"),
            ("ptx", "saxpy.sm_90a.ptx", b".target sm_90a"),
            ("module", "saxpy.module", b"\x7fELF"),
        ]:
            with self.subTest(stage):
                self.cutec("saxpy.cute", "--emit", stage, "-o", stage)
                self.assertEqual(list(self.contents(stage)), [name])
                self.assertIn(words, self.contents(stage)[name])

    def test_bytes_do_not_depend_on_the_folder(self) -> None:
        self.write("other place/saxpy.cute", SAXPY)
        targets = "--arch=sm_80,sm_90a"
        self.cutec("saxpy.cute", targets, "-o", "a/b")
        self.cutec(self.folder / "other place/saxpy.cute", targets, "-o", "c", cwd="a")
        first = self.contents("a/b")
        self.assertEqual(set(first), {"saxpy.h", "saxpy.sm_80.cubin", "saxpy.sm_90a.cubin"})
        self.assertEqual(first, self.contents("a/c"))

    def test_a_failure_leaves_the_old_outputs(self) -> None:
        self.cutec("saxpy.cute", "-o", "out", "--depfile", "out/saxpy.d")
        before = self.contents("out")
        self.write("saxpy.cute", SAXPY + WRONG)
        self.cutec("saxpy.cute", "-o", "out", "--depfile", "out/saxpy.d", status=1)
        self.write("saxpy.cute", SAXPY.replace("256", "128"))
        self.cutec("saxpy.cute", "-o", "out", "--depfile", "wrong.cute/saxpy.d", status=2)
        self.assertEqual(self.contents("out"), before)

    def test_defines_imports_and_depfile(self) -> None:
        self.write("my lib/tile.py", "import os\nTILE = int(os.environ['TILE'])\n")
        self.write("saxpy.cute", "from tile import TILE\n" + SAXPY.replace("256", "TILE"))
        call = ["saxpy.cute", "--emit", "ptx", "-o", "out", "--depfile", "out/d"]
        self.assertIn("[missing-module]", self.cutec(*call, status=1)[1])
        self.assertIn("my lib/tile.py:2:", self.cutec(*call, "-I", "my lib", status=1)[1])
        self.cutec(*call, "-I", "my lib", "-D", "TILE=1", "-DTILE=96")
        self.assertIn(b"ntid 96", self.contents("out")["saxpy.sm_90a.ptx"])
        rule, *empty_rules = self.contents("out")["d"].decode().rstrip().split("\n\n")
        target, *sources = rule.split(" \\\n  ")
        self.assertEqual(empty_rules, [f"{source}:" for source in sources])
        self.assertEqual(target, "out/saxpy.sm_90a.ptx:")
        self.assertLessEqual({"saxpy.cute", "my\\ lib/tile.py"}, set(sources))

    def test_the_form_of_the_text_changes_nothing(self) -> None:
        self.cutec("saxpy.cute", "--emit", "ptx", "-o", "plain")
        for name, text in {
            "crlf": SAXPY.replace("\n", "\r\n"),
            "bom": "\ufeff" + SAXPY,
            "tabs": SAXPY.replace("    ", "\t"),
            "no last newline": SAXPY.rstrip(),
            "non-ascii": "# 核函数 ✓\n" + re.sub(r"\bi\b", "índice", SAXPY),
        }.items():
            with self.subTest(name):
                self.write("saxpy.cute", text)
                self.cutec("saxpy.cute", "--emit", "ptx", "-o", name)
                self.assertEqual(self.contents(name), self.contents("plain"))

    def test_names_and_strings_stay_text(self) -> None:
        self.write("2-my kernel.cute", HOSTILE)
        self.write("caller.cpp", HOSTILE_CALLER)
        self.cutec("2-my kernel.cute")
        includes = ["-I", f"{ROOT}/runtime/include", "-isystem", CUDA_INCLUDE]
        build = [CXX, "-std=c++17", "-Wall", "-Werror", *includes, "caller.cpp", "-ldl"]
        subprocess.run(build, cwd=self.folder, check=True)
        self.assertIn(b'")\n#error -1 %s', subprocess.check_output([self.folder / "a.out"]))


class Diagnostics(InFolder):
    def test_text(self) -> None:
        out, errors = self.cutec("check", "wrong.cute", status=1)
        lines = errors.splitlines()
        self.assertEqual(out, "")
        self.assertRegex(lines[0], r"^wrong.cute:5:17: error: .* \[dynamic-index\]$")
        self.assertEqual(lines[1], '5 |     return "é", [1, 2][i]')
        self.assertEqual(lines[2], "  |                 ^^^^^^^^^")
        self.assertIn("wrong.cute:7:1: note: in `pick`, called here", lines)
        self.assertNotIn("\x1b", errors)

    def test_json_says_the_same(self) -> None:
        text = self.cutec("check", "wrong.cute", status=1)[1]
        record = json.loads(self.cutec("check", "wrong.cute", "--diagnostics=json", status=1)[1])
        self.assertEqual((record["endLine"], record["endColumn"]), (5, 26))
        self.assertIn(
            "{path}:{line}:{column}: {severity}: {message} [{code}]".format(**record), text
        )
        self.assertIn("help: " + record["help"], text)
        self.assertEqual(len(record["notes"]), text.count(": note: "))

    def test_errors_in_an_imported_file(self) -> None:
        self.write("faulty.py", "import math\nA = math.absent\nB = 1 // 0\nC = 3\n")
        self.write("main.cute", "from faulty import A, C\nassert A + C == 0\n")
        errors = self.cutec("check", "main.cute", status=1)[1]
        places = re.findall(r"^(.*):\d+: error:", errors, re.MULTILINE)
        self.assertEqual(places, ["faulty.py:2", "faulty.py:3"])

    def test_a_syntax_error_in_an_imported_function(self) -> None:
        self.write("faulty.py", "def fine():\n    pass\ndef broken():\n    return 1 +\n")
        self.write("between.py", "from faulty import broken, fine\n")
        self.write("main.cute", "from between import fine\nfine()\n")
        self.cutec("check", "main.cute")
        self.cutec("check", "main.cute", "faulty.py", status=1)
        for text in ["import faulty", "from faulty import fine", "from between import *\nbroken()"]:
            self.write("main.cute", text)
            errors = self.cutec("check", "main.cute", status=1)[1]
            found = re.findall(r"^(.*):\d+: error:.*\[(.*)\]", errors, re.MULTILINE)
            self.assertEqual(found, [("faulty.py:4", "syntax")], text)

    def test_colour_on_a_terminal(self) -> None:
        ours, theirs = pty.openpty()
        call, shown = [CUTEC, "check", f"{self.folder}/wrong.cute"], b""
        with subprocess.Popen(call, stderr=theirs, env={"TERM": "xterm"}):
            os.close(theirs)
            # Linux ends a terminal's output with an error.
            with suppress(OSError):
                while chunk := os.read(ours, 4096):
                    shown += chunk
        os.close(ours)
        self.assertRegex(shown, rb"\x1b\[[0-9;]*31merror: ")


class Seeing(InFolder):
    def cells(self, *arguments: str) -> list[list[str]]:
        lines = self.cutec("layout", *arguments)[0].splitlines()
        return [line.split("|")[1].split() for line in lines[3:]]

    def test_layouts_are_read_as_they_are_printed(self) -> None:
        for text, rows in [
            ("(2,3):(3,1)", "0 1 2/3 4 5"),
            (" (_2, _3) : (_3, _-1) ", "0 -1 -2/3 2 1"),
            ("(2,(2,2))", "0 2 4 6/1 3 5 7"),
            ("(2,2,2):(1,4,2)", "0 4 2 6/1 5 3 7"),
            ("3:2", "0/2/4"),
            ("(2,2):(1@1,3@0)", "(0,0) (3,0)/(0,1) (3,1)"),
            ("S<1,0,1> o (2,2):(2,1)", "0 1/3 2"),
            ("Sw<1,0,1> o _2 o (2,2):(2,1)", "3 2/4 5"),
        ]:
            with self.subTest(text):
                self.assertEqual(self.cells(text), [row.split() for row in rows.split("/")])

    def test_shared_and_unheld_elements(self) -> None:
        self.assertEqual(self.cells("(2,2):(0,3)", "--tile=2,2"), [["T0V0+", "."], [".", "T0V1+"]])

    def test_svg_has_the_cells_of_the_text(self) -> None:
        layout = "S<2,0,2> o 0 o (4,4):(4,1)"
        picture = ElementTree.fromstring(self.cutec("layout", layout, "--svg")[0])
        texts = picture.findall("{*}text")
        self.assertEqual(texts[0].text, layout)
        placed = [(int(t.attrib["y"]), int(t.attrib["x"]), t.text) for t in texts[1:]]
        inside = [place for place, text in zip(placed, texts[1:]) if "fill" not in text.attrib]
        self.assertEqual([text for _, _, text in sorted(inside)], sum(self.cells(layout), []))

    def test_wrong_calls_exit_with_2(self) -> None:
        for arguments, words in [
            ("layout", "one layout"),
            ("layout (4,8):(8,1", "at its end"),
            ("layout (?,8):(8,1)", "at '?,8):(8,1)'"),
            ("layout (4,8):(1,4,32)", "(1,4,32)"),
            ("layout " + "(" * 2000, "cannot read"),
            ("layout (4096,4096)", "65536"),
            ("layout (0,4)", "has 0"),
            ("layout (4,2) --tile 2x4", "a tile such as"),
            ("layout (4,2) --tile 2,2", "outside the tile"),
            ("layout 4 --arch sm_80", "does not apply"),
            ("saxpy.cute --svg", "does not apply"),
            ("saxpy.cute --resources --emit ptx", "needs cubins"),
        ]:
            with self.subTest(arguments[:40]):
                self.assertIn(words, self.cutec(*arguments.split(), status=2)[1])

    def test_resources_agree_with_the_cubin(self) -> None:
        self.write("two.cute", TWO_KERNELS)
        table = self.cutec("two.cute", "--resources", "--arch", "sm_80,sm_90a")[0]
        rows = [line.split() for line in table.splitlines()[1:]]
        self.assertEqual([row[2] for row in rows], ["256+", "0"] * 2)
        self.assertEqual([int(row[3]) >= 256 for row in rows], [False, True] * 2)
        cuobjdump = Path(CUTEC).parent.parent / "share/cutec/cuda/bin/cuobjdump"
        for target, registers, _, stack, _, _, kernel in rows:
            cubin = self.folder / f"two.{target}.cubin"
            usage = subprocess.check_output([cuobjdump, "-res-usage", cubin], text=True)
            self.assertRegex(usage, rf"Function {kernel}:\s+REG:{registers} STACK:{stack} ")

    def test_layout_examples_in_the_help_and_manual(self) -> None:
        page = (ROOT / "docs/seeing.md").read_text()
        for command, shown in re.findall(r"^\$ cutec (layout .*)\n([^$`]*)", page, re.MULTILINE):
            self.assertEqual(self.cutec(*shlex.split(command))[0].strip(), shown.strip())
        examples = re.findall(r"cutec (layout '.*?)(?: [#>].*)?$", self.cutec("--help")[0], re.M)
        self.assertTrue(examples)
        for command in examples:
            self.cutec(*shlex.split(command))


class Explain(InFolder):
    # Where a code is written in C++ and in the library.
    CODE = re.compile(
        r"""(?:\bcode(?:__)?\ = | \breportError\( | \bReport(?:\ report)?\{ | _cutec\.(?:error|warn)\(
             | \b(?:fail|warn|rejectDynamic)\((?:\s*[*\w.()]+,){1,2}
            )\s*"([a-z]+(?:-[a-z]+)*)"\s*[,;}\n]""",
        re.VERBOSE,
    )

    def test_every_code_has_a_section(self) -> None:
        codes = {
            code
            for folder in ("cmd", "codegen", "frontend", "runtime/sim", "sema", "stdlib")
            for path in (ROOT / folder).rglob("*.*")
            if path.is_file()
            for code in self.CODE.findall(path.read_text())
        }
        self.assertLessEqual({"syntax", "spill", "deadlock", "trap", "python-warning"}, codes)
        self.assertEqual(codes - set(self.cutec("explain")[0].split()), set())

    def test_one_section(self) -> None:
        text = self.cutec("explain", "[type-change]")[0]
        self.assertIn("# error: type-change", text)
        self.assertNotIn("uninitialized-read", text)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
