"""Typed operands for the generators of numbers, and the text that makes and shows them."""

import math
import struct
from dataclasses import dataclass
from random import Random

PRELUDE = """\
from cutlass import Boolean, Int4, Int8, Int16, Int64, Uint8, Uint16, Uint32, Uint64
from cutlass import BFloat16, Float16, Float32, Float64, TFloat32, Float8E4M3FN, Float8E5M2
from cutlass.cute import ReductionOp

inf, nan = float("inf"), float("nan")
WORDS = {8: Int8, 16: Int16, 32: Int32, 64: Int64}
INFINITIES = {Float16: 0x7C00, BFloat16: 0x7F80, Float32: 0x7F800000, Float64: 0x7FF << 52}

def run_time(zero, dtype, bits):
    if dtype is Boolean:
        return zero + bits != 0
    word = Int64(zero) + bits
    return WORDS[dtype.width](word).bitcast(dtype) if dtype.is_float else dtype(word)

def registers(dtype, values):
    tensor = cute.make_rmem_tensor(len(values), dtype)
    for i, value in enumerate(values):
        tensor[i] = value
    return tensor

def vector(zero, dtype, *lanes):
    return registers(dtype, [run_time(zero, dtype, bits) for bits in lanes]).load()

def stored(dtype, value):
    if not isinstance(value, cute.TensorSSA):
        return registers(dtype, [value])[0]
    tensor = cute.make_rmem_tensor(value.shape, dtype)
    tensor.store(value)
    return tensor.load()

def bits_of(x):
    if not type(x).is_float:
        return Int64(x)
    bits = Int64(x.bitcast(WORDS[x.width]))
    if x.width == 8 or type(x) is TFloat32:
        return bits
    # Machines differ in which NaN they give. After `fastmath`, only the bits can tell.
    return bits | -Int64(bits & (1 << x.width - 1) - 1 > INFINITIES[type(x)])

def show(x):
    if isinstance(x, cute.TensorSSA):
        print("tensor of", x.dtype.__name__)
        if x.dtype is Boolean:
            x = x.to(Int8)
        for i in range(cute.size(x.shape)):
            cute.printf("%llx\\n", bits_of(x[i]))
    elif isinstance(x, cutlass.Numeric):
        print(type(x).__name__)
        cute.printf("%llx\\n", bits_of(x))
    else:
        print(repr(x))
"""

type Number = bool | int | float

INTEGERS = {f"{sign}nt{bits}": bits for sign in ("I", "Ui") for bits in (8, 16, 32, 64)}
FLOATS = {"Float16": 16, "BFloat16": 16, "Float32": 32, "Float64": 64}
BYTE_FLOATS = ["Float8E4M3FN", "Float8E5M2"]
WIDTHS = {"Boolean": 1, "Int4": 4, "bool": 1, "int": 32, "float": 32} | INTEGERS | FLOATS
TYPES = ["Boolean", *INTEGERS, *FLOATS]
PYTHON_TYPES = ["bool", "int", "float"]

REALS = [0.0, -0.0, 1.0, -1.5, 0.1, 1 / 3, 7.0, 255.5, 2049.0, -65504.0, 1e-7, 2.0**24 + 1, 3e38]
REALS += [1e-40, math.inf, -math.inf, math.nan]


def is_float(dtype: str) -> bool:
    return "float" in dtype.lower()


def any_number(rng: Random, dtype: str) -> Number:
    if dtype in ("Boolean", "bool"):
        return rng.random() < 0.5
    if is_float(dtype):
        return rng.choice(REALS) if rng.random() < 0.6 else rng.uniform(-300, 300)
    width = rng.choice([8, 32, 33, 64]) if dtype == "int" else WIDTHS[dtype]
    top = 1 << width - 1
    bits = rng.choice([0, 1, 3, top - 1, top, 2 * top - 1, 2 * top - 3, rng.getrandbits(width)])
    is_signed = rng.random() < 0.5 if dtype == "int" else dtype.startswith("Int")
    return (bits ^ top) - top if is_signed else bits


def as_kind(dtype: str, number: Number) -> Number:
    """A small number as one that the type holds."""
    if dtype in ("Boolean", "bool"):
        return bool(number)
    return float(number) if is_float(dtype) else int(number) % (8 if dtype == "Int4" else 128)


def bits_of(dtype: str, number: Number) -> int:
    """As a signed integer of 64 bits at most. A float is truncated, which is as good as rounded."""
    if not is_float(dtype):
        return (int(number) + 2**63) % 2**64 - 2**63
    code, dropped = {"Float64": ("d", 0), "Float16": ("e", 0), "BFloat16": ("f", 16)}.get(
        dtype, ("e", 8) if dtype in BYTE_FLOATS else ("f", 0)
    )
    if code == "e" and abs(number) > 65504:
        number = math.copysign(math.inf, number)
    return int.from_bytes(struct.pack(f"<{code}", number), "little", signed=True) >> dropped


@dataclass(frozen=True)
class Operand:
    dtype: str
    # "python", "static", "run time" or "vector"
    form: str

    def text(self, numbers: list[Number]) -> str:
        """A vector takes all the numbers, and a scalar the first."""
        bits = [str(bits_of(self.dtype, number)) for number in numbers]
        return {
            "python": f"({numbers[0]!r})",
            "static": f"{self.dtype}({numbers[0]!r})",
            "run time": f"run_time(zero, {self.dtype}, {bits[0]})",
            "vector": f"vector(zero, {self.dtype}, {', '.join(bits)})",
        }[self.form]

    def any(self, rng: Random) -> str:
        return self.text([any_number(rng, self.dtype) for _ in range(4)])

    def among(self, rng: Random, numbers: list[Number]) -> str:
        return self.text([as_kind(self.dtype, rng.choice(numbers)) for _ in range(4)])


def operand(
    rng: Random, dtype: str, forms: tuple[str, ...] = ("static", "run time", "vector")
) -> Operand:
    return Operand(dtype, "python" if dtype in PYTHON_TYPES else rng.choice(forms))
