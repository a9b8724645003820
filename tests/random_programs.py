#!/usr/bin/env python3
"""Compares cutec with CPython on seeded random programs: random_programs.py CUTEC [COUNT [SEED]]

Each program is one function of typed integers with run-time loops and branches. CPython runs it
over a model of the number rules; cutec runs it folded, on the host and on the device.
"""

import operator
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

TYPES = {
    f"{kind}{bits}": (bits, kind == "Int") for kind in ("Int", "Uint") for bits in (8, 16, 32, 64)
}


def wrap(type_name: str, value: int) -> int:
    bits, signed = TYPES[type_name]
    value &= (1 << bits) - 1
    return value - (1 << bits) if signed and value >> bits - 1 else value


@dataclass(frozen=True, eq=False)
class Typed:
    """The model of a typed integer. Operands are of one type, and `Int32`'s may be literals."""

    type_name: str
    value: int

    def __index__(self) -> int:
        return self.value

    def __bool__(self) -> bool:
        return self.value != 0

    def apply(self, name: str, other: Any) -> "Typed":
        right = operator.index(other)
        if name in ("lshift", "rshift") and not 0 <= right < 64:
            right = 64
        return Typed(
            self.type_name, wrap(self.type_name, getattr(operator, name)(self.value, right))
        )


def define_operators() -> None:
    def binary(name: str) -> Callable[[Typed, Any], Typed]:
        return lambda a, b: a.apply(name, b)

    def comparison(name: str) -> Callable[[Typed, Any], bool]:
        return lambda a, b: getattr(operator, name)(a.value, operator.index(b))

    def unary(name: str) -> Callable[[Typed], Typed]:
        return lambda a: Typed(a.type_name, wrap(a.type_name, getattr(operator, name)(a.value)))

    for name in ("add", "sub", "mul", "floordiv", "mod", "lshift", "rshift", "and_", "or_", "xor"):
        setattr(Typed, f"__{name.rstrip('_')}__", binary(name))
    for name in ("lt", "le", "gt", "ge", "eq", "ne"):
        setattr(Typed, f"__{name}__", comparison(name))
    for name in ("neg", "invert", "abs"):
        setattr(Typed, f"__{name}__", unary(name))


def converted(text: str, type_name: str) -> str:
    """Through Int64, so that a constant and a run-time value extend alike."""
    return f"{type_name}(Int64({text}))"


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        types = [self.random.choice(list(TYPES)) for _ in range(3)] + ["Int32"]
        self.parameters = {f"p{index}": name for index, name in enumerate(types)}
        self.places = self.parameters | {
            "state.field": types[0],
            "items[1]": types[1],
            "i": "Int32",
        }
        self.counters = 0

    def literal(self, type_name: str) -> int:
        top = 1 << TYPES[type_name][0] - 1
        near = self.random.choice([0, 0, 0, 8, 32, 64, top, self.random.getrandbits(64)])
        return wrap(type_name, near + self.random.randint(-4, 4))

    def constant(self, type_name: str, value: int) -> str:
        return str(value) if type_name == "Int32" else f"{type_name}({value})"

    def expression(self, type_name: str, depth: int = 3) -> str:
        choice = self.random.randrange(11) if depth else 0
        if choice < 2:
            place = self.random.choice(list(self.places))
            return (
                place
                if self.places[place] == type_name and place != "i"
                else converted(place, type_name)
            )
        left, right = (self.expression(type_name, depth - 1) for _ in range(2))
        if choice == 2:
            return converted(self.expression(self.random.choice(list(TYPES)), depth - 1), type_name)
        if choice == 3:
            return f"({left} if {self.condition(depth - 1)} else {right})"
        if choice == 4:
            extreme = f"{self.random.choice(['min', 'max'])}(Int64({left}), Int64({right}))"
            return converted(extreme, type_name)
        if choice == 5:
            return f"{self.random.choice(['-', '~'] + ['abs'] * TYPES[type_name][1])}({left})"
        if choice == 6:
            divisor = self.random.choice(
                [
                    f"({right} | {type_name}(1))",
                    self.constant(type_name, self.literal(type_name) or 3),
                ]
            )
            return f"({left} {self.random.choice(['//', '%'])} {divisor})"
        if choice == 7:
            return f"({left} {self.random.choice(['and', 'or'])} {right})"
        right = self.random.choice([right, self.constant(type_name, self.literal(type_name))])
        return f"({left} {self.random.choice(['+', '-', '*', '&', '|', '^', '<<', '>>'])} {right})"

    def condition(self, depth: int = 2) -> str:
        if depth and self.random.random() < 0.3:
            word = self.random.choice(["and", "or", "and not"])
            return f"({self.condition(depth - 1)} {word} {self.condition(depth - 1)})"
        type_name = self.random.choice(list(TYPES))
        text = self.expression(type_name, depth)
        for _ in range(self.random.choice([0, 1, 1, 1, 2])):
            other = self.expression(type_name, 0)
            text += f" {self.random.choice(['<', '<=', '>', '>=', '==', '!='])} {other}"
        return text

    def block(self, depth: int) -> list[str]:
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth)]
        return ["    " + line for line in lines]

    def statement(self, depth: int) -> list[str]:
        choice = self.random.randrange(7) if depth else 0
        bound = f"{self.expression('Int32', 1)} % 9 - 4"
        if choice < 3:
            place = self.random.choice([name for name in self.places if name != "i"])
            return [
                f"{place} {self.random.choice(['=', '+=', '^='])} {self.expression(self.places[place])}"
            ]
        if choice < 5:
            otherwise = ["else:", *self.block(depth - 1)] if choice == 4 else []
            return [f"if {self.condition()}:", *self.block(depth - 1), *otherwise]
        if choice == 5:
            step = self.random.choice(["1", "2", "-1", "-3", f"({bound}) | 1"])
            return [
                f"for i in range({self.random.randint(-4, 4)}, {bound}, {step}):",
                *self.block(depth - 1),
            ]
        self.counters += 1
        counter = f"count{self.counters}"
        body = [*self.block(depth - 1), f"    {counter} += 1"]
        return [f"{counter} = 0", f"while {counter} < 3 and {self.condition(1)}:", *body]

    def function(self, name: str) -> str:
        start = ["state = SimpleNamespace(field=p0)", "items = [None, p1]", "i = 0"]
        body = [line for _ in range(3) for line in self.block(3)]
        lines = [f"    {line}" for line in start] + body + [f"    show({', '.join(self.places)})"]
        return "\n".join([f"def {name}({', '.join(self.parameters)}):", *lines, ""])

    def arguments(self) -> str:
        return ", ".join(f"{name}({self.literal(name)})" for name in self.parameters.values())


PRELUDE = """
from types import SimpleNamespace
import cutlass.cute as cute
from cutlass import *

def show(*values):
    cute.printf("%d " * len(values), *values)

@cute.kernel
def kernel(function: Constexpr, arguments):
    function(*arguments)

@cute.jit
def three_ways(function: Constexpr, constants: Constexpr, arguments):
    function(*constants)
    function(*arguments)
    kernel(function, arguments).launch()
"""


def expected_line(function: str, name: str, arguments: str) -> str:
    shown: list[str] = []

    def constructor(type_name: str) -> Callable[[Any], Typed]:
        return lambda value: Typed(type_name, wrap(type_name, operator.index(value)))

    names: dict[str, Any] = {type_name: constructor(type_name) for type_name in TYPES}
    names["SimpleNamespace"] = SimpleNamespace
    names["show"] = lambda *values: shown.extend(str(operator.index(value)) for value in values)
    exec(f"{function}\n{name}({arguments})", names)
    return " ".join(shown)


def main(cutec: str, count: str = "60", first_seed: str = "0") -> int:
    define_operators()
    source, cases = PRELUDE, []
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        generator = Generator(seed)
        name = f"seed{seed}"
        function, arguments = generator.function(name), generator.arguments()
        source += f"\n@cute.jit\n{function}\nthree_ways({name}, ({arguments}), ({arguments}))\n"
        cases.append((f"{function}{name}({arguments})", expected_line(function, name, arguments)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "random.cute")
        path.write_text(source)
        done = subprocess.run([cutec, "run", path], capture_output=True, text=True, check=False)
    printed = [line.strip() for line in done.stdout.splitlines()]
    results = [(text, want, printed[3 * i : 3 * i + 3]) for i, (text, want) in enumerate(cases)]
    failed = [result for result in results if result[2] != [result[1]] * 3]
    for text, want, got in failed[:1]:
        print(f"{text}\nCPython: {want}\nfolded, host, device: {got}\n{done.stderr[:2000]}")
    print(f"{len(cases) - len(failed)} passed, {len(failed)} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
