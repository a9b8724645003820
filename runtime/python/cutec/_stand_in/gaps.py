"""What a program gets for a part of CuTe DSL that cutec lacks. The compiler has the same rules.

Code that only tries a name finds none. Code that counts on it gets a `Missing`, since a library
imports far more than one kernel needs.
"""

import importlib.abc
import itertools
import sys
from types import FrameType, ModuleType
from typing import Any

from cutec._stand_in import library, primitives


def _is_in_handler(frame: FrameType) -> bool:
    """Whether an `except` is around it. `with`, `finally` and generators have handlers too."""
    import dis

    code: Any = dis.Bytecode(frame.f_code)
    offset = frame.f_lasti
    while entry := next((x for x in code.exception_entries if x.start <= offset < x.end), None):
        names = [each.opname for each in code if each.offset >= entry.target]
        names = list(itertools.takewhile(lambda name: name != "RERAISE", names))
        if "CHECK_EXC_MATCH" in names or names[:2] == ["PUSH_EXC_INFO", "POP_TOP"]:
            return True
        if entry.target <= offset:
            break
        offset = entry.target
    return False


def counts_on(frame: FrameType, *operations: str) -> bool:
    """Whether the program's frame is at one of these operations, with nothing to catch a failure."""
    from opcode import opname

    return (
        library.module_with(frame.f_globals) is None
        and opname[frame.f_code.co_code[frame.f_lasti]] in operations
        and not _is_in_handler(frame)
    )


def is_absent(name: str, frame: FrameType) -> bool:
    """Of a name that no list has. CuTe DSL may have any private one."""
    is_private = name.startswith("_") and not counts_on(frame, "LOAD_ATTR", "IMPORT_FROM")
    return name.startswith("__") or is_private


class _AbsentModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if is_absent(name, sys._getframe(1)):
            raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")
        return primitives.Missing(f"{self.__name__}.{name}")


class Absent(importlib.abc.Loader):
    """Loads a module of which cutec provides nothing."""

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        frame: Any = sys._getframe(1)
        while frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        if _is_in_handler(frame):
            raise ModuleNotFoundError(f"cutec does not provide `{spec.name}`", name=spec.name)
        return _AbsentModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        library.add_module(module, module.__name__)
