"""Converts among cutec's, CuTe DSL's, PyTorch's and JAX's types. An unknown one is a KeyError."""

import contextlib
import importlib
from collections.abc import Iterable
from typing import Any

from cutec._tensors import public_type, to_numeric


def to_cutlass_type(dtype: Any) -> Any:
    try:
        return public_type(dtype)
    except ValueError as error:
        raise KeyError(f"Unsupported dtype: {dtype}") from error


cutlass_type_from_torch_type = cutlass_type_from_jax_type = to_cutlass_type


def _those_known(dtypes: Iterable[Any]) -> dict[Any, Any]:
    known = {}
    for dtype in dtypes:
        with contextlib.suppress(KeyError):
            known[dtype] = to_cutlass_type(dtype)
    return known


def get_torch_to_cutlass_dtype_map() -> dict[Any, Any]:
    torch = importlib.import_module("torch")
    return _those_known(x for x in vars(torch).values() if type(x) is torch.dtype)


def get_jax_to_cutlass_dtype_map() -> dict[Any, Any]:
    jnp = importlib.import_module("jax.numpy")
    return _those_known(x.dtype for x in vars(jnp).values() if type(x) is type(jnp.float32))


def _find(known: dict[Any, Any], dtype: Any) -> Any:
    wanted = to_cutlass_type(dtype)
    for foreign, own in known.items():
        if own is wanted:
            return foreign
    raise KeyError(f"Unsupported dtype: {dtype}")


def torch_type_from_cutlass_type(dtype: Any) -> Any:
    return _find(get_torch_to_cutlass_dtype_map(), dtype)


def jax_type_from_cutlass_type(dtype: Any) -> Any:
    return _find(get_jax_to_cutlass_dtype_map(), dtype)


def torch_storage_packing_factor(dtype: Any) -> int:
    """How many of its elements one of PyTorch's holds."""
    return max(8 // to_numeric(dtype).width, 1)
