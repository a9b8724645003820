"""Makes a call of an export one of XLA's custom calls. runtime/python/xla.cpp runs it."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from cutec import _native
from cutec._native import Function, Parameter
from cutec._tensors import to_numeric

# By whether XLA may record the call in a CUDA graph.
TARGETS = {True: "cutec_call", False: "cutec_call_uncaptured"}


class Buffer(NamedTuple):
    """A tensor's argument: an array, or the shape and type of a new one."""

    array: Any
    # The array's dimensions as they lie in memory, from the slowest.
    order: Sequence[int]
    # For each of the parameter's modes, the array's dimension.
    modes: Sequence[int]
    is_returned: bool


@functools.cache
def register() -> None:
    *on_gpu, on_host = _native.xla_handlers()
    for target, handler in zip(TARGETS.values(), on_gpu):
        jax.ffi.register_ffi_target(target, handler, platform="CUDA")
        jax.ffi.register_ffi_target(target, on_host, platform="cpu")


def _is_half_byte(dtype: Any) -> bool:
    return jnp.dtype(dtype).name in ("int4", "float4_e2m1fn")


def _stored_type(buffer: Buffer) -> Any:
    shape = [buffer.array.shape[dimension] for dimension in buffer.order]
    if not _is_half_byte(buffer.array.dtype):
        return jax.ShapeDtypeStruct(shape, buffer.array.dtype)
    if not shape or shape[-1] % 2:
        raise ValueError(f"the rows of a 4-bit array must fill whole bytes, unlike {tuple(shape)}")
    return jax.ShapeDtypeStruct((*shape[:-1], shape[-1] // 2), jnp.uint8)


def _stored(buffer: Buffer) -> Any:
    """The row-major array that has the buffer's bytes. XLA copies nothing if it can."""
    array = jnp.transpose(buffer.array, buffer.order)
    if not _is_half_byte(array.dtype):
        return array
    return jax.lax.bitcast_convert_type(array.reshape(*_stored_type(buffer).shape, 2), jnp.uint8)


def _restored(stored: Any, buffer: Buffer) -> Any:
    if _is_half_byte(buffer.array.dtype):
        halves = jax.lax.bitcast_convert_type(stored, buffer.array.dtype)
        stored = halves.reshape(*stored.shape[:-1], 2 * stored.shape[-1])
    return jnp.transpose(stored, np.argsort(buffer.order).tolist())


def _scalar_recipe(parameter: Parameter, value: Any) -> list[int]:
    if isinstance(value, jax.core.Tracer):
        raise TypeError(
            f"{parameter.name}: a number must be known while JAX traces; "
            "name it in `static_argnames`, or make it a tensor"
        )
    return _native.xla_scalar_recipe(parameter, value)


def call(
    export: Function,
    values: Sequence[Any],
    *,
    module: bytes | None = None,
    capturable: bool = True,
    has_side_effect: bool = False,
) -> list[Any]:
    """Takes a value for each parameter of a flattened export, and gives the returned buffers.

    With its `module`, the computation can run in a process that has not loaded that.
    """
    register()
    key, entry = _native.xla_identity(export)
    pairs = [(p, value) for p, value in zip(export.parameters, values) if p.kind != "stream"]
    buffers = [value for _, value in pairs if isinstance(value, Buffer)]
    operand_count = sum(not isinstance(x.array, jax.ShapeDtypeStruct) for x in buffers)
    operands, results, aliases, recipe = list[Any](), list[Buffer](), {}, [entry]
    for parameter, value in pairs:
        if not isinstance(value, Buffer):
            recipe += _scalar_recipe(parameter, value)
            continue
        is_new = isinstance(value.array, jax.ShapeDtypeStruct)
        position = len(operands)
        if not is_new:
            operands.append(_stored(value))
        # XLA copies an operand that is written, unless nothing else needs it.
        if value.is_returned:
            if not is_new:
                aliases[position] = len(results)
            position = operand_count + len(results)
            results.append(value)
        dtype = to_numeric(jnp.dtype(value.array.dtype).name)
        recipe += [position, dtype.value, *[value.order.index(each) for each in value.modes]]
    custom_call = jax.ffi.ffi_call(
        TARGETS[capturable],
        [_stored_type(each) for each in results],
        has_side_effect=has_side_effect,
        vmap_method="sequential",
        input_output_aliases=aliases,
    )
    attributes = {"key": key, "recipe": np.array(recipe, np.uint64)}
    made = custom_call(*operands, **attributes, **({"module": module} if module else {}))
    return [_restored(x, buffer) for x, buffer in zip(made, results)]
