import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from typing import ClassVar

from cutec import _native

_ENV_USE_TVM_FFI = "CUTLASS_OPERATORS_USE_TVM_FFI"
_ENV_DSL_ENABLE_TVM_FFI = "CUTE_DSL_ENABLE_TVM_FFI"
_parse_bool_env = _native.read_boolean


class GlobalOptions:
    """The process's options: every call gives the same object. The first reads the environment."""

    _instance: ClassVar["GlobalOptions | None"] = None
    __slots__ = ()

    def __new__(cls) -> "GlobalOptions":
        if cls._instance is None:
            if warning := _native.read_options(find_spec("tvm_ffi") is not None):
                warnings.warn(warning, stacklevel=2)
            cls._instance = super().__new__(cls)
        return cls._instance

    @property
    def use_tvm_ffi(self) -> bool:
        """Whether tensors are taken through apache-tvm-ffi."""
        return _native.use_tvm_ffi()

    @use_tvm_ffi.setter
    def use_tvm_ffi(self, value: bool) -> None:
        _native.set_use_tvm_ffi(bool(value), find_spec("tvm_ffi") is not None)

    def save(self) -> dict[str, bool]:
        return {"use_tvm_ffi": self.use_tvm_ffi}

    def restore(self, inp: Mapping[str, bool]) -> None:
        self.use_tvm_ffi = inp["use_tvm_ffi"]
