"""Files that other processes may be reading or writing too."""

import contextlib
import os
from _thread import get_ident

from cutec import _native


def replace(path: str, contents: bytes) -> None:
    """A reader sees the whole of the old file or of the new one."""
    partial = f"{path}.{os.getpid()}.{get_ident()}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(contents)
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        raise


def checked(contents: bytes) -> bytes:
    return f"{_native.digest(contents)}\n".encode() + contents


def verified(stored: bytes) -> bytes | None:
    """What `checked` was given, or None if that has been damaged."""
    digest, _, contents = stored.partition(b"\n")
    return contents if digest == _native.digest(contents).encode() else None


def _cached_path(name: str) -> str:
    folder = _native.cache_directory()
    return os.path.join(folder, "python", name) if folder else ""


def read_cached(name: str) -> bytes | None:
    """None if it is absent or damaged."""
    try:
        with open(_cached_path(name), "rb") as file:
            return verified(file.read())
    except OSError:
        return None


def write_cached(name: str, contents: bytes) -> None:
    """A cache that cannot be written only costs time."""
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(_cached_path(name)), exist_ok=True)
        replace(_cached_path(name), checked(contents))
