import collections
import functools
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cutec import _native
from cutec._native import Function, TargetSm

type PathLike = str | os.PathLike[str]

# The wheel's compiler is in its environment's bin, which need not be on the PATH.
_packages = Path(__file__).parent.parent
if (
    _packages.match("lib*/python*/*-packages")
    and (_own := _packages.parents[2] / "bin/cutec").exists()
):
    _native.set_default_compiler(str(_own))


class CompileError(RuntimeError):
    """A function under `python -m cutec` did not compile. The text is the compiler's diagnostics."""


class CompileWarning(UserWarning):
    """A warning from the compiler, with its place in the `.cute` file."""


def show_messages(printed: str, diagnostics: str) -> None:
    """The library calls this with what a compile wrote, even if that is now in the cache."""
    print(printed, end="")
    # A line that quotes the source starts with its number and a bar.
    for text in re.split(r"^(?![ \d]* \|)(?=.*\bwarning: .*\]$)", diagnostics, flags=re.MULTILINE):
        if text.strip():
            own = os.path.dirname(__file__) + os.sep
            warnings.warn(text.rstrip(), CompileWarning, stacklevel=2, skip_file_prefixes=(own,))


@functools.cache
def _struct_type(name: str, fields: tuple[str, ...]) -> Callable[..., tuple[object, ...]]:
    return collections.namedtuple(name, fields, rename=True)


def make_struct(name: str, fields: dict[str, object]) -> tuple[object, ...]:
    """The library calls this for a result or a default. A tuple has no name."""
    values = fields.values()
    return _struct_type(name, tuple(fields))(*values) if name.isidentifier() else tuple(values)


def to_target(target: TargetSm | str | int) -> TargetSm:
    if isinstance(target, TargetSm):
        return target
    if not isinstance(target, str | int):
        raise TypeError(f"expected a target such as 90 or '90a', not {type(target).__name__}")
    return TargetSm(str(target))


class Module:
    """A file's exports, as attributes. `module["name"]` reaches one of any name."""

    def __init__(self, functions: Iterable[Function]) -> None:
        vars(self).update({function.name: function for function in functions})

    def __getitem__(self, name: str) -> Function:
        function: Function = vars(self)[name]
        return function

    def __getattr__(self, name: str) -> Function:
        raise AttributeError(f"there is no export {name!r}; the file has {list(vars(self))}")


def load(
    path: PathLike,
    *,
    arch: TargetSm | str | int | None = None,
    include_dirs: Iterable[PathLike] = (),
    defines: Mapping[str, object] | None = None,
    line_info: bool = False,
) -> Module:
    """Compiles a file through the cache, by default for the current device.

    A `.module` file, from `cutec --emit module`, is loaded as it is.
    """
    if Path(path).suffix == ".module":
        if include_dirs or defines or line_info:
            raise TypeError(
                "a .module file is already compiled, so it takes no includes, defines or line_info"
            )
        return Module(_native.load_module(Path(path).read_bytes()))
    if isinstance(include_dirs, str):
        raise TypeError("include_dirs takes a list of folders, not one string")
    compiled = _native.compile_file(
        str(Path(path).resolve(strict=True)),
        TargetSm.of_device() if arch is None else to_target(arch),
        [os.path.abspath(folder) for folder in include_dirs],
        {name: str(value) for name, value in (defines or {}).items()},
        line_info,
    )
    return Module(_native.load_module(compiled))


def use_simulator(
    arch: TargetSm | str | int = "sm_90a",
    *,
    multiprocessors: int = 0,
    seed: int = 0,
    schedules: int = 1,
    keep_going: bool = False,
    strict: bool = False,
) -> None:
    """Runs every later call of this process on the CPU, on tensors in host memory.

    With no `multiprocessors`, the simulated device has as many as a real one. The other options
    are those of `cutec run`.
    """
    _native.use_simulator(to_target(arch).cc, multiprocessors, seed, schedules, keep_going, strict)


@contextmanager
def unwritten(tensor: object) -> Iterator[None]:
    """In the simulator, calls inside find written in the tensor only what they write.

    On a GPU it does nothing.
    """
    _native.mark_unwritten(tensor, True)
    try:
        yield
    finally:
        _native.mark_unwritten(tensor, False)
