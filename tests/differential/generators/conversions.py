"""Conversions between every pair of types, and the other operations that choose a type."""

import itertools
from random import Random

from programs import Case

from . import _departures as departures
from ._operands import FLOATS, INTEGERS, PRELUDE, PYTHON_TYPES, TYPES, Operand, operand

__all__ = ["PRELUDE", "RECORDED", "cases"]

RECORDED = 500

SCALARS = ("static", "run time")


def conversion(rng: Random, source_type: str, dtype: str) -> Case:
    forms: tuple[str, ...] = SCALARS
    if "Int4" in (source_type, dtype):
        forms = ("run time",)
    elif departures.converts_as_vector(source_type, dtype):
        forms += ("vector",)
    source = operand(rng, source_type, forms)
    x = departures.converted(rng, source, dtype)
    ways = [] if source.form == "python" else [f"{x}.to({dtype})"]
    if source.form != "vector":
        ways += [f"{dtype}({x})"] + [f"cute.full(2, {x}, {dtype})"] * (dtype != "Int4")
    are_alike = (source_type in FLOATS) == (dtype in FLOATS) and "Int4" not in (source_type, dtype)
    if are_alike and dtype != "Boolean":
        ways.append(f"stored({dtype}, {x})")
    return f"show({rng.choice(ways)})"


def unary(rng: Random) -> Case:
    x = operand(rng, rng.choice(TYPES))
    ops = ["-", "abs"] + ["not "] * (x.form == "run time")
    ops += ["~"] * (x.dtype not in FLOATS and x.form != "vector")
    return f"show({rng.choice(ops)}({x.any(rng)}))"


def static_chain(rng: Random) -> Case:
    a, b, c = [Operand(rng.choice([*FLOATS, "Int32"]), "static").any(rng) for _ in range(3)]
    x = Operand(rng.choice(list(FLOATS)), "run time").any(rng)
    return f"show(({a} {rng.choice('+-*/')} {b} {rng.choice('+-*')} {c}) * {x})"


def static_byte_float(rng: Random) -> Case:
    dtype = rng.choice(["Float8E4M3FN", "Float8E5M2"])
    return f"show({dtype}({rng.uniform(0, 2) * 8 ** rng.randint(-4, 6)}))"


def reduction(rng: Random) -> Case:
    dtype = rng.choice([*FLOATS, *INTEGERS])
    op = rng.choice(["ADD", "MUL"] + ["MIN", "MAX"] * (dtype in FLOATS))
    start = operand(
        rng, rng.choice([dtype, "int"] + ["float", "Float32"] * (dtype in FLOATS)), SCALARS
    )
    x = Operand(dtype, "vector")
    # Only machines agree on the order of zeros.
    lanes = x.among(rng, [-2, 0.1, 3, float("nan")]) if op in ("MIN", "MAX") else x.any(rng)
    profile = rng.choice(["0", "(None, 1)", "(1, None)"])
    return f"x = {lanes}.reshape((2, 2))\nshow(x.reduce(ReductionOp.{op}, {start.among(rng, [0, 1, 5])}, {profile}))"


def selection(rng: Random) -> Case:
    dtype, form = rng.choice(TYPES), rng.choice(["run time", "vector"])
    test, a, b = [Operand(each, form).any(rng) for each in ("Boolean", dtype, dtype)]
    if form == "vector":
        return f"show(cute.where({test}, {a}, {b}))"
    return rng.choice([f"show(cutlass.select_({test}, {a}, {b}))", f"show({a} if {test} else {b})"])


def loop(rng: Random) -> Case:
    low, high = [operand(rng, rng.choice([*INTEGERS, "int"]), SCALARS) for _ in range(2)]
    first, last = low.among(rng, [0, 1]), high.among(rng, [2, 3])
    bounds = rng.choice([last, f"{first}, {last}", f"{first}, {last}, 2", f"{last}, {first}, -1"])
    return f"for i in cutlass.range({bounds}):\n    show(i)"


def exact_math(rng: Random) -> Case:
    x = operand(rng, rng.choice(["Float32", "Float64"]))
    name = rng.choice(["abs", "neg", "floor", "ceil", "trunc", "round", "roundeven", "sqrt"])
    if rng.random() < 0.5:
        return f"show(cute.math.{name}({x.any(rng)}))"
    name = rng.choice(
        ["add", "sub", "mul", "div", "rem", "mod", "floordiv", "copysign", "min", "max"]
    )
    return f"show(cute.math.{name}({x.any(rng)}, {x.any(rng)}))"


def cases(rng: Random, count: int) -> list[Case]:
    """About 500 cases take each pair of types once."""
    pairs = list(itertools.product([*TYPES, *PYTHON_TYPES, "Int4"], [*TYPES, "Int4"]))
    rng.shuffle(pairs)
    others = [unary, unary, static_chain, static_byte_float, reduction, selection, loop, exact_math]
    made = [conversion(rng, *pair) for pair in itertools.islice(itertools.cycle(pairs), count // 2)]
    return made + [rng.choice(others)(rng) for _ in range(count - len(made))]
