#!/usr/bin/env python3
"""Times the operators on language models' layers, with weights that do not stay in L2.

layers.py [SECTION…] [--seed N] [--shapes N] [--operators N] [--times FILE] [--alone]

Each row is for the first of `get_operators`. With `--operators`, it also times that many of the next,
and `--times` keeps every time as a line of JSON, which is what the cost model is fitted to.
Calls follow each other, as a model's layers do. With `--alone`, each is timed by itself.
"""

import argparse
import functools
import json
import math
import random
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import torch

import cutec.operators as ops
from cutec.operators.fusion.activation import swiglu

type Call = Callable[[], object]
type Shape = tuple[int, int, int]

WIDTHS = 768, 1024, 1536, 2048, 2560, 3072, 3584, 4096, 5120, 6144, 7168, 8192
OTHER_WIDTHS = (
    256,
    512,
    576,
    1280,
    2304,
    8960,
    11008,
    12288,
    13824,
    14336,
    18432,
    18944,
    28672,
    32000,
)
LARGE_LAYERS = (
    (8192, 8192),
    (14336, 4096),
    (4096, 14336),
    (28672, 8192),
    (8192, 28672),
    (10240, 8192),
)
COLD_BYTES, MOST_PRODUCTS, ROUNDS = 160 << 20, 5e11, 7
PLAIN = ops.ScaleSwizzleMode.SwizzleNone


class Case(NamedTuple):
    """The same work on each copy of the weights, by us and by the reference."""

    arguments: list[ops.GemmArguments]
    reference: list[Call]
    expected: Callable[[], Any]  # For the first copy.


def layer_shapes(seed: int, count: int) -> list[Shape]:
    chance, shapes = random.Random(seed), list[Shape]()
    while len(shapes) < count:
        exponent = chance.uniform(0, 14) if chance.random() < 0.5 else chance.uniform(7, 14)
        m = round(2**exponent) if chance.random() < 0.6 else 2 ** round(exponent)
        n, k = chance.sample([chance.choice(WIDTHS), chance.choice(WIDTHS + OTHER_WIDTHS)], 2)
        if m * n * k <= MOST_PRODUCTS:
            shapes.append((m, n, k))
    return shapes


def normal(*shape: int) -> Any:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def copies(weights: Any, rows: int) -> list[Any]:
    """Each call has its own, and there are enough for about a millisecond."""
    microseconds = 2 + max(rows * weights.numel() / 3.5e8, weights.nbytes / 3e6)
    return [weights.clone() for _ in range(min(max(round(1000 / microseconds), 3), 64))]


def cublas(x: Any, weights: list[Any]) -> list[Call]:
    out = normal(len(x), len(weights[0]))
    return [functools.partial(torch.mm, x, each.T, out=out) for each in weights]


def dense(m: int, n: int, k: int) -> Case:
    x, weights, out = normal(m, k), copies(normal(n, k), m), normal(m, n)
    arguments = [ops.GemmArguments(x, each.T, out, torch.float32) for each in weights]
    return Case(arguments, cublas(x, weights), lambda: x @ weights[0].T)


def fp8(m: int, n: int, k: int) -> Case:
    x, w = (normal(rows, k).to(torch.float8_e4m3fn) for rows in (m, n))
    weights, out, one = copies(w, m), normal(m, n), torch.ones((), device="cuda")
    arguments = [ops.GemmArguments(x, each.T, out, torch.float32) for each in weights]
    reference: list[Call] = [
        functools.partial(torch._scaled_mm, x, each.T, one, one, out_dtype=out.dtype)
        for each in weights
    ]
    return Case(arguments, reference, reference[0])


def gated(m: int, n: int, k: int) -> Case:
    """torch.compile gets the gate's weights and the others as two halves, which suits it best."""

    def unfused(x: Any, weights: Any) -> Any:
        gate, up = (x @ weights.T).chunk(2, -1)
        return torch.nn.functional.silu(gate) * up

    x, weights, out = normal(m, k), copies(normal(n, k) / k**0.5, m), normal(m, n // 2)
    fused = ops.EpilogueArguments("def f(accum): D = swiglu(accum); return D", D=out)
    arguments = [ops.GemmArguments(x, each.T, out, torch.float32, fused) for each in weights]
    torch.compiler.reset()
    compiled = torch.compile(unfused, dynamic=False)
    reference: list[Call] = [functools.partial(compiled, x, each) for each in weights]
    return Case(arguments, reference, lambda: swiglu((x @ weights[0].T).float()))


def int4(m: int, n: int, k: int) -> Case:
    x, out, scales = normal(m, k), normal(m, n), normal(n, k // 128)
    packed = torch.randint(0, 256, (n, k // 2), device="cuda", dtype=torch.uint8)
    codes = torch.stack([packed & 15, packed >> 4], -1).view(n, -1, 128)
    wide = (((codes ^ 8).bfloat16() - 8) * scales[..., None]).view(n, k)
    weights = [
        ops.ScaledOperand(ops.TensorWrapper(each.T, "Int4"), scales.clone().T, (1, 128), PLAIN)
        for each in copies(packed, m)
    ]
    arguments = [ops.GemmArguments(x, each, out, torch.float32) for each in weights]
    return Case(arguments, cublas(x, copies(wide, m)), lambda: x @ wide.T)


def blockwise(m: int, n: int, k: int) -> Case:
    x, w, out = normal(m, k), normal(n, k), normal(m, n)
    x8, w8 = (each.to(torch.float8_e4m3fn) for each in (x, w))
    across, down = (torch.rand(rows, k // 128, device="cuda") for rows in (m, n // 128))
    a = ops.ScaledOperand(x8, across, ops.ScaleMode.Blockwise1x128, PLAIN)
    weights = [
        ops.ScaledOperand(y.T, down.T, ops.ScaleMode.Blockwise128x128, PLAIN) for y in copies(w8, m)
    ]

    def expected() -> Any:
        right = w8.float() * down.repeat_interleave(128, 0).repeat_interleave(128, 1)
        return (x8.float() * across.repeat_interleave(128, 1)) @ right.T

    arguments = [ops.GemmArguments(a, each, out, torch.float32) for each in weights]
    return Case(arguments, cublas(x, copies(w, m)), expected)


def int8(m: int, n: int, k: int) -> Case:
    x, w, out = normal(m, k).mul(9).round(), normal(n, k).mul(9).round(), normal(m, n)
    x8, weights = x.to(torch.int8), copies(w.to(torch.int8), m)
    arguments = [ops.GemmArguments(x8, each.T, out, torch.int32) for each in weights]
    return Case(arguments, cublas(x, copies(w, m)), lambda: x @ w.T)


def microseconds(contenders: list[list[Call]]) -> list[float]:
    """Each is a CUDA graph that goes through its calls. They take turns, in changing order, and
    each finds L2 full of something else."""
    timed, other = [], torch.ones(COLD_BYTES // 4, device="cuda")
    for calls in contenders:
        calls[0]()
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        for call in calls:
            call()
        graph.capture_end()
        timed.append((graph, len(calls), list[tuple[Any, Any]]()))
    for turn in range(ROUNDS + 1):
        for graph, _, events in timed[:: -1 if turn % 2 else 1]:
            events.append(
                (torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True))
            )
            other.sum()
            events[-1][0].record()
            graph.replay()
            events[-1][1].record()
    torch.cuda.synchronize()
    return [
        statistics.median(start.elapsed_time(end) for start, end in events[1:]) * 1e3 / length
        for _, length, events in timed
    ]


def measure(
    make: Callable[..., Case], shape: Shape, limit: int, is_alone: bool
) -> dict[str, float]:
    case = make(*shape)
    first: Any = case.arguments[0]
    operators = ops.get_operators(first, limit=limit)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: each.compile(first), operators))
    expected = case.expected().float()
    bound = (expected.abs() + expected.abs().mean()) / 16
    for operator in operators:
        first.out.runtime_tensor.fill_(math.nan)
        operator.run(first)
        assert ((first.out.runtime_tensor - expected).abs() <= bound).all(), (
            f"{operator} at {shape}"
        )
    runs: list[list[Call]] = [
        [functools.partial(each.run, args) for args in case.arguments] for each in operators
    ]
    times = microseconds([calls[: 1 if is_alone else None] for calls in (case.reference, *runs)])
    return dict(zip(["PyTorch", *(each.metadata.operator_name for each in operators)], times))


def sections(seed: int, count: int) -> dict[Callable[..., Case], list[Shape]]:
    def large(*rows: int) -> list[Shape]:
        return [(m, n, k) for m in rows for n, k in LARGE_LAYERS if m * n * k <= MOST_PRODUCTS]

    return {
        int4: large(1, 16, 32),
        gated: [(m, 2 * n, k) for m, n, k in layer_shapes(seed, count // 3)],
        blockwise: large(16, 4096),
        int8: large(4096),
        fp8: layer_shapes(seed, count),
        dense: layer_shapes(seed, count),
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    for name, default in ("--seed", 0), ("--shapes", 100), ("--operators", 1):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--times", type=argparse.FileType("a"))
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    torch.cuda.set_stream(torch.cuda.Stream())
    for make, shapes in sections(options.seed, options.shapes).items():
        if options.names and make.__name__ not in options.names:
            continue
        print(f"\n| {make.__name__}, M×N×K | cutec, µs | PyTorch, µs | Speed |\n|---|---|---|---|")
        speeds = []
        for shape in shapes:
            times = measure(make, shape, options.operators, options.alone)
            theirs, ours, *_ = times.values()
            speeds.append(theirs / ours)
            print(f"| {'×'.join(map(str, shape))} | {ours:.1f} | {theirs:.1f} | {speeds[-1]:.2f} |")
            if options.times:
                print(json.dumps([make.__name__, shape, times]), file=options.times, flush=True)
        print(f"geometric mean {statistics.geometric_mean(speeds):.3f}, least {min(speeds):.3f}")


if __name__ == "__main__":
    main()
