"""Removes or weakens one barrier, fence, wait or predicate at a time, and counts the mutants that the
simulator reports. With `--gpu`, it runs the rest on a GPU and under compute-sanitizer."""

import argparse
import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
EXAMPLES = "saxpy elementwise transpose softmax rmsnorm ampere_gemm hopper_gemm attention"
LIBRARIES = """flash_forward flash_backward quack_gemm quack_softmax quack_norm quack_norm_backward
    quack_cross_entropy quack_top_k liger_softmax liger_cross_entropy"""
TOOLS = ("racecheck", "", "memcheck", "synccheck")
SYNCHRONISES = re.compile(r"sync|barrier|fence|wait|arrive|acquire|release|commit|tail")
FAULTS = {"data-race", "deadlock", "out-of-bounds", "uninitialized-read", "invalid-argument"}
FAULTS |= {"misaligned", "step-limit", "division-by-zero", "divergent-barrier", "single-thread"}

# How often each fault was reported, and what the program printed.
type Result = tuple[Counter[str], str]


@dataclass
class Mutant:
    subject: str
    file: str
    line: int
    kind: str
    # The bytes of the file that it replaces.
    start: int
    end: int
    text: str
    outcome: str = ""


def changes(node: ast.AST) -> Iterator[tuple[str, ast.expr | ast.stmt, str]]:
    """Each is a kind of mutation, the node to replace and its new text."""
    if isinstance(node, ast.If) and not node.orelse and "const_expr" not in ast.dump(node.test):
        yield "predicate", node.test, "True"
    if isinstance(node, ast.Call):
        for keyword in node.keywords:
            if keyword.arg == "pred":
                yield "predicate", keyword.value, "None"
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        name = ast.unparse(call.func).rpartition(".")[2]
        if SYNCHRONISES.search(name.replace("async", "")) and "init" not in name:
            yield (
                "fence" if "fence" in name else "wait" if "wait" in name else "barrier",
                node,
                "pass",
            )
        if name.endswith("wait_group") and call.args:
            yield "wait", call.args[0], f"({ast.unparse(call.args[0])}) + 1"


class Subject:
    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name, self.cutec = name, options.cutec
        self.root = (FOLDER / "../../examples" if name in EXAMPLES else options.packages).resolve()

    def run(self, root: Path, *options: str, tool: str = "") -> Result:
        sanitizer = ["compute-sanitizer", "--tool", tool] if tool else []
        command = [*sanitizer, self.cutec, "run", *options, "--diagnostics", "json"]
        command += ["--arch", "sm_90a", "-D", f"SUBJECTS={self.name}", "-I", str(root)]
        command += ["-I", f"{FOLDER}/../packages", f"{FOLDER}/subjects.cute"]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
        except subprocess.TimeoutExpired:
            return Counter(["timeout"]), ""
        reports = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
        codes = Counter(f"{report['severity']} {report['code']}" for report in reports)
        if found := re.search(r"(?:ERROR|RACECHECK) SUMMARY: (\d+)", done.stdout):
            codes["flagged"] = int(found[1])
        return codes, re.sub(r"(?m)^=====.*\n", "", done.stdout)

    def mutants(self) -> Iterator[Mutant]:
        """Those at lines that run."""
        with tempfile.TemporaryDirectory() as folder:
            self.run(self.root, f"--profile={folder}/profile.json")
            kernels = json.loads(Path(folder, "profile.json").read_text())["kernels"]
        ran = {(Path(at["file"]).resolve(), at["line"]) for each in kernels for at in each["lines"]}
        for file in sorted({file for file, _ in ran if file.is_relative_to(self.root)}):
            source = file.read_bytes()
            starts = [0, 0] + [end.end() for end in re.finditer(b"\n", source)]
            for parent in ast.walk(ast.parse(source)):
                for kind, node, text in changes(parent):
                    first, last = getattr(parent, "lineno", 0), node.end_lineno or 0
                    if any((file, line) in ran for line in range(first, last + 1)):
                        start = starts[node.lineno] + node.col_offset
                        end = starts[last] + (node.end_col_offset or 0)
                        name = str(file.relative_to(self.root))
                        yield Mutant(self.name, name, node.lineno, kind, start, end, text)

    def run_mutant(self, mutant: Mutant, *options: str, tool: str = "") -> Result:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder, "root")
            shutil.copytree(self.root, root, ignore=shutil.ignore_patterns("*-info", "__pycache__"))
            source = (root / mutant.file).read_bytes()
            changed = source[: mutant.start] + mutant.text.encode() + source[mutant.end :]
            (root / mutant.file).write_bytes(changed)
            return self.run(root, *options, tool=tool)


def simulate(subject: Subject) -> list[Mutant]:
    options = "--device", "sim", "--step-limit", "20000000"
    known, printed = subject.run(subject.root, *options)
    mutants = list(subject.mutants())
    for mutant in mutants:
        codes, output = subject.run_mutant(mutant, *options)
        codes -= known
        if any(code.split()[-1] in FAULTS for code in codes):
            mutant.outcome = "reported"
        elif codes:
            mutant.outcome = "refused"
        else:
            mutant.outcome = "silent" if output == printed else "wrong result"
    return mutants


def try_on_gpu(
    subjects: dict[str, Subject], mutants: list[Mutant], pool: ThreadPoolExecutor
) -> None:
    """Prints what each tool finds in a mutant and not in the original, as soon as it is known."""
    for tool in TOOLS:
        originals = {
            name: pool.submit(subject.run, subject.root, "--device", "gpu", tool=tool)
            for name, subject in subjects.items()
        }
        runs = [
            pool.submit(subjects[each.subject].run_mutant, each, "--device", "gpu", tool=tool)
            for each in mutants
        ]
        for name, original in originals.items():
            print(f"{tool or 'gpu'}: {name} itself: {dict(+original.result()[0])}", flush=True)
        for mutant, run in zip(mutants, runs, strict=True):
            (codes, output), (known, printed) = run.result(), originals[mutant.subject].result()
            found = sorted(codes - known) + ["wrong result"] * (output != printed)
            place = f"{mutant.subject} {mutant.file}:{mutant.line} {mutant.kind} {mutant.text}"
            print(f"{tool or 'gpu'}: {place}: {', '.join(found) or 'passes'}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cutec")
    parser.add_argument("packages", type=Path, help="where tests/packages installed its libraries")
    parser.add_argument("results", type=Path, help="a JSON file to write, or with --gpu to read")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--subjects", nargs="+", default=[*EXAMPLES.split(), *LIBRARIES.split()])
    options = parser.parse_args()
    subjects = {name: Subject(name, options) for name in options.subjects}
    with ThreadPoolExecutor(options.jobs) as pool:
        if options.gpu:
            mutants = [Mutant(**each) for each in json.loads(options.results.read_text())]
            left = [m for m in mutants if m.outcome != "reported" and m.subject in subjects]
            try_on_gpu({m.subject: subjects[m.subject] for m in left}, left, pool)
            return 0
        mutants = [mutant for some in pool.map(simulate, subjects.values()) for mutant in some]
    options.results.write_text(json.dumps([asdict(mutant) for mutant in mutants], indent=1))
    for (kind, outcome), count in sorted(Counter((m.kind, m.outcome) for m in mutants).items()):
        print(f"{kind:10} {outcome:13} {count}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
