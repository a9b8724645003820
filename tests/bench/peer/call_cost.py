"""The host's time for a call of a compiled function, on PyTorch's tensors.

Under CuTe DSL, `call_cost.py FOLDER` writes its function there as a library for TVM FFI. Then, on a
GPU, `python -m cutec call_cost.py FOLDER time` times that beside cutec's.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import cutlass
import cutlass.cute as cute

BATCHES, CALLS = 101, 100


@cute.kernel  # type: ignore[untyped-decorator]
def kernel(x: Any, y: Any, z: Any, scale: cutlass.Float32) -> None:
    column, row = cute.arch.thread_idx()[0], cute.arch.block_idx()[0]
    z[row, column] = x[row, column] * scale + y[row, column]


@cute.jit  # type: ignore[untyped-decorator]
def add(x: Any, y: Any, z: Any, bias: Any, scale: cutlass.Float32, stream: Any) -> None:
    kernel(x, y, z, scale).launch(grid=(x.shape[0], 1, 1), block=(128, 1, 1), stream=stream)


def compile_add() -> Any:
    shape = (cute.sym_int(), 128)
    tensors = [
        cute.runtime.make_fake_tensor(cutlass.Float32, shape, (cute.sym_int64(), 1)) for _ in "xyz"
    ]
    stream = cute.runtime.make_fake_stream(use_tvm_ffi_env_stream=True)
    return cute.compile(add, *tensors, None, 1.0, stream, options="--enable-tvm-ffi")


def export(folder: Path) -> None:
    code = folder / "add.o"
    compile_add().export_to_c(str(code), function_name="add")
    libraries = cute.runtime.find_runtime_libraries(enable_tvm_ffi=False)
    subprocess.run(["cp", "--update", *libraries, folder], check=True)
    link = ["clang", "-shared", "-Wl,-rpath,$ORIGIN", code, *libraries]
    subprocess.run([*link, "-o", code.with_suffix(".so")], check=True)


def compare(folder: Path) -> None:
    import torch
    import tvm_ffi

    functions = {"cutec": compile_add(), "TVM FFI": tvm_ffi.load_module(folder / "add.so").add}
    x, y, z = torch.randn(3, 4, 128, device="cuda")
    times: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(BATCHES):
        for name, function in functions.items():
            z.zero_()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                function(x, y, z, None, 2.0)
            times[name].append((time.perf_counter() - start) * 1e6 / CALLS)
            assert torch.equal(z, 2 * x + y)
    for name, each in times.items():
        print(f"A call with three tensors, {name}: {statistics.median(each):.2f} µs")


if __name__ == "__main__":
    (compare if sys.argv[2:] else export)(Path(sys.argv[1]))
