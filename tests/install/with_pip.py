#!/usr/bin/env python3
"""Installs the last commit with pip, from its git URL and as a wheel, and runs the quick start.

It builds the project again, and downloads what the wheel depends on.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LOAD = """\
import cutec, numpy
cutec.use_simulator()
x, y = numpy.arange(1, 5, dtype="f"), numpy.arange(1, 5, dtype="f")
cutec.load("saxpy.cute").saxpy(2.0, x, y)
print(y.tolist())
"""
ANSWER = "[3.0, 6.0, 9.0, 12.0]\n"


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def expect(actual: str, expected: str) -> None:
    if actual != expected:
        sys.exit(f"expected {expected!r}, but got {actual!r}")


def install_and_use(venv: Path, requirement: str | Path, pip_cache: Path) -> None:
    output(sys.executable, "-m", "venv", venv)
    output(venv / "bin/pip", "install", "--cache-dir", pip_cache, requirement, "numpy")
    os.chdir(shutil.copytree(venv / "share/cutec/examples", f"{venv}-work"))
    activated = ("env", "-i", f"PATH={venv}/bin")

    expect(output(*activated, "cutec", "run", "run_saxpy.cute", "--device", "sim"), ANSWER)
    (toolkit,) = venv.glob("lib/python*/site-packages/nvidia/cu13")
    expect(output(*activated, "cutec", "--cuda-include-dir"), f"{toolkit}/include\n")
    output(*activated, "cutec", "softmax.cute")
    building = ("env", f"PATH={venv}/bin:{os.environ['PATH']}", "cmake")
    output(*building, "-B", "out")
    output(*building, "--build", "out", "--target", "saxpy_simulated")
    expect(output("out/saxpy_simulated"), "3 6 9 12\n")
    expect(
        output("env", "-i", f"CUTEC_CACHE_DIR={venv}-cache", venv / "bin/python", "-c", LOAD),
        ANSWER,
    )
    expect(str("Wenzel Jakob" in (venv / "share/cutec/NOTICES.txt").read_text()), "True")
    print(f"{venv.name}: ok")


def main() -> None:
    # ./dev exec sets this, and ccache would count it as another option.
    os.environ.pop("CPLUS_INCLUDE_PATH", None)
    commit = output("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        cache = folder / "pip"
        install_and_use(folder / "git", f"git+{ROOT.as_uri()}@{commit}", cache)
        # pip keeps the wheel that it built from a commit.
        (wheel,) = cache.rglob("cutec-*.whl")
        install_and_use(folder / "wheel", wheel, cache)


if __name__ == "__main__":
    main()
