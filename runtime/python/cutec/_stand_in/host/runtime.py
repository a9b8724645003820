"""`cutlass.runtime`: loading what `export_to_c` wrote."""

from cutec._loading import PathLike
from cutec._stand_in.compiled import ExternalBinaryModule as ExternalBinaryModule


def load_module(file_path: PathLike, *, enable_tvm_ffi: bool = False) -> ExternalBinaryModule:
    return ExternalBinaryModule(file_path)


def find_runtime_libraries(*, enable_tvm_ffi: bool = True) -> list[str]:
    """There are none: a loaded function needs only this package."""
    return []
