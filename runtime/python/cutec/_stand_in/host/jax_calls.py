"""`cutlass.jax`, which compiles a jit function while JAX traces, and calls it as an export."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from cutec import _native, _xla
from cutec._interface import framework_name
from cutec._stand_in import library
from cutec._stand_in.arguments import numeric_type
from cutec._tensors import to_numeric

# Those of XLA's buffers.
_ALIGNMENT, _HOST_ALIGNMENT = 256, 64


@dataclasses.dataclass(frozen=True)
class TensorSpec:
    """How a kernel sees an array.

    `layout` ranks its dimensions from 0 for the fastest, and `mode` lists them in the kernel's
    order. One number as `divisibility` is for the fastest; where none is given, it is the extent.
    """

    layout: tuple[int, ...] | None = None
    mode: tuple[int, ...] | None = None
    static: bool | None = None
    ptr_assumed_align: int = _ALIGNMENT
    divisibility: tuple[int | None, ...] | int | None = None
    cast: Any = None

    def __post_init__(self) -> None:
        if self.cast is not None:
            raise NotImplementedError("TensorSpec's `cast` is not provided")


TensorMode = TensorSpec


def is_available() -> bool:
    return True


def jax_to_cutlass_dtype(dtype: Any) -> Any:
    return numeric_type(to_numeric(jnp.dtype(dtype).name))


def cutlass_to_jax_dtype(dtype: Any) -> Any:
    return jnp.dtype(framework_name(to_numeric(dtype)))


def cutlass_to_jax_layout_order(layout: Sequence[int] | None) -> tuple[int, ...] | None:
    """From each dimension's rank to the dimensions, slowest first."""
    if layout is None:
        return None
    return tuple(sorted(range(len(layout)), key=layout.__getitem__, reverse=True))


def jax_to_cutlass_layout_order(layout: Sequence[int] | None) -> tuple[int, ...] | None:
    return None if layout is None else tuple(map(layout[::-1].index, range(len(layout))))


def jax_to_cutlass_memory_space(memory_space: str | None) -> Any:
    spaces = library.module("cutlass.cute.enums").AddressSpace
    return spaces.generic if memory_space == "host" else spaces.gmem


def from_dlpack(array: Any, assumed_align: int = _ALIGNMENT) -> Any:
    return library.module("cutlass.cute.runtime").from_dlpack(array, assumed_align)


def register_ffi(version: int | None = None) -> None:
    _xla.register()


def is_ffi_registered(version: int | None = None, *, name: str | None = None) -> bool:
    return _xla.register.cache_info().currsize > 0


def release_compile_cache() -> None:
    """There is nothing to release, as a CUDA graph may launch a kernel at any later time."""


def get_export_disabled_safety_checks() -> tuple[Any, ...]:
    return tuple(map(jax.export.DisabledSafetyCheck.custom_call, _xla.TARGETS.values()))


def _specs(given: Any, arrays: Any, count: int) -> list[TensorSpec]:
    """One for each array, from a flat list of them or a tree like the arrays'."""

    def is_spec(x: Any) -> bool:
        is_mode = isinstance(x, tuple) and bool(x) and all(isinstance(each, int) for each in x)
        return x is None or is_mode or isinstance(x, TensorSpec)

    specs = [None] * count if given is None else jax.tree.leaves(given, is_leaf=is_spec)
    if len(specs) != count:
        places = jax.tree.leaves(arrays, is_leaf=lambda x: x is None)
        if len(specs) != len(places):
            raise ValueError(f"there are {len(specs)} specs for {count} arrays")
        specs = [spec for spec, array in zip(specs, places) if array is not None]
    return [x if isinstance(x, TensorSpec) else TensorSpec(mode=x) for x in specs]


def _buffer(array: Any, spec: TensorSpec, is_returned: bool) -> _xla.Buffer:
    dimensions = list(range(len(array.shape)))
    for name, order in ("layout", spec.layout), ("mode", spec.mode):
        if order is not None and sorted(order) != dimensions:
            raise ValueError(f"the {name} {order} is not a permutation of {dimensions}")
    order = cutlass_to_jax_layout_order(spec.layout) or dimensions
    return _xla.Buffer(array, order, spec.mode or dimensions, is_returned)


def _example(buffer: _xla.Buffer, spec: TensorSpec, static_by_default: bool) -> Any:
    runtime, shape = library.module("cutlass.cute.runtime"), buffer.array.shape
    is_static = static_by_default if spec.static is None else spec.static
    if is_static and not all(isinstance(extent, int) for extent in shape):
        raise ValueError(f"a static tensor cannot have the symbolic shape {shape}")
    stated = spec.divisibility
    if not isinstance(stated, Sequence):
        stated = [stated if at == buffer.order[-1] else None for at in range(len(shape))]
    steps = [
        step or (isinstance(extent, int) and extent) or 1
        for step, extent in zip(stated, shape, strict=True)
    ]
    extents, strides = [], []
    for at in buffer.modes:
        faster = buffer.order[buffer.order.index(at) + 1 :]
        if is_static:
            extents.append(shape[at])
            strides.append(0 if shape[at] == 1 else math.prod(shape[each] for each in faster))
        else:
            extents.append(runtime.sym_int32(steps[at]))
            step = math.prod(steps[each] for each in faster)
            strides.append(runtime.sym_int64(step) if faster else 1)
    dtype = jax_to_cutlass_dtype(buffer.array.dtype)
    alignment = spec.ptr_assumed_align
    if _native.is_simulating():
        alignment = min(alignment, _HOST_ALIGNMENT)
    return runtime.make_fake_tensor(dtype, extents, strides, assumed_align=alignment)


def cutlass_call(
    fn: Callable[..., None],
    *,
    output_shape_dtype: Any = None,
    input_spec: Any = None,
    output_spec: Any = None,
    input_mode: Any = None,
    output_mode: Any = None,
    input_output_aliases: Mapping[int, int] | None = None,
    has_side_effect: bool = False,
    allow_cuda_graph: bool | None = None,
    ffi_call_target: str | None = None,
    ffi_abi_version: int | None = None,
    compile_options: str | None = None,
    compile_key: object = None,
    use_static_tensors: bool = False,
    vmap_method: str | None = None,
    **kwargs: Any,
) -> Callable[..., Any]:
    """A function of arrays, which runs `fn(stream, *inputs, *outputs, **kwargs)`.

    An output that is an input's alias is not passed again. The other keywords are static.
    """
    if output_shape_dtype is None:
        raise ValueError("`output_shape_dtype` must describe the outputs")
    if vmap_method not in (None, "sequential", "sequential_unrolled"):
        raise NotImplementedError(f"the vmap_method {vmap_method!r} is not provided")
    aliases = dict(input_output_aliases or {})
    if not all(isinstance(each, int) for each in (*aliases, *aliases.values())):
        raise NotImplementedError("`input_output_aliases` takes only the arrays' flat positions")
    models, output_tree = jax.tree.flatten(output_shape_dtype)
    outputs = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in models]
    output_specs = _specs(output_spec or output_mode, output_shape_dtype, len(outputs))
    fresh = [at for at in range(len(outputs)) if at not in aliases.values()]

    def call(*args: Any) -> Any:
        leaves, input_tree = jax.tree.flatten(args)
        inputs = list(map(jnp.asarray, leaves))
        for source, at in aliases.items():
            if (inputs[source].shape, inputs[source].dtype) != (
                outputs[at].shape,
                outputs[at].dtype,
            ):
                raise ValueError(
                    f"input {source} and its alias, output {at}, differ in shape or type"
                )
        specs = _specs(input_spec or input_mode, args, len(inputs))
        buffers = [_buffer(x, specs[at], at in aliases) for at, x in enumerate(inputs)]
        buffers += [_buffer(outputs[at], output_specs[at], True) for at in fresh]
        specs += [output_specs[at] for at in fresh]

        examples = [_example(*pair, use_static_tensors) for pair in zip(buffers, specs)]
        new = dict(zip(fresh, examples[len(inputs) :]))
        written = output_tree.unflatten(map(new.get, range(len(outputs))))
        spread = written if type(written) in (tuple, list) else [written]
        arrays = (
            *input_tree.unflatten(examples[: len(inputs)]),
            *[x for x in spread if x is not None],
        )
        module = (
            library.module("cutlass.cute.compiling")
            .compile(
                library.module("cutlass.jax._entry").cutlass_call,
                library.module("cutlass.cute.runtime").make_fake_stream(),
                arrays,
                fn,
                tuple(kwargs.items()),
                options=compile_options,
            )
            ._module
        )

        results = _xla.call(
            _native.load_module(module)[0]._flattened(),
            [None, *buffers],
            module=module,
            capturable=allow_cuda_graph is not False,
            has_side_effect=has_side_effect,
        )
        by_position = dict(zip([*map(aliases.get, sorted(aliases)), *fresh], results))
        return output_tree.unflatten([by_position[at] for at in range(len(outputs))])

    return call


def create_tensor(
    shape: tuple[int, ...],
    dtype: Any,
    key: Any,
    *,
    minval: float = -2.0,
    maxval: float = 2.0,
    fill_value: float | None = None,
    fill_arange: bool = False,
) -> Any:
    """For `cutlass.jax.testing`: uniformly random values, unless it is filled."""
    if fill_value is not None:
        return jnp.full(shape, fill_value, dtype)
    if fill_arange:
        return jnp.arange(math.prod(shape)).reshape(shape).astype(dtype)
    return jax.random.uniform(key, shape, jnp.float32, minval, maxval).astype(dtype)
