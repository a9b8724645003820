"""Each kind of Python object reaches a kernel with the value that CPython gives it."""

import abc
import collections
import contextlib
import dataclasses
import enum
import functools
import math
import operator
import os
import string
import types
import typing

import cutlass
import cutlass.cute as cute
import numpy as np
from cutlass.cute.runtime import from_dlpack

SCALE = 3
TABLE = {"a": (1, 2), cutlass.Float32: 5}
NOTHING = object()


class Mode(enum.IntEnum):
    ADD = 4
    MUL = enum.auto()

    def twice(self):
        return 2 * self


class Colour(enum.Enum):
    RED = "red"
    CRIMSON = "red"


class Operand(enum.Enum):
    key = 3
    value = 4


class Bits(enum.Flag):
    A = 1
    B = 2


class Tile(typing.NamedTuple):
    rows: int
    columns: int = 8

    def area(self):
        return self.rows * self.columns


@dataclasses.dataclass(frozen=True, slots=True)
class Config:
    threads: int = 64
    mode: Mode = Mode.MUL
    extra: tuple = dataclasses.field(default_factory=lambda: (7,))
    limit: typing.ClassVar[int] = 9


class Base(abc.ABC):
    count = 2

    @abc.abstractmethod
    def value(self):
        return 10

    def __init_subclass__(cls):
        cls.count += 1


class Derived(Base):
    def __init__(self):
        self.__hidden = 6
        self.me = [1]

    def value(self):
        return super().value() + self.__hidden

    @property
    def double(self):
        return 2 * self.value()

    @functools.cached_property
    def cached(self):
        return 13

    @staticmethod
    def fixed():
        return 14

    @classmethod
    def counted(cls):
        return cls.count

    def __len__(self):
        return 15


@functools.total_ordering
class Ordered:
    def __init__(self, n):
        self.n = n

    def __lt__(self, other):
        return self.n < other.n

    def __eq__(self, other):
        return self.n == other.n


@cute.struct
class Storage:
    flag: cutlass.Int32
    data: cute.struct.Align[cute.struct.MemRange[cutlass.Float32, 8], 128]


@functools.lru_cache
def memoised(n):
    return n + 1


@functools.singledispatch
def dispatched(value):
    return 1


@dispatched.register
def _(value: str):
    return 2


@contextlib.contextmanager
def managed():
    yield 21


def in_manager():
    with managed() as value:
        return value


def adder(step):
    return lambda value, extra=step: value + step + extra


def imports():
    import os.path
    from collections import OrderedDict

    return len(os.path.join("a", "b")) + len(OrderedDict(a=1))


def handles():
    try:
        return np.dtype("no such type").itemsize
    except TypeError:
        return 22


def quoted():
    return len("""one
        two\\ 'é'""")


def takes_nothing(value=NOTHING):
    return 1 if value is NOTHING else 2


@functools.cache
def remembered():
    return len(history)


history = [1]
remembered()
history.append(2)
np.seterr(over="ignore")
derived, config, ordered = Derived(), Config(), Ordered(3)
first, second = (lambda: 1), (lambda: 2)
counts = collections.defaultdict(int, a=4)
space = types.SimpleNamespace(width=17)
partial = functools.partial(operator.mul, 6)
closures = [adder(1), adder(10)]
size = np.int64(23)
layers, template = collections.ChainMap({"a": 1}, {"b": 2}), string.Template("$a!")

CASES = [
    lambda: SCALE * TABLE["a"][1] + TABLE[cutlass.Float32],
    lambda: Mode.MUL.twice() + len(Mode) + Mode(4),
    lambda: (Colour.CRIMSON is Colour.RED) + len(Colour["RED"].value),
    lambda: (Bits.A | Bits.B).value,
    lambda: Tile(3).area() + Tile(1, 2)._replace(rows=5)[0],
    lambda: config.threads + config.mode + config.extra[0] + config.limit,
    lambda: dataclasses.replace(config, threads=2).threads + (Config() == config),
    lambda: derived.double + derived.cached + derived.fixed() + derived.counted() + len(derived),
    lambda: isinstance(derived, Base) + Derived().value(),
    lambda: (ordered >= Ordered(2)) + 2 * (ordered <= Ordered(2)),
    lambda: Storage.size_in_bytes(),
    lambda: memoised(4) + dispatched(1) + 10 * dispatched("a"),
    in_manager,
    lambda: closures[0](1) + closures[1](1),
    lambda: 10 * first() + second(),
    lambda: counts["a"] + space.width + partial(3) + size,
    lambda: int(np.log2(8)) + np.dtype(np.float16).itemsize + math.gcd(12, 18),
    lambda: int(os.environ["CHOSEN"]) + int(os.getenv("ABSENT", "5")),
    lambda: len(open(os.devnull).read()) + int(abs(complex(3, 4).real)),
    lambda: int(np.isscalar(3)) + len(np.broadcast_shapes((1, 2), (3, 1))),
    lambda: (
        int(np.uint8(200) * np.uint8(2) // np.uint8(3)) + np.ceil(np.log2(100)).astype(int).item()
    ),
    lambda: int(os.path.isfile(os.devnull)) + len(string.Template("$a").substitute(a="xyz")),
    lambda: layers.new_child()["b"] + isinstance(layers, collections.ChainMap),
    lambda: len(template.substitute(a="xyz")) + Operand.key.value,
    lambda: remembered(),
    imports,
    handles,
    quoted,
    takes_nothing,
]


@cute.kernel
def store(y: cute.Tensor, case: cutlass.Constexpr):
    y[0] = cutlass.Int32(case())


@cute.jit
def evaluate(y: cute.Tensor, case: cutlass.Constexpr):
    store(y, case).launch(grid=(1, 1, 1), block=(1, 1, 1))


os.environ["CHOSEN"] = "40"
for index, case in enumerate(CASES):
    y = np.zeros(1, np.int32)
    evaluate(from_dlpack(y), case)
    assert y[0] == case(), (index, y[0], case())
