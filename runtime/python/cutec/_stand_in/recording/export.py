"""One export of a recording: a function that makes the program's objects again, and compiles."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from cutec._stand_in.describing import Description
from cutec._stand_in.recording.text import enclosed, indented, keywords
from cutec._stand_in.recording.transcript import Transcript
from cutec._stand_in.recording.values import Patch, Values

# They choose how Python calls it and what files are kept, and may hold a path.
_HOST_OPTIONS = re.compile(r"--(dump-dir[= ]+\S+|keep-\w+|enable-tvm-ffi|gpu-arch[= ]+\S+)")
_SHORT = {"BFloat": "bf", "TFloat": "tf", "Float": "f", "Int": "i", "Uint": "u"}


class Export:
    """With `imports`, what an installed module defines is imported, and otherwise it is copied."""

    def __init__(
        self,
        transcript: Transcript,
        patches: Sequence[Patch] = (),
        imports: bool = True,
    ) -> None:
        self._transcript = transcript
        self._values = values = Values(transcript, patches, imports)
        if not imports:
            patches = [each for each in self._candidates() if each.owner[0] != "ref"]
        self._call = self._compile_call()
        self._patches = [
            (values.owner(each), each.name, values.of(each.value, each.name)) for each in patches
        ]
        values.import_patchers()
        self._statements = values.finish()
        self.folders = sorted(values.folders)
        self.candidates = list(self._candidates())
        self.title = "_".join([transcript.ask("root")[1], *self._first_element_type()])

    def _first_element_type(self) -> list[str]:
        for each in self._transcript.objects:
            if type(each).__name__ in ("FakeTensor", "AnnotatedTensor", "FakePointer"):
                return [
                    re.sub("|".join(_SHORT), lambda m: _SHORT[m[0]], each.dtype.__name__).lower()
                ]
        return []

    def _candidates(self) -> Iterator[Patch]:
        """What was read from modules and classes, and may be different once cutec imports them."""
        transcript = self._transcript
        owners: dict[int, Description] = {number: owner for owner, number, *_ in transcript.patches}
        for number, fields in list(transcript.fields.items()):
            owner = transcript.objects[number]
            is_class = isinstance(owner, type) and transcript.definition_name(owner)
            if isinstance(owner, dict) or not (
                is_class or number in owners or transcript.module_of(number)
            ):
                continue
            for name, value in fields.items():
                if self._values.is_data(name, value, is_patch=number in owners):
                    yield Patch(owners.get(number, ["ref", number]), name, value)
        for (module, name), value in transcript.attributes.items():
            yield Patch(["module", module], name, value)

    def _compile_call(self) -> str:
        values = self._values
        compiler, target, args, kwargs = self._transcript.call[1:]
        if compiler is None:
            return f"{values.module('cutec._entry')}.Compiled.for_annotations({values.of(target)})"
        named: dict[str, Any] = {name: value for _, name, value in kwargs[1:]}
        if isinstance(named.get("options"), str):
            named["options"] = _HOST_OPTIONS.sub("", named["options"]).strip()
        if not named.get("options"):
            named.pop("options", None)
        given = [values.callee(target), *map(values.of, args[1:])]
        given += keywords({name: values.of(value, name) for name, value in named.items()})
        return enclosed(f"{values.of(compiler)}(", given)

    def body(self) -> str:
        last = f"return {self._call}"
        by_owner: dict[str, dict[str, str]] = {}
        for owner, attribute, value in self._patches:
            by_owner.setdefault(owner, {})[attribute] = value
        managers = [
            enclosed("patched(", [owner, *keywords(each)]) for owner, each in by_owner.items()
        ]
        if managers:
            opening = managers[0] if len(managers) == 1 else enclosed("(", managers)
            last = f"with {opening}:\n{indented(last)}"
        return self._body([last])

    def probe(self) -> str:
        """A program that prints which of the patches would change nothing."""
        lines = [
            f"_confirm({index}, {owner}, {name!r}, {value})"
            for index, (owner, name, value) in enumerate(self._patches)
        ]
        return f"from cutec.recording import _confirm\ndef probe():\n{self._body(lines)}\nprobe()\n"

    def _body(self, ending: list[str]) -> str:
        # A definition stands between empty lines.
        parts = [
            f"\n{each}\n" if each.startswith(("def ", "class ", "@")) else each
            for each in (*self._statements, *ending)
        ]
        return indented(re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip("\n"))
