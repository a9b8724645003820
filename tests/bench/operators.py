#!/usr/bin/env python3
"""Checks the operators against PyTorch on a GPU, and times both: operators.py [SECTION…]

It needs the `cutec` package, PyTorch and Triton. It also checks JAX and CuPy if they are there.
"""

import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl

import cutec
import cutec.operators as ops
import cutec.torch

type Call = Callable[[], object]
type Arguments = ops.GemmArguments | ops.GroupedGemmArguments

SAXPY = Path(__file__).resolve().parents[2] / "examples/saxpy.cute"
ROUNDS = 7
# M, N and K.
DENSE = [
    *[(size, size, size) for size in (1024, 2048, 4096, 8192)],
    *[(4096, 14336, 4096), (4096, 4096, 14336), (8192, 6144, 4096)],
    *[(8192, 8192, 512), (16384, 4096, 256)],
    *[(16, 8192, 8192), (64, 14336, 4096), (128, 4096, 4096), (256, 8192, 8192)],
    *[(3000, 5000, 2008), (4099, 4104, 4104)],
]
FP8 = [(4096, 4096, 4096), (8192, 8192, 8192), (4096, 14336, 4096), (128, 8192, 8192)]
# The rows of each group, N and K.
GROUPED = [
    ([1024] * 8, 4096, 4096),
    ([2000, 0, 37, 3100, 555, 1, 1499, 1000], 14336, 4096),
    ([16 * (1 + 7 * i % 31) for i in range(64)], 2048, 2048),
]


def random(*shape: int, dtype: Any = torch.bfloat16) -> Any:
    return torch.randn(shape, device="cuda").to(dtype)


def best(args: Arguments) -> ops.Operator:
    return ops.get_operators(args)[0]


def check(found: Any, expected: Any, tolerance: float = 2**-7) -> None:
    """Each element must be that close, as a share of its own size plus a typical one."""
    expected = expected.float()
    typical = expected.abs().mean().item()
    torch.testing.assert_close(found.float(), expected, rtol=tolerance, atol=tolerance * typical)


def captured(call: Call, count: int) -> Any:
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(count):
            call()
    return graph


def replay_microseconds(graph: Any) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    graph.replay()
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3


def device_microseconds(*calls: Call) -> list[float]:
    """The calls take turns, in changing order, so that all meet the same clocks and heat."""
    count = max(3, min(100, int(3000 / replay_microseconds(captured(calls[0], 1)))))
    timed: list[tuple[Any, list[float]]] = [(captured(call, count), []) for call in calls]
    for turn in range(ROUNDS):
        for graph, times in timed[:: -1 if turn % 2 else 1]:
            times.append(replay_microseconds(graph) / count)
    return [statistics.median(times) for _, times in timed]


def compare(label: str, args: Arguments, reference: Call) -> float:
    operator = best(args)
    ours, theirs = device_microseconds(lambda: operator.run(args), reference)
    print(
        f"| {label} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} | {operator.metadata.name} |"
    )
    return theirs / ours


def table(title: str, cases: list[tuple[str, Arguments, Call]], tolerance: float = 2**-7) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda case: best(case[1]).compile(case[1]), cases))
    print(f"\n| {title} | cutec, µs | PyTorch, µs | Speed | Operator |\n|---|---|---|---|---|")
    ratios = []
    for label, args, reference in cases:
        ratios.append(compare(label, args, reference))
        out: Any = args.out
        out.runtime_tensor.fill_(float("nan"))
        best(args).run(args)
        check(out.runtime_tensor, reference(), tolerance)
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, least {min(ratios):.3f}")


def dense() -> None:
    def case(m: int, n: int, k: int) -> tuple[str, Arguments, Call]:
        a, b, ours, theirs = random(m, k), random(n, k).T, random(m, n), random(m, n)
        args = ops.GemmArguments(a, b, ours, torch.float32)
        return f"{m}×{n}×{k}", args, lambda: torch.mm(a, b, out=theirs)

    table("bf16", [case(*shape) for shape in DENSE])


def fp8() -> None:
    one = torch.ones((), device="cuda")

    def scaled_mm(a: Any, b: Any, dtype: Any, fast: bool) -> Any:
        return torch._scaled_mm(a, b.T, one, one, out_dtype=dtype, use_fast_accum=fast)

    def case(m: int, n: int, k: int, fast: bool) -> tuple[str, Arguments, Call]:
        a, b = (random(rows, k, dtype=torch.float8_e4m3fn) for rows in (m, n))
        args = ops.GemmArguments(a, b.T, random(m, n), torch.float32, use_fast_accum=fast)
        return f"{m}×{n}×{k}", args, lambda: scaled_mm(a, b, torch.bfloat16, fast)

    for fast in False, True:
        cases = [case(*shape, fast) for shape in FP8]
        table(f"fp8, use_fast_accum={fast}", cases, 2**-5 if fast else 2**-7)

    print("\n| Inputs | K | Mean relative error: cutec | PyTorch | With use_fast_accum | PyTorch |")
    for label, make in ("Uniform in [0, 1)", torch.rand), ("Normal", torch.randn):
        for k in 1024, 16384:
            a, b = (make(4096, k, device="cuda").to(torch.float8_e4m3fn) for _ in range(2))
            exact, errors = a.double() @ b.double().T, []
            for fast in False, True:
                ours = random(4096, 4096, dtype=torch.float32)
                args = ops.GemmArguments(a, b.T, ours, torch.float32, use_fast_accum=fast)
                best(args).run(args)
                for found in ours, scaled_mm(a, b, torch.float32, fast):
                    errors.append(float((found - exact).abs().mean() / exact.abs().mean()))
            print(f"| {label} | {k} | {' | '.join(f'{each:.3%}' for each in errors)} |")
            assert errors[0] <= 1.05 * errors[1]


def grouped() -> None:
    def case(rows: list[int], n: int, k: int) -> tuple[str, Arguments, Call]:
        a, b = random(sum(rows), k), random(len(rows), n, k).mT
        ends = torch.tensor(rows, device="cuda").cumsum(0).int()
        args = ops.GroupedGemmArguments(a, b, random(sum(rows), n), torch.float32, offsets=ends)
        label = f"{len(rows)} groups, {sum(rows)}×{n}×{k}"
        return label, args, lambda: torch._grouped_mm(a, b, offs=ends)

    table("grouped bf16", [case(*shape) for shape in GROUPED])


def epilogue() -> None:
    def my_epi(accum: Any, alpha: Any, C: Any, beta: Any) -> Any:
        F = (accum * alpha) + (C * beta)
        D = torch.relu(F)
        return D, F

    a, b = random(8192, 512), random(8192, 512).T
    c, d, f = (random(8192, 8192) for _ in range(3))
    fused = ops.EpilogueArguments(my_epi, alpha=0.5, C=c, beta=2.0, D=d, F=f)
    args = ops.GemmArguments(a, b, d, torch.float32, fused)
    compiled = torch.compile(lambda a, b, c: my_epi(a @ b, 0.5, c, 2.0))
    print("\nThe D, F epilogue, against torch.compile")
    compare("8192×8192×512", args, lambda: compiled(a, b, c))
    for found, expected in zip((d, f), my_epi(a.float() @ b.float(), 0.5, c.float(), 2.0)):
        check(found, expected)


def host_microseconds(*calls: Call) -> list[float]:
    """The calls take turns, in batches too short to fill the launch queue."""
    batch = 100
    timed: list[tuple[Call, list[float]]] = [(call, []) for call in calls]
    for _ in range(101):
        for call, times in timed:
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(batch):
                call()
            times.append((time.perf_counter() - start) / batch * 1e6)
    return [statistics.median(times) for _, times in timed]


def triton_saxpy(a, x, y, n):  # type: ignore[no-untyped-def]
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(y + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def calls() -> None:
    x, y = random(256, dtype=torch.float32), random(256, dtype=torch.float32)
    a, b, c, out = (random(128, 128) for _ in range(4))
    saxpy, kernel = cutec.load(SAXPY).saxpy, triton.jit(triton_saxpy)
    args = ops.GemmArguments(a, b, out, torch.float32)
    operator = best(args)
    compiled = operator.compile(args)

    def blend(accum: Any, alpha: Any, C: Any) -> Any:
        D = torch.relu(accum * alpha + C)
        return D

    def run_fused() -> None:
        fused = ops.EpilogueArguments(blend, alpha=0.5, C=c, D=out)
        operator.run(ops.GemmArguments(a, b, out, torch.float32, fused))

    cutec.torch.operator(saxpy, "bench::in_place")
    cutec.torch.operator(saxpy, "bench::allocating", outputs="y")

    @torch.library.custom_op("bench::by_hand", mutates_args=())  # type: ignore[untyped-decorator]
    def by_hand(a: float, x: torch.Tensor) -> torch.Tensor:
        saxpy(a, x, y := torch.empty_like(x))
        return y

    rows: dict[str, Call] = {
        "An export": lambda: saxpy(2.0, x, y),
        "As an operator, in place": lambda: torch.ops.bench.in_place(2.0, x, y),
        "As an operator that allocates": lambda: torch.ops.bench.allocating(2.0, x),
        "The same, by custom_op": lambda: torch.ops.bench.by_hand(2.0, x),
        "run(args)": lambda: operator.run(args),
        "run(args, compiled)": lambda: operator.run(args, compiled),
        "run, with new arguments": lambda: operator.run(
            ops.GemmArguments(a, b, out, torch.float32)
        ),
        "run, with a new epilogue too": run_fused,
        "get_operators(args)": lambda: ops.get_operators(args),
        "A Triton launch": lambda: kernel[(1,)](2.0, x, y, 256),
        "torch.mm": lambda: torch.mm(a, b, out=out),
        "torch.mm, allocating": lambda: torch.mm(a, b),
        "PyTorch's empty kernel": lambda: torch.cuda._sleep(0),
    }
    options = ops.GlobalOptions()
    saved = options.save()
    routes = [False, True] if importlib.util.find_spec("tvm_ffi") else [False]
    print(f"\nHost µs for a call, with use_tvm_ffi in {routes}")
    columns = []
    for route in routes:
        options.use_tvm_ffi = route
        columns.append([f"{each:.2f}" for each in host_microseconds(*rows.values())])
    for cells in zip(rows, *columns):
        print(f"| {' | '.join(cells)} |")
    options.restore(saved)
    # A repeated run must still take the current stream, and read the tensors as they are now.
    graph = captured(lambda: operator.run(args), 2)
    a.neg_()
    graph.replay()
    check(out, a @ b)


def as_operator(saxpy: cutec.Function) -> None:
    scale = cutec.torch.operator(saxpy, "bench::scale", outputs="y", zeroed="y")
    x, results = torch.ones(999, device="cuda"), []
    torch.library.opcheck(scale, (2.0, x))
    graph = captured(lambda: results.append(scale(2, x)), 1)
    x.fill_(2)
    graph.replay()
    assert results[-1].eq(4).all()
    compiled = torch.compile(lambda x: scale(3, x + 1) + 1, fullgraph=True, mode="reduce-overhead")
    for value in range(4):
        assert compiled(x.fill_(value)).eq(3 * value + 4).all()


def as_jax_function(saxpy: cutec.Function) -> None:
    import jax

    import cutec.jax

    def chain(x: Any, y: Any) -> Any:
        # Enough calls for XLA to make a CUDA graph of them.
        for _ in range(10):
            y = add(1, x, y) + 1
        return y

    add, compiled = cutec.jax.function(saxpy), jax.jit(chain)
    for value in range(3):
        x = jax.numpy.full(999, value, "float32")
        assert (compiled(x, x) == 11 * value + 10).all() and (x == value).all()


def frameworks() -> None:
    """A capture records only the current stream's work, so it shows which stream a call took."""
    saxpy = cutec.load(SAXPY).saxpy
    x, y = torch.ones(999, device="cuda", requires_grad=True), torch.zeros(999, device="cuda")
    captured(lambda: saxpy(1, x, y), 2).replay()
    assert y.eq(3).all()
    with ThreadPoolExecutor() as pool:
        pool.submit(saxpy, 1, x, y).result()
    assert y.eq(4).all()
    side = torch.cuda.Stream()
    saxpy(1, x, y, side)
    side.synchronize()
    assert y.eq(5).all()

    with torch._subclasses.FakeTensorMode():
        fake = torch.empty(256, 256, device="cuda", dtype=torch.bfloat16)
    ahead = ops.GemmArguments(fake, fake, fake, torch.float32)
    a, b, out = (random(200, 200) for _ in range(3))
    best(ahead).run(ops.GemmArguments(a, b, out, torch.float32), best(ahead).compile(ahead))
    check(out, a @ b)
    packed = torch.empty(4, 16, device="cuda", dtype=torch.float4_e2m1fn_x2)
    assert ops.TensorWrapper(packed).shape == (4, 32)
    as_operator(saxpy)
    print("\nPyTorch: right")

    if importlib.util.find_spec("cupy"):
        import cupy

        x, y = cupy.ones(999, "float32"), cupy.zeros(999, "float32")
        saxpy(1, x, y)
        with cupy.cuda.Stream() as stream:
            stream.begin_capture()
            saxpy(1, x, y)
            graph = stream.end_capture()
            graph.launch()
            graph.launch()
            assert (y == 3).all()
        # The two frameworks' current streams differ, and PyTorch's is busy.
        with torch.cuda.stream(torch.cuda.Stream()):
            late = torch.zeros(999, device="cuda")
            torch.cuda._sleep(10**8)
            saxpy(1, x, late.fill_(5))
            assert late.eq(6).all()
        print("CuPy: right")
    if importlib.util.find_spec("jax"):
        import jax.numpy as jnp

        x, y = jnp.arange(999, dtype="float32"), torch.ones(999, device="cuda")
        saxpy(2, x, y)
        assert y.tolist() == (2 * x + 1).tolist()
        as_jax_function(saxpy)
        print("JAX: right")


# JAX takes most of the GPU's memory, so it comes last.
SECTIONS = {each.__name__: each for each in (calls, dense, fp8, grouped, epilogue, frameworks)}


def main(*names: str) -> int:
    if unknown := set(names) - set(SECTIONS):
        print(f"there is no section {min(unknown)}; try {', '.join(SECTIONS)}", file=sys.stderr)
        return 2
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for name in names or SECTIONS:
        SECTIONS[name]()
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
