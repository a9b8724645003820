"""Makes exports functions of JAX's arrays."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp

from cutec import _xla
from cutec._interface import (
    Interface,
    Names,
    Pairing,
    identifier,
    is_array,
    missing_gradient,
    storage_name,
)
from cutec._native import Function, Parameter

__all__ = ["function"]


def function(
    export: Function,
    *,
    outputs: Names = (),
    zeroed: Names = (),
    symbols: Mapping[str, Any] | None = None,
    backward: Any = None,
) -> Callable[..., Any]:
    """A function that `jax.jit` can trace. It returns a new array for each that the export writes.

    It is not given the `outputs`, which start as zeros if `zeroed` names them too. `symbols` gives
    extents and types that no argument does. `backward` is another result of this function, which
    computes the gradients.
    """
    if backward is not None and not isinstance(backward, _Function):
        raise TypeError("`backward` must be a result of cutec.jax.function")
    return _Function(Interface(export, outputs, zeroed, symbols), backward)


def _new(shape: tuple[int, ...], strides: object, dtype: Any) -> Any:
    return jax.ShapeDtypeStruct(shape, dtype)


class _Function:
    def __init__(self, interface: Interface, backward: "_Function | None") -> None:
        _xla.register()
        self._interface, self._backward = interface, backward
        self._pairing = backward and Pairing(interface, backward._interface)
        self._complete = interface.completer(
            lambda dtype: jnp.dtype(storage_name(dtype)), interface.allocated
        )
        self.__name__, self.__doc__ = interface.export.name, interface.export.documentation
        self.__signature__ = inspect.Signature(
            [
                inspect.Parameter(
                    identifier(p),
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    default=inspect.Parameter.empty if at < interface.required else p.default,
                )
                for at, p in enumerate(interface.arguments)
            ]
        )

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        bound = self.__signature__.bind(*args, **keywords)
        bound.apply_defaults()
        values = [
            jnp.asarray(x) if is_array(p) and not (p.is_optional and x is None) else x
            for p, x in zip(self._interface.arguments, bound.args)
        ]
        self._interface.check_ranks(values)
        results = (
            self._differentiably(values, self._pairing) if self._pairing else self._run(values)
        )
        return results[0] if len(results) == 1 else tuple(results)

    def _buffer(self, parameter: Parameter, array: Any) -> _xla.Buffer:
        if parameter.name in self._interface.zeroed:
            array = jnp.zeros(array.shape, array.dtype)
        modes = range(array.ndim)
        return _xla.Buffer(
            array, parameter.stride_order[::-1] or modes, modes, parameter.is_written
        )

    def _run(self, arguments: list[Any]) -> list[Any]:
        interface = self._interface
        values = [
            self._buffer(p, x) if is_array(p) and x is not None else x
            for p, x in zip(interface.parameters, self._complete(_new, *arguments))
        ]
        written = [
            p for p, x in zip(interface.parameters, values) if p.is_written and x is not None
        ]
        results = _xla.call(interface.export, values)
        return [x for p, x in zip(written, results) if not p.is_workspace]

    def _differentiably(self, arguments: list[Any], pairing: Pairing) -> list[Any]:
        parameters, backward = self._interface.arguments, self._backward
        arrays = {at: x for at, x in enumerate(arguments) if isinstance(x, jax.Array)}
        arrays = {at: x for at, x in arrays.items() if is_array(parameters[at])}
        statics = [None if at in arrays else x for at, x in enumerate(arguments)]

        def run(arrays: dict[int, Any]) -> list[Any]:
            return self._run([arrays.get(at, x) for at, x in enumerate(statics)])

        def forward(primals: dict[int, Any]) -> tuple[list[Any], list[Any]]:
            for at, primal in primals.items():
                if primal.perturbed and at not in pairing.gradients:
                    raise missing_gradient(pairing, parameters[at].name)
            given = {at: primal.value for at, primal in primals.items()}
            outputs = run(given)
            return outputs, pairing.kept([*map(given.get, range(len(statics))), *outputs])

        def differentiate(kept: list[Any], gradients: list[Any]) -> tuple[dict[int, Any]]:
            assert backward
            values = [x if x is not None else y for x, y in zip(statics, kept)] + kept[
                len(statics) :
            ]
            for at, gradient in enumerate(gradients):
                is_zero = isinstance(gradient, jax.custom_derivatives.SymbolicZero)
                if not pairing.takes_gradient_of(at):
                    values.append(None)
                else:
                    values.append(
                        jnp.zeros(gradient.shape, gradient.dtype) if is_zero else gradient
                    )
            results = backward._run(pairing.arguments(values))
            places = pairing.gradients
            return ({at: results[places[at]] if at in places else None for at in arrays},)

        differentiable = jax.custom_vjp(run)
        differentiable.defvjp(forward, differentiate, symbolic_zeros=True)
        results: list[Any] = differentiable(arrays)
        return results
