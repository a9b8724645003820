"""Libraries bring their own pointers, caches and patches. CuTe DSL 4.9.1 gives these values."""

import contextlib
import contextvars
import ctypes
import inspect
import tempfile

import cutlass
import cutlass._mlir.dialects.cute as cute_ir
import cutlass.cute as cute
import numpy as np
from cutlass import Float32, Int32
from cutlass._mlir.dialects import gpu
from cutlass._mlir.dialects.nvvm import cluster_wait, tcgen05_ld_red
from cutlass.base_dsl.export.external_binary_module import ExternalBinaryModule
from cutlass.base_dsl.runtime import cuda
from cutlass.cute.runtime import from_dlpack, make_fake_compact_tensor
from cutlass.cutlass_dsl import T, dsl_user_op
from cutlass.cutlass_dsl.cuda_jit_executor import CudaDialectJitCompiledFunction


class Address(cute.typing.Pointer):
    def __init__(self, array):
        self.held = ctypes.c_void_p(array.ctypes.data)

    def __c_pointers__(self):
        return [ctypes.addressof(self.held)]

    def __get_mlir_types__(self):
        return [cute_ir.PtrType.get(Float32.mlir_type, cute.AddressSpace.generic, 4)]

    def __new_from_mlir_values__(self, values):
        return values[0]

    dtype = property(lambda self: Float32)


class Count:
    def __init__(self, number):
        self.held = ctypes.c_int32(number)

    def __c_pointers__(self):
        return [ctypes.addressof(self.held)]

    def __get_mlir_types__(self):
        return [T.i32()]

    def __new_from_mlir_values__(self, values):
        return Int32(values[0])


@cute.jit
def store(p: cute.Pointer, count):
    cute.make_tensor(p, 1)[0] = Float32(count)


first, second = np.zeros(1, np.float32), np.zeros(1, np.float32)
compiled = cute.compile(store, Address(first), Count(0))
compiled(Address(second), Count(-7))
store(Address(first), Count(5))
assert (first[0], second[0]) == (5, -7)
pointer = cute.runtime.make_ptr(Float32, 16)
assert isinstance(pointer, cute.Pointer) and len({pointer, Address(first)}) == 2 and pointer


@cute.kernel
def ignore(p: cute.Pointer):
    pass


@cute.jit
def launch_ignore(p: cute.Pointer):
    ignore(p).launch()


launch_ignore(cute.runtime.make_ptr(Float32, 16, cute.AddressSpace.gmem))

with tempfile.NamedTemporaryFile() as file:
    file.write(compiled.dump_to_object("kept"))
    file.flush()
    ExternalBinaryModule(file.name).kept(Address(first), Count(9))
assert first[0] == 9

# Without TVM FFI, a buffer may have another length than its fake.
SETTING = contextvars.ContextVar("setting", default=6)


@cute.jit
def start(buffer: cute.Tensor):
    buffer[0] = Float32(buffer.shape[0] + SETTING.get())


one = make_fake_compact_tensor(Float32, (1,), memspace=cute.AddressSpace.generic)
buffer = np.zeros(40, np.float32)
cute.compile(start, one)(from_dlpack(buffer))
assert buffer[0] == 7
try:
    cute.compile(start, one, options="--enable-tvm-ffi")(buffer)
    raise AssertionError("the length is checked")
except ValueError:
    pass

# What the keys of their caches are made from.
columns = make_fake_compact_tensor(Float32, (4, 2))
rows = make_fake_compact_tensor(Float32, (4, cute.sym_int(), 3), stride_order=(2, 1, 0))
assert (columns.stride, columns.leading_dim, rows.leading_dim) == ((1, 4), 0, 2)
assert columns.__cache_key__ == (Float32, cute.AddressSpace.gmem, 4, (4, 2), (1, 4))
assert (rows.dynamic_shapes_mask, rows.dynamic_strides_mask) == ((0, 1, 0), (1, 0, 0))
assert pointer.__cache_key__ == (Float32, cute.AddressSpace.generic, 4)
assert from_dlpack(first).data_ptr == first.ctypes.data
levels = [cute.compile[cute.OptLevel(level)]._compile_options.options for level in (1, 3)]
assert len({options[cute.OptLevel].serialize() for options in levels}) == 2

# A name that neither has is absent.
assert getattr(cuda, "_patched", False) is False and not hasattr(cuda, "no_such_name")
assert getattr(cute.core.IntValue.get_typed_value, "_patched", False) is False
assert not hasattr(cutlass.cutlass_dsl.cutlass, "no_such_name")
for statement in "import cutlass.no_such_name", "from cutlass.torch_ import dtype":
    try:
        exec(statement)
        raise AssertionError(statement)
    except ModuleNotFoundError:
        pass

# One that only CuTe DSL has may be imported, and its use says so.
assert callable(cluster_wait)
for gap in gpu.barrier, tcgen05_ld_red, CudaDialectJitCompiledFunction, cuda.load_cubin_module_data:
    try:
        gap()
        raise AssertionError(gap)
    except NotImplementedError as error:
        assert "cutec does not provide" in str(error)
try:
    import cutlass.cute.viz

    raise AssertionError("a program with a fallback must get it")
except ImportError as error:
    assert "cutec does not provide" in str(error)


@contextlib.contextmanager
def without_hints():
    machinery = cutlass.cutlass_dsl.cutlass
    with contextlib.nullcontext():
        original = machinery._build_kernel_attrs
    machinery._build_kernel_attrs = lambda config: {}
    try:
        yield
    finally:
        machinery._build_kernel_attrs = original


with without_hints():
    store(Address(first), Count(2))
store(Address(second), Count(3))
assert (first[0], second[0]) == (2, 3)


@dsl_user_op
def plus_one(x, *, loc=None, ip=None):
    return x + 1


assert plus_one.__wrapped__(1) == 2 and "loc" in inspect.signature(plus_one).parameters
