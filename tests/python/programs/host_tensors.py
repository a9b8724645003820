"""Host code that uses the program's arrays, and a cute_ext kernel."""

import cutlass
import cutlass.cute as cute
import numpy as np
from cutlass.cute.experimental.host_runtime import QueryDeviceWorkspaceFunc
from cutlass.cute.runtime import from_dlpack, make_ptr


@cute.jit
def gather(places: cute.Tensor, data: cute.Pointer, out: cute.Tensor):
    for i in range(cute.size(places)):
        out[i] = data[places[i]]


places, data = np.array([2, 0], np.int32), np.array([5, 6, 7], np.float32)
out = np.zeros(2, np.float32)
gather(from_dlpack(places), make_ptr(cutlass.Float32, data.ctypes.data), out)
assert out.tolist() == [7, 5]


@cute.experimental.kernel
def copy_kernel(x: cute.Tensor, y: cute.Tensor):
    cute.experimental.simt_auto_vec_copy(cute.composition(x, 8), cute.composition(y, 8))


@cute.experimental.jit
def copy(x: cute.Tensor, y: cute.Tensor):
    copy_kernel(x, y).launch()


x, y = from_dlpack(data), from_dlpack(out)
compiled = cute.experimental.compile(copy, x, y)
needed = compiled.get_aux_func(QueryDeviceWorkspaceFunc, kernel=copy_kernel)(x, y)
compiled(x, y, np.empty(needed.size_in_bytes, np.uint8))
assert out.tolist() == [5, 6]
assert "elect_one" in cute.arch.__all__
