#!/usr/bin/env python3
"""Times both compilers' kernels on a GPU, and compares their results: time_kernels.py [NAME…]

side_by_side.py copies this file into the folder of kernels. It needs Python 3.12 and PyTorch.
"""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import tvm_ffi

import cutec

FOLDER = Path(__file__).resolve().parent
ROUNDS = 21
BURST_MILLISECONDS = 3
TYPES = {
    "Float32": torch.float32,
    "Float16": torch.float16,
    "BFloat16": torch.bfloat16,
    "Float8E4M3FN": torch.float8_e4m3fn,
    "Int8": torch.int8,
    "Uint8": torch.uint8,
    "Int32": torch.int32,
    "Int64": torch.int64,
}


def make_argument(described: dict[str, Any]) -> Any:
    if "shape" not in described:
        return described.get("value", 0)
    size, below = [torch.Size(described["shape"]).numel()], described["below"]
    storage = (
        torch.randint(below, size, device="cuda") if below else torch.randn(size, device="cuda")
    )
    return storage.to(TYPES[described["dtype"]]).as_strided(
        described["shape"], described["strides"]
    )


def microseconds(call: Callable[[], object], count: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # The GPU waits while the host queues the calls, so that their cost is not counted.
    torch.cuda._sleep(200_000 + 40_000 * count)
    start.record()
    for _ in range(count):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3 / count


def compare(name: str, described: list[dict[str, Any]]) -> float:
    arguments = [make_argument(each) for each in described]
    outputs = [each for each, about in zip(arguments, described) if about.get("output")]
    initial = [each.clone() for each in outputs]
    ours = cutec.load(FOLDER / f"{name}.module").kernel
    peer = tvm_ffi.load_module(str(FOLDER / f"{name}.so")).kernel
    given = [tuple(arguments)] if described[-1].get("ends_varargs") else arguments
    calls: list[Callable[[], object]] = [lambda: ours(*given), lambda: peer(*arguments)]

    results = []
    for call in calls:
        for output, contents in zip(outputs, initial):
            output.copy_(contents)
        call()
        results.append([each.to(torch.float32, copy=True) for each in outputs])
    for found, expected, contents in zip(*results, initial):
        assert not torch.equal(expected, contents.float()), "the kernel wrote nothing"
        tolerance = (
            max(torch.finfo(contents.dtype).eps, 1e-5) if contents.is_floating_point() else 0
        )
        typical = expected.abs().mean().item()
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance * typical)

    count = max(2, min(100, round(BURST_MILLISECONDS * 1e3 / microseconds(calls[0], 2))))
    times: list[list[float]] = [[], []]
    for turn in range(ROUNDS):
        for side in (0, 1) if turn % 2 else (1, 0):
            times[side].append(microseconds(calls[side], count))
    # The clock drifts with the GPU's heat, so each round is compared on its own.
    speed: float = statistics.median(theirs / mine for mine, theirs in zip(*times))
    mine, theirs = map(statistics.median, times)
    print(f"{name:28}{mine:10.1f}{theirs:10.1f}{speed:8.3f}", flush=True)
    return speed


def main(names: list[str]) -> int:
    cases = json.loads((FOLDER / "arguments.json").read_text())
    torch.manual_seed(0)
    print(f"On an {torch.cuda.get_device_name()}: microseconds, the median of {ROUNDS} rounds")
    print(f"{'':28}{'cutec':>10}{'CuTe DSL':>10}{'speed':>8}")
    speeds = []
    for name in names or cases:
        try:
            speeds.append(compare(name, cases[name]))
        except (AssertionError, RuntimeError, TypeError, ValueError) as error:
            print(f"{name} failed: {error}", flush=True)
    print(f"{'geometric mean':48}{statistics.geometric_mean(speeds):8.3f}")
    print(f"{'least':48}{min(speeds):8.3f}")
    return int(len(speeds) != len(names or cases))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
