"""From the forms that the library gives an entry's arguments: how to call it, and what to compile."""

import copy
import enum
from typing import Any, Self

from cutec._stand_in import library, primitives

# A way, a name for messages, its detail, and the shapes of its parts. runtime/python/launcher.cpp
# reads them.
type Shape = tuple[int, str, Any, tuple[Any, ...]]


class Way(enum.IntEnum):
    PASSED = 0
    FIXED = 1
    IGNORED = 2
    ITEMS = 3
    SPLIT = 4
    CURRENT_STREAM = 5


def _bare(form: Any) -> Any:
    return getattr(form, "form", form)


def _is_protocol(form: Any) -> bool:
    return form.split is library.module("cutec._parameters")._protocol_values


class _Fields(list[str]):
    """Splits a struct or a dict that has these fields."""

    def __call__(self, value: Any) -> Any:
        if isinstance(value, tuple | list):
            return value
        if isinstance(value, dict):
            by_name = {str(key): item for key, item in value.items()}
            return [by_name[name] for name in self]
        return [getattr(value, name) for name in self]


def _is_plain(value: object) -> bool:
    return value is None or type(value) in (bool, int, float, str)


def _stored(shape: Shape) -> list[Any]:
    way, name, detail, parts = shape
    if way == Way.FIXED and not _is_plain(detail):
        way, detail = Way.IGNORED, None
    if way == Way.SPLIT and not isinstance(detail, _Fields):
        detail = None
    return [way, name, detail, list(map(_stored, parts))]


def _from_stored(stored: list[Any]) -> Shape:
    way, name, detail, parts = stored
    if way == Way.SPLIT:
        detail = (
            library.module("cutec._parameters")._protocol_values
            if detail is None
            else _Fields(detail)
        )
    return way, name, detail, tuple(map(_from_stored, parts))


def shape_of(form: Any, name: str) -> Shape:
    form, forms = _bare(form), library.module("cutec._parameters")
    if isinstance(form, forms.Static):
        is_comparable = form.value is None or isinstance(
            form.value, int | float | str | type | enum.Enum
        )
        return (Way.FIXED, name, form.value, ()) if is_comparable else (Way.IGNORED, name, None, ())
    if not isinstance(form, forms.Group):
        return Way.PASSED, name, None, ()
    parts = tuple(shape_of(part, f"{name}.{field}") for field, part in form.fields.items())
    if _is_protocol(form):
        return Way.SPLIT, name, form.split, parts
    if form.split is iter or (form.cls and issubclass(form.cls, tuple)):
        return Way.ITEMS, name, None, parts
    return Way.SPLIT, name, _Fields(form.fields), parts


def example_of(form: Any, value: Any) -> Any:
    """The argument without what each call gives, so that another call finds the same compile."""
    form, forms = _bare(form), library.module("cutec._parameters")
    if isinstance(form, forms.Static):
        return form.value
    if isinstance(form, forms.Size):
        return form.size
    if isinstance(form, forms.Scalar):
        return form.dtype(0)
    if isinstance(form, forms.Stream):
        return forms.CUstream()
    if isinstance(form, library.module("cutec._fakes").FakePointer):
        return type(form)(form.dtype, 0, form.space, form.assumed_align)
    if not isinstance(form, forms.Group):
        return form
    if _is_protocol(form):
        # Only its own methods know how to rebuild it, and they may expect a jit function's values.
        adapter = library.module("cutec._protocols").adapters.get(type(value))
        return adapter(value) if adapter else value
    return form.join(list(map(example_of, form.fields.values(), form.split(value))))


def loosened(value: Any) -> Any:
    """Without TVM FFI, CuTe DSL reads no static extent. So libraries compile for a fake vector of
    one length, and pass a buffer of another."""
    fakes = library.module("cutec._fakes")
    if type(value) is not fakes.FakeTensor or list(map(type, value.shape)) != [int]:
        return value
    loose = copy.copy(value)
    loose.any_length = True
    return loose


def is_current_stream(value: object) -> bool:
    return type(value) is library.module("cutec._parameters").ImplicitStream


class Signature:
    """The arguments that a compiled function takes: those that are not `Constexpr`."""

    def __init__(self, function: Any, forms: dict[str, Any], examples: dict[str, Any]) -> None:
        self.shapes: list[Shape] = []
        # Of the arguments in order. Those of a `*args` have none.
        self.names: list[str | None] = []
        self.defaults: dict[str, Any] = {}
        self._variadic: list[str] = []
        for name, parameter in primitives.signature(function).parameters.items():
            if name not in examples:
                continue
            if is_current_stream(examples[name]):
                self.shapes.append((Way.CURRENT_STREAM, name, None, ()))
            elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                self._variadic.append(name)
                for field, part in _bare(forms[name]).fields.items():
                    self.shapes.append(shape_of(part, f"{name}.{field}"))
                    self.names.append(field if parameter.kind == parameter.VAR_KEYWORD else None)
            else:
                self.shapes.append(shape_of(forms[name], name))
                self.names.append(name)
                if parameter.default is not parameter.empty:
                    self.defaults[name] = parameter.default

    def stored(self) -> list[Any]:
        """As JSON. A default that JSON cannot hold must be given."""
        numbers = {name: primitives.constant(value) for name, value in self.defaults.items()}
        defaults = {name: value for name, value in numbers.items() if value is not None}
        defaults |= {name: value for name, value in self.defaults.items() if _is_plain(value)}
        return [list(map(_stored, self.shapes)), self.names, defaults]

    @classmethod
    def from_stored(cls, stored: list[Any]) -> Self:
        made = cls(lambda: None, {}, {})
        shapes, made.names, made.defaults = stored
        made.shapes = list(map(_from_stored, shapes))
        return made

    def flatten(self, given: dict[str, Any]) -> list[Any]:
        """The arguments of the call that gave each parameter these values."""
        values: list[Any] = []
        for name, value in given.items():
            if name in self._variadic:
                values += value.values() if isinstance(value, dict) else value
            elif not is_current_stream(value):
                values.append(value)
        return values

    def arrange(self, title: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """One value for each argument, in order."""
        if len(args) > len(self.names):
            raise TypeError(
                f"the compiled `{title}` takes {len(self.names)} arguments, not {len(args)}: "
                "leave out those that are `Constexpr`"
            )
        rest = self.names[len(args) :]
        for name in kwargs:
            if name not in rest:
                raise TypeError(f"the compiled `{title}` cannot take `{name}` by keyword here")
        shapes = [shape for shape in self.shapes if shape[0] != Way.CURRENT_STREAM][len(args) :]
        values = list(args)
        for named, shape in zip(rest, shapes, strict=True):
            name, is_compiled_in = named or "", shape[0] in (Way.FIXED, Way.IGNORED)
            if name in kwargs:
                values.append(kwargs[name])
            elif name in self.defaults or is_compiled_in:
                values.append(None if is_compiled_in else self.defaults[name])
            else:
                raise TypeError(f"the compiled `{title}` is missing the argument `{shape[1]}`")
        return values
