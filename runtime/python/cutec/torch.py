"""Makes exports PyTorch's operators."""

import functools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.autograd import forward_ad

from cutec import _native
from cutec._interface import (
    Interface,
    Names,
    Pairing,
    identifier,
    is_array,
    missing_gradient,
    storage_name,
)
from cutec._native import Function, Numeric, Parameter

__all__ = ["operator"]

_DECIMAL = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?")

# A registration lasts as long as its Library.
_registered: dict[Any, tuple[Interface, Any]] = {}

# These skip the dispatcher, so they cost a third of `torch.empty_strided`.
_guards = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
_empty_on_cpu = getattr(_guards, "_empty_strided_cpu", None)
_empty_on_current_gpu = getattr(_guards, "_empty_strided_cuda", None)


def operator(
    export: Function,
    name: str,
    *,
    outputs: Names = (),
    zeroed: Names = (),
    symbols: Mapping[str, Any] | None = None,
    backward: Any = None,
) -> Any:
    """Registers an export as `torch.ops.NAMESPACE.NAME`, given "NAMESPACE::NAME", and returns that.

    It allocates and returns the `outputs`, which hold zeros if `zeroed` names them too, and writes
    other tensors in place. `symbols` gives extents and types that no argument does. `backward` is
    another result of this function, which computes the gradients.
    """
    namespace, separator, short_name = name.partition("::")
    if not separator:
        raise ValueError(f"an operator's name is like 'my_library::{name}', not {name!r}")
    if backward is not None and backward not in _registered:
        raise TypeError("`backward` must be a result of cutec.torch.operator")
    interface = Interface(export, outputs, zeroed, symbols)
    pairing = None if backward is None else Pairing(interface, _registered[backward][0])
    run = _kernel(interface, interface.allocated, interface.export)
    fake = _kernel(interface, interface.outputs, None)

    library = torch.library.Library(namespace, "FRAGMENT")
    strides = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
    library.define(short_name + _schema(interface), tags=[torch.Tag.pt2_compliant_tag, strides])
    made = getattr(getattr(torch.ops, namespace), short_name).default
    library.impl(short_name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(name, fake, lib=library)
    record = _recorder(made, interface, pairing, backward)
    library.impl(short_name, _autograd_kernel(made, run, record), "Autograd", with_keyset=True)
    _registered[made] = interface, library
    return made


def _schema_type(parameter: Parameter, alias: str) -> str:
    if is_array(parameter):
        return f"Tensor({alias}!)" if parameter.is_written else "Tensor"
    if choices := parameter.choices:
        if all(isinstance(each, int) for each in choices):
            return "int"
        numbers = {float(each) for each in choices if _DECIMAL.fullmatch(str(each))}
        return "float" if len(numbers) == len(choices) else "str"
    (dtype,) = parameter.dtypes
    return "bool" if dtype is Numeric.Boolean else "float" if "Float" in dtype.name else "SymInt"


def _default(parameter: Parameter) -> Any:
    """As a value of the schema's type."""
    default: Any = parameter.default
    if default is None or not parameter.choices:
        return default
    return {"int": int, "float": float, "str": str}[_schema_type(parameter, "")](default)


def _has_nonfinite_default(parameter: Parameter) -> bool:
    """A schema cannot spell one, so None stands for it."""
    return isinstance(parameter.default, float) and not math.isfinite(parameter.default)


def _default_filler(interface: Interface) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    """The dispatcher leaves out the last arguments if they have their defaults."""
    defaults = [_default(p) for p in interface.arguments]
    nonfinite = [
        at
        for at, p in enumerate(interface.arguments)
        if _has_nonfinite_default(p) and not p.is_optional
    ]

    def fill(args: tuple[Any, ...]) -> tuple[Any, ...]:
        values = [*args, *defaults[len(args) :]]
        for at in nonfinite:
            if values[at] is None:
                values[at] = defaults[at]
        return tuple(values)

    return fill


def _schema(interface: Interface) -> str:
    # None cannot stand for an optional parameter's default, so the caller must give that one.
    required = interface.required
    for at, parameter in enumerate(interface.arguments):
        if parameter.is_optional and _has_nonfinite_default(parameter):
            required = max(required, at + 1)
    arguments = []
    for at, parameter in enumerate(interface.arguments):
        is_nonfinite = _has_nonfinite_default(parameter)
        text = _schema_type(parameter, f"a{at}") + "?" * (parameter.is_optional or is_nonfinite)
        default = "" if at < required else f"={None if is_nonfinite else _default(parameter)!r}"
        arguments.append(f"{text} {identifier(parameter)}{default}")
    results = ", ".join(["Tensor"] * len(interface.outputs))
    return (
        f"({', '.join(arguments)}) -> {results if len(interface.outputs) == 1 else f'({results})'}"
    )


def _allocator(device: Any) -> Callable[..., Any]:
    return lambda shape, strides, dtype: torch.empty_strided(
        shape, strides, dtype=dtype, device=device
    )


def _quick_allocator(like: Any) -> Callable[..., Any]:
    gpu = like.get_device()
    if gpu < 0:
        return _empty_on_cpu or _allocator(like.device)
    if _empty_on_current_gpu and like.is_cuda and gpu == torch._C._cuda_getDevice():
        return _empty_on_current_gpu  # type: ignore[no-any-return]
    return _allocator(like.device)


def _kernel(
    interface: Interface, wanted: list[Parameter], export: Function | None
) -> Callable[..., Any]:
    """Allocates what is wanted, and calls the export. With none, it is for fake tensors."""
    complete = interface.completer(lambda dtype: getattr(torch, storage_name(dtype)), wanted)
    position = interface.parameters.index
    returned = [position(p) for p in interface.outputs]
    zeroed = [position(p) for p in wanted if export and p.name in interface.zeroed]
    only = returned[0] if len(returned) == 1 else None
    # The first tensor says where the new ones go.
    arrays = [
        at
        for at, p in enumerate(interface.arguments)
        if is_array(p) and not p.is_optional and not p.is_on_host
    ]
    first = arrays[0] if arrays else None

    # `complete` has the export's own defaults, so most operators skip this step.
    differs = any(
        _has_nonfinite_default(p) or _default(p) != p.default for p in interface.arguments
    )
    fill = _default_filler(interface) if differs else None

    def kernel(*args: Any) -> Any:
        if fill:
            args = fill(args)
        make = None
        if wanted and first is None:
            make = _allocator("cpu" if _native.is_simulating() else "cuda")
        elif wanted and first is not None:
            make = _quick_allocator(args[first]) if export else _allocator(args[first].device)
        try:
            values = complete(make, *args)
        except IndexError:
            interface.check_ranks(args)
            raise
        for at in zeroed:
            values[at].zero_()
        if export:
            export(*values)
        if only is not None:
            return values[only]
        return tuple([values[at] for at in returned]) or None

    return kernel


@functools.cache
def _goes_straight_to_kernel(keys: int) -> bool:
    """Whether nothing, such as a mode, a subclass or a lazy view, comes after autograd."""
    rest = torch._C.DispatchKeySet.from_raw_repr(keys) & torch._C._after_autograd_keyset
    key = torch._C.DispatchKey
    return rest.remove(key.ADInplaceOrView).highestPriorityTypeId() in (key.CUDA, key.CPU)


def _redispatch(made: Any, keys: Any, args: tuple[Any, ...]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return made.redispatch(keys & torch._C._after_autograd_keyset, *args)


def _autograd_kernel(
    made: Any, run: Callable[..., Any], record: Callable[..., Any]
) -> Callable[..., Any]:
    """`register_autograd` would dispatch every call a second time, which doubles its cost."""
    is_grad_enabled, any_requires_grad = torch.is_grad_enabled, torch._C._any_requires_grad

    def kernel(keys: Any, *args: Any) -> Any:
        if (is_grad_enabled() and any_requires_grad(*args)) or (
            forward_ad._current_level >= 0 and any(map(_is_dual, args))
        ):
            return record(keys, args)
        if _goes_straight_to_kernel(keys.raw_repr()):
            return run(*args)
        return _redispatch(made, keys, args)

    return kernel


def _is_dual(value: object) -> bool:
    return isinstance(value, torch.Tensor) and forward_ad.unpack_dual(value).tangent is not None


def _laid_out(gradient: Any, parameter: Parameter) -> Any:
    """A gradient may have any strides, as after `sum`, where they are all 0."""
    slowest_first = parameter.stride_order[::-1] or range(gradient.ndim)
    places = [slowest_first.index(mode) for mode in range(gradient.ndim)]
    return gradient.permute(tuple(slowest_first)).contiguous().permute(places)


def _recorder(
    made: Any, interface: Interface, pairing: Pairing | None, backward_operator: Any
) -> Callable[..., Any]:
    def forward(context: Any, keys: Any, *args: Any) -> Any:
        result = _redispatch(made, keys, args)
        if pairing:
            outputs = result if isinstance(result, tuple) else (result,)
            kept = pairing.kept([*args, *outputs])
            context.save_for_backward(*[x if torch.is_tensor(x) else None for x in kept])
            context.others = [None if torch.is_tensor(x) else x for x in kept]
            context.mark_non_differentiable(
                *[x for at, x in enumerate(outputs) if not pairing.takes_gradient_of(at)]
            )
        return result

    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        if not pairing:
            raise RuntimeError(f"{made} has no gradient; give cutec.torch.operator a `backward`")
        needed = context.needs_input_grad[1:]
        for at, parameter in enumerate(interface.arguments):
            if needed[at] and at not in pairing.gradients:
                raise missing_gradient(pairing, parameter.name)
        kept = [y if x is None else x for x, y in zip(context.saved_tensors, context.others)]
        args = pairing.arguments([*kept, *gradients])
        for at, source in enumerate(pairing.sources):
            if source is None:
                args[at] = _default(pairing.backward.arguments[at])
            elif source >= len(kept):
                args[at] = _laid_out(args[at], pairing.backward.arguments[at])
        result = backward_operator(*args)
        results = result if isinstance(result, tuple) else (result,)
        return None, *[results[pairing.gradients[at]] if x else None for at, x in enumerate(needed)]

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    node: Any = type(made._opname, (torch.autograd.Function,), methods)
    written = [p.name for p in interface.arguments if p.is_written]
    fill = _default_filler(interface)

    def record(keys: Any, args: tuple[Any, ...]) -> Any:
        if written:
            raise ValueError(
                f"autograd cannot follow the write of {made} to {written[0]!r}; "
                "call under `torch.no_grad()`, or name that in `outputs`"
            )
        return node.apply(keys, *fill(args))

    return record
