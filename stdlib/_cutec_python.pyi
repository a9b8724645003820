"""What `cutec/_python` copies a CPython program's objects with. Only `cutec serve` has it.

A *loader* takes a key, and returns the value in a tuple, or an empty tuple if there is none. It is
called when the program first reads the slot, and no open region applies to it.
"""

from collections.abc import Callable, Iterable
from typing import Any

type Loader = Callable[[Any], tuple[Any, ...]]

def ask(*question: Any) -> Any:
    """CPython's answer. Both are made of tuples, strings, 64-bit integers, booleans and None."""

def count_call(call: Any) -> int:
    """How often the program has now asked for this. A loop's body counts once, however often it
    is evaluated."""

def detached[T](function: Callable[..., T], /, *arguments: Any) -> T:
    """Calls it as if no region were open, so that what it makes has been there all along."""

def keep_order[T](members: T) -> T:
    """A set then iterates in the order in which it was filled. Anything else is left alone."""

def make_module(name: str, loader: Loader) -> Any: ...
def make_class(metaclass: type, name: str, bases: Iterable[type], home: Any) -> type:
    """It has no attributes, and no hook runs. String annotations are evaluated in `home`."""

def make_function(
    home: Any,
    path: str,
    digest: str,
    place: tuple[Any, ...],
    cells: dict[str, int],
    load_cell: Loader,
    load_annotation: Loader | None,
) -> Any:
    """The function at that place in a file, or None. The place is its name and first line, and for
    a lambda the line and byte column of each end of its code. `cells` numbers its free variables."""

def set_defaults(function: Any, defaults: dict[str, Any]) -> None: ...
def set_unread(owner: Any, names: Iterable[str], loader: Loader) -> None: ...
def read_fields(owner: Any) -> dict[str, Any]:
    """The attributes that have been read or written. It loads no others."""

def read_cells() -> dict[int, Any]: ...
def was_called(function: Any) -> bool: ...
