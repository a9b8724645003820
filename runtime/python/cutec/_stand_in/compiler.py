"""The compiler, in child processes that stay warm."""

import functools
import json
import os
import shutil
import signal
import threading
from collections.abc import Callable
from typing import Any

from cutec import _native


@functools.cache
def path() -> str:
    found = shutil.which(_native.compiler_path())
    if not found:
        raise RuntimeError(
            f"cannot find the compiler '{_native.compiler_path()}'; set CUTEC_COMPILER to its path"
        )
    return os.path.realpath(found)


def library_folder() -> str:
    return os.path.join(os.path.dirname(os.path.dirname(path())), "share", "cutec", "stdlib")


class _Child:
    def __init__(self) -> None:
        its_input, ours_out = os.pipe()
        ours_in, its_output = os.pipe()
        self._requests, self._replies = os.fdopen(ours_out, "wb", 0), os.fdopen(ours_in, "rb")
        self._fingerprint: str | None = None
        actions = [(os.POSIX_SPAWN_DUP2, its_input, 0), (os.POSIX_SPAWN_DUP2, its_output, 1)]
        try:
            # In a group of its own, so that Ctrl-C in a notebook or a prompt does not end it.
            self._pid = os.posix_spawn(
                path(), [path(), "serve"], os.environ, file_actions=actions, setpgroup=0
            )
        finally:
            os.close(its_input)
            os.close(its_output)

    def fingerprint(self) -> str:
        if self._fingerprint is None:
            self._fingerprint = json.loads(self._read())
        return self._fingerprint

    def is_alive(self) -> bool:
        try:
            return os.waitpid(self._pid, os.WNOHANG)[0] == 0
        except ChildProcessError:
            return False

    def compile(self, request: str, answer: Callable[[str], str]) -> tuple[dict[str, Any], bytes]:
        self.fingerprint()
        self._write(request)
        while (line := self._read()).startswith("["):
            self._write(answer(line))
        result = json.loads(line)
        module = self._replies.read(size := result.pop("size", 0))
        if len(module) != size:
            raise self._ended()
        return result, module

    def close(self) -> None:
        self._requests.close()
        self._replies.close()

    def kill(self) -> None:
        self.close()
        if self.is_alive():
            os.killpg(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)

    def _write(self, line: str) -> None:
        rest = memoryview(f"{line}\n".encode())
        try:
            while rest:
                rest = rest[self._requests.write(rest) :]
        except BrokenPipeError:
            raise self._ended() from None

    def _read(self) -> str:
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            raise self._ended()
        return line[:-1].decode()

    def _ended(self) -> RuntimeError:
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        how = f"was stopped by signal {-code}" if code < 0 else f"ended with status {code}"
        return RuntimeError(f"the compiler '{path()}' {how}")


_idle: list[_Child] = []
_lock = threading.Lock()


def _forget_children() -> None:
    """After a fork, they are the other process's."""
    global _lock
    _lock = threading.Lock()
    while _idle:
        _idle.pop().close()


os.register_at_fork(after_in_child=_forget_children)


def _take() -> _Child:
    with _lock:
        while _idle:
            if (child := _idle.pop()).is_alive():
                return child
            child.close()
    return _Child()


def warm_up() -> None:
    """Starts one, so that it is ready by the first compile."""
    _idle.append(_take())


@functools.cache
def fingerprint() -> str:
    child = _take()
    found = child.fingerprint()
    _idle.append(child)
    return found


def compile(request: str, answer: Callable[[str], str]) -> tuple[dict[str, Any], bytes]:
    """Each thread that compiles has a child to itself."""
    child = _take()
    try:
        outcome = child.compile(request, answer)
    except BaseException:
        child.kill()
        raise
    _idle.append(child)
    return outcome
