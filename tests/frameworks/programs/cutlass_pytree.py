"""PyTorch's own Python code, run on run-time values. Its constructors write to their objects."""

import cutlass
import cutlass.cute as cute
import torch
from torch.utils import _pytree


@cute.jit
def main(y: cute.Tensor, x: cutlass.Int32):
    first, rest = _pytree.tree_map(lambda each: each + 1, (x, {"twice": x * 2}))
    y[0], y[1] = first, rest["twice"]


y = torch.zeros(2, dtype=torch.int32)
main(y, 5)
print(y.tolist())
