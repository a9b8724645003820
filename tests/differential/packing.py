"""Compiles cases into kernels with both compilers, for on_gpu.py."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import compilers
from compilers import HERE, Compiler
from programs import Case, in_batches, program

# Each program ends by leaving a cubin beside itself.
PEER_ENDING = """\
compiled = cute.compile(main, Int32(0), options="--keep-cubin")
open("peer.cubin", "wb").write(compiled.__cubin__)"""
CUTEC_ENDING = 'import cutec\ncutec.export(cute.compile(main, Int32(0)), name="cases")'


def pack(cutec: Path, peer: Compiler, prelude: str, cases: Sequence[Case], file: Path) -> None:
    def kernels(compiler: Compiler, ending: str, cases: Sequence[Case], folder: Path) -> list[Any]:
        def attempt(batch: Sequence[Case]) -> dict[str, Any] | None:
            for old in folder.glob("*.cubin"):
                old.unlink()
            (folder / "cases.py").write_text(program(prelude, batch, "kernel", ending))
            if (printed := compiler(folder / "cases.py")) is None:
                return None
            cubin = max(folder.glob("*.cubin"), key=lambda path: path.name == "peer.cubin")
            return {"printed": printed, "count": len(batch), "cubin": cubin.read_bytes().hex()}

        return [batch or {"cubin": None} for _, batch in in_batches(attempt, cases, 40)]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        theirs = kernels(peer, PEER_ENDING, cases, folder)
        ours = compilers.cutec(cutec, "-o", folder)
        packed = {
            "cases": cases,
            "peer": theirs,
            "cutec": kernels(ours, CUTEC_ENDING, cases, folder),
        }
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(packed))
    for script in ("on_gpu.py", "programs.py"):
        shutil.copy(HERE / script, file.parent)
