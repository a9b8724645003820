"""Run by test_stand_in_modules.py under `python -m cutec`."""

import torch

import cutlass
import cutlass.cute as cute
from cutlass import testing
from cutlass.cute.runtime import from_dlpack


@cute.kernel
def add_kernel(y, rounds: cutlass.Constexpr):
    y[0] += rounds


@cute.jit
def add(y, n, rounds: cutlass.Constexpr = 1):
    add_kernel(y, rounds).launch()


y = torch.zeros(1, dtype=torch.int32)
arguments = testing.JitArguments(y, 0)
time = testing.benchmark(cute.compile(add, y, 0), kernel_arguments=arguments, iterations=5)
print(time > 0, y.item(), testing.get_workspace_count(1 << 40, 1, 1))

tuned = cute.testing.autotune_jit({"rounds": [100]}, ["n"], 1, 2)(add)
tuned(y.zero_(), 1)
tuned(y, 1)
print(y.item())

wide = torch.linspace(-5, 5, 64).view(8, 8).T
narrow = torch.empty_like(wide, dtype=torch.uint8)
view = from_dlpack(narrow).mark_layout_dynamic()
view.element_type = cutlass.Float8E4M3FN
cute.testing.convert(from_dlpack(wide), view)
print(narrow.equal(wide.to(torch.float8_e4m3fn).view(torch.uint8)))
