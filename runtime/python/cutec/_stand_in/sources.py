"""The text that a function was made from, and where in it the function is."""

import linecache
import os
import time
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from cutec import _native

# A file that is older than this has the text that was imported. Files' clocks are coarse.
_STARTED = time.time() - 2


class Source(NamedTuple):
    path: str
    text: str
    digest: str
    is_file: bool
    # Its functions, if the text may have changed since the program's were made.
    codes: frozenset[tuple[Any, ...]] | None


_by_path: dict[str, list[Source]] = {}
_by_code: dict[tuple[str, int], tuple[CodeType, Source | None]] = {}
_texts: dict[str, str] = {}


def _essence(code: CodeType, is_file: bool) -> tuple[Any, ...]:
    """A notebook compiles each statement apart, which changes the instructions a little."""
    inner = [_essence(c, is_file) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return code.co_name, code.co_firstlineno, is_file and code.co_code, code.co_names, tuple(inner)


def _codes_in(code: CodeType, is_file: bool) -> set[tuple[Any, ...]]:
    inner = [_codes_in(each, is_file) for each in code.co_consts if isinstance(each, CodeType)]
    return {_essence(code, is_file)}.union(*inner)


def _read(path: str, namespace: dict[str, Any]) -> Source | None:
    linecache.checkcache(path)
    text = "".join(linecache.getlines(path, namespace))
    if not text:
        return None
    digest = _native.digest(text.encode(errors="replace"))
    known = _by_path.setdefault(path, [])
    for each in known:
        if each.digest == digest:
            return each
    codes, is_file = None, os.path.isfile(path)
    # A test runner rewrites the assertions of its modules, so nothing could be compared.
    if "@pytest_ar" not in namespace and (not is_file or os.stat(path).st_ctime >= _STARTED):
        from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT

        try:
            code = compile(text, path, "exec", PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except SyntaxError:
            return None
        codes = frozenset(_codes_in(code, is_file))
    known.append(Source(path, _texts.setdefault(digest, text), digest, is_file, codes))
    return known[-1]


def _holds(source: Source, code: CodeType) -> bool:
    return source.codes is None or _essence(code, source.is_file) in source.codes


def source_of(function: FunctionType) -> Source | None:
    """None if Python cannot show it, or its file no longer holds it."""
    code = function.__code__
    key = (code.co_filename, id(code))
    if key not in _by_code:
        candidates = [_read(code.co_filename, function.__globals__)]
        candidates += _by_path.get(code.co_filename, ())
        fitting = [each for each in candidates if each and _holds(each, code)]
        _by_code[key] = (code, fitting[0] if fitting else None)
    return _by_code[key][1]


def note(function: FunctionType) -> None:
    """Keeps the text of a function that has just been made, as its file may be edited later."""
    path = function.__code__.co_filename
    if not path.endswith(".cute") and (path not in _by_path or not os.path.isfile(path)):
        source_of(function)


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
