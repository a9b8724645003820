import copy
import dis
import functools
import inspect
import numbers
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, ClassVar, Self

from cutec import _native
from cutec._stand_in import is_standing_in
from cutec._tensors import NumericLike, TensorLike, TensorWrapper, is_tensor, to_numeric, to_wrapper
from cutec.operators.utils.tensor import is_torch_tensor

# The first is much the quicker to test.
_REAL = float, numbers.Real
_OWN_MODULES = "cutec.operators.fusion.activation", "cutec.operators.fusion.evt_ops"


class Transport(Enum):
    TMA = "tma"
    SYNC_GMEM_LOAD = "sync_gmem_load"
    SYNC_GMEM_STORE = "sync_gmem_store"
    ASYNC_GMEM_LOAD = "async_gmem_load"


@dataclass(frozen=True)
class _Moved:
    tensor: TensorLike
    via: Transport | str = Transport.TMA
    num_bits_per_copy: int | None = None
    _stores: ClassVar[bool]

    def __post_init__(self) -> None:
        vars(self)["via"] = Transport(self.via)
        self._movement()

    def _movement(self) -> _native.Movement:
        bits = self.num_bits_per_copy
        if bits is not None and type(bits) is not int:
            raise TypeError(f"num_bits_per_copy must be an int, not {type(bits).__name__}")
        return _native.Movement.make(
            self._stores, _native.Transport[Transport(self.via).name], bits
        )


class Load(_Moved):
    """Says how an epilogue reads a tensor."""

    _stores = False


class Store(_Moved):
    """Says how an epilogue writes a tensor."""

    _stores = True


@functools.lru_cache(maxsize=256)
def _source(code: CodeType) -> str:
    try:
        return textwrap.dedent(inspect.getsource(code))
    except OSError as error:
        raise ValueError(f"{code.co_name} has no source; give the epilogue as text") from error


def _steps(code: CodeType) -> list[str]:
    """Its names, numbers and operators in order, which do not depend on the scope around it."""
    kinds = ("LOAD_", "STORE_", "BINARY_", "UNARY_", "KW_NAMES")
    return [
        each.argrepr if each.opname == "BINARY_OP" else repr(each.argval)
        for each in dis.get_instructions(code)
        if each.opname.startswith(kinds)
    ]


@functools.lru_cache(maxsize=256)
def _check_is_current(code: CodeType) -> None:
    """Python reads the source from the file as it is now, not as it was when it ran."""
    definitions = compile(_source(code), code.co_filename, "exec").co_consts
    if not any(isinstance(each, CodeType) and _steps(each) == _steps(code) for each in definitions):
        raise ValueError(f"{code.co_filename} has changed since {code.co_name} was defined")


def _meaning(value: object) -> str | float:
    """What the library is told of a name that a function takes from outside."""
    if isinstance(value, ModuleType):
        return "F" if value.__name__ in _OWN_MODULES else value.__name__
    if isinstance(value, _REAL):
        return float(value)
    module = getattr(value, "__module__", None)
    # Some of torch.nn.functional is defined in PyTorch's extension.
    module = "torch.nn.functional" if module in ("torch._C._nn", *_OWN_MODULES) else module
    return f"{module}.{getattr(value, '__name__', type(value).__name__)}"


@functools.lru_cache(maxsize=256)
def _global_names(code: CodeType) -> set[str]:
    return {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}


def _closure(function: FunctionType) -> dict[str, str | float]:
    code, scope = function.__code__, function.__globals__
    found = {name: _meaning(scope[name]) for name in _global_names(code) if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        found[name] = _meaning(cell.cell_contents)
    return found


def source_and_closure(function: object) -> tuple[str, dict[str, str | float]]:
    if isinstance(function, str):
        return textwrap.dedent(function), {}
    if not inspect.isfunction(function):
        raise TypeError(f"expected a function or its text, not {type(function).__name__}")
    return _source(function.__code__), _closure(function)


def _value(name: str, value: Any) -> TensorWrapper | float:
    if is_tensor(value):
        return to_wrapper(value)
    if not isinstance(value, _REAL):
        raise ValueError(f"{name}: expected a tensor or a number, not {type(value).__name__}")
    return float(value)


class _Tensors(dict[str, Any]):
    """A run uses the values that the constructor checked, so a change here would be lost."""

    def _refuse(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError("an epilogue's tensors cannot change; make new EpilogueArguments")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class EpilogueArguments:
    """A function of `accum` to fuse into the kernel, with a keyword for each input and output."""

    def __init__(
        self, epilogue_fn: str | Callable[..., Any], **kwargs: TensorLike | float | Load | Store
    ) -> None:
        source, closure = source_and_closure(epilogue_fn)
        values: dict[str, Any] = {}
        movements = {}
        self.transports: dict[str, Load | Store] = {}
        for name, value in kwargs.items():
            if isinstance(value, (Load, Store)):
                self.transports[name], movements[name] = value, value._movement()
                kwargs[name] = value = value.tensor
            values[name] = _value(name, value)
        self._epilogue = _native.Epilogue(source, closure, values, movements, is_standing_in())
        if not isinstance(epilogue_fn, str):
            _check_is_current(epilogue_fn.__code__)
        self.epilogue_fn = epilogue_fn
        self._given: dict[str, Any] = kwargs
        self._values, self._is_wrapped = values, False
        self._unpermuted = values

    @property
    def tensors(self) -> dict[str, Any]:
        """Its inputs and outputs: as they were given, or after `to_tensor_wrappers`, wrapped."""
        values = self._values if self._is_wrapped else self._given
        return _Tensors({name: values[name] for name in self.parameter_names})

    def copy(self) -> Self:
        """Shares the tensors."""
        other = copy.copy(self)
        other._values, other._is_wrapped = self._unpermuted, False
        return other

    def trace(self, accumulator_shape: Sequence[int], accumulator_type: NumericLike) -> None:
        """Checks the tensors against an accumulator of (L, M, N) or (M, N), as a GEMM does."""
        if len(accumulator_shape) not in (2, 3):
            raise ValueError(f"the accumulator must have rank 2 or 3, not {len(accumulator_shape)}")
        *batch, m, n = accumulator_shape
        dtype = to_numeric(accumulator_type)
        shapes = (*batch, m, 1), (*batch, 1, n), (*batch, m, n)
        operands = tuple((TensorWrapper.fake(shape, dtype),) for shape in shapes)
        _native.Arguments(operands, dtype, self._epilogue, False, False)

    def to_tensor_wrappers(self, permute: Sequence[int] | None = None) -> dict[str, TensorWrapper]:
        """The parameters that are tensors, wrapped. `permute` reorders the modes of PyTorch's, for
        an operator of your own; the built-in ones take them as they were given."""
        self._values, self._is_wrapped = self._unpermuted, True
        if permute is not None:
            self._values = self._values | {
                name: to_wrapper(x.permute(permute))
                for name, x in self._given.items()
                if is_torch_tensor(x)
            }
        return {name: x for name, x in self.tensors.items() if isinstance(x, TensorWrapper)}

    @property
    def parameter_names(self) -> list[str]:
        """The inputs after `accum`, then the other outputs."""
        return self._epilogue.names

    @property
    def parameters(self) -> list[TensorWrapper | float]:
        return [self._values[name] for name in self.parameter_names]

    def _updates_in_place(self) -> bool:
        inputs, outputs = (
            {getattr(self._values[name], "data_ptr", None) for name in names}
            for names in _native.epilogue_names(*source_and_closure(self.epilogue_fn))
        )
        return bool(inputs & outputs)


def native_epilogue(epilogue: object) -> _native.Epilogue | None:
    """The library's form of an `epilogue` field."""
    if epilogue is None:
        return None
    if not isinstance(epilogue, EpilogueArguments):
        kind = type(epilogue).__name__
        raise TypeError(f"epilogue must be EpilogueArguments(function, **tensors), not {kind}")
    return epilogue._epilogue
