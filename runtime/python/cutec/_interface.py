"""An export as a framework's function, which allocates some of its tensors and returns them."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cutec._native import Function, Numeric, Parameter

type Names = str | Iterable[str]

_FOUR_BIT = (Numeric.Int4, Numeric.Float4E2M1FN)


def framework_name(dtype: Numeric) -> str:
    """Its name in PyTorch and JAX."""
    own = {Numeric.Boolean: "bool", Numeric.TFloat32: "float32"}
    return own.get(dtype) or re.sub(r"(?<=Float\d)E", "_e", dtype.name).lower()


def storage_name(dtype: Numeric) -> str:
    """The name of the type of a new tensor that holds these."""
    return "uint8" if dtype in _FOUR_BIT else framework_name(dtype)


def is_array(parameter: Parameter) -> bool:
    return parameter.kind in ("tensor", "pointer")


def identifier(parameter: Parameter) -> str:
    return re.sub(r"\W", "_", parameter.name, flags=re.ASCII)


def _as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Interface:
    def __init__(
        self, export: Function, outputs: Names, zeroed: Names, symbols: Mapping[str, Any] | None
    ) -> None:
        if not isinstance(export, Function):
            raise TypeError(f"expected an export from cutec.load, not {type(export).__name__}")
        if export.result is not None:
            raise TypeError(f"{export.name} returns a value from the host, so call it directly")
        self.export = export._flattened()
        self.parameters = self.export.parameters
        self.symbols = dict(symbols or {})
        self.zeroed = set(_as_names(zeroed))
        returned = set(_as_names(outputs))
        written = [p.name for p in self.parameters if p.is_written and p.kind == "tensor"]
        for name in returned - set(written):
            raise ValueError(f"{export.name} writes no tensor {name!r}; it writes {written}")
        self.outputs = [p for p in self.parameters if p.name in returned]
        self.allocated = [p for p in self.parameters if p in self.outputs or p.is_workspace]
        for name in self.zeroed - {p.name for p in self.allocated}:
            raise ValueError(f"{name!r} is in `zeroed`, but is neither an output nor a workspace")
        self.arguments = [
            p for p in self.parameters if p.kind != "stream" and p not in self.allocated
        ]
        # A default that comes before a required argument cannot be used.
        self.required = max(
            (at + 1 for at, p in enumerate(self.arguments) if not p.has_default), default=0
        )

    def completer(
        self, to_dtype: Callable[[Numeric], object], wanted: list[Parameter]
    ) -> Callable[..., tuple[Any, ...]]:
        """A function of `make` and the arguments, which gives a value for every parameter.

        Each that is `wanted` is `make(shape, strides, dtype)`; a stream and the rest are None.
        """
        return _Completer(self, to_dtype).compile(wanted)

    def check_ranks(self, values: Iterable[Any]) -> None:
        for parameter, value in zip(self.arguments, values):
            if parameter.kind == "tensor" and value is not None and value.ndim != parameter.rank:
                message = f"the tensor has rank {value.ndim}, not {parameter.rank}"
                raise ValueError(f"{parameter.name}: {message}") from None


class _Completer:
    """Writes the function as text, since it runs in every call."""

    def __init__(self, interface: Interface, to_dtype: Callable[[Numeric], object]) -> None:
        self.interface, self.to_dtype = interface, to_dtype
        self.constants: dict[str, Any] = {}
        self.lines: list[str] = []
        self.variables: dict[str, str] = {}
        self.arguments = {p.name: f"a{at}" for at, p in enumerate(interface.arguments)}
        self.sources: dict[str, str] = {}
        for parameter in reversed(interface.arguments):
            if not parameter.is_optional:
                self.sources |= self._symbols_of(parameter)

    def compile(self, wanted: list[Parameter]) -> Callable[..., tuple[Any, ...]]:
        interface = self.interface
        heading = [
            f"a{at}" if at < interface.required else f"a{at}={self._constant(p.default)}"
            for at, p in enumerate(interface.arguments)
        ]
        values = [
            self._allocation(p) if p in wanted else self.arguments.get(p.name, "None")
            for p in interface.parameters
        ]
        lines = [f"def complete(make, {', '.join(heading)}):", *self.lines]
        exec("\n    ".join([*lines, f"return ({', '.join(values)},)"]), self.constants)
        complete: Callable[..., tuple[Any, ...]] = self.constants["complete"]
        return complete

    def _constant(self, value: object) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def _packing(self, parameter: Parameter, dtype: str) -> str | None:
        """How many elements each item of the framework's holds, if that may be two."""
        if not set(parameter.dtypes) & set(_FOUR_BIT):
            return None
        packed = ("_x2",) if Numeric.Uint8 in parameter.dtypes else ("_x2", "uint8")
        return f"{self._constant(lambda given: 1 + str(given).endswith(packed))}({dtype})"

    def _symbols_of(self, parameter: Parameter) -> dict[str, str]:
        value = self.arguments[parameter.name]
        found = {parameter.symbol: value if parameter.kind == "scalar" else f"{value}.dtype"}
        packing = self._packing(parameter, f"{value}.dtype")
        for mode, extent in enumerate(parameter.shape):
            scale = f" * {packing}" if packing and mode == parameter.stride_order[0] else ""
            found[str(extent)] = f"{value}.shape[{mode}]{scale}"
        return {name: source for name, source in found.items() if name.isidentifier()}

    def _symbol(self, name: str, user: Parameter) -> str:
        if name in self.variables:
            return self.variables[name]
        if name in self.interface.symbols:
            source = self._given(self.interface.symbols[name], user)
        elif name in self.sources:
            source = self.sources[name]
        else:
            raise ValueError(
                f"{user.name} needs {name!r}, which no argument gives; "
                f"add symbols={{{name!r}: a value, or a function of other symbols}}"
            )
        self.variables[name] = variable = f"s{len(self.variables)}"
        self.lines.append(f"{variable} = {source}")
        return variable

    def _given(self, value: Any, user: Parameter) -> str:
        if isinstance(value, Function):
            names = [p.name for p in value.parameters if p.kind != "stream"]
        elif callable(value) and not isinstance(value, type):
            names = list(inspect.signature(value).parameters)
        else:
            return self._constant(value)
        values = [self.arguments.get(name) or self._symbol(name, user) for name in names]
        return f"{self._constant(value)}({', '.join(values)})"

    def _size(self, size: int | str, user: Parameter) -> str:
        text = str(size)
        # Only names, numbers and operators pass from the module into the code.
        if not re.fullmatch(r"[\w ()+*/%-]+", text):
            raise ValueError(
                f"{user.name} has an extent with no name, so it cannot be allocated; "
                "name each Dim, and compile the file again"
            )
        return re.sub(r"[^\W0-9]\w*", lambda name: self._symbol(name[0], user), text)

    def _allocation(self, parameter: Parameter) -> str:
        if len(parameter.dtypes) == 1:
            dtype = self._constant(self.to_dtype(parameter.dtypes[0]))
        else:
            dtype = self._symbol(parameter.symbol or parameter.name, parameter)
        packing, order = self._packing(parameter, dtype), parameter.stride_order
        shape = [self._size(extent, parameter) for extent in parameter.shape]
        if packing and order:
            shape[order[0]] = f"-(-{shape[order[0]]} // {packing})"
        strides, step = [""] * len(shape), "1"
        for mode in order:
            declared = parameter.strides[mode] if parameter.strides else None
            if isinstance(declared, int) or declared in self.sources | self.interface.symbols:
                step = self._size(declared or 0, parameter)
                step += f" // {packing}" if packing and mode != order[0] else ""
            strides[mode], step = step, shape[mode] if step == "1" else f"{step} * {shape[mode]}"
        shape_text, strides_text = ("".join(f"{x}, " for x in each) for each in (shape, strides))
        return f"make(({shape_text}), ({strides_text}), {dtype})"


class Pairing:
    """Matches a backward function's parameters with those of its forward one, by their names."""

    def __init__(self, forward: Interface, backward: Interface) -> None:
        for each in forward, backward:
            for parameter in each.arguments:
                if parameter.is_written:
                    raise ValueError(
                        f"{each.export.name} writes its argument {parameter.name!r}, so it cannot "
                        "be differentiated; name that in `outputs`"
                    )
        outputs = [p.name for p in forward.outputs]
        values = [p.name for p in forward.arguments] + outputs
        inputs = [p.name for p in forward.arguments if is_array(p)]
        # Where each of the backward's arguments is, among the forward's arguments, its outputs,
        # and their gradients. None where it keeps its default.
        self.sources: list[int | None] = []
        self.backward, self.value_count = backward, len(values)
        for parameter in backward.arguments:
            if parameter.name in values:
                self.sources.append(values.index(parameter.name))
            elif of := _differentiated(parameter.name, outputs):
                self.sources.append(len(values) + outputs.index(of))
            elif parameter.has_default:
                self.sources.append(None)
            else:
                raise ValueError(
                    f"{backward.export.name} takes {parameter.name!r}, which is none of {values}, "
                    f"nor `grad_` or `d` before one of {outputs}"
                )
        # For the position of a forward's argument, which output of the backward is its gradient.
        self.gradients: dict[int, int] = {}
        for at, parameter in enumerate(backward.outputs):
            if not (of := _differentiated(parameter.name, inputs)):
                raise ValueError(
                    f"{backward.export.name} returns {parameter.name!r}, which is not `grad_` or "
                    f"`d` before one of {inputs}"
                )
            self.gradients[values.index(of)] = at

    def takes_gradient_of(self, output: int) -> bool:
        return self.value_count + output in self.sources

    def kept(self, values: Iterable[Any]) -> list[Any]:
        """The forward's arguments and outputs, with None for those that the backward ignores."""
        return [value if at in self.sources else None for at, value in enumerate(values)]

    def arguments(self, values: list[Any]) -> list[Any]:
        """From what was kept, followed by the outputs' gradients."""
        pairs = zip(self.backward.arguments, self.sources)
        return [p.default if source is None else values[source] for p, source in pairs]


def _differentiated(name: str, candidates: list[str]) -> str | None:
    return next((each for each in candidates if name in (f"grad_{each}", f"d{each}")), None)


def missing_gradient(pairing: Pairing, name: str) -> RuntimeError:
    return RuntimeError(
        f"the gradient of {name!r} is needed, but {pairing.backward.export.name} "
        f"returns no 'grad_{name}'"
    )
