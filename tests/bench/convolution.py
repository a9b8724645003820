#!/usr/bin/env python3
"""Checks the example convolution against cuDNN on ResNet-50's 3×3 layers, and times both."""

import statistics
from functools import partial
from pathlib import Path
from typing import Any

import torch
from operators import check, device_microseconds, random

import cutec

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/hopper_conv.cute"
BATCHES = [32, 128, 256]
# The input's height and width, the channels in and out, and the stride.
LAYERS = [
    (56, 64, 1),
    (56, 128, 2),
    (28, 128, 1),
    (28, 256, 2),
    (14, 256, 1),
    (14, 512, 2),
    (7, 512, 1),
]


def microseconds(
    kernels: list[Any], batch: int, side: int, channels: int, stride: int
) -> list[float]:
    """cuDNN's time, and then each kernel's."""
    x, w = random(batch, side, side, channels), random(channels, 3, 3, channels)
    views = [each.permute(0, 3, 1, 2) for each in (x, w)]
    theirs = partial(torch.nn.functional.conv2d, *views, stride=stride, padding=1)
    expected = theirs().permute(0, 2, 3, 1)
    y = torch.empty(expected.shape, dtype=x.dtype, device=x.device)
    ours = [partial(kernel, x, w, y, stride, 1) for kernel in kernels]
    for call in ours:
        y.zero_()
        call()
        check(y, expected)
    return device_microseconds(theirs, *ours)


def main() -> None:
    torch.backends.cudnn.benchmark = True
    conv2d = cutec.load(EXAMPLE).conv2d
    print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}")
    for batch in BATCHES:
        print(f"\n| Batch {batch} | cutec, µs | cuDNN, µs | Speed |\n|---|---|---|---|")
        speeds = []
        for side, channels, stride in LAYERS:
            theirs, ours = microseconds([conv2d], batch, side, channels, stride)
            speeds.append(theirs / ours)
            label = f"{side}×{side}, {channels} channels, stride {stride}"
            print(f"| {label} | {ours:.1f} | {theirs:.1f} | {speeds[-1]:.2f} |")
        print(f"| Geometric mean | | | {statistics.geometric_mean(speeds):.2f} |")


if __name__ == "__main__":
    main()
