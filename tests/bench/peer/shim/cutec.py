"""A stand-in for the `cutec` module under CPython, so that CuTe DSL compiles the same files.

With this folder on `sys.path`, importing it lets `import` find `.cute` files too:

    from saxpy import saxpy

    compiled = saxpy.compile(options="--gpu-arch sm_90a")
    compiled(2.0, x, y, stream)

It adds two things that cutec does by itself, both in the imported file's own namespace. A launch
uses the call's stream, and `HardwareInfo`, if imported by that name, answers without a GPU.
"""

import ast
import inspect
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import cutlass
import cutlass.cute as cute
from cuda.bindings.driver import CUstream

_stream: ContextVar[CUstream] = ContextVar("stream")


@dataclass(frozen=True)
class Dim:
    name: str
    divisibility: int = 1
    dtype: Any = cutlass.Int32

    def symbol(self) -> Any:
        make = cute.sym_int64 if self.dtype is cutlass.Int64 else cute.sym_int32
        return make(divisibility=self.divisibility)


@dataclass(frozen=True)
class Aligned:
    bytes: int


class In:
    """A compact, row-major tensor. CuTe DSL has no read-only ones."""

    def __init__(self, dtype: Any, *items: int | Dim | Aligned) -> None:
        self.dtype = dtype
        self.shape = [item for item in items if not isinstance(item, Aligned)]
        alignments = [item.bytes for item in items if isinstance(item, Aligned)]
        self.alignment = max([dtype.width // 8, *alignments])

    def __class_getitem__(cls, items: tuple[Any, ...]) -> "In":
        return cls(*items)

    def fake(self, symbols: dict[Dim, Any]) -> Any:
        shape = [symbols.setdefault(x, x.symbol()) if isinstance(x, Dim) else x for x in self.shape]
        order = tuple(reversed(range(len(shape))))
        return cute.runtime.make_fake_compact_tensor(
            self.dtype, tuple(shape), stride_order=order, assumed_align=self.alignment
        )


class Out(In):
    pass


class Export:
    """`parameters` holds each one's annotation: an `In`, an `Out` or a number's type.

    CuTe DSL stages only what is written `@cute.jit`, so the body cannot branch at run time.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.parameters = inspect.get_annotations(function)
        self.function = function

    def compile(self, options: str = "") -> Any:
        """The result takes the export's arguments, and then a stream."""
        symbols: dict[Dim, Any] = {}
        fakes = [x.fake(symbols) if isinstance(x, In) else x(0) for x in self.parameters.values()]

        def entry(*arguments: Any) -> None:
            _stream.set(arguments[-1])
            self.function(*arguments[:-1])

        stream = cute.runtime.make_fake_stream()
        return cute.compile(cute.jit(entry), *fakes, stream, options=options)


export = Export


def require(condition: Any, message: str, *values: Any) -> None:
    """Checks nothing: CuTe DSL's host code cannot fail a call."""


class HardwareInfo:
    """An H100 SXM, unless `multiprocessors` is set. CuTe DSL's own needs a GPU to compile."""

    multiprocessors = 132

    def get_device_multiprocessor_count(self) -> int:
        return self.multiprocessors

    def get_max_active_clusters(self, cluster_size: int) -> int:
        return self.multiprocessors // cluster_size


def _on_stream(kernel: Callable[..., Any]) -> Callable[..., Any]:
    def bind(*arguments: Any) -> SimpleNamespace:
        def launch(**options: Any) -> None:
            kernel(*arguments).launch(stream=_stream.get(), **options)

        return SimpleNamespace(launch=launch)

    return bind


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        names = vars(module)
        tree = ast.parse(Path(self.path).read_text())
        exec(compile(tree, self.path, "exec"), names)
        for node in tree.body:
            if isinstance(node, ast.FunctionDef):
                if "cute.kernel" in map(ast.unparse, node.decorator_list):
                    names[node.name] = _on_stream(names[node.name])
        if "HardwareInfo" in names:
            names["HardwareInfo"] = HardwareInfo


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for folder in path or sys.path:
            file = Path(folder, name.rpartition(".")[2] + ".cute")
            if file.is_file():
                return spec_from_file_location(name, file, loader=_Loader(name, str(file)))
        return None


sys.meta_path.append(_Finder())
