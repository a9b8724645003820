"""Kernels that are given addresses as plain integers."""

import cutlass.cute as cute
import torch
from cutlass import Int32, Int64


def at(dtype, address):
    return cute.make_tensor(cute.make_ptr(dtype, address, cute.AddressSpace.gmem), 3)


@cute.kernel
def doubles(table):
    at(Int32, table[cute.arch.block_idx()[0]])[cute.arch.thread_idx()[0]] *= 2


@cute.kernel
def doubles_one(address):
    at(Int32, address)[cute.arch.thread_idx()[0]] *= 2


@cute.jit
def by_table(table: cute.Tensor):
    doubles(table).launch(grid=table.shape[0], block=3)


@cute.jit
def by_address(address: Int64, threads: Int32):
    doubles_one(address).launch(block=threads)


@cute.jit
def by_address_of_table(address: Int64):
    doubles(at(Int64, address)).launch(block=3)


def fails(call, code):
    try:
        call()
    except RuntimeError as error:
        return code in str(error)
    return False


x, y = torch.arange(3, dtype=torch.int32), torch.arange(9, 13, dtype=torch.int32)[1:]
table = torch.tensor([x.data_ptr(), y.data_ptr()])
# Other views of the same memory, and a tensor with none, must not mislead the search.
others = torch.from_numpy(y.numpy()[:1]), table.view(torch.uint8), torch.eye(2).to_sparse()
by_table(table)
print(x.tolist(), y.tolist())
by_address(x.data_ptr(), 3)
print(x.tolist())
by_address_of_table(table.data_ptr())
print(x.tolist())
print(table.tolist() == [x.data_ptr(), y.data_ptr()])
print(fails(lambda: by_address(x.data_ptr(), 4), "out-of-bounds"))
print(fails(lambda: by_table(torch.tensor([x.data_ptr()] * 2)), "data-race"))
