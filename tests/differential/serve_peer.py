"""Runs under CuTe DSL. For each path on standard input, it runs that program with its output in
PATH.out, and prints the exit status. A fork survives crashes, and saves importing again."""

import ctypes
import os
import runpy
import signal
import sys
from pathlib import Path

import cutlass.cute  # noqa: F401


def run(path: Path) -> None:
    os.chdir(path.parent)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    os.dup2(os.open(path.with_suffix(".out"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    # Its tracebacks would quote CuTe DSL's source.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    signal.alarm(60)
    runpy.run_path(str(path), run_name="__main__")
    ctypes.CDLL(None).fflush(None)
    os._exit(0)


for line in sys.stdin:
    if child := os.fork():
        print(os.waitpid(child, 0)[1], flush=True)
        continue
    try:
        run(Path(line.strip()))
    finally:
        os._exit(1)
