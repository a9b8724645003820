"""What only a GPU can answer: rounded functions, contraction, narrow floats and atomics.

A case hashes its result over a sweep of operands.
"""

import itertools
from random import Random

from programs import Case

from . import _departures as departures
from . import _operands
from ._operands import BYTE_FLOATS, FLOATS, INTEGERS

RECORDED = 0

PRELUDE = f"""{_operands.PRELUDE}
math, arch = cute.math, cute.arch

def noise(dtype, seed):
    \"\"\"Any bits, or for half of the floats a number from -8 to 8.\"\"\"
    bits = Int64(seed) * 0x5851F42D4C957F2D
    bits = (bits ^ bits >> 29) * 0x2545F4914F6CDD1D
    if not dtype.is_float:
        return dtype(bits >> 7)
    near = dtype(Float32(Int32(bits >> 20)) / 2**28) if dtype.width > 8 else None
    wild = WORDS[dtype.width](bits >> 64 - dtype.width).bitcast(dtype)
    return wild if near is None else cutlass.select_(seed // 16 % 2 == 1, wild, near)

def noises(dtype, seed):
    return registers(dtype, [noise(dtype, seed + lane) for lane in range(4)]).load()

def mixed(digest, x):
    for each in [x[i] for i in range(4)] if isinstance(x, cute.TensorSSA) else [x]:
        digest = digest * 1000003 + bits_of(each)
    return digest
"""

ROUNDED = """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p
log2 rcp rsqrt sin sinh sqrt tan tanh""".split()
EXPRESSIONS = [
    *[f"math.{name}(a{fast})" for name in ROUNDED for fast in ("", ", fastmath=True")],
    *[f"math.{name}(a)" for name in ("floor", "ceil", "round", "roundeven", "trunc")],
    *[f"math.{name}(a, b)" for name in ("atan2", "pow", "rem", "mod", "floordiv", "min", "max")],
    *[f"math.{name}(a, b, fastmath=True)" for name in ("pow", "div")],
    *[f"a ** type_of_a({power})" for power in (2, 3, 6, 7, 8, -1, 0.5, -0.5, 0.75)],
    *["a * b + c", "a * b - c", "c - a * b", "a * b + c * a", "a * b * c + a", "math.fma(a, b, c)"],
    *["a / b", "a // b", "abs(a) % abs(b)", "a**b", "min(a, b)", "max(a, b)", "a * 0.1 + 3"],
    *["(a * b + c) / (a * b)", "(a * b - c) / (a * b + a)"],
    *["math.clamp(a, b, c)", "math.fpowi(a, 7)", "math.fpowi(a, -2)"],
]
OF_FLOAT32 = [
    *[
        f"math.{name}(a, approx=True, ftz={ftz})"
        for name in ("exp2", "log2", "sin", "cos", "sqrt", "rsqrt", "rcp")
        for ftz in (False, True)
    ],
    *[f"math.div(a, b, {option}=True)" for option in ("approx", "full", "ftz")],
    *["math.tanh(a, approx=True)", "math.abs(a, ftz=True)", "math.max(a, b, ftz=True)"],
    *["arch.exp(a)", "arch.exp2(a)", "arch.rcp_approx(a)", "arch.fmax(a, b)"],
]
REDUCTIONS = [f"a.reduce(ReductionOp.{op}, 1.0, 0)" for op in ("ADD", "MUL", "MIN", "MAX")]


def sweep(rng: Random, expression: str, dtype: str, make: str) -> Case:
    return f"""\
digest = Int64(0)
for i in cutlass.range(zero + 2048):
    a, b, c = [{make}({dtype}, {rng.getrandbits(20) * 32} + i * 16 + 4 * k) for k in (0, 1, 2)]
    digest = mixed(digest, {expression.replace("type_of_a", dtype)})
show(digest)"""


def update(rng: Random, call: str, element: str, value: str) -> Case:
    """The memory afterwards shows the width and kind of the access."""
    return f"""\
words = arch.alloc_smem(Int64, 1, 8)
memory = cute.make_tensor(words, 1)
memory[0] = Int64(zero) + {rng.getrandbits(62)}
arch.{call}(cute.recast_ptr(words, dtype={element}), {value})
arch.barrier()
show(memory[0])"""


def cases(rng: Random, count: int) -> list[Case]:
    """About 900 cases take each once."""
    forms = ("noise", "noises")
    made = [
        sweep(rng, *each)
        for each in itertools.product(EXPRESSIONS, FLOATS, forms)
        if departures.is_same_function(*each[:2])
    ]
    made += [sweep(rng, each, "Float32", "noise") for each in OF_FLOAT32]
    made += [sweep(rng, each, dtype, "noises") for each in REDUCTIONS for dtype in FLOATS]
    for narrow, wide, form in itertools.product([*BYTE_FLOATS], ["Float16", "Float32"], forms):
        made += [
            sweep(rng, f"a.to({narrow})", wide, form),
            sweep(rng, f"a.to({wide})", narrow, form),
        ]
    made += [sweep(rng, "a.to(TFloat32)", "Float32", form) for form in forms]
    made += [
        sweep(rng, f"a.to({to})", of, "noises") for to in FLOATS for of in [*FLOATS, *INTEGERS]
    ]
    for op, dtype in itertools.product(["-", "abs"], INTEGERS):
        made.append(f"show({op}(run_time(zero, {dtype}, {-(1 << INTEGERS[dtype] - 1)})))")
    values = ["1", "-1", "Uint32(zero - 1)", "Int64(zero - 1)", "Uint64(Int64(zero - 1))"]
    for element in ("Int32", "Uint32", "Int64", "Float32"):
        for call in ("store", "atomic_add", "atomic_max", "atomic_min", "atomic_exch"):
            made.append(update(rng, call, element, rng.choice(values)))
        made += [update(rng, call, element, "1.5") for call in ("store", "atomic_add")]
    return rng.sample(made, min(count, len(made)))
