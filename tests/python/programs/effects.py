"""What compile-time code writes, calls and raises, as CPython would have it."""

import ast
import collections
import itertools
import linecache
import random
import warnings

import cutlass
import cutlass.cute as cute
import numpy as np

import cutec

numbers = itertools.count(5)
log = []


class Unsuitable(ValueError):
    def __init__(self, reason, width):
        super().__init__(reason, width)
        self.width = width


tally, queue, shape = collections.defaultdict(int), collections.deque([10, 20]), [2, 2]


@cute.jit
def takes_turn():
    tally["turns"] += 1
    return tally["turns"] + queue.popleft()


@cute.jit
def passes_changed_list():
    shape[0] = 64
    return np.prod([shape, [2, 2]])


def counter():
    count = 0

    def step():
        nonlocal count
        count += 1

    return step, lambda: count


step, count = counter()


class Stateful:
    def __init__(self):
        self.compiles = 0

    @cute.kernel
    def kernel(self, y):
        total = cutlass.Int32(0)
        for _ in range(y[0]):
            total += next(numbers)
        y[1], y[2], y[3] = total, next(numbers), self.steps

    @cute.jit
    def __call__(self, y):
        self.compiles += 1
        self.dtype, self.layout = y.element_type, y.layout
        step()
        self.steps = count()
        log.append(("compiled", 1.5))
        self.kernel(y).launch()


@cute.jit
def reads_layout(stateful: cutlass.Constexpr):
    print(stateful.layout)


@cute.jit
def rejects(width: cutlass.Constexpr):
    warnings.warn("that is narrow", stacklevel=1)
    raise Unsuitable("too narrow", width)


@cute.jit
def passes_run_time_value(n):
    np.log2(n)


@cute.kernel
def racing(y):
    shared = cute.make_tensor(cute.arch.alloc_smem(cutlass.Int32, 64), 64)
    i = cute.arch.thread_idx()[0]
    shared[i] = i
    y[i] = shared[63 - i]


@cute.jit
def races(y):
    racing(y).launch(block=(64, 1, 1))


def raised(kind, function, *args):
    try:
        function(*args)
    except kind as error:
        return error
    raise AssertionError(f"there was no {kind}")


stateful, y = Stateful(), np.array([3, 0, 0, 0], np.int32)
for turn in 1, 2:
    stateful(y)
    first = 3 + 2 * turn
    assert y.tolist() == [3, 3 * first, first + 1, turn], y
    assert (stateful.compiles, count(), log) == (turn, turn, [("compiled", 1.5)] * turn)
assert stateful.dtype is cutlass.Int32
assert "earlier `cute.compile`" in str(raised(cutec.CompileError, reads_layout, stateful))

with warnings.catch_warnings(record=True) as caught:
    error = raised(Unsuitable, rejects, 3)
assert error.args == ("too narrow", 3) and "raise Unsuitable" in error.__notes__[0]
assert caught[0].category is cutec.CompileWarning and "that is narrow" in str(caught[0].message)

assert error.width == 3
assert (takes_turn(), takes_turn(), tally, list(queue)) == (11, 22, {"turns": 2}, [])
assert "this compile has changed" in str(raised(cutec.CompileError, passes_changed_list))

error = raised(cutlass.DSLRuntimeError, passes_run_time_value, 8)
assert "cannot take a run-time Int32" in str(error) and "np.log2(n)" in str(error)

error = raised(RuntimeError, races, np.zeros(64, np.int32))
assert "effects.py:" in str(error) and "race" in str(error), error

CELL = "@cute.jit\ndef from_cell():\n    return {}\n"
for value in 1, 2:
    text = CELL.format(value)
    linecache.cache["<cell>"] = (len(text), None, text.splitlines(True), "<cell>")
    exec(compile(text, "<cell>", "exec"))
    assert globals()["from_cell"]() == value
exec(CELL.format(3))
assert globals()["from_cell"]() == 3
tree = ast.parse(CELL.format(4))
tree.body[0].body[0].value.value = 5
exec(compile(tree, "<tree>", "exec"))
assert "cannot show the source" in str(raised(cutec.CompileError, globals()["from_cell"]))

# Cython's functions are of a class whose module is not in their package.
assert cute.jit(lambda: int(np.random.default_rng(0).integers(1 << 30)))() == int(
    np.random.default_rng(0).integers(1 << 30)
)


def shuffled():
    items = list(range(8))
    random.Random(1).shuffle(items)
    return items


assert cute.jit(shuffled)() == shuffled()
# This generator has no state to save.
assert cute.jit(lambda: random.SystemRandom().randrange(7, 8))() == 7
