"""A kernel with its arguments. Both compilers read this file, and so see the same program."""

from collections.abc import Callable
from typing import Any

import cutlass.cute as cute
from cutlass.cute.runtime import make_fake_stream, make_fake_tensor


class Tensor:
    """A compact tensor, 16-byte aligned. `order` lists its modes from the one of stride 1.

    Unless it is `static`, the compilers know only that mode, and that its extent is a multiple
    of 16 bytes. The kernel writes an `output`; the others hold random numbers.
    """

    def __init__(
        self,
        dtype: Any,
        shape: tuple[int, ...],
        order: tuple[int, ...] | None = None,
        *,
        static: bool = False,
        output: bool = False,
    ) -> None:
        self.dtype, self.shape, self.static, self.output = dtype, shape, static, output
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
        strides = [1 if leads else cute.sym_int64(divisibility=vector) for leads in is_leading]
        return make_fake_tensor(self.dtype, tuple(shape), tuple(strides), assumed_align=16)


class Scalar:
    """A number that is passed at run time."""

    def __init__(self, dtype: Any, value: float) -> None:
        self.dtype, self.value = dtype, value

    def fake(self) -> Any:
        return self.dtype(self.value)


class Stream:
    def fake(self) -> Any:
        return make_fake_stream()


class Case:
    """Arguments of any other class are constants."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def compile(self, options: str = "") -> Any:
        run_time = (Tensor, Scalar, Stream)
        fakes = [each.fake() if isinstance(each, run_time) else each for each in self.arguments]
        return cute.compile(self.function, *fakes, options=options)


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
