"""Stands in for CuTe DSL: `import cutlass` gives cutec's library, and cutec compiles."""

import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from cutec._loading import PathLike, to_target, use_simulator
from cutec._native import TargetSm
from cutec._stand_in import settings

_INHERITED = "CUTEC_STAND_IN"


def stand_in(sim: TargetSm | str | int | None = None, record: PathLike | None = None) -> None:
    """From now on, `import cutlass` gives cutec's library. Call it before that import.

    With `sim`, kernels run on the CPU as on that target, on tensors in host memory. With `record`,
    each function that is compiled is added to that `.cute` file.
    """
    from cutec._stand_in import compiler, importer, sources

    if not importer.is_installed() and (other := sys.modules.get("cutlass")):
        raise RuntimeError(
            f"`cutlass` is already imported, from {getattr(other, '__file__', None)}; "
            "call `cutec.stand_in()` before anything imports it"
        )
    if record is not None:
        from cutec._stand_in.recording import file

        settings.record = file.check(Path(record))
    if sim is not None and (name := f"sm_{to_target(sim)}") != settings.simulated:
        use_simulator(sim)
        settings.simulated = name
    if not importer.is_installed():
        importer.install(compiler.library_folder())
        sources.keep_compiled_texts()


def is_standing_in() -> bool:
    importer = sys.modules.get(f"{__name__}.importer")
    return importer is not None and bool(importer.is_installed())


def language_name(name: str) -> Any:
    """While standing in, this package also has `export`, `In` and the rest of the language's."""
    if is_standing_in() and not name.startswith("_"):
        language = importlib.import_module("cutec._language")
        if name in dir(language):
            return getattr(language, name)
    raise AttributeError(f"module 'cutec' has no attribute '{name}'")


def pass_on_to_children() -> None:
    """The Python processes that this one starts, such as a test runner's workers, stand in too."""
    os.environ[_INHERITED] = json.dumps(
        [settings.simulated, settings.record and str(settings.record)]
    )
    folders = [str(Path(__file__).parent / "children"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))


def inherit() -> None:
    if _INHERITED in os.environ:
        stand_in(*json.loads(os.environ[_INHERITED]))
