"""The file that holds a recording. Several processes may add to it at once."""

import fcntl
import itertools
import keyword
import os
import re
from pathlib import Path
from typing import NamedTuple

from cutec._stand_in import files

_TITLE = '"""Kernels that `python -m cutec --record` wrote down. Each function here is one export.'
HEADER = f'''{_TITLE}

To compile it, name with -I the folders that hold the packages which it imports.
"""

import cutlass
import cutlass.cute as cute
from cutec.recording import answer, patched, recorded, replayed, restore
'''
RESERVED = {"cutlass", "cute", "answer", "patched", "recorded", "replayed", "restore"}


class Entry(NamedTuple):
    title: str
    target: str
    # Of its IR, so that a second way to reach the same kernel adds nothing.
    digest: str
    body: str

    def text(self, name: str) -> str:
        return f'@recorded("{self.target}")  # {self.digest}\ndef {name}():\n{self.body}\n'


def _read(path: Path) -> str:
    text = path.read_text("utf-8-sig") if path.exists() else ""
    if text.strip() and "from cutec.recording import" not in text:
        raise ValueError(f"{path} is not a recording, so nothing will be added to it")
    return text if text.strip() else HEADER


def check(path: Path) -> Path:
    """Before the program runs. The program may change the current folder, so it gives a full path."""
    if path.suffix != ".cute":
        raise ValueError(f"a recording's name ends in .cute, and {path} does not")
    if not os.access(path.resolve().parent, os.W_OK):
        raise ValueError(f"cannot write to the folder of {path}")
    _read(path)
    return path.resolve()


def _with_export(text: str, export: Entry, name: str | None) -> tuple[str, str | None]:
    """Also the name, if it has been added."""
    taken = re.findall(r"^def (\w+)\(", text, re.MULTILINE)
    heading = export.text("").partition("\n")[0] + (f"\ndef {name}()" if name else "")
    if heading in text or any(
        f"def {each}():\n{export.body}\n" in text for each in taken if name in (None, each)
    ):
        return text, None
    if name is None:
        numbered = (f"{export.title}_{number}" for number in itertools.count(2))
        names = itertools.chain([export.title], numbered)
        name = next(each for each in names if each not in (*taken, *RESERVED, *keyword.kwlist))
    elif not name.isidentifier() or name in (*RESERVED, *keyword.kwlist):
        raise ValueError(f"a recorded export cannot be named {name!r}")
    elif name in taken:
        raise ValueError(f"the recording has another export named `{name}`; remove that one first")
    return f"{text.rstrip()}\n\n\n{export.text(name)}", name


def add(path: Path, export: Entry, name: str | None, replacing: str | None) -> str | None:
    """Unless the file has it already. Gives the name under which it was added."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        # The file itself is replaced, so it cannot hold the lock.
        fcntl.flock(folder, fcntl.LOCK_EX)
        old = _read(path)
        text = old.replace(f"\n\n{export.text(replacing)}", "") if replacing else old
        text, added = _with_export(text, export, name)
        if text != old:
            files.replace(str(path), text.encode())
        return added
    finally:
        os.close(folder)
