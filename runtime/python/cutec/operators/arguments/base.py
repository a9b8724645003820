import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, final, get_args, get_type_hints

from cutec import _native
from cutec._native import Numeric
from cutec._stand_in import is_standing_in
from cutec._tensors import NumericLike, TensorLike, TensorWrapper, public_type, to_numeric

type Conversion = Callable[[Any, Mapping[str, Any]], object]


class Operand(ABC):
    """One or more tensors that stand for one matrix.

    A subclass is a dataclass, whose fields are converted as those of `RuntimeArguments` are.
    """

    @final
    def copy(self) -> Self:
        """Shares the tensors."""
        return self.__copy__()

    @abstractmethod
    def __copy__(self) -> Self: ...

    def _convert_to_internal_types(self, metadata: Mapping[str, Any] | None = None) -> None:
        kind: type = type(self)
        for name, (convert, options) in _conversions(kind).items():
            vars(self)[name] = convert(getattr(self, name), {**(metadata or {}), **options})

    def _parts(self) -> tuple[object, ...] | None:
        """The library's form of it, if the built-in operators know its kind."""
        return None


def _to_tensor(value: Any, options: Mapping[str, Any]) -> TensorWrapper:
    return value if isinstance(value, TensorWrapper) else TensorWrapper(value, **options)


def _to_operand(value: Any, options: Mapping[str, Any]) -> Operand | None:
    from cutec.operators.arguments.operand import DenseTensor, _operand_or_dense

    if value is None:
        return None
    operand = _operand_or_dense(value)
    if isinstance(operand, DenseTensor) and options:
        return DenseTensor(TensorWrapper(operand.tensor, **options))
    if operand._parts() is None:
        operand = operand.copy()
        operand._convert_to_internal_types(metadata=dict(options))
    return operand


def _conversion(hint: Any) -> Conversion | None:
    if hint == TensorLike:
        return _to_tensor
    if hint is NumericLike:
        return lambda value, options: public_type(value)
    kinds = [each for each in (hint, *get_args(hint)) if isinstance(each, type)]
    return _to_operand if any(Operand in each.__mro__ for each in kinds) else None


@functools.cache
def _conversions(kind: type) -> dict[str, tuple[Conversion, Mapping[str, Any]]]:
    """For each field that is converted, how, and the keywords of its tensors' wrappers."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    options = {each.name: each.metadata for each in fields}
    found = {name: _conversion(hint) for name, hint in get_type_hints(kind).items()}
    return {name: (convert, options.get(name, {})) for name, convert in found.items() if convert}


@dataclass
class PerformanceControls:
    """An operator that has run-time controls derives its own. The built-in ones have none."""


@dataclass
class RuntimeArguments:
    """What an operation runs on. Fields marked TensorLike, NumericLike or Operand are converted."""

    performance: PerformanceControls | None = field(default=None, kw_only=True)

    def __setattr__(self, name: str, value: object) -> None:
        fields = vars(self)
        # `_given` has the converted fields' original values, from their first conversion on.
        if "_given" in fields and name in self._conversions():
            given = {**fields["_given"], name: value}
            fields.update({name: self._convert(name, value), "_given": given})
        else:
            fields[name] = value
        fields.pop("_arguments", None)

    def __post_init__(self) -> None:
        self._check()

    def _check(self) -> None:
        """Raises if the fields disagree. It does no work until one is assigned again."""
        vars(self)["_arguments"] = self._arguments

    def _validate(self) -> None:
        """A subclass raises here if its fields disagree. It sees them as given, unconverted."""

    def _conversions(self) -> dict[str, tuple[Conversion, Mapping[str, Any]]]:
        kind: type = type(self)
        return _conversions(kind)

    def _convert(self, name: str, value: object) -> object:
        convert, options = self._conversions()[name]
        return convert(value, options)

    def _validate_and_convert(self) -> None:
        fields = vars(self)
        if "_given" in fields:
            unconverted = object.__new__(type(self))
            vars(unconverted).update(fields, **fields["_given"])
            unconverted._validate()
            return
        self._validate()
        given = {name: fields[name] for name in self._conversions() if name in fields}
        fields.update({name: self._convert(name, x) for name, x in given.items()}, _given=given)

    def _check_alignments(self) -> None:
        """Without TVM FFI, NVIDIA's package holds each tensor to its wrapper's promise at once."""
        for name in self._conversions():
            value = getattr(self, name, None)
            for part in (value._parts() or ()) if isinstance(value, Operand) else (value,):
                if isinstance(part, TensorWrapper) and part.data_ptr:
                    part.check_alignment()

    def _operand_parts(self) -> tuple[object, ...]:
        """What the built-in operators take: A, B, out and perhaps offsets, or else nothing."""
        return ()

    @functools.cached_property
    def _arguments(self) -> _native.Arguments:
        """The library's form of them, which it has checked."""
        self._validate_and_convert()
        parts, epilogue = self._operand_parts(), getattr(self, "epilogue", None)
        if not parts and is_standing_in() and not _native.use_tvm_ffi():
            self._check_alignments()
        return _native.Arguments(
            parts,
            to_numeric(vars(self)["accumulator_type"]) if parts else Numeric.Float32,
            getattr(epilogue, "_epilogue", None),
            self.performance is not None,
            bool(getattr(self, "use_fast_accum", False)),
        )

    def _lend[T](self, work: Callable[[], T], *, runs: bool) -> T:
        """Calls a hook of an operator that is written in Python."""
        epilogue: Any = getattr(self, "epilogue", None)
        if hasattr(epilogue, "to_tensor_wrappers"):
            epilogue.to_tensor_wrappers()
        return self._arguments.lend(work, runs)
