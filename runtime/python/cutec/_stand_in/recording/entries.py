"""The library's own objects, written as a program would make them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cutec._stand_in import library
from cutec._stand_in.recording.text import enclosed, keywords

if TYPE_CHECKING:
    from cutec._stand_in.recording.values import Values


def _call(values: "Values", callee: str, *args: Any, **options: Any) -> str:
    """An option that is None is left out."""

    def text(value: Any, hint: str = "") -> str:
        return values.of(values.transcript.describe(value), hint)

    given = {name: text(value) for name, value in options.items() if value is not None}
    return enclosed(f"{callee}(", [*map(text, args), *keywords(given)])


def _space(name: str, default: str) -> Any:
    return None if name == default else library.module("cutlass").AddressSpace[name]


def _size(values: "Values", size: Any) -> str:
    number = values.transcript.describe(size)[1]
    step = size.divisibility if size.divisibility > 1 else None
    text = _call(values, f"cute.sym_int{size.width}", divisibility=step, symbol=size.symbol)
    is_shared = values.transcript.mentions[number] > 1
    return values.assign(number, size.symbol or "size", text) if is_shared else text


def _tensor(values: "Values", fake: Any) -> str | None:
    if fake.read_only or fake.is_output:
        return None
    options = {"memspace": _space(fake.space, "gmem"), "assumed_align": fake.assumed_align}
    if fake.declared_stride is not None and not fake.any_length:
        plain = type(fake)(fake.dtype, fake.shape, fake.declared_stride, None)
        if plain.order == fake.order:
            make = "cute.runtime.make_fake_tensor"
            return _call(values, make, fake.dtype, fake.shape, fake.declared_stride, **options)
    # A compact tensor's order decides the strides that the header gives by default.
    cls = values.of(values.transcript.describe(type(fake)))
    parts = (
        fake.dtype,
        fake.shape,
        fake.declared_stride,
        fake.order,
        fake.assumed_align,
        fake.space,
    )
    return _call(values, cls, *parts, fake.use_32bit_stride, *[True] * fake.any_length)


def _compiler(values: "Values", compiler: Any) -> str:
    for_python = ("EnableTVMFFI", "GPUArch", "DumpDir", "KeepPTX", "KeepCUBIN", "KeepSASS")
    options = [
        _call(values, values.of(values.transcript.describe(cls)), option.value)
        for cls, option in compiler._options.items()
        if cls.__name__ not in for_python
    ]
    return enclosed("cute.compile[", options, "]") if options else "cute.compile"


def _pointer(values: "Values", fake: Any) -> str:
    options = {"mem_space": _space(fake.space, "generic"), "assumed_align": fake.assumed_align}
    return _call(values, "cute.runtime.nullptr", fake.dtype, **options)


_WRITERS: dict[str, Callable[["Values", Any], str | None]] = {
    "SymInt": _size,
    "FakeTensor": _tensor,
    "FakePointer": _pointer,
    "CompileCallable": _compiler,
    "CUstream": lambda values, stream: "cute.runtime.make_fake_stream()",
    "ImplicitStream": lambda values, stream: "cute.runtime.make_fake_stream()",
    "MemRange": lambda values, x: _call(values, "cute.struct.MemRange", x.dtype, x.size),
    "Align": lambda values, x: _call(values, "cute.struct.Align", x.dtype, x.align),
}


def write(values: "Values", value: Any) -> str | None:
    """None if it has no such form."""
    name = library.name_of(type(value))
    return _WRITERS[name[1]](values, value) if name and name[1] in _WRITERS else None
