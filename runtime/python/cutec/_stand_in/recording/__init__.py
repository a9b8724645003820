"""Writes a compile down as a part of a `.cute` file, and proves that the part compiles to the same."""

import hashlib
import re
import subprocess
import tempfile
from pathlib import Path

from cutec._stand_in import compiler
from cutec._stand_in.conversation import Conversation
from cutec._stand_in.errors import compile_error
from cutec._stand_in.recording import file
from cutec._stand_in.recording.export import Export
from cutec._stand_in.recording.transcript import Transcript, Unwritable

# Several calls of one jit function need only one proof.
_proved: set[str] = set()


class Recorder:
    """Calling it adds the export, under that name or one of its own. A given name replaces its own."""

    def __init__(self, path: Path, conversation: Conversation, target: str, ir: str) -> None:
        self._path, self._target, self._ir = path, target, ir
        self._transcript = Transcript(conversation)
        self._own_name = conversation.name
        self._added_as: str | None = None
        try:
            self.entry = self._entry(self._find_faithful())
        except Unwritable as reason:
            raise compile_error(f"cannot record `{self._own_name}`: {reason}") from None

    def __call__(self, name: str | None) -> None:
        added = file.add(self._path, self.entry, name, replacing=self._added_as)
        self._added_as = added if name is None else None

    def _entry(self, export: Export) -> file.Entry:
        digest = hashlib.sha256(self._ir.encode()).hexdigest()[:16]
        return file.Entry(export.title, self._target, digest, export.body())

    def _compile(self, export: Export, text: str) -> tuple[subprocess.CompletedProcess[str], str]:
        """With no Python. Gives the IR too, which decides the cubin."""
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "recording.cute")
            source.write_text(f"{file.HEADER}\n\n{text}", encoding="utf-8")
            includes = [f"-I{each}" for each in export.folders]
            words = [compiler.path(), source.name, "--emit=ir", f"--arch={self._target}", *includes]
            run = subprocess.run(
                words, cwd=folder, capture_output=True, text=True, errors="replace"
            )
            return run, "".join(
                each.read_text("utf-8", "replace") for each in Path(folder).glob("*.ir")
            )

    def _fault(self, export: Export) -> str | None:
        text = self._entry(export).text(self._own_name)
        if text + self._ir not in _proved:
            run, ir = self._compile(export, text)
            if ir != self._ir:
                return run.stderr.strip() or "without Python it compiles to something else"
            _proved.add(text + self._ir)
        return None

    def _find_faithful(self) -> Export:
        """The shortest way to write it that gives the same IR."""
        plain = Export(self._transcript)
        if not (fault := self._fault(plain)):
            return plain
        if plain.candidates:
            probe = Export(self._transcript, patches=plain.candidates)
            printed = self._compile(probe, probe.probe())[0].stdout
            same = set(map(int, re.findall(r"^same (\d+)$", printed, re.MULTILINE)))
            needed = [each for index, each in enumerate(plain.candidates) if index not in same]
            patched = Export(self._transcript, patches=needed)
            if needed and not (fault := self._fault(patched)):
                return patched
        if plain.folders and not self._fault(whole := Export(self._transcript, imports=False)):
            return whole
        raise Unwritable(fault)
