"""What `cute.compile` gives, and its file."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from cutec import _native
from cutec._loading import PathLike
from cutec._stand_in import files, settings
from cutec._stand_in.convention import Signature

_MAGIC = b"cutec function 1\n"


class Compiled(_native.Launcher):
    """Calling it takes the arguments that are not `Constexpr`."""

    _takes_workspace = False

    def __init__(
        self,
        name: str,
        module: bytes,
        signature: Signature,
        result: Any = None,
        record: Callable[[str], None] | None = None,
    ) -> None:
        super().__init__(module, tuple(signature.shapes), result)
        self.name = self.function_name = name
        self.signature, self._module, self._result, self._record = signature, module, result, record

    def _arrange(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        if self._takes_workspace and len(args) == len(self.signature.names) + 1:
            args = args[:-1]
        return self.signature.arrange(self.name, args, kwargs)

    def get_aux_func(self, func_class: type, kernel: Any = None) -> Any:
        """After asking for the workspace's size, a call may end with one, which is unused."""
        self._takes_workspace = True
        return func_class()

    @property
    def artifacts(self) -> SimpleNamespace:
        return SimpleNamespace(PTX=self.__ptx__, CUBIN=self.__cubin__)

    @property
    def entry(self) -> Self:
        return self

    def export(self, name: str) -> None:
        if self._record:
            self._record(name)

    def to(self, device: Any = None) -> Self:
        """A call runs on its tensors' device, so one function serves them all."""
        return self

    @staticmethod
    def for_annotations(function: Any) -> Any:
        from cutec._stand_in.compiling import for_annotations

        return for_annotations(function)

    def export_to_c(self, *args: Any, **kwargs: Any) -> None:
        """Writes a file for `load_module`. It is no object file: to call from C++, record."""
        if "object_file_path" in kwargs or not (
            "file_name" in kwargs or (args and os.path.isdir(args[0]))
        ):
            self._export(*args, **kwargs)
        else:
            self._export_in_folder(*args, **kwargs)

    def dump_to_object(self, function_prefix: str) -> bytes:
        """What `export_to_c` would write."""
        recorded = getattr(self._record, "entry", None)
        header = json.dumps([function_prefix, self.signature.stored(), recorded]).encode()
        return _MAGIC + files.checked(header + b"\n" + self._module)

    def _export(
        self, object_file_path: PathLike, function_name: str | None = None, **linking: Any
    ) -> None:
        files.replace(os.fspath(object_file_path), self.dump_to_object(function_name or self.name))

    def _export_in_folder(
        self, file_path: PathLike, file_name: str, function_prefix: str = ""
    ) -> None:
        self._export(os.path.join(file_path, f"{file_name}.o"), function_prefix or file_name)


def _record_again(recording: Path, recorded: list[str] | None, file_path: PathLike) -> None:
    """A recording must not lack a kernel because a library had it in its own cache."""
    from cutec._stand_in.recording import file

    if recorded is None:
        raise RuntimeError(
            f"{file_path} was compiled without `--record`, so it cannot be recorded; delete it, or "
            "turn off the cache that holds it"
        )
    file.add(recording, file.Entry(*recorded), None, replacing=None)


class ExternalBinaryModule:
    """The function in a file that `export_to_c` wrote, as an attribute or an item."""

    def __init__(self, file_path: PathLike, enable_tvm_ffi: bool = False) -> None:
        with open(file_path, "rb") as file:
            body = files.verified(file.read()) if file.readline() == _MAGIC else None
        if body is None:
            raise RuntimeError(
                f"{file_path} is damaged, or was not written by cutec's `export_to_c`"
            )
        header, _, module = body.partition(b"\n")
        name, stored, recorded = json.loads(header)
        if settings.record:
            _record_again(settings.record, recorded, file_path)
        self._functions = {name: Compiled(name, module, Signature.from_stored(stored))}

    def __getitem__(self, name: str) -> Compiled:
        if name not in self._functions:
            raise AttributeError(
                f"there is no function {name!r}; the file has {[*self._functions]}"
            )
        return self._functions[name]

    __getattr__ = __getitem__
