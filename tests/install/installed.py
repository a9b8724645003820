#!/usr/bin/env python3
"""Uses an installed cutec from outside the checkout: installed.py BUILD TOOLCHAIN [TEST...]"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path

BUILD, TOOLCHAIN = (Path(argument).absolute() for argument in sys.argv[1:3])
TESTS = Path(__file__).absolute().parents[1]
TOOLS = f"{TOOLCHAIN}/bin:{os.environ['PATH']}"
LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"
PIP_FOLDER = "lib/python3.12/site-packages/nvidia/cu13"
FILL = """\
import cutlass.cute as cute
from cutec import Dim, Out, defines, export
from cutlass import Int32
{imports}

@cute.kernel
def store(y: cute.Tensor):
    y[0] = {value}

@export
def fill(y: Out[Int32, Dim("n")]):
    store(y).launch()
"""
SINE = "Int32(cute.math.sin(y[0] * 1.0))"
CALLER = """\
#include <cstdio>
#include "first kernel.h"
#include "second.h"
int main() {
  int values[2] = {};
  cutec::DeviceBuffer<int> y;
  const bool ran = y.upload(values, 2) && first_kernel::fill({y.data(), {1}}) &&
                   second::fill({y.data() + 1, {1}}) && y.download(values);
  std::printf("%d %d\\n", values[0], values[1]);
  return !ran;
}
"""
PROJECT = """\
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
find_package(cutec REQUIRED)
add_subdirectory("my kernels")
add_executable(app user.cpp)
target_link_libraries(app PRIVATE kernels cutec::simulator)
"""
KERNELS = """\
find_package(cutec REQUIRED)
cutec_add_library(kernels SOURCES "first kernel.cute" second.cute ARCHS sm_80 sm_90a
                  DEFINES "TEXT=${TEXT}" INCLUDE_DIRS "../my modules" OPTIONS --sim)
"""


class Installed(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="cutec user ")))
        self.folder = self.folder.resolve()
        self.prefix = self.folder / "moved here"
        self.environment = {"PATH": TOOLS}
        self.install().rename(self.prefix)
        self.cutec = self.prefix / "bin/cutec"
        shutil.copytree(self.prefix / "share/cutec/examples", self.folder, dirs_exist_ok=True)

    def install(self) -> Path:
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        return self.folder / "first"

    def call(self, *command: str | Path, status: int = 0) -> str:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


class Tarball(Installed):
    def install(self) -> Path:
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (tarball,) = self.folder.glob("cutec-*-linux-*.tar.gz")
        self.call("tar", "xf", tarball)
        return self.folder / tarball.name.removesuffix(".tar.gz")

    def test_carries_notices(self) -> None:
        notices = (self.prefix / "share/cutec/NOTICES.txt").read_text()
        for words in "LLVM Exceptions", "The ANTLR Project", "Victor Zverovich", "Yann Collet":
            self.assertIn(words, notices)

    def test_needs_only_glibc(self) -> None:
        headers = self.call("llvm-objdump", "-p", self.cutec)
        self.assertNotRegex(headers, "RPATH|RUNPATH")
        for library in re.findall(r"NEEDED +(\S+)", headers):
            self.assertRegex(library, r"^(lib(c|m|dl|rt|pthread)\.so|ld-linux)")
        self.assertLessEqual(max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))), 28)
        self.assertEqual([path for path in self.prefix.rglob("*") if path.is_symlink()], [])

        self.environment = {}
        link = self.folder / "link"
        link.symlink_to(self.cutec)
        self.assertIn(
            "[3.0, 6.0, 9.0, 12.0]", self.call(link, "run", "run_saxpy.cute", "--device=sim")
        )
        self.assertIn("ptxas", self.call(link, "explain", "toolchain"))
        self.call(link, "saxpy.cute", "--cuda", TOOLCHAIN, "--depfile", "saxpy.d")
        for read in (self.folder / "saxpy.d").read_text().split("\n\n")[0].splitlines()[2:]:
            self.assertIn(r"moved\ here/share/cutec/stdlib", read)


class Toolkits(Installed):
    def toolkit(self, name: str, complaint: str = "") -> Path:
        """A toolkit whose ptxas refuses every file."""
        script = f'#!/bin/sh\necho "{complaint}"\nexit 255\n'
        self.write(f"{name}/bin/ptxas", script).chmod(0o755)
        self.write(f"{name}/{LIBDEVICE}", "")
        self.write(f"{name}/include/cuda.h", "")
        return self.folder / name

    def expect(self, toolkit: Path, *options: str | Path) -> None:
        said = self.call(self.cutec, "saxpy.cute", *options, status=1)
        self.assertIn(f"`{toolkit}/bin/ptxas` failed", said)
        said = self.call(self.cutec, "--cuda-include-dir", *options)
        self.assertEqual(said, f"{toolkit}/include\n")

    def test_each_place_overrides_the_last(self) -> None:
        (self.folder / "links").mkdir()
        (self.folder / "links/ptxas").symlink_to(self.toolkit("cuda") / "bin/ptxas")
        self.environment = {"PATH": f"{self.folder}/links", "CUDA_HOME": f"{self.folder}/absent"}
        self.expect(self.folder / "cuda")
        for variable, value, place in [
            ("HOME", "home", f"home/.local/{PIP_FOLDER}"),
            ("PATH", "python/bin/", f"python/{PIP_FOLDER}"),
            ("VIRTUAL_ENV", "venv", f"venv/{PIP_FOLDER}"),
            ("CUDA_HOME", "named", "named"),
        ]:
            self.environment[variable] = f"{self.folder}/{value}"
            self.expect(self.toolkit(place))
        self.expect(self.toolkit(f"{self.prefix.name}/{PIP_FOLDER}"))
        self.expect(self.toolkit(f"{self.prefix.name}/share/cutec/cuda"))
        self.expect(self.folder / "cuda", "--cuda", self.folder / "cuda")

    def test_says_what_to_install(self) -> None:
        self.toolkit("old", "ptxas k.ptx, line 5; fatal   : Unsupported .version 8.8")
        self.toolkit("older", "ptxas fatal   : Value 'sm_110' is not defined for option 'gpu-name'")
        self.write("sine.cute", FILL.format(imports="", value=SINE))
        for file, toolkit, words in [
            ("saxpy.cute", "absent", "cannot run ptxas"),
            ("saxpy.cute", "old", "is too old"),
            ("saxpy.cute", "older", "is too old"),
            ("sine.cute", "absent", "libdevice at"),
        ]:
            said = self.call(self.cutec, file, "--cuda", toolkit, status=1)
            self.assertIn(words, said)
            self.assertIn("pip install 'nvidia-cuda-nvcc", said)


class Building(Installed):
    def setUp(self) -> None:
        super().setUp()
        self.environment = {
            "PATH": f"{self.prefix}/bin:{TOOLS}",
            "CUDA_HOME": str(TOOLCHAIN),
            "CXX": shutil.which("g++") or "clang++",
        }

    def need(self, program: str) -> None:
        if not shutil.which(program, path=TOOLS):
            self.skipTest(f"there is no {program}")

    def compiled(self, *build: str) -> set[str]:
        """Builds, and names the headers that this wrote."""

        def versions() -> set[tuple[str, int]]:
            return {(path.stem, path.stat().st_mtime_ns) for path in self.folder.glob("out/**/*.h")}

        before = versions()
        self.call(*build)
        return {name for name, _ in versions() - before}

    def check_example(self, *build: str) -> None:
        original = (self.folder / "saxpy.cute").read_text()
        self.write(
            "saxpy.cute",
            "from scales import SCALE\n" + original.replace("a * x[i]", "SCALE * x[i]"),
        )
        self.write("scales.py", "SCALE = 3.0\n")
        self.assertEqual(self.compiled(*build), {"saxpy"})
        self.assertEqual(self.call("out/saxpy_simulated"), "4 8 12 16\n")
        self.assertEqual(self.compiled(*build), set())
        self.write("scales.py", "SCALE = 5.0\n")
        self.assertEqual(self.compiled(*build), {"saxpy"})
        # A new file hides the one that was read.
        self.write("scales.cute", "SCALE = 4.0\n")
        self.assertEqual(self.compiled(*build), {"saxpy"})
        self.assertEqual(self.call("out/saxpy_simulated"), "5 10 15 20\n")
        (self.folder / "scales.cute").unlink()
        self.write("saxpy.cute", original)
        self.assertEqual(self.compiled(*build), {"saxpy"})
        self.assertEqual(self.call("out/saxpy_simulated"), "3 6 9 12\n")
        self.check_older_compiler(build, {"saxpy"})

    def check_older_compiler(self, build: Sequence[str], headers: set[str]) -> None:
        """One that is unpacked from an archive may be older than the outputs."""
        os.utime(self.cutec, (1e9, 1e9))
        self.assertEqual(self.compiled(*build), headers)
        self.assertEqual(self.compiled(*build), set())

    def check_cmake(self, generator: str) -> None:
        self.write("CMakeLists.txt", PROJECT)
        self.write("user.cpp", CALLER)
        self.write("my kernels/CMakeLists.txt", KERNELS)
        first = FILL.format(imports="from outer import VALUE", value="VALUE")
        self.write("my kernels/first kernel.cute", first)
        self.write("my kernels/second.cute", FILL.format(imports="", value='len(defines["TEXT"])'))
        self.write("my modules/outer.cute", "from inner import VALUE\n")
        self.write("my modules/inner.py", "VALUE = 1\n")
        build = ["cmake", "--build", "out", "-j", "4"]

        self.call("cmake", "-B", "out", "-G", generator, "-DTEXT=a $b;'c\"")
        self.assertEqual(self.compiled(*build), {"first kernel", "second"})
        self.assertEqual(self.call("out/app"), "1 8\n")
        self.assertEqual(self.compiled(*build), set())
        self.write("my modules/inner.py", "VALUE = 2\n")
        self.assertEqual(self.compiled(*build), {"first kernel"})
        self.assertEqual(self.call("out/app"), "2 8\n")

        build += ["--target", "kernels"]
        (self.folder / "my modules/inner.py").unlink()
        self.write("my modules/outer.cute", "VALUE = 3\n")
        self.assertEqual(self.compiled(*build), {"first kernel"})
        self.assertEqual(self.compiled(*build), set())
        self.write("my kernels/outer.cute", "VALUE = 4\n")
        self.assertEqual(self.compiled(*build), {"first kernel"})
        self.assertEqual(self.compiled(*build), set())
        self.call("cmake", "-B", "out", "-DTEXT=other")
        self.assertEqual(self.compiled(*build), {"first kernel", "second"})
        self.check_older_compiler(build, {"first kernel", "second"})


class CMakeNinja(Building):
    def test_rebuilds_exactly_the_users_of_a_change(self) -> None:
        self.check_cmake("Ninja")

    def test_example(self) -> None:
        self.call("cmake", "-B", "out", "-G", "Ninja")
        self.call("cmake", "--build", "out")
        self.assertEqual(self.call("out/saxpy_simulated"), "3 6 9 12\n")

    def test_example_of_a_tuned_family(self) -> None:
        self.call("cmake", "-S", "paged_attention", "-B", "out", "-G", "Ninja")
        self.call("cmake", "--build", "out", "--target", "decode_simulated")
        refusal = "q: extent 3 is 96, but it must be 64 or 128"
        self.assertEqual(self.call("out/decode_simulated"), f"32\n32\n{refusal}\n")

    def test_wrong_calls(self) -> None:
        start = "cmake_minimum_required(VERSION 3.25)\nproject(p NONE)\nfind_package(cutec)\n"
        for arguments, words in [
            ("k SOURCES saxpy.cute", "usage:"),
            ("k saxpy.cute ARCHS sm_80", "usage:"),
            ("k SOURCES a/k.cute b/k.cute ARCHS sm_80", "both make k.h"),
        ]:
            self.write("CMakeLists.txt", f"{start}cutec_add_library({arguments})")
            self.assertIn(words, self.call("cmake", "-B", "out", "-G", "Ninja", status=1))


class Modules(Building):
    def setUp(self) -> None:
        super().setUp()
        library = self.prefix / "lib"
        self.linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lcutec_module"]
        self.linking += ["-lcutec_simulator", "-lstdc++", "-lm", "-lc"]


class CInterface(Modules):
    def run_c(self, source: str | Path) -> str:
        cuda = self.call("cutec", "--cuda-include-dir").strip()
        strict = ["-std=c99", "-Wall", "-pedantic", "-Werror", f"-I{self.prefix}/include"]
        # The toolchain's own `ld` would mix its glibc with the system's.
        compiler = [shutil.which("gcc") or "clang", "-fuse-ld=lld"]
        self.call(*compiler, source, *strict, "-isystem", cuda, *self.linking)
        return self.call("./a.out")

    def test_example(self) -> None:
        self.call("cutec", "saxpy.cute", "--emit", "module")
        self.assertEqual(self.run_c("saxpy.c"), "3 6 9 12\n")
        headers = self.call("llvm-objdump", "-p", self.prefix / "lib/libcutec_module.so")
        self.assertNotRegex(headers, r"RUNPATH|libstdc\+\+|libgcc")

    def test_every_kind_of_argument(self) -> None:
        for name in "interfaces", "choices":
            self.call("cutec", TESTS / f"python/{name}.cute", "--emit", "module", "-o", ".")
        expected = [
            "cannot read 'absent.module'",
            "this is not a cutec module",
            "window_x window_step scratch y 6",
            "13",
            "40",
            "1 power: 'cube' is not one of linear, square",
            "1 affine takes at most 7 arguments, not 8",
            "1 total: the argument is missing",
            "1 x: .*Int32.*Float32 or Float16",
            "3",
            "-2",
            "1 n: -5000000000 does not fit in Int32",
            "1 n: expected an integer, not a float",
            "1 there is no export 'other'; the module has affine, .*",
            "1 g: '1' is not one of ONE, TWO",
            "0",
            "100",
            "50",
            "1 s: '0' is not one of 0.5, 1.0, 2.0",
            "0",
            "-1",
            "3",
        ]
        lines = self.run_c(TESTS / "install/caller.c").splitlines()
        for line, pattern in zip(lines, expected, strict=True):
            self.assertRegex(line, f"^{pattern}$")


class Rust(Modules):
    def test_example(self) -> None:
        self.need("rustc")
        self.call("cutec", "saxpy.cute", "--emit", "module")
        self.environment = dict(os.environ)  # For rustup.
        linking = [f"-Clink-arg={word}" for word in self.linking]
        self.call("rustc", "--edition=2021", "-Dwarnings", "saxpy.rs", *linking)
        self.assertEqual(self.call("./saxpy"), "[3.0, 6.0, 9.0, 12.0]\n")


class CMakeMake(Building):
    def test_rebuilds_exactly_the_users_of_a_change(self) -> None:
        self.need("make")
        self.check_cmake("Unix Makefiles")


class Makefile(Building):
    def test_example(self) -> None:
        self.need("make")
        self.check_example("make", "-j", "4")


class Meson(Building):
    def test_example(self) -> None:
        self.need("meson")
        self.call("meson", "setup", "out", "--buildtype", "plain")
        self.check_example("ninja", "-C", "out", "saxpy_simulated")


class Operators(Building):
    def test_example(self) -> None:
        self.call("cmake", "-B", "out", "-G", "Ninja")
        self.call("cmake", "--build", "out", "-t", "gemm_relu_simulated")
        self.environment["CUTEC_CACHE_DIR"] = str(self.folder / "cache")
        self.assertEqual(self.call("out/gemm_relu_simulated"), "0 0 4 8\n")


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
