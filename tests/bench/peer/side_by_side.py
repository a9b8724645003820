#!/usr/bin/env python3
"""Compiles the same kernels with cutec and with CuTe DSL, and compares times."""

import argparse
import hashlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from clocks import CLOCKS, timed

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
PEER, KERNELS = HERE / "requirements.txt", ROOT / "tests/packages/requirements.txt"

type Command = list[str | Path]
type Times = dict[str, float]


def install_peer() -> Path:
    """A Python environment with CuTe DSL, and the packages of kernels in its `kernels`."""
    key = hashlib.sha256(PEER.read_bytes() + KERNELS.read_bytes()).hexdigest()
    venv = Path(f"{os.environ['CUTEC_VENV']}-peer-{key[:12]}")
    if not (venv / "kernels").exists():
        print(f"Installing CuTe DSL in {venv}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        pip: Command = [venv / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--no-deps", "--requirement", PEER], check=True)
        fetch = KERNELS.with_name("fetch.py")
        subprocess.run([venv / "bin/python", fetch, venv / "kernels"], check=True)
    return venv


def run(command: Command, environment: dict[str, str] | None = None) -> tuple[Times, str]:
    """The milliseconds that a process takes, and its output."""
    times, done = timed(
        lambda: subprocess.run(command, env=environment, capture_output=True, text=True)
    )
    if done.returncode != 0:
        sys.exit(f"{done.stderr}failed: {' '.join(map(str, command))}")
    return times, done.stdout


class Compilers:
    def __init__(self, build: Path, suite: Path, includes: list[Path]) -> None:
        self.build, self.venv = build, install_peer()
        self.folders = [suite, HERE, ROOT / "examples", *includes]

    def cutec(self, name: str, target: str, *options: str | Path) -> Times:
        command: Command = [self.build / "bin/cutec", HERE / "with_cutec.cute", "--arch", target]
        for folder in [*self.folders, self.venv / "kernels"]:
            command += ["-I", folder]
        return run([*command, "-D", f"CASE={name}", *options])[0]

    def peer(self, target: str, *arguments: str | Path) -> tuple[Times, Any]:
        folders = [*self.folders, HERE / "shim", self.folders[0] / "shim"]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, folders)),
            "CUTE_DSL_ARCH": target,
            "CUTE_DSL_DISABLE_FILE_CACHING": "1",
            "CUTE_DSL_NO_CACHE": "1",
        }
        command: Command = [self.venv / "bin/python", "-P", HERE / "with_peer.py", *arguments]
        times, output = run(command, environment)
        return times, json.loads(output.splitlines()[-1])


def stack_bytes(folder: Path) -> int:
    """The most local memory that a thread needs, which includes what it spills."""
    usage = run(["cuobjdump", "--dump-resource-usage", next(folder.glob("*.cubin"))])[1]
    return max(map(int, re.findall(r"STACK:(\d+)", usage)))


def measure(
    compilers: Compilers, name: str, target: str, runs: int
) -> tuple[list[list[Times]], str]:
    """The runs of our process, CuTe DSL warm, its process and ptxas alone; and both stacks."""
    with tempfile.TemporaryDirectory() as mine, tempfile.TemporaryDirectory() as theirs:
        compilers.cutec(name, target, "--emit", "ptx", "-o", mine)
        ptx = Path(mine, f"with_cutec.{target}.ptx")
        # As cutec names kernels for ptxas, which then works harder on some.
        ptx.write_text(re.sub(r"(\.entry \w+)", r"\1$cutlass", ptx.read_text()))
        ptxas: Command = ["ptxas", "-arch", target, ptx, "-o", Path(mine, "cubin")]
        if ptx.read_text().count(".entry") > 1:
            ptxas.append("--split-compile=16")  # As cutec calls it.
        warm = compilers.peer(target, "warm", name, str(runs), theirs)[1]
        ours, whole, alone = [], [], []
        for _ in range(runs):
            ours.append(compilers.cutec(name, target, "-o", mine))
            alone.append(run(ptxas)[0])
            whole.append(compilers.peer(target, "once", name)[0])
        stacks = f"{stack_bytes(Path(mine))}, {stack_bytes(Path(theirs))}"
    return [ours, warm, whole, alone], stacks


def compare_compilers(compilers: Compilers, targets: dict[str, str], runs: int, clock: str) -> None:
    print(f"Compiling: milliseconds of {clock} time, the median of {runs} runs, and each against")
    print("cutec's process. Then the bytes of stack in cutec's kernel, and in CuTe DSL's")
    headings = ["cutec", "DSL warm", "DSL process", "ptxas", "warm", "process", "of ptxas", "stack"]
    print(f"{'':28}" + "".join(f"{each:>12}" for each in headings))
    rows = []
    for name, target in targets.items():
        kinds, stacks = measure(compilers, name, target, runs)
        times = [statistics.median(each[clock] for each in kind) for kind in kinds]
        ours, warm, whole, alone = times
        rows.append([warm / ours, whole / ours, ours / alone])
        columns = [f"{each:12.0f}" for each in times] + [f"{each:12.2f}" for each in rows[-1]]
        print(f"{name:28}{''.join(columns)}{stacks:>12}", flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*rows)]
    print(f"{'geometric mean':76}" + "".join(f"{each:12.2f}" for each in means))


def pack_kernels(compilers: Compilers, targets: dict[str, str], folder: Path) -> None:
    """Writes time_kernels.py with all that it needs, but for PyTorch."""
    for package in compilers.venv.glob("lib/*/site-packages/*tvm_ffi*"):
        shutil.copytree(package, folder / package.name, dirs_exist_ok=True)
    shutil.copytree(compilers.build / "python", folder, dirs_exist_ok=True)
    shutil.copy(HERE / "time_kernels.py", folder)
    arguments = {}
    for name, target in targets.items():
        compilers.cutec(name, target, "--emit", "module", "-o", folder)
        (folder / "with_cutec.module").replace(folder / f"{name}.module")
        arguments[name] = compilers.peer(target, "export", name, folder)[1]
    (folder / "arguments.json").write_text(json.dumps(arguments))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("names", nargs="*", help="the cases to take, if not all")
    parser.add_argument("--suite", type=Path, default=HERE / "tiles", help="a folder with cases.py")
    parser.add_argument("-I", dest="includes", type=Path, action="append", default=[])
    parser.add_argument("--pack", type=Path, help="write the sm_90a kernels here instead")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")
    call = parser.parse_intermixed_args()
    compilers = Compilers(call.build, call.suite, call.includes)
    targets = compilers.peer("sm_90a", "list")[1]
    if unknown := set(call.names) - set(targets):
        parser.error(f"there is no case {min(unknown)}; try {', '.join(targets)}")
    targets = {name: targets[name] for name in call.names or targets}
    if call.pack:
        pack_kernels(compilers, {k: v for k, v in targets.items() if v == "sm_90a"}, call.pack)
    else:
        compare_compilers(compilers, targets, call.runs, call.clock)


if __name__ == "__main__":
    main()
