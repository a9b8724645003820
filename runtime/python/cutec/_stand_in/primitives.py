"""The module `_cutec`, as far as plain Python needs it to define and describe things."""

import functools
import sys
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

from cutec import _native
from cutec._loading import CompileWarning
from cutec._stand_in import library, scalars, settings, sources
from cutec._stand_in.scalars import constant as constant
from cutec._stand_in.scalars import dtype_of as dtype_of
from cutec._stand_in.scalars import scalar_class as scalar_class


class Vector: ...


class Address: ...


class Instruction:
    # What is built from this only names the compiler's own.
    given = ()

    def __init__(self, *declaration: Any, **clauses: Any) -> None:
        pass

    def __call__(self, /, *args: Any, **kwargs: Any) -> NoReturn:
        raise outside_jit("an instruction")


class Missing:
    """A name of CuTe DSL's that cutec lacks. Naming it is fine, and using it is an error."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> "Missing":
        from cutec._stand_in.gaps import is_absent

        if is_absent(name, sys._getframe(1)):
            raise AttributeError(name)
        return Missing(f"{self._name}.{name}")

    def _refuse(self, /, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"cutec does not provide `{self._name}`")

    def _annotate(self, other: object) -> "Missing":
        return self

    __call__ = __bool__ = __iter__ = __mro_entries__ = _refuse
    __or__ = __ror__ = __getitem__ = _annotate

    def __repr__(self) -> str:
        return f"<{self._name}, which cutec does not provide>"


def outside_jit(what: str) -> Exception:
    error = library.module("cutlass.base_dsl.common").DSLUserCodeTypeError(
        f"{what} can be used only in a `@cute.jit` function or a kernel, not in plain Python"
    )
    error.needs_jit = True
    raised: Exception = error
    return raised


def only_in_jit(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise outside_jit(f"`{name}`")

    refuse.__name__ = refuse.__qualname__ = name
    return refuse


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    library.name_value(globals().setdefault(name, only_in_jit(name)), "_cutec", name)
    return globals()[name]


def unknown(name: str, unsupported: bool = False) -> Missing:
    return Missing(name)


def is_unknown(value: object) -> bool:
    return type(value) is Missing


def is_dynamic(value: object) -> bool:
    """Typed numbers count, as they do in the compiler."""
    if isinstance(value, tuple | list):
        return any(map(is_dynamic, value))
    return scalars.is_scalar(value)


def depend[T](value: T) -> T:
    return value


def outlive[T](value: T) -> T:
    return value


def const_expr[T](value: T) -> T:
    return value


def range_constexpr(*bounds: int) -> range:
    return range(*bounds)


def ceil_div(a: Any, b: Any) -> Any:
    return -(-a // b)


def untracked[T](container: T) -> T:
    library.exempt(container)
    return container


def defines() -> dict[str, str]:
    return {}


def place() -> str:
    return "python"


def target() -> tuple[int, str]:
    name = settings.target().removeprefix("sm_")
    return int(name.rstrip("af")), name.lstrip("0123456789")


def import_module(name: str) -> Any:
    return library.module(name)


def warn(code: str, message: str, help: str = "") -> None:
    warnings.warn(f"{message} [{code}]", CompileWarning, stacklevel=3)


def error(code: str, message: str, help: str = "") -> NoReturn:
    from cutec._stand_in.errors import compile_error

    raise compile_error(f"{message} [{code}]" + (f"\n  = help: {help}" if help else ""))


def raw[T](value: T) -> T:
    return value


def is_raw(value: Any) -> bool:
    return False


def stage(function: Any, kernel: bool = False, plain_body: bool = False) -> Any:
    """Only marks the function. A call of the result compiles it, and runs that."""
    marked = _plain(function)
    if not isinstance(marked, FunctionType):
        raise TypeError(f"expected a function, but got a '{type(function).__name__}'")
    sources.note(marked)
    options = kernel, plain_body

    @functools.wraps(marked)
    def jit_function(*args: Any, **kwargs: Any) -> Any:
        if options[0]:
            raise outside_jit(f"the kernel `{marked.__name__}`")
        from cutec._stand_in.compiling import call

        return call(jit_function, args, kwargs)

    return jit_function


def is_staged(value: Any) -> bool:
    return type(value) is FunctionType and value.__code__ is _STAGED_CODE


def staged_parts(staged: Any) -> tuple[FunctionType, bool, bool]:
    """The arguments that `stage` was given."""
    cells = dict(zip(staged.__code__.co_freevars, staged.__closure__, strict=True))
    return cells["marked"].cell_contents, *cells["options"].cell_contents


def _plain(function: Any) -> Any:
    return staged_parts(function)[0] if is_staged(function) else function


def signature(function: Any) -> Any:
    import inspect

    return inspect.signature(_plain(function), follow_wrapped=False)


def parameters(function: Any) -> tuple[tuple[str, int, bool, Any], ...]:
    return tuple(
        (
            each.name,
            int(each.kind),
            given := each.default is not each.empty,
            each.default if given else None,
        )
        for each in signature(function).parameters.values()
    )


def bind(function: Any, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    bound = signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    return tuple(bound.arguments.values())


def annotation(owner: Any, name: str, strict: bool = False) -> Any:
    if isinstance(owner, type):
        homes = [base for base in owner.__mro__ if name in vars(base).get("__annotations__", ())]
        if not homes:
            return None
        written = homes[0].__annotations__[name]
        namespace = getattr(sys.modules.get(homes[0].__module__), "__dict__", {})
    else:
        written, namespace = _plain(owner).__annotations__.get(name), _plain(owner).__globals__
    # A named tuple wraps its strings, and `from __future__ import annotations` may quote one twice.
    written = getattr(written, "__forward_arg__", written)
    try:
        for _ in range(2):
            written = eval(written, namespace) if isinstance(written, str) else written
    except Exception:
        if strict:
            raise
        return None
    return None if isinstance(written, str) else written


def defer(function: Callable[[], Any]) -> None:
    """Only a recording wants the exports."""
    if settings.record:
        settings.deferred.append(function)


def timing_request() -> None:
    return None


def builds_only_variants() -> bool:
    return False


def export(entry: Any, name: str, result: Any = None) -> None:
    entry.export(name)


def time_calls(calls: list[Any], warm_ups: int, repetitions: int, stream: object) -> float:
    if _native.is_simulating():
        warn("simulated-time", "these are times of the simulator, which say nothing of a GPU's")
    return _native.time_calls(calls, warm_ups, repetitions, stream)


def launch(*details: Any) -> NoReturn:
    raise outside_jit("a launch")


(_STAGED_CODE,) = [each for each in stage.__code__.co_consts if hasattr(each, "co_code")]
for _name in ("Vector", "Address", "Instruction", "const_expr", "range_constexpr", "ceil_div"):
    library.name_value(globals()[_name], "_cutec", _name)
