"""Chains of operations on register tensors and their values, over nested shapes in any order."""

import math
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from programs import Case

RECORDED = 200

PRELUDE = """\
from cutlass import Boolean, Float16, Float32, Int8, Int16, Int64
from cutlass.cute import ReductionOp

def tensor(zero, dtype, shape, order, seed):
    made = cute.make_rmem_tensor(cute.make_ordered_layout(shape, order), dtype)
    for i in range(cute.size(shape)):
        made[i] = (zero + (seed + 7 * i) % 13 - 4).to(dtype)
    return made

def show(x):
    if not isinstance(x, cute.Tensor | cute.TensorSSA):
        print(type(x).__name__)
        cute.printf("%d\\n", Int32(x))
        return
    print(x.shape, x.element_type.__name__)
    for i in range(cute.size(x.shape)):
        cute.printf("%d\\n", Int32(x[i]))
"""

type Shape = Any


def leaves(shape: Shape) -> list[int]:
    return [n for mode in shape for n in leaves(mode)] if isinstance(shape, tuple) else [shape]


def size(shape: Shape) -> int:
    return math.prod(leaves(shape))


def like(shape: Shape, values: Iterator[Any]) -> Any:
    return tuple(like(mode, values) for mode in shape) if isinstance(shape, tuple) else next(values)


class Writer:
    """Each step writes lines that change `v`, and notes its new shape."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.dtype = rng.choice(["Int32", "Int32", "Float32", "Float32", "Int16", "Int64"])
        self.shape = self.any_shape()

    def any_shape(self) -> Shape:
        while True:
            shape = tuple(self.mode() for _ in range(self.rng.randint(1, 3)))
            if size(shape) <= 24:
                return shape

    def mode(self) -> Shape:
        extents = [self.rng.choice([1, 2, 2, 3, 4]) for _ in range(2)]
        return tuple(extents) if self.rng.random() < 0.25 else extents[0]

    def tensor(self, shape: Shape) -> str:
        count = len(leaves(shape))
        order = like(shape, iter(self.rng.sample(range(count), count)))
        return f"tensor(zero, {self.dtype}, {shape}, {order}, {self.rng.randrange(13)})"

    def operand(self) -> str:
        if self.rng.random() < 0.3:
            return self.rng.choice(["2", f"{self.dtype}(zero + 3)"])
        return f"{self.tensor(self.shape)}.load()"

    def narrower(self) -> Shape:
        """One that broadcasts to the shape."""
        extents = (1 if self.rng.random() < 0.4 else extent for extent in leaves(self.shape))
        modes = [1 if self.rng.random() < 0.2 else mode for mode in like(self.shape, extents)]
        return tuple(modes[: self.rng.choice([len(modes), self.rng.randint(1, len(modes))])])

    def coordinate(self, shape: Shape, kept: list[Shape], share: float, split: float = 0.5) -> Any:
        """`share` is the chance of a None, and `split` that of indexing a mode part by part."""
        if self.rng.random() < share:
            kept.append(shape)
            return None
        if isinstance(shape, tuple) and self.rng.random() < split:
            return tuple(self.coordinate(mode, kept, share, split) for mode in shape)
        return self.rng.randrange(size(shape))

    def slice(self, split: float = 0.5) -> str:
        """Changes the shape to that of the slice."""
        while True:
            kept: list[Shape] = []
            coordinate = tuple(self.coordinate(mode, kept, 0.5, split) for mode in self.shape)
            if kept:
                self.shape = tuple(kept)
                return str(coordinate)

    def arithmetic(self) -> str:
        operands = self.rng.sample(["v", self.operand()], 2)
        return f"v = {operands[0]} {self.rng.choice('+-*')} {operands[1]}"

    def broadcast(self) -> str:
        other = f"{self.tensor(self.narrower())}.load()"
        if self.rng.random() < 0.3:
            other += f".broadcast_to({self.shape})"
        elif self.rng.random() < 0.5:
            return f"show({self.tensor(self.narrower())}.load() - {other})"
        return "v = {} - {}".format(*self.rng.sample(["v", other], 2))

    def choice(self) -> str:
        test = f"v {self.rng.choice(['<', '>=', '==', '!='])} {self.operand()}"
        if self.rng.random() < 0.3:
            test = f"({test}) {self.rng.choice('&|^')} (v > 1)"
        other = self.rng.choice([self.operand(), "cute.full_like(v, 5)", "cute.zeros_like(v)"])
        summary = f"show(cute.{self.rng.choice(['any_', 'all_'])}(test))"
        return f"test = {test}\n{summary}\nv = cute.where(test, v, {other})"

    def sliced_value(self) -> str:
        # One number for a nested mode is a departure.
        return f"v = v[{self.slice(split=1)}]"

    def element(self) -> str:
        coordinate = tuple(self.coordinate(mode, [], 0) for mode in self.shape)
        index = self.rng.choice([coordinate, f"zero + {self.rng.randrange(size(self.shape))}"])
        return f"show(v[{index}])"

    def reduction(self) -> str:
        op = f"ReductionOp.{self.rng.choice(['ADD', 'MAX', 'MIN'])}, {self.dtype}(1)"
        kept: list[Shape] = []
        profile = tuple(self.coordinate(mode, kept, 0.5) for mode in self.shape)
        if not kept:
            return f"show(v.reduce({op}, 0))"
        self.shape = tuple(kept)
        return f"v = v.reduce({op}, {profile})"

    def reshaped(self) -> str:
        extents = self.rng.sample(leaves(self.shape), len(leaves(self.shape)))
        self.shape = self.rng.choice([tuple(extents), (size(self.shape),), (tuple(extents), 1)])
        return f"v = v.reshape({self.shape})"

    def through_slice(self) -> str:
        lines = [f"t = {self.tensor(self.shape)}", "t.store(v)", f"part = {self.slice()}"]
        write = self.rng.choice(
            [
                f"t[part] = {self.tensor(self.shape)}.load()",
                "t[part].store(t[part].load() + t[part].load())",
                "t[part].fill(9)",
                f"cute.autovec_copy({self.tensor(self.shape)}, t[part])",
                f"cute.basic_copy({self.tensor(self.shape)}, t[part])",
            ]
        )
        return "\n".join([*lines, write, "show(t)", "v = t[part].load()"])

    def predicated_copy(self) -> str:
        lines = [f"t = {self.tensor(self.shape)}", "p = cute.make_rmem_tensor(t.shape, Boolean)"]
        lines += ["p.store(v > 0)", f"cute.basic_copy_if(p, {self.tensor(self.shape)}, t)"]
        return "\n".join([*lines, "v = t.load()"])

    def regrouped(self) -> str:
        lines = f"t = {self.tensor(self.shape)}\nt.store(v)\nv = "
        if self.rng.random() < 0.5:
            self.shape = tuple(leaves(self.shape))
            return lines + "cute.flatten(t).load()"
        if self.rng.random() < 0.5:
            rank, self.shape = len(self.shape), (self.shape,)
            return lines + f"cute.group_modes(t, 0, {rank}).load()"
        order = self.rng.sample(range(len(self.shape)), len(self.shape))
        self.shape = tuple(self.shape[mode] for mode in order)
        return lines + f"cute.make_tensor(t.iterator, cute.select(t.layout, {order})).load()"

    def recast(self) -> str:
        other = self.rng.choice(["Int8", "Int16"])
        lines = f"t = {self.tensor(self.shape)}\nt.store(v)\n"
        if 1 in leaves(self.shape) or self.rng.random() < 0.5:
            return f"show(v.bitcast({other}))"
        return lines + f"show(cute.recast_tensor(t, {other}).load())"


STEPS: list[Callable[[Writer], str]] = [
    *[Writer.arithmetic, Writer.broadcast, Writer.choice, Writer.sliced_value, Writer.element],
    *[Writer.reduction, Writer.reshaped, Writer.through_slice, Writer.predicated_copy],
    *[Writer.regrouped, Writer.recast],
]


def case(rng: Random) -> Case:
    writer = Writer(rng)
    lines = [f"v = {writer.tensor(writer.shape)}.load()"]
    lines += [rng.choice(STEPS)(writer) for _ in range(rng.randint(1, 3))]
    return "\n".join([*lines, "show(v)"])


def cases(rng: Random, count: int) -> list[Case]:
    return [case(rng) for _ in range(count)]
