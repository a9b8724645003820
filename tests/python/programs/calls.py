"""The ways to give a compiled function its arguments."""

import dataclasses
import importlib.metadata
import os
import tempfile
import typing

import cutlass
import cutlass.cute as cute
import numpy as np
from cutlass.cute import runtime
from cutlass.cute.runtime import from_dlpack

from cutec import Dim, In, Out, export


class Epilogue(typing.NamedTuple):
    bias: cute.Tensor | None
    scale: cutlass.Float32
    square: cutlass.Constexpr[bool]


@dataclasses.dataclass
class Pair:
    x: cute.Tensor
    y: cute.Tensor


class Scaled:
    """It takes itself apart, in CuTe DSL's way."""

    def __init__(self, tensor, factor):
        self.tensor, self.factor = tensor, factor

    def __c_pointers__(self):
        return [*self.tensor.__c_pointers__(), *self.factor.__c_pointers__()]

    def __new_from_mlir_values__(self, values):
        return Scaled(*values)


@cute.kernel
def kernel(x, y, epilogue):
    i = cute.arch.thread_idx()[0]
    if i < cute.size(x):
        value = x[i] * epilogue.scale
        if cutlass.const_expr(epilogue.bias is not None):
            value += epilogue.bias[i]
        y[i] = value * value if cutlass.const_expr(epilogue.square) else value


@cute.jit
def apply(x, y, epilogue: Epilogue, threads: cutlass.Constexpr = 32, stream=None):
    kernel(x, y, epilogue).launch(block=(threads, 1, 1), stream=stream)


@cute.jit
def of_pair(pair: Pair, scale: cutlass.Float32 = 2.0):
    apply(pair.x, pair.y, Epilogue(None, scale, False))


@cute.jit
def of_many(*tensors):
    apply(*tensors, Epilogue(None, 4.0, False))
    return len(tensors), cutlass.Int32


@cute.jit
def of_scaled(x: Scaled, y):
    apply(x.tensor, y, Epilogue(None, x.factor, False))


@cute.jit
def of_pointer(x: cute.Pointer, y, n: cutlass.Int32):
    apply(cute.make_tensor(x, cute.make_layout(n)), y, Epilogue(None, 6.0, False))


@export
def seven_times(x: In[cutlass.Float32, Dim("n")], y: Out[cutlass.Float32, Dim("n")]):
    apply(x, y, Epilogue(None, 7.0, False))


def refuses(error, text, function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except error as raised:
        assert text in str(raised), raised
    else:
        raise AssertionError(f"there was no {text}")


x, bias = np.arange(20, dtype=np.float32), np.ones(20, np.float32)
y = np.zeros_like(x)

fake = runtime.make_fake_compact_tensor(cutlass.Float32, (cute.sym_int(),))
stream = runtime.make_fake_stream(use_tvm_ffi_env_stream=True)
example = Epilogue(fake, cutlass.Float32(0), True)
fused = cute.compile(apply, fake, fake, example, 64, stream, options="--enable-tvm-ffi")
fused(x, y, Epilogue(bias, 2.0, None))
assert (y == (2 * x + 1) ** 2).all()
fused(x[:3], y[:3], epilogue=(bias[:3], cutlass.Float32(3), True))
assert (y[:3] == (3 * x[:3] + 1) ** 2).all()
refuses(ValueError, "must be equal", fused, x, y[:3], (bias, 1.0, None))
refuses(ValueError, "holds Float64", fused, x.astype(float), y, (bias, 1.0, None))
refuses(TypeError, "fixed as True", fused, x, y, (bias, 1.0, False))
refuses(TypeError, "leave out those that are `Constexpr`", fused, x, y, (bias, 1.0, None), 64)
refuses(TypeError, "missing the argument `epilogue`", fused, x, y)

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "fused.o")
    fused.export_to_c(object_file_path=path, function_name="func")
    runtime.load_module(path, enable_tvm_ffi=True)["func"](x, y, (bias, 5.0, None))
    assert (y == (5 * x + 1) ** 2).all()
    os.truncate(path, os.path.getsize(path) - 1)
    refuses(RuntimeError, "damaged", runtime.load_module, path)

paired = cute.compile(of_pair, Pair(from_dlpack(x), from_dlpack(y)))
paired(Pair(from_dlpack(bias), from_dlpack(y)))
assert (y == 2).all()
paired(Pair(x, y), scale=3)
assert (y == 3 * x).all()

assert of_many(x, y) == (2, cutlass.Int32)
assert (y == 4 * x).all()

of_scaled(Scaled(from_dlpack(x), cutlass.Float32(5)), y)
assert (y == 5 * x).all()

of_pointer(from_dlpack(x).iterator, y, 20)
assert (y == 6 * x).all()

seven_times(x, y)
assert (y == 7 * x).all()

strided = np.arange(24, dtype=np.float32).reshape(4, 6)[:, ::2].T
apply(from_dlpack(strided).mark_layout_dynamic(), y, Epilogue(None, 1.0, False))
assert (y[:12] == strided.flatten("F")).all()

assert cutlass.Int8(100) + 100 == 200 and cutlass.Int8(200).value == -56
assert cutlass.utils.HardwareInfo().get_device_multiprocessor_count() == 132
refuses(TypeError, "only in a `@cute.jit` function", cute.make_layout, 4)
assert importlib.metadata.version("nvidia-cutlass-dsl") == cutlass.__version__
