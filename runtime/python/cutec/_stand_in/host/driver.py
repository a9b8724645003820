"""`cutlass.cuda`: the few driver calls that programs make through CuTe DSL."""

import importlib
from typing import Any

from cutec import _native
from cutec._frameworks import stream_handle
from cutec._stand_in import library, settings

_MAJOR, _MINOR = 75, 76


def __getattr__(name: str) -> Any:
    if name != "cuda":
        raise AttributeError(name)
    return importlib.import_module("cuda.bindings.driver")


def get_device_attribute(attribute: Any, device_id: int = 0) -> int:
    return _native.device_attribute(int(attribute), device_id)


def attribute_for(hardware: Any, attribute: int) -> int:
    return _native.device_attribute(attribute, hardware._device_id)


def get_compute_capability_major_minor(device_id: int = 0) -> tuple[int, int]:
    return get_device_attribute(_MAJOR, device_id), get_device_attribute(_MINOR, device_id)


def make_stream(handle: int) -> Any:
    """That of `cuda.bindings` if it is installed, so that its functions take it."""
    try:
        return __getattr__("cuda").CUstream(handle)
    except ImportError:
        return library.module("cutec._driver").CUstream(handle)


def default_stream() -> Any:
    return make_stream(0)


def checkCudaErrors(result: tuple[Any, ...]) -> Any:
    """What a call of `cuda.bindings` gives after its status."""
    status, *values = result
    if int(status):
        raise library.module("cutlass.base_dsl.common").DSLCudaRuntimeError(status.name)
    return tuple(values) if len(values) > 1 else next(iter(values), None)


def initialize_cuda_context(device_id: int = 0, flags: int = 0) -> Any:
    """Makes the device's primary context current, which is the one that frameworks use."""
    if settings.simulated:
        return None
    driver = __getattr__("cuda")
    checkCudaErrors(driver.cuInit(0))
    device = checkCudaErrors(driver.cuDeviceGet(device_id))
    context = checkCudaErrors(driver.cuDevicePrimaryCtxRetain(device))
    checkCudaErrors(driver.cuCtxSetCurrent(context))
    return context


def stream_sync(stream: Any) -> None:
    if not settings.simulated:
        checkCudaErrors(__getattr__("cuda").cuStreamSynchronize(stream_handle(stream)))
