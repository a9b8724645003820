"""Checks and times the libraries of peer_compile.py as `cutec tune` would: peer_time.py FOLDER

It needs a GPU, PyTorch and TVM FFI. Importing them is not counted.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import tvm_ffi

SIZE, WARM_UP_CALLS, SAMPLES = 4096, 2, 30


def microseconds(call: Callable[[], object], scratch: torch.Tensor) -> float:
    for _ in range(WARM_UP_CALLS):
        call()
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(SAMPLES)]
    for start, end in events:
        scratch.zero_()
        start.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(end) for start, end in events)) * 1e3


def main(folder: Path) -> None:
    start = time.perf_counter()
    a, b, c = (torch.rand(SIZE, SIZE, device="cuda").mul(2).sub(1).bfloat16() for _ in range(3))
    scratch = torch.empty(50 << 20, dtype=torch.int32, device="cuda")
    reference, times = None, {}
    for path in sorted(folder.glob("gemm_*.so")):
        call = partial(tvm_ffi.load_module(str(path)).kernel, a, b, c, 0)
        try:
            call()
        except RuntimeError:  # It needs too much shared memory.
            continue
        reference = c.clone() if reference is None else reference
        assert torch.allclose(c, reference, rtol=0.03, atol=0.6), path
        times[path.stem] = microseconds(call, scratch)
    best = min(times, key=times.__getitem__)
    print(
        f"{len(times)} ran in {time.perf_counter() - start:.1f} s; {best} takes {times[best]:.1f} us"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
