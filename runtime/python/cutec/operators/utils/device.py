import importlib
import os
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any

from cutec import _native
from cutec._frameworks import stream_handle
from cutec.operators.arch import TargetLike, TargetSm
from cutec.operators.status import Status, require

_L2_CACHE_SIZE, _MAJOR, _MINOR = 38, 75, 76  # The driver's numbers for these attributes.


def _bindings(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(f"cuda.bindings.{name}")
    except ImportError:
        return None


def check_cuda_errors(result: Sequence[Any]) -> Any:
    """Takes what a function of `cuda.bindings` returns, and gives what follows the error code."""
    error, *values = result
    if error.value:
        raise RuntimeError(f"CUDA error: {error.name}")
    return tuple(values) if len(values) > 1 else next(iter(values), None)


def device_cc(device: int | None = None) -> int:
    if device is None:
        return TargetSm.of_device().cc
    return 10 * _native.device_attribute(_MAJOR, device) + _native.device_attribute(_MINOR, device)


def device_l2_cache_size(device: int | None = None) -> int:
    return _native.device_attribute(_L2_CACHE_SIZE, device or 0)


def device_or_env_target_sm(device: int | None = None, env_var: str = "CUTE_DSL_ARCH") -> TargetSm:
    """The variable's if it is set, and otherwise the device's."""
    named = os.environ.get(env_var)
    try:
        return TargetSm(named) if named else TargetSm(cc=device_cc(device))
    except ValueError as error:
        raise ValueError(f"Invalid {env_var}: {error}") from error


def device_or_env_supports(requested_targets: TargetLike | Iterable[TargetLike]) -> Status:
    """Whether code for one of these targets runs here."""
    one = isinstance(requested_targets, str) or not isinstance(requested_targets, Iterable)
    targets: Any = [requested_targets] if one else requested_targets
    try:
        own = device_or_env_target_sm()
        return require(own.supports_operators_from(targets), f"{own} does not support {targets}")
    except (RuntimeError, ValueError) as error:
        return Status.fail(f"Failed to get device or CUTE_DSL_ARCH: {error}")


def to_cuda_stream(stream: Any, skip_if_ffi: bool = True) -> Any:
    """A `CUstream` of `cuda.bindings`, or without that package the handle. Any call takes either."""
    handle, driver = stream_handle(stream), _bindings("driver")
    return driver.CUstream(handle) if driver else handle


def get_cuda_version() -> tuple[int, int] | None:
    """That of the runtime in `cuda.bindings`, if there is one."""
    try:
        runtime: Any = _bindings("runtime")
        return divmod(int(check_cuda_errors(runtime.cudaRuntimeGetVersion())) // 10, 100)
    except (AttributeError, RuntimeError):
        return None
