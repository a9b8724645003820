"""What a failed compile raises."""

import functools

from cutec._loading import CompileError
from cutec._stand_in import library


@functools.cache
def _error_class() -> type[CompileError]:
    """Programs catch CuTe DSL's classes."""
    common = library.module("cutlass.base_dsl.common")
    bases = (common.DSLUserCodeError, common.DSLRuntimeError, CompileError)
    return type("CompileError", bases, {"__module__": "cutec"})


def compile_error(text: str) -> CompileError:
    return _error_class()(text)
