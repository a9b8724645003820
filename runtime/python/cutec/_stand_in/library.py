"""The library as CPython has it: what each of its objects is called, and what has been patched.

The compiler has its own copy, so one of its objects travels as a module and a path.
"""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

_ABSENT = object()
_PLAIN = (type(None), bool, int, float, str, bytes, tuple, frozenset, range, ModuleType)

# By `id`. Each entry holds its object, so that no other takes the number.
_names: dict[int, tuple[object, str, str]] = {}
_modules: dict[int, tuple[ModuleType, str]] = {}
_caches: set[int] = set()
# Each class or dict, with what it held once its module had run.
_snapshots: list[tuple[Any, dict[Any, Any]]] = []
_module_patches: dict[ModuleType, dict[str, object]] = {}


def module(name: str) -> Any:
    return importlib.import_module(name)


def add_module(added: ModuleType, name: str) -> None:
    _modules[id(vars(added))] = (added, name)


def name_of_module(added: ModuleType) -> str:
    return _modules[id(vars(added))][1]


def is_module(value: object) -> bool:
    return issubclass(type(value), ModuleType) and id(vars(value)) in _modules


def module_with(namespace: dict[str, Any]) -> str | None:
    found = _modules.get(id(namespace))
    return found[1] if found else None


def name_of(value: object) -> tuple[str, str] | None:
    found = _names.get(id(value))
    return found[1:] if found else None


def exempt(cache: object) -> None:
    """What the library keeps there is not a patch."""
    _caches.add(id(cache))


def _is_pythons_own(value: object) -> bool:
    if isinstance(value, type) and value.__module__ == "builtins":
        return True
    is_definition = isinstance(value, type | FunctionType | type(len))
    home = str(getattr(value, "__module__", "")) if is_definition else ""
    return home.partition(".")[0] in sys.stdlib_module_names and hasattr(
        sys.modules.get(home), getattr(value, "__qualname__", "").partition(".")[0]
    )


def name_value(value: Any, home: str, path: str) -> None:
    if type(value) in _PLAIN or isinstance(value, ModuleType):
        return
    if id(value) in _names or _is_pythons_own(value):
        return
    _names[id(value)] = (value, home, path)
    if isinstance(value, type):
        _snapshots.append((value, dict(vars(value))))
        for name, member in vars(value).items():
            if name not in ("__dict__", "__weakref__") and not _is_enums_own(name):
                name_value(member, home, f"{path}.{name}")
    elif isinstance(value, staticmethod | classmethod):
        name_value(value.__func__, home, f"{path}.__func__")
    elif isinstance(value, property):
        name_value(value.fget, home, f"{path}.fget")
        name_value(value.fset, home, f"{path}.fset")
    elif type(value) is dict and id(value) not in _caches and "." not in path:
        _snapshots.append((value, dict(value)))


def _is_enums_own(name: str) -> bool:
    return name.startswith("_") and name.endswith("_") and not name.startswith("__")


def name_contents(added: ModuleType) -> None:
    """Of a module that has just run. What it imports has its name already."""
    home = name_of_module(added)
    # A class that has a second name is known by its own.
    contents = sorted(vars(added).items(), key=lambda item: _is_alias(*item))
    for name, value in contents:
        if not name.startswith("__"):
            name_value(value, home, name)


def _is_alias(name: str, value: object) -> bool:
    return not isinstance(value, type | FunctionType) or value.__name__ != name


def note_patch(patched: ModuleType, name: str) -> None:
    """Call it ahead of the change."""
    originals = _module_patches.setdefault(patched, {})
    if name not in originals:
        originals[name] = getattr(patched, name, _ABSENT)


def _differences(now: Any, before: dict[Any, Any]) -> tuple[list[Any], list[Any]]:
    changed = [key for key, value in now.items() if before.get(key, _ABSENT) is not value]
    # CPython adds these to a class when they are first wanted.
    changed = [key for key in changed if key not in ("__annotations__", "__slotnames__")]
    return changed, [
        key for key, value in before.items() if key not in now and value is not _ABSENT
    ]


def _is_unchanged(now: Any, before: dict[Any, Any]) -> bool:
    try:
        return bool(now == before)
    except Exception:  # A patch's own `==` may do anything.
        return False


def _changed_snapshots() -> Iterator[tuple[Any, Any, dict[Any, Any]]]:
    for owner, before in _snapshots:
        now = vars(owner) if isinstance(owner, type) else owner
        if not _is_unchanged(now, before):
            yield owner, now, before


@contextlib.contextmanager
def running_module() -> Iterator[None]:
    """What one of the library's modules adds to another's classes is not a patch."""
    earlier = {id(owner): dict(now) for owner, now, _ in _changed_snapshots()}
    yield
    for owner, now, before in _changed_snapshots():
        added = _differences(now, earlier.get(id(owner), before))[0]
        before.update({key: now[key] for key in added})


def patches() -> list[tuple[Any, list[Any], list[Any]]]:
    """Each module, class or dict that differs from the library's, with the keys changed and gone."""
    found = [(owner, *_differences(now, before)) for owner, now, before in _changed_snapshots()]
    for patched, originals in _module_patches.items():
        now = {name: vars(patched)[name] for name in originals if name in vars(patched)}
        found.append((patched, *_differences(now, originals)))
    return [each for each in found if each[1] or each[2]]
