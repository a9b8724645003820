#!/usr/bin/env python3
"""Checks that docs/reference.md is what stdlib's sources give; with --write, makes it so."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).absolute().parent.parent
STDLIB, PAGE = ROOT / "stdlib", ROOT / "docs/reference.md"
MODULES = """
    cutec cutlass cutlass.cute cutlass.cute.math cutlass.cute.runtime cutlass.cute.arch
    cutlass.cute.nvgpu cutlass.cute.nvgpu.cpasync cutlass.cute.nvgpu.warp
    cutlass.cute.nvgpu.warpgroup cutlass.cute.nvgpu.tcgen05 cutlass.pipeline cutlass.utils
    cutlass.utils.hopper_helpers cutlass.utils.blackwell_helpers cutlass.utils.blockscaled_layout
    cutlass.base_dsl.vector cutlass.experimental.primitives cutlass.cute.experimental
    cutlass.cute.experimental.iket
""".split()
INTRODUCTION = """\
# Library reference

`./dev format` generates this page from [stdlib](../stdlib). [The library](library.md) is the guide.
Each name is described once, under the first module that has it; a class links to its source. Annotations
are left out, and so are `loc=` and `ip=`, which are accepted and ignored.
"""
IGNORED = ("self", "cls", "loc", "ip")
UNDESCRIBED: list[str] = []


class Definition(NamedTuple):
    path: Path
    name: str
    node: ast.stmt
    # The string after its assignment, if it has one.
    text: str = ""


def source_of(module: str) -> Path | None:
    stem = module.replace(".", "/")
    paths = (STDLIB / (stem + ending) for ending in (".cute", "/__init__.cute", ".pyi"))
    return next(filter(Path.exists, paths), None)


def bindings(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.ImportFrom):
            yield from ((alias.asname or alias.name, node) for alias in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                names = target.elts if isinstance(target, ast.Tuple) else [target]
                yield from ((name.id, node) for name in names if isinstance(name, ast.Name))


@cache
def statements(path: Path) -> list[ast.stmt]:
    return ast.parse(path.read_text()).body


@cache
def scope(path: Path) -> dict[str, ast.stmt]:
    return dict(bindings(statements(path)))


def text_after(path: Path, node: ast.stmt) -> str:
    match statements(path)[statements(path).index(node) + 1 :]:
        case [ast.Expr(ast.Constant(str(text))), *_]:
            return text
    return ""


def product_of(factory: Definition | None) -> ast.stmt | None:
    """The function that a function defines and returns."""
    match factory and factory.node:
        case ast.FunctionDef(body=[*body, ast.Return(ast.Name(result))]):
            made = dict(bindings(body)).get(result)
            return made if isinstance(made, ast.FunctionDef) else None
    return None


def resolve(path: Path | None, name: str) -> Definition | None:
    """Follows imports, and aliases such as `f = g` and `f = _cutec.f`."""
    if path is None or name not in scope(path):
        return None
    node = scope(path)[name]
    own = Definition(path, name, node, text_after(path, node))
    match node:
        case ast.ImportFrom(module=str(module), names=aliases):
            original = next(a.name for a in aliases if (a.asname or a.name) == name)
            # A package that imports from itself gets a submodule.
            return None if source_of(module) == path else resolve(source_of(module), original)
        case ast.Assign(value=ast.Name(other)) if other != name:
            return resolve(path, other) or own
        case ast.Assign(value=ast.Attribute(ast.Name(module), other)):
            return resolve(source_of(module), other) or own
        case ast.Assign(value=ast.Call(ast.Name(factory))):
            return own._replace(node=product_of(resolve(path, factory)) or node)
    return own


def parameters(function: ast.FunctionDef) -> str:
    def show(argument: ast.arg, default: ast.expr | None) -> str:
        return argument.arg + (f"={ast.unparse(default)}" if default else "")

    args = function.args
    positional = args.posonlyargs + args.args
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    shown = [show(a, d) for a, d in zip(positional, defaults) if a.arg not in IGNORED]
    named = [show(a, d) for a, d in zip(args.kwonlyargs, args.kw_defaults) if a.arg not in IGNORED]
    if args.vararg or named:
        shown += ["*" + (args.vararg.arg if args.vararg else ""), *named]
    return f"({', '.join(shown + ([f'**{args.kwarg.arg}'] if args.kwarg else []))})"


def documentation(name: str, node: ast.stmt, text: str = "") -> str:
    if not text and isinstance(node, ast.FunctionDef | ast.ClassDef):
        text = ast.get_docstring(node) or ""
    if not text:
        UNDESCRIBED.append(name)
    return f": {' '.join(text.split())}" if text else ""


def describe_members(node: ast.ClassDef) -> Iterator[str]:
    members = {name: member for name, member in bindings(node.body) if name[0] != "_"}
    fields = [name for name, member in members.items() if not isinstance(member, ast.FunctionDef)]
    if fields:
        yield "  - " + ", ".join(f"`{name}`" for name in fields)
    for name, member in members.items():
        if isinstance(member, ast.FunctionDef):
            decorators = [ast.unparse(each) for each in member.decorator_list]
            is_property = any(each.endswith(("property", "setter")) for each in decorators)
            spelling = name if is_property else name + parameters(member)
            yield f"  - `{spelling}`{documentation(f'{node.name}.{name}', member)}"


def describe(name: str, definition: Definition) -> str:
    node, link = definition.node, f"../{definition.path.relative_to(ROOT)}"
    text = documentation(name, node, definition.text)
    if isinstance(node, ast.FunctionDef):
        return f"- `{name}{parameters(node)}`{text}"
    if not isinstance(node, ast.ClassDef):
        return f"- `{name}`{text}"
    constructor = dict(bindings(node.body)).get("__init__")
    name += parameters(constructor) if isinstance(constructor, ast.FunctionDef) else ""
    parents = ", ".join(f"`{base}`" for base in map(ast.unparse, node.bases) if base[0] != "_")
    kind = f" (a kind of {parents})" if parents else ""
    return "\n".join([f"- [`{name}`]({link}){kind}{text}", *describe_members(node)])


def section(module: str, described: dict[Definition, tuple[str, str]]) -> str:
    path = source_of(module)
    assert path, f"there is no module {module}"
    package = module.split(".")[0]
    entries, repeats = [], dict[str, list[str]]()
    for name, node in sorted(scope(path).items(), key=lambda item: item[0].lower()):
        # Only a package imports in order to export.
        is_private = isinstance(node, ast.ImportFrom) and (
            path.stem != "__init__" or str(node.module).split(".")[0] not in (package, "_cutec")
        )
        definition = None if name[0] == "_" or is_private else resolve(path, name)
        if definition is None:
            continue
        home, first_name = described.setdefault(definition, (module, name))
        if home != module and first_name == name:
            repeats.setdefault(home, []).append(f"`{name}`")
        elif first_name != name:
            entries.append(f"- `{name}` is `{'' if home == module else home + '.'}{first_name}`")
        else:
            entries.append(describe(name, definition))
    parts = [
        f"## {module}",
        ast.get_docstring(ast.parse(path.read_text())) or "",
        "\n".join(entries),
    ]
    parts += [f"As in `{home}`: {', '.join(names)}." for home, names in repeats.items()]
    return "\n\n".join(filter(None, parts)) + "\n"


def page() -> str:
    described: dict[Definition, tuple[str, str]] = {}
    contents = ", ".join(f"[{module}](#{module.replace('.', '')})" for module in MODULES) + "\n"
    return "\n".join([INTRODUCTION, contents, *(section(module, described) for module in MODULES)])


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        PAGE.write_text(page())
    elif PAGE.read_text() != page():
        sys.exit("docs/reference.md is out of date: run `./dev format`")
    elif UNDESCRIBED:
        sys.exit(f"give these a docstring, or a string after their assignment: {UNDESCRIBED}")
