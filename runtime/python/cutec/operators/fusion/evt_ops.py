"""More names for an epilogue to call, which also take PyTorch's tensors and NumPy's arrays."""

import sys
from collections.abc import Sequence
from typing import Any

from cutec.operators.utils.tensor import is_torch_tensor

type Dimensions = Sequence[int] | int | None


def _reduce(name: str, x: Any, dim: Dimensions) -> Any:
    dims = range(x.ndim) if dim is None else (dim,) if isinstance(dim, int) else dim
    return getattr(sys.modules["torch" if is_torch_tensor(x) else "numpy"], name)(x, tuple(dims))


def sum(x: Any, dim: Dimensions = None) -> Any:
    return _reduce("sum", x, dim)


def amax(x: Any, dim: Dimensions = None) -> Any:
    return _reduce("amax", x, dim)


def amin(x: Any, dim: Dimensions = None) -> Any:
    return _reduce("amin", x, dim)


max, min = amax, amin


def maximum(x: Any, y: Any) -> Any:
    return x.clamp(min=y) if is_torch_tensor(x) else sys.modules["numpy"].maximum(x, y)


def minimum(x: Any, y: Any) -> Any:
    return x.clamp(max=y) if is_torch_tensor(x) else sys.modules["numpy"].minimum(x, y)


def exp(x: Any) -> Any:
    return x.exp() if is_torch_tensor(x) else sys.modules["numpy"].exp(x)


def multiply_add(x: Any, y: Any, z: Any) -> Any:
    return x * y + z
