"""Plain loops, which lean on LLVM's passes where tiled kernels lean on sema."""

from typing import Any

import cutlass.cute as cute
from case import CASES, Case, Stream, Tensor, case
from cutlass import BFloat16, Constexpr, Float16, Float32, Int8, Int32, utils

__all__ = ["CASES"]

BLOCKS, THREADS, TILE = 2048, 256, 16


@cute.jit
def launch(kernel: Constexpr, a: Any, b: Any, stream: Any) -> None:
    kernel(a, b).launch(grid=(BLOCKS, 1, 1), block=(THREADS, 1, 1), stream=stream)


def over_matrices(kernel: Any) -> Any:
    """Makes a case of a kernel that reads one large matrix and writes another."""

    def make() -> Case:
        a, b = Tensor(Float32, (4096, 4096)), Tensor(Float32, (4096, 4096), output=True)
        return Case(launch, kernel, a, b, Stream())

    CASES[kernel.__name__] = ("sm_90a", make)
    return kernel


def own_index() -> Any:
    return cute.arch.block_idx()[0] * THREADS + cute.arch.thread_idx()[0]


@over_matrices
@cute.kernel
def grid_stride(a: Any, b: Any) -> None:
    for i in range(own_index(), cute.size(a), BLOCKS * THREADS):
        place = i // a.shape[1], i % a.shape[1]
        b[place] = a[place] * 2.0


@over_matrices
@cute.kernel
def stencil(a: Any, b: Any) -> None:
    for r in range(cute.arch.block_idx()[0] + 1, a.shape[0] - 1, BLOCKS):
        for c in range(cute.arch.thread_idx()[0] + 1, a.shape[1] - 1, THREADS):
            b[r, c] = a[r - 1, c] + a[r + 1, c] + a[r, c - 1] + a[r, c + 1] - 4.0 * a[r, c]


@over_matrices
@cute.kernel
def column_sums(a: Any, b: Any) -> None:
    part, column, total = own_index() // 4096, own_index() % 4096, Float32(0)
    for row in range(part * 32, part * 32 + a.shape[0] // 128):
        total += a[row, column]
    b[part, column] = total


@over_matrices
@cute.kernel
def convolution(a: Any, b: Any) -> None:
    r, c, total = own_index() // 2048, own_index() % 2048, Float32(0)
    for y in range(7):
        for x in range(7):
            if r + y < a.shape[0] and c + x < a.shape[1]:
                total += a[r + y, c + x] * a[y, x]
    b[r, c] = total


@over_matrices
@cute.kernel
def naive_product(a: Any, b: Any) -> None:
    i, j, total = own_index() // 1024, own_index() % 1024, Float32(0)
    for k in range(a.shape[1] // 8):
        total += a[i, k] * a[k, j]
    b[i, j] = total


@over_matrices
@cute.kernel
def shared_product(a: Any, b: Any) -> None:
    memory, layout = utils.SmemAllocator(), cute.make_layout((TILE, TILE), stride=(TILE, 1))
    left, right = (memory.allocate_tensor(Float32, layout, 16) for _ in range(2))
    thread, block = cute.arch.thread_idx()[0], cute.arch.block_idx()[0]
    y, x, total = thread // TILE, thread % TILE, Float32(0)
    i, j = block // 64 * TILE + y, block % 64 * TILE + x
    for step in range(a.shape[1] // 64):
        left[y, x] = a[i, step * TILE + x]
        right[y, x] = a[step * TILE + y, j]
        cute.arch.sync_threads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cute.arch.sync_threads()
    b[i, j] = total


@over_matrices
@cute.kernel
def collatz(a: Any, b: Any) -> None:
    n, steps = own_index() + 1, Int32(0)
    while n > 1 and steps < 500:
        n = 3 * n + 1 if (n & 1) == 1 else n >> 1
        steps += 1
    b[own_index() // 1024, own_index() % 1024] = Float32(steps)


@cute.kernel
def sum_converted(a: Any, b: Any) -> None:
    total = cute.make_rmem_tensor(32, b.element_type)
    total.fill(0)
    for step in range(64):
        row = a[(own_index() + step * THREADS) % a.shape[0], None]
        total.store(total.load() + row.load().to(b.element_type))
    b[own_index(), None].store(total.load())


def conversion(source: Any, result: Any) -> Case:
    a = Tensor(source, (2048, 32), static=True)
    b = Tensor(result, (BLOCKS * THREADS, 32), static=True, output=True)
    return Case(launch, sum_converted, a, b, Stream())


@case("sm_90a")
def int8_to_bfloat16() -> Case:
    return conversion(Int8, BFloat16)


@case("sm_90a")
def int8_to_float32() -> Case:
    return conversion(Int8, Float32)


@case("sm_90a")
def float16_to_int32() -> Case:
    return conversion(Float16, Int32)
