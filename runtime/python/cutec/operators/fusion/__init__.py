"""Epilogues, apart from any operator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutec import _native
from cutec._tensors import TensorWrapper
from cutec.operators.arguments.epilogue import EpilogueArguments, source_and_closure
from cutec.operators.fusion import activation, evt_ops
from cutec.operators.utils.layout import LayoutType

__all__ = ["EmptyTensor", "activation", "evt_ops", "trace", "trace_in_out"]


@dataclass(kw_only=True)
class EmptyTensor:
    """A tensor with no data, for `trace`."""

    element: Any
    shape: Sequence[int]
    layout_tag: LayoutType = LayoutType.RowMajor


def trace_in_out(fn: str | Callable[..., Any]) -> tuple[list[str], list[str]]:
    """The names of its inputs after `accum`, and of its outputs."""
    return _native.epilogue_names(*source_and_closure(fn))


def trace(
    fn: str | Callable[..., Any], example_tensors: Mapping[str, Any], **options: Any
) -> EpilogueArguments:
    """Checks an epilogue against a value for `accum`, and for each input and output."""
    values = {
        name: TensorWrapper.fake(x.shape, x.element) if isinstance(x, EmptyTensor) else x
        for name, x in example_tensors.items()
    }
    inputs, outputs = trace_in_out(fn)
    epilogue = EpilogueArguments(fn, **{x: values[x] for x in (*inputs, *outputs) if x in values})
    epilogue.trace(values["accum"].shape, values["accum"].dtype)
    return epilogue
