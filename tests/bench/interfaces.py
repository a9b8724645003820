"""Times what is around the compiler: `check`, the C++ compile of a header, and calls on the host."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
RUNS = 5
EXPORTS = 50


def milliseconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1e3


def median_milliseconds(*command: str | Path) -> float:
    return statistics.median(milliseconds(*command) for _ in range(RUNS))


def check(build: Path) -> None:
    print(f"cutec check on {len(os.sched_getaffinity(0))} cores: milliseconds, median of {RUNS}")
    examples = sorted(EXAMPLES.glob("*.cute"))
    with tempfile.TemporaryDirectory() as folder:
        copies = [
            shutil.copy(examples[n % len(examples)], f"{folder}/kernel{n}.cute") for n in range(100)
        ]
        rows = {
            "saxpy": [str(EXAMPLES / "saxpy.cute")],
            "hopper_gemm": [str(EXAMPLES / "hopper_gemm.cute")],
            "100 copies of the examples": copies,
        }
        for name, files in rows.items():
            taken = median_milliseconds(build / "bin/cutec", "check", "-I", EXAMPLES, *files)
            print(f"{name:28}{taken:8.1f}")


def many_exports() -> str:
    """A file of saxpys, each with its own kernel."""
    head, _, body = (EXAMPLES / "saxpy.cute").read_text().partition("@cute.kernel")
    return head + "".join(f"@cute.kernel{body}".replace("saxpy", f"f{n}") for n in range(EXPORTS))


def header(build: Path) -> None:
    def using(stem: str, *functions: str) -> str:
        return f'#include "{stem}.h"\n' + "".join(f"auto {f}_ = {stem}::{f};\n" for f in functions)

    rows = {
        "<cuda.h> and <string>": "#include <cuda.h>\n#include <string>\n",
        "saxpy.h, unused": using("saxpy"),
        "saxpy": using("saxpy", "saxpy"),
        "hopper_gemm": using("hopper_gemm", "gemm"),
        "softmax, four targets": using("softmax", "softmax"),
        f"{EXPORTS} exports, one used": using("many", "f0"),
        f"{EXPORTS} exports, all used": using("many", *(f"f{n}" for n in range(EXPORTS))),
    }
    cutec = build / "bin/cutec"
    cuda = subprocess.check_output([cutec, "--cuda-include-dir"], text=True).strip()
    columns = [(c, o) for c in ("g++", "clang++") if shutil.which(c) for o in ("-O0", "-O2")]
    print(f"Compiling a C++17 file that includes a header: milliseconds, median of {RUNS}")
    print(f"{'':24}" + "".join(f"{' '.join(column):>13}" for column in columns))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "many.cute").write_text(many_exports())
        for source, targets in [
            (EXAMPLES / "saxpy.cute", "sm_90a"),
            (EXAMPLES / "hopper_gemm.cute", "sm_90a"),
            (EXAMPLES / "softmax.cute", "sm_90a,sm_100,sm_110,sm_120"),
            (folder / "many.cute", "sm_90a"),
        ]:
            subprocess.run([cutec, source, "--arch", targets, "-o", folder], check=True)
        flags = ["-std=c++17", f"-I{build}/include", f"-isystem{cuda}", f"-o{folder}/unit.o", "-c"]
        for label, text in rows.items():
            (folder / "unit.cpp").write_text(text)
            times = (median_milliseconds(*each, *flags, folder / "unit.cpp") for each in columns)
            print(f"{label:24}" + "".join(f"{each:13.0f}" for each in times), flush=True)


def host(build: Path) -> None:
    print("Calls from C++, on a driver that does nothing", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        places = {"CUTEC_COMPILER": str(build / "bin/cutec"), "CUTEC_CACHE_DIR": cache}
        for label in ["A first run, with an empty cache"], ["A first run, from the cache"], []:
            subprocess.run(
                [build / "tests/gpu/host_cost", *label], check=True, env=os.environ | places
            )


def run_with_pytorch(build: Path, script: Path) -> None:
    """PyTorch is not part of the toolchain, so this takes the user's own Python."""
    python = os.environ.get("CUTEC_BENCH_PYTHON", sys.executable)
    probe = [python, "-c", "import torch, triton; assert torch.cuda.is_available()"]
    if subprocess.run(probe, capture_output=True).returncode != 0:
        print(f"Skipped {script}, for lack of PyTorch or a GPU; CUTEC_BENCH_PYTHON names a Python")
        return
    places = {"PYTHONPATH": str(build / "python"), "CUTEC_COMPILER": str(build / "bin/cutec")}
    subprocess.run([python, script], check=True, env=os.environ | places)


def operators(build: Path) -> None:
    run_with_pytorch(build, ROOT / "tests/bench/operators.py")


def layers(build: Path) -> None:
    run_with_pytorch(build, ROOT / "tests/bench/layers.py")
