"""The text that a function was made from, and where in it the function is."""

import functools
import linecache
import os
import time
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from cutec import _native

# A file that is older than this has the text that was imported. Files' clocks are coarse.
_STARTED = time.time() - 2


class Source(NamedTuple):
    path: str
    text: str
    digest: str


_by_path: dict[str, list[Source]] = {}
_noted: set[tuple[str, float | None]] = set()
_by_code: dict[int, tuple[CodeType, Source | None]] = {}
_texts: dict[str, str] = {}
# What the program has given `exec`, `eval` and `compile`, oldest first.
_compiled_texts: dict[str | bytes, None] = {}


def keep_compiled_texts() -> None:
    global _compiled_texts
    _compiled_texts = _native.keep_compiled_texts()


def _essence(code: CodeType) -> tuple[Any, ...]:
    inner = [
        _essence(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts
    ]
    names = code.co_names, code.co_varnames, code.co_freevars
    return code.co_name, code.co_firstlineno, code.co_code, names, tuple(inner)


def _codes_in(code: CodeType) -> set[tuple[Any, ...]]:
    inner = [_codes_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    return {_essence(code)}.union(*inner)


@functools.lru_cache(maxsize=64)
def _codes_of(text: str, path: str, is_file: bool) -> frozenset[tuple[Any, ...]]:
    import __future__

    import ast

    try:
        trees, flags = [ast.parse(text)], [0]
    except (SyntaxError, ValueError):
        return frozenset()
    if not is_file:
        # A notebook compiles each statement apart, and `exec` inherits its caller's `__future__`.
        trees += [ast.Module([each], []) for each in trees[0].body]
        flags.append(__future__.annotations.compiler_flag)
    codes = [
        compile(tree, path, "exec", flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        for tree in trees
        for flag in flags
    ]
    return frozenset().union(*map(_codes_in, codes))


def _texts_of(code: CodeType, namespace: dict[str, Any]) -> Iterator[str]:
    """Those that it may have been made from, the likeliest first."""
    linecache.checkcache(code.co_filename)
    if text := "".join(linecache.getlines(code.co_filename, namespace)):
        yield text
    yield from [each.text for each in _by_path.get(code.co_filename, ())]
    for given in reversed(list(_compiled_texts)):
        text = given if isinstance(given, str) else given.decode(errors="replace")
        if code.co_name.strip("<>") in text:
            yield text


def _source(path: str, text: str) -> Source:
    digest = _native.digest(text.encode(errors="replace"))
    source, known = (
        Source(path, _texts.setdefault(digest, text), digest),
        _by_path.setdefault(path, []),
    )
    if source not in known:
        known.append(source)
    return source


def _changed_at(path: str) -> float | None:
    return os.stat(path).st_ctime if os.path.isfile(path) else None


def _find_source(code: CodeType, namespace: dict[str, Any]) -> Source | None:
    path, changed_at = code.co_filename, _changed_at(code.co_filename)
    # A test runner rewrites the assertions of its modules, so nothing could be compared.
    if changed_at and "@pytest_ar" in namespace and path in _by_path:
        return _by_path[path][-1]
    is_as_imported = changed_at and (changed_at < _STARTED or "@pytest_ar" in namespace)
    for text in _texts_of(code, namespace):
        if is_as_imported or _essence(code) in _codes_of(text, path, changed_at is not None):
            return _source(path, text)
    return None


def source_of(function: FunctionType) -> Source | None:
    """None if Python cannot show it, or its file no longer holds it."""
    code = function.__code__
    if id(code) not in _by_code:
        _by_code[id(code)] = (code, _find_source(code, function.__globals__))
    return _by_code[id(code)][1]


def note(function: FunctionType) -> None:
    """Keeps the text of a function that has just been made, as its file may be edited later."""
    path = function.__code__.co_filename
    if not path.endswith(".cute") and (version := (path, _changed_at(path))) not in _noted:
        _noted.add(version)
        linecache.checkcache(path)
        if text := "".join(linecache.getlines(path, function.__globals__)):
            _source(path, text)


def text_with(digest: str) -> str:
    return _texts[digest]


def place_of(code: CodeType) -> list[Any]:
    """Its name and line. Several lambdas may share those, so one has the ends of its code too."""
    spans = [
        ((line, column), (last_line, last_column))
        for line, last_line, column, last_column in (
            code.co_positions() if code.co_name == "<lambda>" else ()
        )
        if line and last_line and column is not None and last_column
    ]
    ends = [*min(start for start, _ in spans), *max(end for _, end in spans)] if spans else []
    return [code.co_name, code.co_firstlineno, *ends]


def twin(function: FunctionType) -> FunctionType:
    """Another function that does the same."""
    code, variables = function.__code__, function.__globals__
    made = FunctionType(code, variables, None, function.__defaults__, function.__closure__)
    made.__kwdefaults__, made.__annotations__ = function.__kwdefaults__, function.__annotations__
    return made
