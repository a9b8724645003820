"""Lets CuTe DSL import the libraries' kernels with no PyTorch, and none of their other needs."""

import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

ABSENT = {
    "click",
    "einops",
    "filelock",
    "jinja2",
    "pynvml",
    "requests",
    "tabulate",
    "torch",
    "tqdm",
    "triton",
}
# These compute with PyTorch as they load.
ABSENT |= {"flashinfer.gemm", "quack.blockscaled.operand"}
# Their `__init__` files load every other kernel, and look for a GPU. cutec does run them.
SKIPPED = [
    "flashinfer",
    "flashinfer.gdn_kernels",
    "flashinfer.cute_dsl",
    "flashinfer.norm",
    "flashinfer.quantization",
    "liger_kernel.ops",
]


class Anything(type):
    """A class with every attribute. It is false, and a call gives it back."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        setattr(cls, name, Anything(name, (), {}))
        return getattr(cls, name)

    def __bool__(cls) -> bool:
        return False

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        return cls

    def __instancecheck__(cls, value: Any) -> bool:
        return type(value) is Anything

    def __iter__(cls) -> Any:
        return iter(())

    def __lt__(cls, other: Any) -> bool:
        return False


class Finder(Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name in SKIPPED:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(Path(sys.prefix, "kernels", *name.split(".")))]
            return spec
        is_absent = name in ABSENT or name.split(".")[0] in ABSENT
        return ModuleSpec(name, self, is_package=True) if is_absent else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = Anything(module.__name__, (), {})
        vars(module).update(__getattr__=lambda name: getattr(names, name), __version__="2.11.0")


sys.meta_path.insert(0, Finder())
sys.path.append(str(Path(sys.prefix, "kernels")))
