#!/usr/bin/env python3
"""Times `python -m cutec` beside CuTe DSL: standing_in.py BUILD_FOLDER [RUNS]"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from side_by_side import HERE, Compilers, run


def first_compile(compilers: Compilers, name: str, target: str, cache: str | None) -> list[float]:
    """In a new process. With a cache's folder it is cutec's, and otherwise CuTe DSL's."""
    folders = [*compilers.folders, compilers.folders[0] / "shim", compilers.build / "python"]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "CUTE_DSL_ARCH": target,
        "CUTE_DSL_DISABLE_FILE_CACHING": "1",
        "CUTEC_COMPILER": str(compilers.build / "bin/cutec"),
        "CUTEC_CACHE_DIR": cache or "",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    script: list[str | Path] = [compilers.venv / "bin/python", "-P", HERE / "first_compile.py"]
    output = run([*script, name, *(["stand-in"] if cache else [])], environment)[1]
    times: list[float] = json.loads(output.splitlines()[-1])
    return times


def time_starts(compilers: Compilers, name: str, target: str, cache: str) -> list[float]:
    """Each one's import, set-up and first compile, and then cutec's compile in a second process."""
    for entry in Path(cache).rglob("*.compile"):
        entry.unlink()
    theirs = first_compile(compilers, name, target, None)
    ours = first_compile(compilers, name, target, cache)
    return [*theirs, *ours, first_compile(compilers, name, target, cache)[-1]]


def compare_compiles(compilers: Compilers, runs: int) -> None:
    print(f"In a new process: milliseconds, the median of {runs} runs, and CuTe DSL's against each")
    headings = ["DSL import", "DSL set-up", "DSL compile", "import", "set-up", "compile", "cached"]
    print(f"{'':28}" + "".join(f"{each:>12}" for each in [*headings, *headings[3:]]))
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        targets = compilers.peer("sm_90a", "list")[1]
        # Each has then stored its library's bytecode.
        first = next(iter(targets))
        time_starts(compilers, first, targets[first], cache)
        for name, target in targets.items():
            each_run = [time_starts(compilers, name, target, cache) for _ in range(runs)]
            times = [statistics.median(column) for column in zip(*each_run)]
            rows.append([theirs / ours for theirs, ours in zip([*times[:3], times[2]], times[3:])])
            print(f"{name:28}" + "".join(f"{each:12.1f}" for each in times + rows[-1]), flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*rows)]
    print(f"{'geometric mean':112}" + "".join(f"{each:12.1f}" for each in means))


def compare_calls(compilers: Compilers) -> None:
    python = os.environ.get("CUTEC_BENCH_PYTHON", sys.executable)
    probe = [python, "-c", "import torch, tvm_ffi; assert torch.cuda.is_available()"]
    if subprocess.run(probe, capture_output=True).returncode != 0:
        print("Skipped the calls, for lack of PyTorch, TVM FFI or a GPU")
        return
    script, build = HERE / "call_cost.py", compilers.build
    ours = {"PYTHONPATH": str(build / "python"), "CUTEC_COMPILER": str(build / "bin/cutec")}
    with tempfile.TemporaryDirectory() as folder:
        run([compilers.venv / "bin/python", "-P", script, folder])
        print(run([python, "-m", "cutec", script, folder, "time"], os.environ | ours)[1])


if __name__ == "__main__":
    both = Compilers(Path(sys.argv[1]), HERE / "libraries", [])
    compare_compiles(both, int(sys.argv[2]) if sys.argv[2:] else 3)
    compare_calls(both)
