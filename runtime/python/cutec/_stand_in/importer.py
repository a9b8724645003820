"""Imports the library's `.cute` files into CPython, binding their imports on first use as cutec does."""

import builtins
import importlib
import importlib.abc
import importlib.machinery
import marshal
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from cutec import _native
from cutec._stand_in import compiler, files, gaps, library, primitives

# By the name that is bound: the module, its level of dots, the attribute if any, and whether a
# plain `import a.b` binds `a`.
type Imports = dict[str, tuple[str, int, str | None, bool]]

# What the library imports by the first name, CPython has under the second.
_RENAMED = {
    "_cutec": "cutec._stand_in.primitives",
    "_cutec_layout": "cutec._stand_in.layouts",
    "_host_only": "cutec._stand_in.host",
    "cutec": "cutec._language",
    "cuda.bindings.driver": "cutec._driver",
}
_FILES = {"cutec._language": "cutec/__init__", "cutec._driver": "cuda/bindings/driver"}
# Their names in the compiler.
_OWN_NAMES = {here: there for there, here in _RENAMED.items()}
_OPERATORS = "cutlass.operators"
# A module's `__getattr__`, which CPython would try ahead of the module's imports.
_HOOK = "__cutec_getattr__"
_DISTRIBUTION = "nvidia-cutlass-dsl"


def _split_imports(source: bytes, path: str) -> tuple[Imports, CodeType]:
    import __future__

    import ast

    tree = ast.parse(source, path)
    imports: Imports = {}
    for node in list(tree.body):
        if isinstance(node, ast.Import):
            for alias in node.names:
                bound = alias.asname or alias.name.partition(".")[0]
                imports[bound] = (alias.name, 0, None, alias.asname is None)
        elif isinstance(node, ast.ImportFrom) and node.names[0].name != "*":
            for alias in node.names:
                imports[alias.asname or alias.name] = (
                    node.module or "",
                    node.level,
                    alias.name,
                    False,
                )
        else:
            continue
        tree.body.remove(node)
    return imports, compile(tree, path, "exec", __future__.annotations.compiler_flag)


def _load_code(path: str) -> tuple[Imports, CodeType]:
    with open(path, "rb") as file:
        source = file.read()
    key = f"{sys.implementation.cache_tag} {sys.flags.optimize} {path}\n".encode() + source
    name = f"{_native.digest(key)}.code"
    stored = files.read_cached(name)
    loaded: tuple[Imports, CodeType] = (
        marshal.loads(stored) if stored else _split_imports(source, path)
    )
    if not stored:
        files.write_cached(name, marshal.dumps(loaded))
    return loaded


def _import(name: str, *details: Any) -> Any:
    """`__import__`, for the imports in the library's functions."""
    return library.module(_RENAMED[name]) if name in _RENAMED else __import__(name, *details)


class _Builtins(dict[str, Any]):
    """CPython looks here for each global that a module lacks, so here its imports are bound."""

    def __init__(self, module: ModuleType, imports: Imports) -> None:
        super().__init__(vars(builtins), __import__=_import)
        self.module, self.imports = module, imports
        for name in imports:
            self.pop(name, None)

    def __missing__(self, name: str) -> Any:
        source, level, attribute, binds_top = self.imports[name]
        if level:
            package = str(self.module.__package__).rsplit(".", level - 1)[0]
            source = f"{package}.{source}" if source else package
        if attribute and (source == "cutec" or source == self.module.__name__):
            value = _submodule(source, attribute)
            if value is None:
                value = getattr(library.module(_RENAMED[source]), attribute)
        else:
            value = library.module(_RENAMED.get(source, source))
            if attribute:
                value = getattr(value, attribute)
            elif binds_top and "." in source:
                value = sys.modules[source.partition(".")[0]]
        return vars(self.module).setdefault(name, value)


def _submodule(package: str, name: str) -> Any:
    full = f"{package}.{name}"
    exists = full in sys.modules or full == _OPERATORS or _finder.file_of(full)
    return library.module(full) if exists else None


class LibraryModule(ModuleType):
    """Finds a name as the compiler does, and notes what the program patches."""

    def __getattr__(self, name: str) -> Any:
        own = vars(self)
        imports = getattr(own.get("__builtins__"), "imports", {})
        if name in imports:
            return own["__builtins__"][name]
        if name == "__all__":
            return [each for each in {*own, *imports} if not each.startswith("_")]
        if not name.startswith("__"):
            try:
                if (found := self._find(name)) is not None:
                    return found
            except AttributeError as error:
                is_gap = getattr(error, "__cutec_code__", None) == "unsupported"
                if is_gap and gaps.counts_on(sys._getframe(1), "IMPORT_FROM"):
                    return primitives.Missing(f"{self.__name__}.{name}")
                if not name.startswith("_"):
                    raise
            if name.startswith("_") and not gaps.is_absent(name, sys._getframe(1)):
                return primitives.Missing(f"{self.__name__}.{name}")
        raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")

    def _find(self, name: str) -> Any:
        own = vars(self)
        if "__path__" in own and (found := _submodule(self.__name__, name)) is not None:
            return found
        if old := own.get("__cutec_deprecated__"):
            if (found := old(name)) is not None:
                return found
        if hook := own.get(_HOOK):
            # What it makes is found by its name too.
            library.name_value(found := hook(name), library.name_of_module(self), name)
            return found
        if name.startswith("_"):
            return None
        return library.module("cutlass._elsewhere").find(self.__name__, name)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *getattr(vars(self).get("__builtins__"), "imports", ())})

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, ModuleType) and value is sys.modules.get(f"{self.__name__}.{name}"):
            # The import system binds a submodule, which must hide none of the package's own names.
            if name in dir(self) or hasattr(builtins, name):
                return
        elif not name.startswith("__"):
            library.note_patch(self, name)
        vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        library.note_patch(self, name)
        super().__delattr__(name)


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    folder = ""

    def file_of(self, name: str) -> str | None:
        """A module's file, or the folder of a package that has none."""
        if name.partition(".")[0] not in ("cutlass", "cutec") or name == "cutec":
            return None
        stem = os.path.join(self.folder, _FILES.get(name) or name.replace(".", os.sep))
        return next(filter(os.path.exists, (f"{stem}/__init__.cute", f"{stem}.cute", stem)), None)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if f"{name}.".startswith(f"{_OPERATORS}."):
            return importlib.machinery.ModuleSpec(name, _Alias())
        if not (file := self.file_of(name)):
            is_ours = name.startswith("cutlass.")
            if is_ours and library.module("cutlass._elsewhere").lacks_module(name):
                return importlib.machinery.ModuleSpec(name, gaps.Absent(), is_package=True)
            return None
        is_package = name not in _FILES and (file.endswith("__init__.cute") or os.path.isdir(file))
        spec = importlib.machinery.ModuleSpec(name, self, origin=file, is_package=is_package)
        spec.has_location = True
        if is_package:  # With only its own folder, no other installation's files can join it.
            spec.submodule_search_locations = [file.removesuffix("/__init__.cute")]
        return spec

    def find_distributions(self, context: Any = None) -> list[Any]:
        """`importlib.metadata` asks this, for libraries that choose their code by the version."""
        if str(getattr(context, "name", "")).lower().replace("_", "-") != _DISTRIBUTION:
            return []
        from importlib.metadata import Distribution

        class StandIn(Distribution):
            def read_text(self, filename: str) -> str | None:
                text = f"Name: {_DISTRIBUTION}\nVersion: {library.module('cutlass').__version__}\n"
                return text if filename == "METADATA" else None

            def locate_file(self, path: Any) -> Any:
                return Path(_finder.folder, path)

        return [StandIn()]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return LibraryModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        from cutec._stand_in import host

        own = vars(module)
        if module.__name__ == "cutlass":
            compiler.warm_up()
        library.add_module(module, _OWN_NAMES.get(module.__name__, module.__name__))
        if own["__file__"].endswith(".cute"):
            imports, code = _load_code(own["__file__"])
            own["__builtins__"] = _Builtins(module, imports)
            with library.running_module():
                exec(code, own)
        host.adapt(module)
        library.name_contents(module)
        if "__getattr__" in own:
            own[_HOOK] = own.pop("__getattr__")


class _Alias(importlib.abc.Loader):
    """`cutlass.operators` is `cutec.operators`."""

    def exec_module(self, module: ModuleType) -> None:
        own_name = "cutec" + module.__name__.removeprefix("cutlass")
        sys.modules[module.__name__] = importlib.import_module(own_name)


_finder = _Finder()


def is_installed() -> bool:
    return _finder in sys.meta_path


def install(folder: str) -> None:
    if not os.path.isdir(os.path.join(folder, "cutlass")):
        raise RuntimeError(f"the compiler's library is not in {folder}; install cutec again")
    _finder.folder = folder
    sys.meta_path.insert(0, _finder)
