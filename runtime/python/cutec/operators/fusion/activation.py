"""Names for an epilogue to call. They also take PyTorch's tensors and NumPy's arrays, so the same
function can give the expected result."""

import math
import sys
from typing import Any

from cutec.operators.fusion.evt_ops import exp, maximum, minimum
from cutec.operators.utils.tensor import is_torch_tensor


def identity(x: Any) -> Any:
    return x


def relu(x: Any) -> Any:
    return maximum(x, 0)


def leaky_relu(x: Any, negative_slope: float = 0.01) -> Any:
    return maximum(x, 0) + minimum(x, 0) * negative_slope


def tanh(x: Any) -> Any:
    return x.tanh() if is_torch_tensor(x) else sys.modules["numpy"].tanh(x)


def sigmoid(x: Any) -> Any:
    return x.sigmoid() if is_torch_tensor(x) else 1 / (1 + exp(-x))


def silu(x: Any) -> Any:
    return sys.modules["torch"].nn.functional.silu(x) if is_torch_tensor(x) else x * sigmoid(x)


def hardswish(x: Any) -> Any:
    return x * minimum(maximum(x + 3, 0), 6) / 6


def gelu(x: Any) -> Any:
    if is_torch_tensor(x):
        return sys.modules["torch"].nn.functional.gelu(x)
    return x * (1 + sys.modules["numpy"].vectorize(math.erf)(x / math.sqrt(2))) / 2


def swiglu(x: Any) -> Any:
    return silu(x[..., 0::2]) * x[..., 1::2]


def geglu(x: Any) -> Any:
    return gelu(x[..., 0::2]) * x[..., 1::2]


def reglu(x: Any) -> Any:
    return relu(x[..., 0::2]) * x[..., 1::2]
