"""Every binary operator on every pair of types, in a random order, with random forms and values."""

import itertools
from random import Random

from programs import Case

from . import _departures as departures
from ._operands import PRELUDE, PYTHON_TYPES, TYPES, Operand, any_number, is_float, operand

__all__ = ["PRELUDE", "RECORDED", "cases"]

RECORDED = 900

BITWISE = ["&", "|", "^", "<<", ">>"]
ARITHMETIC = ["+", "-", "*", "/", "//", "%", "**"]
FUNCTIONS = ["min", "max", "cutlass.min", "cutlass.max"]
OPERATORS = [*ARITHMETIC, *BITWISE, "<", "<=", ">", ">=", "==", "!=", *FUNCTIONS, "and", "or"]


def divisor(rng: Random, right: Operand) -> str:
    """Never one that traps."""
    numbers = [any_number(rng, right.dtype) for _ in range(4)]
    return right.text([type(n)(3) if n in (0, -1, 2**64 - 1) else n for n in numbers])


def operands(rng: Random, op: str, left: Operand, right: Operand) -> tuple[str, str]:
    if op == "%":
        return departures.of_remainder(rng, left, right)
    if op in ("<<", ">>"):
        return left.any(rng), departures.shift_count(rng, left, right)
    if op == "**":
        # Exact, since libraries round `pow` differently.
        return left.among(rng, [1, 2, 3, 5]), right.among(rng, [0, 1, 2, 3])
    if op == "/" and "vector" in (left.form, right.form):
        return departures.of_quotient(rng, left, right)
    return left.any(rng), divisor(rng, right) if op in ("/", "//") else right.any(rng)


def case(rng: Random, op: str, left_type: str, right_type: str) -> Case:
    forms: tuple[str, ...] = ("static", "run time", "run time", "vector")
    if op in ("and", "or"):
        forms = ("run time",)
    elif op in FUNCTIONS:
        are_typed = left_type in TYPES and right_type in TYPES
        forms = ("vector",) if are_typed and rng.random() < 0.2 else forms[:-1]
    a, b = operands(rng, op, operand(rng, left_type, forms), operand(rng, right_type, forms))
    if op in FUNCTIONS:
        return f"show({op}({a}, {b}))"
    if op in ARITHMETIC + BITWISE and rng.random() < 0.2:
        return f"x = {a}\nx {op}= {b}\nshow(x)"
    return f"show({a} {op} {b})"


def cases(rng: Random, count: int) -> list[Case]:
    """About 5,000 cases take each combination once."""
    types = TYPES + PYTHON_TYPES
    combinations = [
        (op, left, right)
        for op, left, right in itertools.product(OPERATORS, types, types)
        if left in TYPES or right in TYPES
        if op not in BITWISE or not (is_float(left) or is_float(right))
        if op not in ("and", "or") or departures.can_join(left, right)
        if not departures.counts_booleans(op, left, right)
    ]
    rng.shuffle(combinations)
    return [case(rng, *each) for each in itertools.islice(itertools.cycle(combinations), count)]
