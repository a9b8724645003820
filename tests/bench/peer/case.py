"""A kernel with its arguments. Both compilers read this file, and so see the same program."""

from collections.abc import Callable
from typing import Any

import cutlass.cute as cute
from cutlass.cute.runtime import make_fake_stream, make_fake_tensor


class Tensor:
    """A compact tensor, 16-byte aligned. `order` lists its modes from the one of stride 1.

    Unless it is `static`, the compilers know only that mode, that its extent is a multiple of
    16 bytes, and the extents of the `known` modes. The kernel writes an `output`. Each holds random
    numbers: normal ones, or whole ones from 0 to `below`.
    """

    def __init__(
        self,
        dtype: Any,
        shape: tuple[int, ...],
        order: tuple[int, ...] | None = None,
        *,
        static: bool = False,
        known: tuple[int, ...] = (),
        output: bool = False,
        below: int | None = None,
    ) -> None:
        self.dtype, self.shape, self.static, self.output = dtype, shape, static, output
        self.known, self.below = known, below
        self.order = order or tuple(reversed(range(len(shape))))
        self.strides, step = [0] * len(shape), 1
        for mode in self.order:
            self.strides[mode] = step
            step *= shape[mode]

    def fake(self) -> Any:
        if self.static:
            return make_fake_tensor(self.dtype, self.shape, tuple(self.strides), assumed_align=16)
        vector = 128 // self.dtype.width
        is_leading = [mode == self.order[0] for mode in range(len(self.shape))]
        shape = [cute.sym_int(divisibility=vector if leads else 1) for leads in is_leading]
        shape = [self.shape[mode] if mode in self.known else n for mode, n in enumerate(shape)]
        strides = [1 if leads else cute.sym_int64(divisibility=vector) for leads in is_leading]
        return make_fake_tensor(self.dtype, tuple(shape), tuple(strides), assumed_align=16)


class Scalar:
    """A number that is passed at run time."""

    def __init__(self, dtype: Any, value: float) -> None:
        self.dtype, self.value = dtype, value

    def fake(self) -> Any:
        return self.dtype(self.value)


class Stream:
    """If it `ends_varargs`, cutec's export takes it and the arguments before it as one tuple."""

    def __init__(self, ends_varargs: bool = False) -> None:
        self.ends_varargs = ends_varargs

    def fake(self) -> Any:
        return make_fake_stream()


RUN_TIME = (Tensor, Scalar, Stream)


class Case:
    """Arguments of any other class are constants."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def compile(self, options: str = "") -> Any:
        fakes = [each.fake() if isinstance(each, RUN_TIME) else each for each in self.arguments]
        return cute.compile(self.function, *fakes, options=options)


class Wrapped(Case):
    """A call that also gets `stream=`. Its constants are no part of the compiled signature."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        def call(*values: Any) -> None:
            given = iter(values)
            merged = [next(given) if isinstance(each, RUN_TIME) else each for each in arguments]
            function(*merged, stream=next(given))

        def entry(*values: Any) -> None:
            call(*values)

        run_time = [each for each in arguments if isinstance(each, RUN_TIME)]
        super().__init__(cute.jit(entry), *run_time, Stream(ends_varargs=True))


class Example(Case):
    """An export, whose annotations say what the compilers know of its arguments."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        super().__init__(function, *arguments, Stream())

    def compile(self, options: str = "") -> Any:
        is_stand_in = hasattr(self.function, "compile")
        return self.function.compile(options) if is_stand_in else self.function


type Maker = Callable[[], Case]

CASES: dict[str, tuple[str, Maker]] = {}


def case(target: str) -> Callable[[Maker], Maker]:
    """Adds a case under its function's name. That imports the kernel, so no other case pays."""

    def add(make: Maker) -> Maker:
        CASES[make.__name__] = (target, make)
        return make

    return add
