"""Runs cases under cutec and under CuTe DSL."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from programs import REFUSED, Case, answers_in, in_batches, program

HERE = Path(__file__).resolve().parent
TARGET = "sm_90a"

# Runs a program's file. It gives the output, or None if the compiler refuses the program.
type Compiler = Callable[[Path], str | None]


def cutec(executable: Path, *arguments: str | Path) -> Compiler:
    def run(path: Path) -> str | None:
        command = [executable, *(arguments or ["run", "--device", "sim"]), "--arch", TARGET, path]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if done.returncode not in (0, 1):
            sys.exit(f"{path.read_text()}{done.stderr}cutec crashed on this program")
        return None if done.returncode else done.stdout

    return run


def peer() -> Compiler:
    sys.path.append(str(HERE.parent / "bench/peer"))
    from side_by_side import install_peer

    server = subprocess.Popen(
        [
            os.environ.get("CUTEC_PEER") or install_peer() / "bin/python",
            "-P",
            HERE / "serve_peer.py",
        ],
        env=os.environ | {"CUTE_DSL_ARCH": TARGET, "CUTE_DSL_DISABLE_FILE_CACHING": "1"},
        # CuTe DSL leaves the cubins that it keeps in the folder that it started in.
        cwd=tempfile.gettempdir(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def run(path: Path) -> str | None:
        assert server.stdin and server.stdout
        print(path, file=server.stdin, flush=True)
        return None if int(server.stdout.readline()) else path.with_suffix(".out").read_text()

    return run


def answers(compiler: Compiler, prelude: str, cases: Sequence[Case], place: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.py")

        def attempt(batch: Sequence[Case]) -> list[str] | None:
            path.write_text(program(prelude, batch, place))
            output = compiler(path)
            return None if output is None else answers_in(output, len(batch))

        return [each for _, found in in_batches(attempt, cases) for each in found or [REFUSED]]
