import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

import cutec

cutec.use_simulator("sm_90a", multiprocessors=4)
EXPORTS = Path(__file__).with_name("exports.cute")
RANDOM = np.random.default_rng(7)


def integers(*shape: int, dtype: Any = np.float16) -> Any:
    """Small whole numbers, whose sums of products are exact, at an aligned address."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.empty(size + 256, np.uint8)
    array = room[-room.ctypes.data % 256 :][:size].view(dtype).reshape(shape)
    array[...] = RANDOM.integers(-3, 4, shape)
    return array


def product(a: Any, b: Any) -> Any:
    return a.astype(np.float32) @ b.astype(np.float32)


def in_new_process(code: str, **environment: str) -> str:
    """All that the code prints, with no TVM FFI variables set but these."""
    inherited = {name: value for name, value in os.environ.items() if "TVM_FFI" not in name}
    result = subprocess.run(
        [sys.executable, "-c", code],
        env={**inherited, **environment},
        capture_output=True,
        text=True,
    )
    return result.stdout + result.stderr
