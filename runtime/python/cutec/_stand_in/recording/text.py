"""Source text, and the names in it."""

import itertools
import keyword
import re
from collections.abc import Hashable, Iterable

from cutec._stand_in.recording.file import RESERVED

_WIDTH = 88


def indented(text: str) -> str:
    return "\n".join(f"    {line}" if line else "" for line in text.split("\n"))


def enclosed(opening: str, items: Iterable[str], closing: str = ")") -> str:
    """On one line if that is short, and otherwise with each item on its own."""
    items = list(items)
    line = f"{opening}{', '.join(items)}{closing}"
    if not items or (len(line) <= _WIDTH and "\n" not in line):
        return line
    return "\n".join([opening, *[indented(f"{item},") for item in items], closing.lstrip(",")])


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def keywords(values: dict[str, str]) -> list[str]:
    """Any text may be a key, so one that is not a name goes in a dict."""
    odd = [f"{name!r}: {value}" for name, value in values.items() if not is_name(name)]
    plain = [f"{name}={value}" for name, value in values.items() if is_name(name)]
    return plain + ([enclosed("**{", odd, "}")] if odd else [])


def attribute(owner: str, name: str) -> str:
    return f"{owner}.{name}" if is_name(name) else f"getattr({owner}, {name!r})"


class Names:
    """The variables of one export's function. Each stands for one thing."""

    def __init__(self) -> None:
        self._meanings: dict[str, Hashable] = {name: name for name in RESERVED}

    def claim(self, wanted: str, meaning: Hashable) -> tuple[str, bool]:
        """A name like that one, and whether it has yet to be given its value."""
        wanted = re.sub(r"\W", "", wanted)
        wanted = wanted if is_name(wanted) else "value"
        for name in itertools.chain([wanted], (f"{wanted}_{n}" for n in itertools.count(2))):
            if name not in self._meanings:
                self._meanings[name] = meaning
                return name, True
            if self._meanings[name] == meaning:
                break
        return name, False
