#!/usr/bin/env python3
"""Tests how families are built, timed and tuned, in the simulator: tuning.py CUTEC [TEST...]"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CUTEC = str(Path(sys.argv[1]).absolute())
IMPORTS = """\
from typing import Literal
import cutlass.cute as cute
from cutec import Choice, Dim, In, Out, Strides, Tuned, Workspace, export, require
from cutlass import Float16, Float32, Int32, Int64, const_expr, utils
N = Dim("n")
"""
GATHER = """
@cute.kernel
def gather_kernel(x, places, y, scratch, threads, fault):
    scratch[cute.arch.thread_idx()[0]] = threads
    if const_expr(fault == "large"):
        utils.SmemAllocator().allocate_tensor(Int32, cute.make_layout(1 << 20))[0] = 0
    for _ in range(Int64(1 << 60) if fault == "hangs" else 0):
        scratch[cute.arch.thread_idx()[0]] ^= places[0] * scratch[cute.arch.thread_idx()[0]]
    for i in range(cute.arch.thread_idx()[0], y.shape[0] - (fault == "short"), threads):
        y[i] = x[places[i] + (1 << 28) * (fault == "strays")]

@export(
    where=lambda threads, fault: fault == "none" or threads == 32,
    contents={"places": lambda n: range(n - 1, -1, -1)},
)
def gather(
    x: In[Choice("dtype", Float32, Float16), N],
    places: In[Int32, N],
    y: Out[Choice("dtype", Float32, Float16), N],
    scratch: Workspace[Int32, 128],
    fault: Tuned["none", "large", "hangs", "short", "strays", "refuses"],
    threads: Tuned[32, 128] = 128,
):
    require(fault != "refuses" or x.shape[0] < 0, "n is too large")
    gather_kernel(x, places, y, scratch, threads, fault).launch(block=threads)
"""
STAGED = """
@cute.kernel
def staged_kernel(x, y, scratch, stop):
    for i in range(stop):
        if i < x.shape[0]:
            scratch[i] += x[i]
    for i in range(x.shape[0]):
        y[i] = scratch[i]

@export
def staged(
    x: In[Float32, N], y: Out[Float32, N], scratch: Workspace[Float32, N], stop: Tuned[16, 8, 64]
):
    staged_kernel(x, y, scratch, stop).launch()
"""
FILL = """
@cute.kernel
def kern(y, value):
    y[0] = value

@export
def fill(y: Out[Int32, N], kind: Literal["a", "b", "c"]):
    print("building", kind)
    kern(y, {"a": 1, "b": 2, "c": 3}[kind]).launch()
"""


class Folder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.table = self.folder / "file.tuned"

    def write(self, text: str) -> None:
        (self.folder / "file.cute").write_text(IMPORTS + text)

    def cutec(self, *arguments: str, status: int = 0, cores: set[int] | None = None) -> str:
        done = subprocess.run(
            [CUTEC, *arguments, "file.cute"],
            cwd=self.folder,
            env=os.environ | {"CUTEC_CACHE_DIR": str(self.folder / "cache"), "CUTEC_VERIFY": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=(lambda: os.sched_setaffinity(0, cores)) if cores else None,
        )
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def rows(self) -> list[str]:
        lines = [line.partition("#")[0].split() for line in self.table.read_text().splitlines()]
        return [" ".join(words) for words in lines if words]


class Building(Folder):
    def cached(self) -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in (self.folder / "cache").iterdir()}

    def test_names_kernels_and_prints_in_order(self) -> None:
        self.write(FILL)
        said = self.cutec("--resources", "--depfile", "file.d")
        self.assertEqual(re.findall("building (.)", said), ["a", "b", "c"])
        self.assertEqual(
            re.findall(r"kern_\w+", said), [f"kern_kernel_fill_kind_{k}" for k in "abc"]
        )
        self.assertTrue((self.folder / "file.sm_90a/fill_kind_b.cubin").exists())
        self.assertNotIn("fill_kind", (self.folder / "file.d").read_text())

    def test_neither_cores_nor_the_cache_change_the_output(self) -> None:
        self.write(
            FILL.replace("print(", "seen.append(kind); kern(y, len(seen)).launch(); (")
            + "seen = []"
        )
        headers = []
        for cores in None, None, {min(os.sched_getaffinity(0))}:
            self.cutec(cores=cores)
            headers.append((self.folder / "file.h").read_text())
        self.assertEqual(len(set(headers)), 1)
        self.assertEqual(len(self.cached()), 3)

    def test_a_rebuild_compiles_only_what_changed(self) -> None:
        self.write(FILL)
        first, before = self.cutec("--resources"), self.cached()
        self.write("\n\n" + FILL.replace('"b": 2', '"b": 7'))
        self.assertEqual(self.cutec("--resources"), first)
        after = self.cached()
        self.assertEqual((len(before), len(after)), (3, 4))
        self.assertLessEqual(before.items(), after.items())
        self.cutec("--opt-level=1")
        self.assertEqual(len(self.cached()), 7)

    def test_an_error_names_its_variant(self) -> None:
        self.write(FILL.replace(', "c": 3', ""))
        self.assertRegex(self.cutec(status=1), r"(?s)file.cute:14.*note: in the variant kind=c")

    def test_a_split_header_has_no_code(self) -> None:
        self.write(FILL)
        self.cutec("--split")
        self.assertNotIn("ELF", (self.folder / "file.h").read_text())
        self.assertIn("ELF", (self.folder / "file.cpp").read_text())


class Timing(Folder):
    def tune(self, *arguments: str, status: int = 0) -> str:
        return self.cutec("tune", "--device=sim", *arguments, status=status)

    def test_survives_every_kind_of_bad_configuration(self) -> None:
        self.write(GATHER)
        said = self.tune("--shape", "n=200,dtype=Float16", "--timeout=1", "--step-limit=0")
        for outcome, fault, reason in [
            ("dropped", "large", "shared memory"),
            ("dropped", "refuses", "n is too large"),
            ("hangs", "hangs", "after 1 s"),
            ("disagrees", "short", "element 199 of y"),
            ("faults", "strays", "out-of-bounds"),
        ]:
            self.assertRegex(said, f"{outcome} +fault={fault} threads=32: .*{reason}")
        self.assertIn("warning: gather dtype=Float16 n=200: 3 of 7", said)
        self.assertEqual(
            self.rows(), ["gather sm_90 132 dtype=Float16 n=200 -> fault=none threads=32"]
        )

    def test_the_table_is_updated_and_built_in(self) -> None:
        self.write(GATHER)
        self.table.write_text(
            "\ufeff# Mine.\ngather sm_90 132 n=64 dtype=Float32 -> fault=none threads=128"
            "  # 9 instructions in the simulator\n"
            "gather sm_80 108 dtype=Float32 n=64 -> fault=none threads=128\n"
        )
        before = self.cutec("bench", "--device=sim", "--shape", "n=64,dtype=Float32")
        tuned = self.tune("--shape", "n=64,fault=none")
        self.assertEqual(
            self.rows(),
            [
                "gather sm_90 132 dtype=Float32 n=64 -> fault=none threads=32",
                "gather sm_80 108 dtype=Float32 n=64 -> fault=none threads=128",
                "gather sm_90 132 dtype=Float16 n=64 -> fault=none threads=32",
            ],
        )
        self.assertTrue(self.table.read_text().startswith("# Mine.\n"))
        after = self.cutec("bench", "--device=sim", "--shape", "n=64,dtype=Float32")
        counts = re.findall(r"^ *(\d+) ", tuned, re.MULTILINE)
        self.assertEqual(re.findall(r"^ *(\d+) ", after + before, re.MULTILINE), counts[:2])
        built = self.cutec("--resources", "--depfile", "file.d")
        self.assertEqual(
            sorted(re.findall(r"fault_(\w+)", built)),
            2 * ["none_threads_128"] + 2 * ["none_threads_32"],
        )
        self.assertIn("file.tuned", (self.folder / "file.d").read_text())

    def test_the_simulator_keeps_what_a_gpu_measured(self) -> None:
        self.write(GATHER)
        row = "gather sm_90 132 dtype=Float32 n=64 -> fault=none threads=128  # 2.0 us on a GPU\n"
        self.table.write_text(row)
        self.tune("--shape", "n=64,dtype=Float32,fault=none")
        self.assertEqual(self.table.read_text(), row)

    def test_each_configuration_gets_a_fresh_workspace(self) -> None:
        self.write(STAGED)
        self.assertIn("1 of 3 configurations", self.tune("--shape", "n=16"))
        self.assertEqual(self.rows(), ["staged sm_90 132 n=16 -> stop=16"])

    def test_no_row_is_written_when_most_disagree(self) -> None:
        self.write(
            GATHER.replace(
                '"none", "large", "hangs", "short", "strays", "refuses"', '"short", "none"'
            )
        )
        self.assertIn("error: gather", self.tune("--shape", "n=64,dtype=Float32", status=1))
        self.assertFalse(self.table.exists())

    def test_rows_that_are_stale_or_malformed(self) -> None:
        self.write(GATHER)
        self.table.write_text("\ngather sm_90 132 dtype=Float32 n=64 -> fault=none threads=48\n")
        self.assertRegex(self.cutec("--emit=ir"), "warning: file.tuned:2: .*threads=48")
        self.table.write_text("gather -> threads=32\n")
        self.assertIn("file.tuned:1: a row is", self.cutec("--emit=ir", status=1))

    def test_a_byte_order_mark_changes_nothing(self) -> None:
        self.write(GATHER)
        row = "gather sm_90 132 dtype=Float32 n=64 -> fault=none threads=32\n"
        for first in "", "# Mine.\n":
            self.table.write_text(first + row, encoding="utf-8-sig")
            self.assertIn("Float32_fault_none_threads_32", self.cutec("--resources"))

    def test_sizes_that_no_call_has(self) -> None:
        self.write(GATHER.replace("    fault: T", "    gain: Float32,\n    fault: T"))
        for shape, expected in [
            ("n=1k", ["'1k' is not an integer, so n=1k is ignored"]),
            ("m=64", ["the export has no `m`, so m=64 is ignored"]),
            ("dtype=Float32 n=64 x=64 gain=0.5", []),
        ]:
            self.table.write_text(f"gather sm_90 132 {shape} -> fault=none threads=32\n")
            said = self.cutec("--emit=ir")
            self.assertEqual(re.findall(r"warning: file.tuned:1: (.*ignored)", said), expected)

    def test_shapes_that_are_wrong(self) -> None:
        self.write(GATHER)
        for shape, complaint in [
            ("dtype=Float32", "add n="),
            ("n=4,m=4", "gives `m`"),
            ("n=four", "'four'"),
            ("n=4,dtype=Int8", "no variant for"),
            ("n", "NAME=VALUE"),
        ]:
            self.assertIn(
                complaint, self.cutec("bench", "--device=sim", "--shape", shape, status=1)
            )
        self.assertIn("no export that has", self.tune(status=1))

    def test_times_plain_and_ported_exports(self) -> None:
        self.write("""
@cute.kernel
def kern(x, count):
    for i in range(count):
        x[0, i] += 1

@export
def plain(x: Out[Float32, 2, N, Strides(Dim("pitch", divisibility=8), 1)], count: Int32 = 1):
    kern(x, count).launch()

fake = cute.runtime.make_fake_compact_tensor(Float32, (cute.sym_int(), cute.sym_int()))
export(cute.compile(cute.jit(lambda x, count: kern(x, count).launch()), fake, 2), name="ported")
""")
        for name, shape in ("plain", "n=9"), ("ported", "x=2x9"):
            bench = "bench", "--device=sim", "--export", name, "--shape", shape
            said = self.cutec(*bench, "--shape", f"{shape},count=9")
            few, many = map(int, re.findall(rf"^ *(\d+) .*{name} {shape}", said, re.MULTILINE))
            self.assertLess(few, many)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])
