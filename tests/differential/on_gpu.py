#!/usr/bin/env python3
"""Runs the kernels that `differential.py --pack FOLDER` wrote beside this file, and compares their answers.

It needs a GPU of compute capability 9.0, its driver and Python, and nothing else.
"""

import ctypes
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from programs import REFUSED, answers_in, count_differences

HERE = Path(__file__).resolve().parent


def call(name: str, *arguments: Any) -> None:
    if status := getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments):
        raise RuntimeError(f"{name} gave {status}")


def launch(cubin: bytes) -> str:
    """What the only kernel prints, when its one argument is zero."""
    module, kernel, zero = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_int64()
    call("cuModuleLoadData", ctypes.byref(module), cubin)
    call("cuModuleEnumerateFunctions", ctypes.byref(kernel), 1, module)
    call("cuFuncLoad", kernel)
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(zero))
    with tempfile.TemporaryFile("w+") as output:
        terminal = os.dup(1)
        os.dup2(output.fileno(), 1)
        try:
            call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 16384, None, arguments, None)
            call("cuCtxSynchronize")
            ctypes.CDLL(None).fflush(None)
        finally:
            os.dup2(terminal, 1)
            os.close(terminal)
        output.seek(0)
        return output.read()


def answers(batches: list[dict[str, Any]]) -> list[str]:
    found = []
    for batch in batches:
        if batch["cubin"] is None:
            found.append(REFUSED)
        else:
            output = batch["printed"] + launch(bytes.fromhex(batch["cubin"]))
            found += answers_in(output, batch["count"])
    return found


def main() -> None:
    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    differences = 0
    for path in sorted(HERE.glob("*.json")):
        packed = json.loads(path.read_text())
        theirs, ours = answers(packed["peer"]), answers(packed["cutec"])
        differences += count_differences(path.stem, packed["cases"], theirs, ours)
        sys.stdout.flush()
    sys.exit(differences != 0)


if __name__ == "__main__":
    main()
