"""Runs under CuTe DSL: with_peer.py list | once NAME | warm NAME RUNS FOLDER | export NAME FOLDER"""

import contextlib
import io
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import cutlass.cute as cute
from case import RUN_TIME, Case
from cases import CASES
from clocks import timed

import cutec  # noqa: F401 - the stand-in, which lets `import` find .cute files


def skip_operator_registry() -> None:
    """Importing one kernel of the package would run its `__init__` files, which load all the other
    kernels and fail without PyTorch. cutec does run them, so skipping them favours CuTe DSL."""
    for deepest in ["providers.cutedsl.gemm.implementations", "metadata.design"]:
        parts = ["cutlass", "operators", *deepest.split(".")]
        for count in range(2, len(parts) + 1):
            package = ModuleType(".".join(parts[:count]))
            package.__path__ = [str(Path(sys.prefix, "kernels", *parts[:count]))]
            sys.modules[package.__name__] = package


def compile_quietly(case: Case, options: str = "") -> Any:
    with contextlib.redirect_stdout(io.StringIO()):
        return case.compile(options)


def list_targets() -> dict[str, str]:
    return {name: target for name, (target, _) in CASES.items()}


def once(name: str) -> None:
    compile_quietly(CASES[name][1]())


def warm(name: str, runs: str, folder: str) -> list[dict[str, float]]:
    """The times of each compile after the first, which leaves its cubin in the folder."""
    compile_quietly(CASES[name][1](), f"--keep-cubin --dump-dir {folder}")
    return [timed(partial(compile_quietly, CASES[name][1]()))[0] for _ in range(int(runs))]


def export(name: str, folder: str) -> list[dict[str, Any]]:
    """Writes a library for TVM FFI beside those that it needs, and describes its arguments."""
    case = CASES[name][1]()
    code = Path(folder, f"{name}.o")
    compile_quietly(case, "--enable-tvm-ffi").export_to_c(str(code), function_name="kernel")
    libraries = cute.runtime.find_runtime_libraries(enable_tvm_ffi=False)
    subprocess.run(["cp", "--update", *libraries, folder], check=True)
    link = ["clang", "-shared", "-Wl,-rpath,$ORIGIN", code, *libraries]
    subprocess.run([*link, "-o", code.with_suffix(".so")], check=True)
    code.unlink()
    return [
        {key: getattr(value, "__name__", value) for key, value in vars(each).items()}
        for each in case.arguments
        if isinstance(each, RUN_TIME)
    ]


if __name__ == "__main__":
    skip_operator_registry()
    commands: dict[str, Any] = {"list": list_targets, "once": once, "warm": warm, "export": export}
    print(json.dumps(commands[sys.argv[1]](*sys.argv[2:])))
