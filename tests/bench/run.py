#!/usr/bin/env python3
"""Runs the benchmarks: run.py BUILD_FOLDER [GROUP…]"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import interfaces

ROOT = Path(__file__).resolve().parents[2]
SUITES = ROOT / "tests/bench/peer"
EXAMPLES = ["saxpy", "elementwise", "transpose", "softmax", "ampere_gemm", "hopper_gemm"]
STAGES = ["parse", "sema", "finish", "mlir", "llvm", "ptx", "ptxas", "host"]
RUNS = 15


def stage_milliseconds(trace: Path) -> Counter[str]:
    """The time in each stage itself, without the stages that run inside it."""
    events = [e for e in json.loads(trace.read_text())["traceEvents"] if e["name"] in STAGES]
    own: Counter[str] = Counter()
    enclosing: list[tuple[str, int]] = []
    for event in sorted(events, key=lambda e: (e["ts"], -e["dur"])):
        enclosing = [(name, end) for name, end in enclosing if end > event["ts"]]
        own[event["name"]] += event["dur"] / 1e3
        if enclosing:
            own[enclosing[-1][0]] -= event["dur"] / 1e3
        enclosing.append((event["name"], event["ts"] + event["dur"]))
    return own


def compile_times(build: Path) -> None:
    print(f"Compiling for sm_90a: milliseconds, the median of {RUNS} runs")
    print(f"{'':12}" + "".join(f"{name:>8}" for name in ["process", *STAGES]))
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        for name in EXAMPLES:
            command: list[str | Path] = [build / "bin/cutec", ROOT / f"examples/{name}.cute"]
            command += ["-o", folder]
            wholes, stages = [], []
            for _ in range(RUNS):
                wholes.append(interfaces.milliseconds(*command))
                interfaces.milliseconds(*command, "--time-trace", trace)
                stages.append(stage_milliseconds(trace))
            columns = [wholes] + [[run[stage] for run in stages] for stage in STAGES]
            print(f"{name:12}" + "".join(f"{statistics.median(c):8.1f}" for c in columns))


def peer_compile(build: Path, *options: str | Path) -> None:
    script = SUITES / "side_by_side.py"
    subprocess.run([sys.executable, script, build, *options], check=True)


def peer_kernels(build: Path, suites: tuple[str, ...] = ("tiles", "loops")) -> None:
    for suite in suites:
        folder = build / "peer-kernels" / suite
        peer_compile(build, "--suite", SUITES / suite, "--pack", folder)
        interfaces.run_with_pytorch(build, folder / "time_kernels.py")


def libraries(build: Path) -> None:
    peer_compile(build, "--suite", SUITES / "libraries", "--runs", "3")
    peer_kernels(build, ("libraries",))


def standing_in(build: Path) -> None:
    subprocess.run([sys.executable, SUITES / "standing_in.py", build], check=True)


def parse_rate(build: Path) -> None:
    sources = sorted((ROOT / "stdlib").rglob("*.cute"))
    subprocess.run([build / "frontend/parse_bench", *sources], check=True)


def lsp(build: Path) -> None:
    script = ROOT / "tests/lsp/benchmark.py"
    subprocess.run([sys.executable, script, build / "bin/cutec"], check=True)


def simulator(build: Path) -> None:
    subprocess.run([build / "tests/sim/simulator_bench"], check=True)


def gpu(build: Path) -> None:
    subprocess.run([build / "gpu-tests/run", "bench"], check=True)


def convolution(build: Path) -> None:
    interfaces.run_with_pytorch(build, ROOT / "tests/bench/convolution.py")


BENCHMARKS = {
    "compile": compile_times,
    "peer-compile": peer_compile,
    "peer-kernels": peer_kernels,
    "libraries": libraries,
    "standing-in": standing_in,
    "parse": parse_rate,
    "check": interfaces.check,
    "header": interfaces.header,
    "host": interfaces.host,
    "lsp": lsp,
    "simulator": simulator,
    "gpu": gpu,
    "operators": interfaces.operators,
    "layers": interfaces.layers,
    "convolution": convolution,
}


def main(build: str, *names: str) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        print(f"there is no benchmark {min(unknown)}; try {', '.join(BENCHMARKS)}", file=sys.stderr)
        return 2
    for name in names or BENCHMARKS:
        BENCHMARKS[name](Path(build))
        print(flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
