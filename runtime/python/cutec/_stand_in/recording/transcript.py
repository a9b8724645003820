"""What one compile read, and the names by which a file with no Python can reach the same objects."""

import collections
import json
import os
import re
import sys
from typing import Any

from cutec._stand_in import primitives, standard
from cutec._stand_in.conversation import Conversation
from cutec._stand_in.describing import Description, Namespace


class Unwritable(Exception):
    """Its text names what cannot be written down."""


def folder_of(module: str) -> str | None:
    """The folder that `-I` must name for this module, or None if no import would find it."""
    if module not in sys.modules or standard.is_pythons(sys.modules[module]):
        return None
    path = getattr(sys.modules[module], "__file__", None)
    stem = module.replace(".", os.sep)
    for ending in (f"{os.sep}{stem}.py", f"{os.sep}{stem}{os.sep}__init__.py"):
        if (
            module != "__main__"
            and isinstance(path, str)
            and os.path.abspath(path).endswith(ending)
        ):
            return os.path.abspath(path).removesuffix(ending) or os.sep
    return None


def _within(member: Any) -> dict[str, Any]:
    """What a definition's name leads to, by the attributes to add."""
    found = {"": member}
    if isinstance(member, staticmethod | classmethod):
        found = {"" if isinstance(member, staticmethod) else ".__func__": member.__func__}
    elif isinstance(member, property):
        found = {".fget": member.fget}
    return found


class Transcript:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.objects = conversation.describer.objects
        self.describe = conversation.describer.value
        self.called = set(conversation.called)
        self.fields: dict[int, dict[str, Description]] = collections.defaultdict(dict)
        self.annotations: dict[int, dict[str, Description]] = collections.defaultdict(dict)
        self.cells: dict[int, Description] = {}
        self.operations: dict[int, list[Any]] = collections.defaultdict(list)
        # The objects of Python's own that the compiler turned out not to have.
        self.lacking: set[int] = set()
        # The modules that an `import` inside a function named.
        self.imported: set[str] = set()
        # For each foreign function that the compiler had to run itself, the function that it ran.
        self.twins: dict[int, Description] = {}
        # Of Python's own modules, what only CPython could give.
        self.attributes: dict[tuple[str, str], Description] = {}
        for question, text in conversation.answers.items():
            kind, *details = json.loads(question)
            if kind != "text" and (answer := json.loads(text)):
                self._note(kind, details, answer)
        said = "".join(
            text for question, text in conversation.answers.items() if '"text"' not in question
        )
        self.mentions = collections.Counter(map(int, re.findall(r'\["ref",(\d+)\]', said)))
        self.patches, _, self.call = self.ask("root")

    def _note(self, kind: str, details: list[Any], answer: Any) -> None:
        if kind in ("field", "annotation"):
            (self.fields if kind == "field" else self.annotations)[details[0]][details[1]] = answer[
                0
            ]
        elif kind == "cell":
            self.cells[details[0]] = answer[0]
        elif kind == "foreign":
            self.lacking.add(details[0])
        elif kind == "source":
            self.twins[details[0]] = answer
        elif kind == "import":
            importer = "" if details[0] is None else self.objects[details[0]].name
            self.imported.add(importer if details[1] else details[2])
        elif kind == "operate" and answer[0] != "needs jit":
            self.operations[details[0]].append((*details[1:4], answer))
        elif kind == "attribute" and answer[0] == "value":
            self.attributes[details[0], details[1]] = answer[1]

    def ask(self, *question: Any) -> Any:
        return json.loads(self._conversation.answer(json.dumps(question, separators=(",", ":"))))

    def kind_of(self, description: Description) -> str | None:
        is_object = isinstance(description, list) and description[0] == "ref"
        return str(self.ask("object", description[1])[0]) if is_object else None

    def read_field(self, owner: Any, name: str) -> Description:
        """One that the compile did not need, but making the object again does."""
        number = self._conversation.describer.number(owner)
        (self.fields[number][name],) = self.ask("field", number, name)
        return self.fields[number][name]

    def module_of(self, number: int) -> str | None:
        """Its name, if the object is the globals of a module that can be imported."""
        space = self.objects[number]
        if type(space) is not Namespace or not folder_of(space.name):
            return None
        return space.name if vars(sys.modules[space.name]) is space.variables else None

    def definition_name(self, value: Any) -> tuple[str, str] | None:
        """The module and path of a class or function that an import makes."""
        named: Any
        if type(value).__name__ == "Kernel":
            named = primitives.staged_parts(value._function)[0]
        elif isinstance(value, type) or hasattr(type(value), "__get__"):
            named = value
        else:
            named = (
                getattr(value, "_class", None)
                if type(value).__module__.startswith("cutlass")
                else None
            )
        module, path = getattr(named, "__module__", None), getattr(named, "__qualname__", None)
        if not isinstance(module, str) or not isinstance(path, str) or not folder_of(module):
            return None
        found: Any = sys.modules[module]
        for name in path.split("."):
            found = getattr(found, "__dict__", {}).get(name)
        return next(
            ((module, path + tail) for tail, each in _within(found).items() if each is value), None
        )
