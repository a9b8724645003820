"""Nested run-time branches and loops, over variables of every kind that a region can carry."""

import textwrap
from collections.abc import Callable
from random import Random

from programs import Case

RECORDED = 60

PRELUDE = """\
from dataclasses import dataclass
from typing import NamedTuple

from cutlass import Boolean, Float32, Int8, Int64, Uint32, pipeline

class Pair(NamedTuple):
    left: Int32
    right: Int32

@dataclass(frozen=True)
class Box:
    count: Int32
    scale: cutlass.Constexpr

@cute.jit
def larger(a, b):
    result = a
    if b > a:
        result = b
    return result

def show(*values):
    for x in values:
        print(type(x).__name__)
        if isinstance(x, Float32 | float):
            cute.printf("%x\\n", Float32(x).bitcast(Int32))
        else:
            cute.printf("%lld\\n", Int64(x))
"""

START = """\
a, b, wide, small, unsigned = zero + 3, zero - 2, Int64(zero) + 5, Int8(zero + 100), Uint32(zero)
x, flag, plain, real, truth = Float32(zero) + 0.5, zero == 0, 1, 0.25, False
pair, box, items, table = Pair(a, b), Box(a, 2), [a, b], {"key": b}
registers = cute.make_rmem_tensor(4, Int32)
registers.fill(2)
vector = registers.load()
state = pipeline.make_pipeline_state(pipeline.PipelineUserType.Producer, 3)"""
END = """\
show(a, b, wide, small, unsigned, x, flag, plain, real, truth, *pair, box.count, *items)
show(table["key"], registers[0], registers[3], vector[1], state.index, state.phase)"""


class Writer:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.counters: list[str] = []
        self.names = 0

    def leaf(self) -> str:
        held = ["pair.left", "box.count", "items[1]", 'table["key"]', "registers[3]", "vector[2]"]
        return self.rng.choice(["a", "b", "a", "b", "state.index", *held, *self.counters * 3])

    def integer(self) -> str:
        left, right, number = self.leaf(), self.leaf(), self.rng.randint(1, 5)
        return self.rng.choice(
            [
                left,
                f"{left} {self.rng.choice('+-*&|^')} {self.rng.choice([right, number, 'plain'])}",
                f"{left} {self.rng.choice(['//', '>>', '<<'])} {number}",
                f"{self.rng.choice(['min', 'max', 'larger'])}({left}, {right})",
                f"({left} if {right} > {number} else {self.rng.choice([right, number])})",
                f"Int32({self.rng.choice(['wide', 'small', 'unsigned', 'flag'])})",
            ]
        )

    def comparison(self) -> str:
        left, number = self.leaf(), self.rng.randint(-2, 6)
        return self.rng.choice(
            [
                f"{left} {self.rng.choice(['<', '<=', '==', '!=', '>'])} {self.leaf()}",
                f"{number} < {left} <= {self.leaf()}",
                f"{left} in ({number}, {self.leaf()} + 1)",
                f"{self.rng.choice(['x', 'wide', 'small', 'unsigned'])} > {number}",
                self.rng.choice(["flag", f"not {left}", f"{left} & 1"]),
            ]
        )

    def condition(self) -> str:
        left, right = self.comparison(), self.comparison()
        joined = [f"{left} and {right}", f"{left} or {right}", f"not ({left})"]
        listed = f"{self.rng.choice(['any', 'all'])}([{left}, {right}])"
        return self.rng.choice([left, left, *joined, listed])

    def assignment(self) -> str:
        value = self.integer()
        return self.rng.choice(
            [
                f"{self.rng.choice('ab')} {self.rng.choice(['', '+', '-', '^'])}= {value}",
                f"a, b = b, {value}",
                f"wide = wide * 1000 + ({value})",
                f"small = Int8(small + ({value}))",
                f"unsigned -= Uint32({value})",
                f"x = x * 0.5 + ({value})",
                f"flag = Boolean({self.condition()})",
                self.rng.choice(["plain += 1", "plain = 4", f"plain = {value}", "plain *= 1000"]),
                self.rng.choice(["real *= 0.1", "real = x", "truth = True", "truth = not truth"]),
                f"pair = Pair(pair.right, {value})",
                f"box = Box({value}, 2)",
                self.rng.choice([f"items[0] = {value}", f"items = [items[1], {value}]"]),
                f'table["key"] = {value}',
                f"registers[({self.leaf()}) & 3] = {value}",
                self.rng.choice([f"vector = vector + ({value})", "vector = registers.load()"]),
                "state.advance()",
            ]
        )

    def block(self, depth: int) -> str:
        kinds: list[Callable[[int], str]] = [self.branch, self.branch, self.loop, self.loop_while]
        lines = [
            self.rng.choice(kinds)(depth - 1)
            if depth and self.rng.random() < 0.4
            else self.assignment()
            for _ in range(self.rng.randint(1, 3))
        ]
        return "\n".join(lines)

    def under(self, heading: str, depth: int) -> str:
        return f"{heading}:\n{textwrap.indent(self.block(depth), '    ')}"

    def branch(self, depth: int) -> str:
        arms = [f"if {self.condition()}", f"elif {self.condition()}", "else"]
        kept = [arms[0], *(arm for arm in arms[1:] if self.rng.random() < 0.4)]
        return "\n".join(self.under(arm, depth) for arm in kept)

    def counted(self, heading: str, depth: int) -> str:
        self.names += 1
        self.counters.append(name := f"i{self.names}")
        body = self.under("?", depth).removeprefix("?:")
        self.counters.pop()
        return heading.replace("?", name) + body

    def loop(self, depth: int) -> str:
        low, high = f"({self.leaf()} & 3) - 1", f"({self.leaf()} & 7)"
        bounds = self.rng.choice(
            ["3", "0", high, f"{low}, {high}", f"{low}, {high}, 3", f"{high}, {low}, -2"]
            + [f"{low}, {high}, (a & 1) + 1", f"{high}, {low}, (b & 1) - 2", "5, 0, -2"]
        )
        unrolled = f"cutlass.range({bounds}, unroll={self.rng.randint(1, 3)})"
        return self.counted(f"for ? in {self.rng.choice([f'range({bounds})', unrolled])}:", depth)

    def loop_while(self, depth: int) -> str:
        test = self.rng.choice(["? < 3", f"? < 3 and ({self.condition()})"])
        return self.counted(f"? = zero\nwhile {test}:\n    ? += 1", depth)


def cases(rng: Random, count: int) -> list[Case]:
    writers = [Writer(rng) for _ in range(count)]
    return ["\n".join([START, each.branch(2), each.loop(1), END]) for each in writers]
