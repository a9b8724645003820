"""The operands that keep clear of cutec's departures from CuTe DSL.

docs/differences.md lists them, and tests/files/numbers/departures.cute holds each.
"""

from random import Random

from ._operands import TYPES, WIDTHS, Number, Operand, is_float

POSITIVE: list[Number] = [1, 2, 3, 7.5, 100, 127]


def of_remainder(rng: Random, left: Operand, right: Operand) -> tuple[str, str]:
    """`%` rounds as `//` does."""
    is_unsigned = left.dtype.startswith("Uint") and WIDTHS[left.dtype] >= WIDTHS[right.dtype]
    return left.any(rng) if is_unsigned else left.among(rng, POSITIVE), right.among(rng, POSITIVE)


def shift_count(rng: Random, left: Operand, right: Operand) -> str:
    """A shift by the width has a defined result."""
    return right.among(rng, list(range(max(WIDTHS[left.dtype], WIDTHS[right.dtype]))))


def of_quotient(rng: Random, left: Operand, right: Operand) -> tuple[str, str]:
    """So has a float that an integer cannot hold, which an integer tensor's `/` can give."""
    if is_float(left.dtype) or is_float(right.dtype):
        return left.any(rng), right.any(rng)
    return left.among(rng, POSITIVE), right.among(rng, POSITIVE)


def converted(rng: Random, source: Operand, dtype: str) -> str:
    """The same, and a nonzero value converts to true."""
    if dtype == "Boolean" and source.form == "vector":
        return source.among(rng, [0, 1])
    if is_float(source.dtype) and not is_float(dtype) and dtype != "Boolean":
        return source.among(rng, [0, 0.9, 2.5, 7] + ([-3.7] if dtype.startswith("Int") else [127]))
    return source.any(rng)


def converts_as_vector(source: str, dtype: str) -> bool:
    """CuTe DSL leaves a float tensor value's truth undefined."""
    return not (dtype == "Boolean" and is_float(source))


def counts_booleans(op: str, left: str, right: str) -> bool:
    """`Boolean + Boolean` counts."""
    return op == "+" and WIDTHS[left] == WIDTHS[right] == 1


def can_join(left: str, right: str) -> bool:
    """`and` and `or` refuse a typed integer with a typed float, and stop at a Python number."""
    return left in TYPES and (right not in TYPES or is_float(left) == is_float(right))


def is_same_function(expression: str, dtype: str) -> bool:
    """cutec has no approximation of `expm1`."""
    return (expression, dtype) != ("math.expm1(a, fastmath=True)", "Float32")
