"""An installed package, which patches the library and reads the environment as it is imported."""

import os

import cutlass
import cutlass.cute as cute
import numpy as np

FACTOR = int(os.environ.get("FACTOR", "1"))
TYPES = {np.float32: cutlass.Float32}
_read = cute.Tensor.__getitem__


def _read_from_either_end(self, index):
    return _read(self, index % cute.size(self) if isinstance(index, int) else index)


cute.Tensor.__getitem__ = _read_from_either_end


class Last:
    def __init__(self, transform):
        self.transform = transform

    @cute.kernel
    def kernel(self, x, y):
        y[0] = TYPES[np.float32](self.transform(x[-1]) * FACTOR)

    @cute.jit
    def __call__(self, x, y):
        self.kernel(x, y).launch()


def adding(amount):
    @cute.jit
    def add(value):
        return value + amount

    return add
