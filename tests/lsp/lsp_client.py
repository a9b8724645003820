"""A small client of the Language Server Protocol."""

import json
import queue
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120


class Client:
    def __init__(self, cutec: str | Path, root: Path) -> None:
        self.root = root
        self.process = subprocess.Popen(
            [cutec, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.versions: dict[str, int] = {}
        self.unread: list[Any] = []
        self._arrived: queue.Queue[Any] = queue.Queue()
        self._last_id = 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as output:
            while header := output.readline():
                assert output.readline() == b"\r\n"
                length = int(header.removeprefix(b"Content-Length: "))
                self._arrived.put(json.loads(output.read(length).decode()))
        self._arrived.put(None)

    def write(self, body: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def notify(self, method: str, params: Any = None, **more: Any) -> None:
        message = {"jsonrpc": "2.0", "method": method, "params": params or {}, **more}
        self.write(json.dumps(message).encode())

    def start(self, method: str, params: Any = None) -> int:
        self._last_id += 1
        self.notify(method, params, id=self._last_id)
        return self._last_id

    def wait(self, wanted: Callable[[Any], bool]) -> Any:
        while not (found := [message for message in self.unread if wanted(message)]):
            message = self._arrived.get(timeout=PATIENCE_SECONDS)
            assert message, f"the server ended with status {self.process.wait()}"
            self.unread.append(message)
        self.unread.remove(found[0])
        return found[0]

    def response(self, number: int | None) -> Any:
        return self.wait(lambda m: "method" not in m and m["id"] == number)

    def call(self, method: str, params: Any = None) -> Any:
        return self.response(self.start(method, params))

    def initialize(self) -> None:
        self.call("initialize", {"rootUri": self.root.as_uri(), "capabilities": {}})
        self.notify("initialized")

    def uri(self, name: str) -> str:
        return (self.root / name).as_uri()

    def edit(self, name: str, text: str) -> None:
        """Opens the buffer, or replaces its text."""
        self.versions[name] = version = self.versions.get(name, 0) + 1
        document = {"uri": self.uri(name), "version": version}
        if version == 1:
            document |= {"languageId": "cute", "text": text}
            self.notify("textDocument/didOpen", {"textDocument": document})
        else:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.notify("textDocument/didChange", change)

    def diagnostics(self, name: str) -> Any:
        """The next ones for the buffer's latest version."""
        wanted = ("textDocument/publishDiagnostics", self.uri(name), self.versions[name])

        def matches(message: Any) -> bool:
            params = message.get("params", {})
            return (message.get("method"), params.get("uri"), params.get("version")) == wanted

        return self.wait(matches)["params"]["diagnostics"]

    def close(self) -> int:
        """Returns the server's exit status."""
        assert self.process.stdin
        self.process.stdin.close()
        self._reader.join(PATIENCE_SECONDS)
        return self.process.wait(PATIENCE_SECONDS)
