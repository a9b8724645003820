"""What the library has only under Python. It takes the place of the module `_host_only`."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from cutec._stand_in import library, primitives, sources

# The file here that has the host's names for each of the library's modules.
_HOMES = {
    "cutlass.base_dsl.export.external_binary_module": "runtime",
    "cutlass.base_dsl.runtime.cuda": "driver",
    "cutlass.cuda": "driver",
    "cutlass.jax": "jax_calls",
    "cutlass.jax.testing": "jax_calls",
    "cutlass.runtime": "runtime",
    "cutlass.torch": "pytorch",
}


def _own(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


def attributes_of(module: str, unsupported: bool = False) -> Callable[[str], Any]:
    def find(name: str) -> Any:
        if module == "cutec._driver":
            return getattr(importlib.import_module("cuda.bindings.driver"), name)
        if module in _HOMES and hasattr(home := _own(_HOMES[module]), name):
            return getattr(home, name)
        if unsupported and not name.startswith("_"):
            return primitives.unknown(f"{module}.{name}")
        return library.module("cutlass._elsewhere").listed(module, name)

    return find


def _later(module: str, name: str) -> Callable[..., Any]:
    """Its module is imported at the first call, so that importing the library stays quick."""

    def function(*args: Any, **kwargs: Any) -> Any:
        home = sys.modules.get(module) or importlib.import_module(module)
        return getattr(home, name)(*args, **kwargs)

    function.__name__ = function.__qualname__ = name
    return function


def _adapt_parameters(own: dict[str, Any]) -> None:
    from cutec._stand_in.arguments import adapted

    form_of_value = own["form_of_value"]

    def form_of_host_value(value: Any, annotation: Any, path: str) -> Any:
        is_static = library.module("cutec._annotations").is_constexpr(annotation)
        return form_of_value(value if is_static else adapted(value), annotation, path)

    own["form_of_value"] = form_of_host_value


def _note_original(function: Any) -> None:
    """A twin, since `inspect` follows `__wrapped__` until there is none."""
    function.__wrapped__ = sources.twin(function)


def adapt(module: ModuleType) -> None:
    """Replaces the parts of a module that, in the compiler, stand for what Python really has."""
    own = vars(module)
    match module.__name__:
        case "cutec._entry":
            own["Compiled"] = importlib.import_module("cutec._stand_in.compiled").Compiled
        case "cutec._export":
            own["Export"].build = lambda self, function: self.publish(
                module.Compiled.for_annotations(function)
            )
        case "cutec._parameters":
            _adapt_parameters(own)
        case "cutlass.cute.compiling":
            own["CompileCallable"].__call__ = _later("cutec._stand_in.compiling", "compile")
        case "cutlass.cutlass_dsl":
            own["_note_original"] = _note_original
        case "cutlass.cute.runtime":
            for name in ("from_dlpack", "make_ptr", "TensorAdapter"):
                own[name] = _later(f"{__name__}.tensors", name)
            for name in ("load_module", "find_runtime_libraries"):
                own[name] = _later(f"{__name__}.runtime", name)
        case "cutlass.utils.fp8":
            name = "create_cute_tensor_for_fp8"
            own[name] = _later(f"{__name__}.pytorch", name)
        case "cutlass.utils.hardware_info":
            own["HardwareInfo"]._attribute = _later(f"{__name__}.driver", "attribute_for")
