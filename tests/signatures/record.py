"""Run by CuTe DSL's Python: prints its public names, with their parameters."""

import importlib
import inspect
import warnings
from collections.abc import Iterator
from enum import Enum
from operator import attrgetter
from types import ModuleType
from typing import Any

import cutlass
from describe import describe

MODULES = """
cute cute.arch cute.core cute.dsmem cute.math cute.runtime cute.tensor cute.typing cute.nvgpu
cute.nvgpu.common cute.nvgpu.cpasync cute.nvgpu.tcgen05 cute.nvgpu.warp cute.nvgpu.warpgroup
base_dsl.enums base_dsl.typing block memory pipeline tensor_utils utils utils.blackwell_helpers
utils.blockscaled_layout utils.distributed utils.gemm.sm100 utils.hopper_helpers
utils.mixed_input_helpers vector cutlass_dsl experimental.cuda experimental.primitives
experimental.task_scheduling utils.rubin_helpers
""".split()


def find(path: str) -> Any:
    return attrgetter(path)(cutlass)


def load(prefix: str) -> Any:
    try:
        return importlib.import_module(f"cutlass.{prefix}".rstrip("."))
    except ModuleNotFoundError:
        return find(prefix.rstrip("."))


def public_names(module: ModuleType) -> list[str]:
    own = [name for name, value in vars(module).items() if _home(value) == module.__name__]
    return sorted(
        {
            name
            for name in getattr(module, "__all__", own)
            if name[0] != "_" and hasattr(module, name)
        }
    )


def _home(value: object) -> str:
    return getattr(value, "__module__", None) or ""


def members(cls: type, seen: set[object]) -> Iterator[str]:
    """An enumeration's members, or the methods that no class listed before has."""
    if issubclass(cls, Enum):
        yield from cls.__members__
    for name in sorted({name for base in cls.__mro__ for name in vars(base)}):
        method = inspect.unwrap(getattr(cls, name, print))
        method = getattr(method, "__func__", method)
        is_public = not name.startswith("_") and "._mlir" not in _home(method)
        if is_public and inspect.isfunction(method) and method not in seen:
            seen.add(method)
            yield name


def main() -> None:
    warnings.simplefilter("ignore")
    seen: set[object] = set()
    for prefix in ["", *[f"{name}." for name in MODULES]]:
        for name in public_names(load(prefix)):
            path = prefix + name
            found = find(path)
            if isinstance(found, ModuleType) or "._mlir." in _home(found):
                continue
            if not callable(found) or not _home(found).startswith("cutlass") or id(found) in seen:
                print(path)
                continue
            seen.add(id(found))
            print(path if _is_opaque(found) else describe(path, _unwrapped(found)))
            for member in members(found, seen) if isinstance(found, type) else ():
                print(describe(f"{path}.{member}", getattr(found, member)))


def _unwrapped(found: Any) -> Any:
    """A class that only warns of its new place has its base's parameters."""
    for each in found.__mro__[:-1] if isinstance(found, type) else ():
        if each.__name__ == found.__name__ and "(*args **kwargs)" not in describe("", each):
            return each
    return found


def _is_opaque(found: object) -> bool:
    """Whether only the library itself calls it."""
    return isinstance(found, type) and (issubclass(found, Enum) or inspect.isabstract(found))


main()
