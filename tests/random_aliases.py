#!/usr/bin/env python3
"""Compares cutec with CPython on seeded programs that alias, rebind and mutate objects, lists, dicts
and register tensors in nested regions: random_aliases.py CUTEC [COUNT [SEED]]

A program must print what CPython does, or be refused. The statements that cutec refuses are then
taken out, and what is left must agree too, so a refusal hides no fault.
"""

import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

BATCH = 20
SECONDS = 60
ARGUMENTS = (0, 1, 2, 3, 6)
REFUSALS = {"object-mutation", "not-constexpr", "type-change", "container-mutation"}
ERROR = re.compile(r"^.*?:(\d+):\d+: (error|warning|note): .*?(?: \[([a-z-]+)\])?$", re.MULTILINE)

SHARED = """
from dataclasses import dataclass

@dataclass(eq=False)
class Cell:
    x: Int32
    y: Int32

@dataclass(eq=False)
class Box:
    cell: Cell
    items: list
    count: Int32

def bump(cell, amount):
    cell.x += amount
    return cell

def put(items, value):
    items[1] = value
    return items

def tensor(first, second):
    made = registers()
    made[0], made[1] = first, second
    return made
"""

PRELUDE = f"""
import cutlass.cute as cute
from cutlass import Constexpr, Int32

def show(value):
    cute.printf("%d", Int32(value))

def registers():
    return cute.make_rmem_tensor(2, Int32)

@cute.kernel
def kernel(function: Constexpr, n):
    function(n)

@cute.jit
def on_device(function: Constexpr, n: Int32):
    kernel(function, n).launch()

@cute.jit
def on_host(function: Constexpr, n: Int32):
    function(n)

def run(where, function):
    compiled = cute.compile(where, function, 0)
    for n in {ARGUMENTS}:
        compiled(n)
{SHARED}"""

# What each kind of value is read through, given variables of the kinds that hold it.
PARTS = {
    "int": [("cell", "{}.x"), ("cell", "{}.y"), ("list", "{}[0]"), ("list", "{}[1]"),
            ("box", "{}.count"), ("dict", "{}['k']"), ("tensor", "{}[0]"), ("tensor", "{}[1]")],
    "cell": [("box", "{}.cell"), ("row", "{}[0]"), ("row", "{}[1]"), ("pair", "{}[0]")],
    "list": [("box", "{}.items"), ("pair", "{}[1]")],
}  # fmt: skip
# How to make one, and of what.
MAKERS = {
    "cell": ("Cell({}, {})", "int", "int"),
    "list": ("[{}, {}]", "int", "int"),
    "dict": ("{{'k': {}}}", "int"),
    "tensor": ("tensor({}, {})", "int", "int"),
    "box": ("Box({}, {}, {})", "cell", "list", "int"),
    "row": ("[{}, {}]", "cell", "cell"),
    "pair": ("({}, {})", "cell", "list"),
}


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.kinds = self.random.sample(list(MAKERS), self.random.choice([1, 1, 2, 2, 3]))
        self.variables: dict[str, list[str]] = {}
        self.counters = ["n"]
        self.loops = 0

    def places(self, kind: str, writable: bool = False) -> list[str]:
        found = list(self.variables.get(kind, []))
        for owner, pattern in PARTS.get(kind, []):
            if not (writable and owner == "pair"):
                found += map(pattern.format, self.places(owner))
        return found

    def number(self) -> str:
        choice, literal = self.random.randrange(6), self.random.randint(1, 9)
        if choice < 2 or not self.places("int"):
            return f"{self.random.choice(self.counters)} + {literal}"
        if choice == 2:
            return str(literal)
        return f"({self.random.choice(self.places('int'))} * 3 + {literal}) % 101"

    def condition(self) -> str:
        counter = self.random.choice(self.counters)
        return self.random.choice(
            [f"{counter} % 2 == 0", f"{counter} > 1", f"({self.number()} + n) % 3 != 0"]
        )

    def value(self, kind: str, depth: int = 2) -> str:
        if kind == "int":
            return self.number()
        choice, places = self.random.randrange(10), self.places(kind)
        if choice < 5 and places:
            return self.random.choice(places)
        if choice == 5 and depth:
            one, other = self.value(kind, depth - 1), self.value(kind, depth - 1)
            return f"({one} if {self.condition()} else {other})"
        if choice == 6 and depth and kind in ("cell", "list"):
            helper = "bump" if kind == "cell" else "put"
            return f"{helper}({self.value(kind, depth - 1)}, {self.number()})"
        pattern, *parts = MAKERS[kind]
        return pattern.format(*(self.value(part, max(depth - 1, 0)) for part in parts))

    def observation(self) -> str:
        kind, choice = self.random.choice(self.kinds), self.random.randrange(8)
        one, other = (self.random.choice(self.places(kind)) for _ in range(2))
        if choice == 0:
            return f"show({one} is {other})"
        if choice == 1 and kind in ("cell", "box", "list", "row"):
            return self.random.choice([f"show({one} == {other})", f"show({one} in [{other}])"])
        if choice == 2 and kind == "list":
            return self.random.choice([f"show(sum({one}))", f"show(sum(map(len, [{one}])))"])
        return f"show({self.random.choice(self.places('int'))})"

    def simple(self) -> str:
        kind, choice = self.random.choice(self.kinds), self.random.randrange(12)
        if choice < 5:
            place = self.random.choice(self.places("int"))
            return f"{place} {self.random.choice(['=', '+='])} {self.number()}"
        if choice == 5:
            return self.observation()
        if choice == 6:
            kind = self.random.choice([each for each in MAKERS if self.places(each, True)])
        one, other = (self.random.choice(self.places(kind, True)) for _ in range(2))
        if choice == 7:
            return f"{one}, {other} = {other}, {one}"
        if choice == 8:
            return f"{one} = {other} = {self.value(kind)}"
        return f"{one} = {self.value(kind)}"

    def block(self, depth: int, counter: str = "") -> list[str]:
        self.counters += [counter] if counter else []
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth)]
        self.counters = [each for each in self.counters if each != counter]
        return ["    " + line for line in lines]

    def statement(self, depth: int) -> list[str]:
        choice = self.random.randrange(9) if depth else 0
        if choice < 4:
            return [self.simple()]
        if choice < 7:
            otherwise = ["else:", *self.block(depth - 1)] if choice > 4 else []
            return [f"if {self.condition()}:", *self.block(depth - 1), *otherwise]
        self.loops += 1
        counter, bound = f"i{self.loops}", self.random.choice(["n % 4", "n % 3 + 1", "3"])
        body = self.block(depth - 1, counter)
        if self.random.random() < 0.7:
            return [f"for {counter} in range({bound}):", *body]
        return [f"{counter} = 0", f"while {counter} < {bound}:", *body, f"    {counter} += 1"]

    def function(self, name: str) -> list[str]:
        start = []
        for kind in self.kinds:
            for index in range(self.random.randint(2, 3)):
                start.append(f"{kind}{index} = {self.value(kind, 0)}")
                self.variables.setdefault(kind, []).append(f"{kind}{index}")
        body = self.block(3) + self.block(2)
        end = []
        if self.places("list") and self.random.random() < 0.2:
            end += [f"{self.random.choice(self.places('list'))}.append(n)"]
            end += [f"show(len({place}))" for place in self.places("list")]
        shown = self.random.sample(self.places("int"), min(6, len(self.places("int"))))
        end += [self.observation(), *(f"show({place})" for place in shown)]
        return [f"def {name}(n):", *(f"    {line}" for line in start), *body] + [
            f"    {line}" for line in end
        ]


def expected_output(name: str, lines: list[str]) -> list[str]:
    shown: list[str] = []
    names: dict[str, Any] = {
        "__name__": __name__,
        "Int32": int,
        "registers": lambda: [0, 0],
        "show": lambda value: shown.append(str((value + 2**31) % 2**32 - 2**31)),
    }
    exec("\n".join([SHARED, *lines, f"for n in {ARGUMENTS}: {name}(n)"]), names)
    return shown


class Batch:
    def __init__(self, cutec: str, path: Path, seeds: range) -> None:
        self.cutec, self.path = cutec, path
        self.programs = {seed: Generator(seed).function(f"seed{seed}") for seed in seeds}
        self.refused: set[int] = set()

    def invoke(self, *arguments: str) -> tuple[subprocess.CompletedProcess[str], dict[int, Any]]:
        """Also gives the program and the line in it, for each line of the file."""
        lines = PRELUDE.splitlines()
        places: dict[int, tuple[int, int]] = {}
        for seed, program in self.programs.items():
            lines.append("@cute.jit")
            places |= {len(lines) + 1 + index: (seed, index) for index in range(len(program))}
            where = "on_host" if seed % 10 else "on_device"
            lines += [*program, f"run({where}, seed{seed})", "print('end')"]
        self.path.write_text("\n".join(lines) + "\n")
        command = [self.cutec, *arguments, str(self.path)]
        return subprocess.run(command, capture_output=True, text=True, timeout=SECONDS), places

    def take_out(self, seed: int, index: int) -> None:
        line = self.programs[seed][index]
        margin = line[: len(line) - len(line.lstrip())]
        self.programs[seed][index] = margin + ("if n > 2:" if line.endswith(":") else "pass")
        self.refused.add(seed)

    def drop_refusals(self) -> None:
        for _ in range(50):
            done, places = self.invoke("check")
            if done.returncode == 0:
                return
            blamed, is_placed = set(), True
            for line, severity, code in ERROR.findall(done.stderr):
                if severity == "error":
                    assert code in REFUSALS, f"{self.path.read_text()}\n{done.stderr}"
                    is_placed = False
                if not is_placed and int(line) in places:
                    blamed.add(places[int(line)])
                    is_placed = True
            assert blamed, f"{self.path.read_text()}\nstatus {done.returncode}: {done.stderr}"
            for seed, index in blamed:
                self.take_out(seed, index)
        raise AssertionError(f"refused for ever:\n{self.path.read_text()}\n{done.stderr}")

    def results(self) -> list[str]:
        self.drop_refusals()
        done, _ = self.invoke("run", "--device", "sim")
        printed = done.stdout.split("end\n")
        printed += [""] * len(self.programs)
        results = []
        for (seed, program), text in zip(self.programs.items(), printed):
            expected = expected_output(f"seed{seed}", program)
            if text.split() == expected:
                results.append("refused in part" if seed in self.refused else "accepted")
                continue
            results.append("failed")
            print(*program, f"CPython: {expected}", f"cutec:   {text.split()}", sep="\n")
            print(done.stderr[:2000], flush=True)
        return results


def main(cutec: str, count: str = "400", first_seed: str = "0") -> int:
    seeds = range(int(first_seed), int(first_seed) + int(count))
    tally = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for start in range(0, len(seeds), BATCH):
            batch = Batch(cutec, Path(folder, "random.cute"), seeds[start : start + BATCH])
            tally.update(batch.results())
    print(f"{tally['accepted']} accepted whole, {tally['refused in part']} in part")
    print(f"{len(seeds) - tally['failed']} passed, {tally['failed']} failed")
    return int(bool(tally["failed"]))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
