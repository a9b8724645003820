"""A function's own text, to be put in another place with some of its names changed."""

import ast
import dis
import functools
from collections.abc import Iterator
from types import CodeType, FunctionType

from cutec._stand_in import library, sources
from cutec._stand_in.recording.transcript import Unwritable

_parse = functools.cache(ast.parse)


def _start(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _end(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def _is_at(node: ast.AST, name: str, line: int, *ends: int) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = node.decorator_list[0] if node.decorator_list else node
        return (node.name, first.lineno) == (name, line)
    if not isinstance(node, ast.Lambda) or (name, line) != ("<lambda>", node.lineno):
        return False
    return not ends or (_start(node.body) <= ends[:2] and ends[2:] <= _end(node.body))


def _globals_in(code: CodeType) -> set[str]:
    steps = dis.get_instructions(code)
    own = {each.argval for each in steps if each.opname.endswith(("_GLOBAL", "_NAME"))}
    return own.union(*[_globals_in(each) for each in code.co_consts if isinstance(each, CodeType)])


class FunctionSource:
    def __init__(self, function: FunctionType) -> None:
        source = sources.source_of(function)
        if source is None or library.module_with(function.__globals__):
            raise Unwritable(f"it uses `{function.__qualname__}`, which has no source to copy")
        self._code, self._lines = function.__code__, source.text.encode().split(b"\n")
        place = sources.place_of(self._code)
        *_, node = [each for each in ast.walk(_parse(source.text)) if _is_at(each, *place)]
        assert isinstance(node, ast.FunctionDef | ast.Lambda)
        self.arguments = node.args
        self.is_lambda = isinstance(node, ast.Lambda)
        self._first_line = node.lineno
        self._body: list[ast.stmt | ast.expr] = (
            [*node.body] if isinstance(node, ast.FunctionDef) else [node.body]
        )

    def global_names(self) -> set[str]:
        # An inner function's annotations may be in no instruction.
        nodes = [each for part in self._body for each in ast.walk(part)]
        mentioned = {each.id for each in nodes if isinstance(each, ast.Name)}
        local = {*self._code.co_varnames, *self._code.co_cellvars, *self._code.co_freevars}
        return _globals_in(self._code) | (mentioned - local)

    def body(self, renamed: dict[str, str]) -> str:
        """Not indented. What were globals are the variables of an enclosing function."""
        first, last = self._body[0], self._body[-1]
        opening: ast.stmt | ast.expr = (getattr(first, "decorator_list", None) or [first])[0]
        lines = self._lines[: _end(last)[0]]
        lines[-1] = lines[-1][: _end(last)[1]]
        edits = [edit for part in self._body for edit in _edits(part, renamed)]
        for node, text in sorted(edits, key=lambda edit: _start(edit[0]), reverse=True):
            (top, left), (bottom, right) = _start(node), _end(node)
            lines[top - 1 : bottom] = [
                lines[top - 1][:left] + text.encode() + lines[bottom - 1][right:]
            ]
        lines = lines[opening.lineno - 1 :]
        lines[0] = b" " * first.col_offset + lines[0][first.col_offset :]
        margin = first.col_offset
        return "\n".join((line[:margin].lstrip() + line[margin:]).decode() for line in lines)


class _Renamer(ast.NodeTransformer):
    def __init__(self, renamed: dict[str, str]) -> None:
        self._renamed = renamed

    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.Name(self._renamed.get(node.id, node.id))


def _edits(node: ast.AST, renamed: dict[str, str]) -> Iterator[tuple[ast.expr | ast.stmt, str]]:
    is_text = isinstance(node, ast.JoinedStr | ast.Constant)
    if isinstance(node, ast.Name) and renamed.get(node.id, node.id) != node.id:
        yield node, renamed[node.id]
    elif isinstance(node, ast.Global | ast.Nonlocal):
        yield node, f"nonlocal {', '.join(renamed.get(name, name) for name in node.names)}"
    elif is_text and isinstance(node, ast.expr) and node.lineno != node.end_lineno:
        # On one line, so that no change of indentation changes the text.
        yield node, ast.unparse(_Renamer(renamed).visit(ast.parse(ast.unparse(node), mode="eval")))
    else:
        for child in ast.iter_child_nodes(node):
            yield from _edits(child, renamed)
