#!/usr/bin/env python3
"""Times the language server and follows its memory: benchmark.py CUTEC [EDITS]"""

import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lsp_client import Client

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
LINES = 1600
TIMED_EDITS = 100
TIMED_REQUESTS = 11
# Each with the text before its cursor.
REQUESTS = {
    "hover": "ring, w",
    "completion": "ring.",
    "definition": "ring.c",
    "inlayHint": "ring, work",
}


def long_gemm(export_all: bool) -> str:
    """The Hopper GEMM, repeated under other names. A copy that is no export is still checked."""
    source = (EXAMPLES / "hopper_gemm.cute").read_text()
    copies = -(-LINES // source.count("\n"))
    other = source if export_all else source.replace("@export", "@cute.jit")
    return source + "".join(other.replace("def gemm(", f"def gemm{n}(") for n in range(1, copies))


def edit(client: Client, source: str, number: int) -> float:
    """Milliseconds from an edit to its diagnostics. Every other edit has a mistake."""
    start = time.perf_counter()
    client.edit("a.cute", f"{source}\nassert {number} % 2 == 0\n")
    diagnostics = client.diagnostics("a.cute")
    assert len(diagnostics) == number % 2, diagnostics
    return (time.perf_counter() - start) * 1e3


def request(client: Client, source: str, method: str, before: str) -> float:
    """Median milliseconds for a request just after the last `before`, or for that screenful."""
    *above, start = source[: source.rindex(before) + len(before)].split("\n")
    lines = [{"line": line, "character": 0} for line in (len(above) - 50, len(above))]
    params = {
        "textDocument": {"uri": client.uri("a.cute")},
        "position": {"line": len(above), "character": len(start)},
        "range": dict(zip(["start", "end"], lines)),
    }
    times = []
    for _ in range(TIMED_REQUESTS):
        began = time.perf_counter()
        assert client.call(f"textDocument/{method}", params)["result"]
        times.append((time.perf_counter() - began) * 1e3)
    return statistics.median(times)


def resident_mebibytes(client: Client) -> float:
    status = Path(f"/proc/{client.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def processor_milliseconds(client: Client) -> float:
    fields = Path(f"/proc/{client.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1e3 / os.sysconf("SC_CLK_TCK")


def main(cutec: str, edits: str = "10000") -> None:
    hopper = (EXAMPLES / "hopper_gemm.cute").read_text()
    with tempfile.TemporaryDirectory() as folder:
        client = Client(cutec, Path(folder))
        client.initialize()
        print(f"From an edit to its diagnostics: milliseconds, over {TIMED_EDITS} edits")
        for source in [hopper, long_gemm(export_all=False), long_gemm(export_all=True)]:
            used = processor_milliseconds(client)
            times = sorted(edit(client, source, number) for number in range(TIMED_EDITS))
            print(
                f"{source.count('\n'):5} lines, {source.count('@export')} exported: "
                f"median {statistics.median(times):.1f}, 95th percentile {times[94]:.1f}, "
                f"mean CPU {(processor_milliseconds(client) - used) / TIMED_EDITS:.1f}",
                flush=True,
            )
            for method, before in REQUESTS.items():
                print(f"{method:>16}: median {request(client, source, method, before):.1f}")
        client.close()

        client = Client(cutec, Path(folder))
        client.initialize()
        print("Resident memory while the Hopper GEMM is edited: MiB")
        for number in range(1, int(edits) + 1):
            edit(client, hopper, number)
            if number % (int(edits) // 10) == 0:
                print(f"{number:6} edits: {resident_mebibytes(client):.1f}", flush=True)
        client.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
