#!/usr/bin/env python3
"""Runs file tests: run_files.py CUTEC FOLDER_OR_FILE...

A test states what it expects in comments. A file with no `# run:` line is a module that tests import.

  # run: ARGS               cutec's arguments, before the file's path; each such line is one run
  # out: TEXT               the next line of standard output that is not blank
  # same as: python         standard output equals that of Python running the file
  # error: CODE "TEXT"...   an error placed or noted on this line, which says each TEXT
  # warning: CODE "TEXT"... the same, for a warning
  # ptxas warns: CODE       a warning that this line may get, as a run on a GPU does and a simulated one does not
  # emits: REGEX            some output file matches
  # never emits: REGEX      no output file matches

Any other error or warning fails the test. In ARGS, `{here}` is the file's folder and `$NAME` is from
the environment. A run that compiles writes to a temporary folder.

In a Markdown file, each fenced example with a `# run:` line is a test. An example that starts with
`# prelude` goes before each later one.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

TIMEOUT_SECONDS = 120
FENCED = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXPECTATION = re.compile(r'# (error|warning): ([a-z0-9-]+)((?: "[^"]*")*)')


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    code: str
    lines: set[int]
    text: str


@dataclass(frozen=True)
class Expected:
    severity: str
    code: str
    line: int
    texts: list[str]

    def matches(self, found: Diagnostic) -> bool:
        same_kind = (self.severity, self.code) == (found.severity, found.code)
        return same_kind and self.line in found.lines and all(t in found.text for t in self.texts)


def directives(source: str, name: str) -> list[str]:
    return [text.strip() for text in re.findall(rf"# {name}:(.*)$", source, re.MULTILINE)]


def parse_diagnostic(line: str, case: Path) -> Diagnostic:
    record = json.loads(line)
    places = [record, *record["notes"]]
    lines = {place["line"] for place in places if Path(place.get("path", "")).name == case.name}
    for place in places:
        if "/share/cutec/stdlib/" in place.get("path", ""):
            return Diagnostic(record["severity"], "placed-in-stdlib", lines, line)
    text = "\n".join([place["message"] for place in places] + [record.get("help", "")])
    return Diagnostic(record["severity"], record["code"], lines, text)


def diagnostic_failure(source: str, stderr: str, case: Path, status: int) -> str | None:
    found = [parse_diagnostic(line, case) for line in stderr.splitlines() if line.startswith("{")]
    expected = [
        Expected(match[1], match[2], number, re.findall(r'"([^"]*)"', match[3]))
        for number, line in enumerate(source.split("\n"), 1)
        for match in EXPECTATION.finditer(line)
    ]
    allowed = [
        Expected("warning", code, number, [])
        for number, line in enumerate(source.split("\n"), 1)
        for code in directives(line, "ptxas warns")
    ]
    failures = [
        f"unexpected [{diagnostic.code}] at lines {sorted(diagnostic.lines)}: {diagnostic.text}"
        for diagnostic in found
        if not any(want.matches(diagnostic) for want in expected + allowed)
    ] + [
        f"line {want.line}: no {want.severity} [{want.code}]"
        for want in expected
        if not any(map(want.matches, found))
    ]
    if failures:
        return "".join("\n  " + failure.strip().replace("\n", "; ") for failure in failures)
    if status != int(any(want.severity == "error" for want in expected)):
        return f"exit status {status}: {stderr.strip()[:300]}"
    return None


def output_failure(source: str, stdout: str, case: Path) -> str | None:
    if "python" in directives(source, "same as"):
        python = subprocess.run([sys.executable, case], capture_output=True, text=True, check=False)
        if python.returncode != 0 or not python.stdout:
            return f"Python failed or printed nothing: {python.stderr[-300:]}"
        expected, printed = python.stdout.splitlines(), stdout.splitlines()
    else:
        expected = directives(source, "out")
        printed = [line.strip() for line in stdout.splitlines() if line.strip()]
    for number, (want, got) in enumerate(zip_longest(expected, printed), 1):
        if want != got:
            return f"output line {number} is {got!r}, not {want!r}"
    return None


def emitted_failure(source: str, folder: Path) -> str | None:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    emitted = "".join(path.read_text(errors="replace") for path in files)
    for name, wanted in (("emits", True), ("never emits", False)):
        for pattern in directives(source, name):
            if bool(re.search(pattern, emitted)) != wanted:
                return f"{'nothing' if wanted else 'an output'} matches {pattern!r}"
    return None


def run_failure(cutec: str, case: Path, source: str, run: str) -> str | None:
    words = map(os.path.expandvars, shlex.split(run))
    arguments = [word.replace("{here}", str(case.parent)) for word in words]
    with tempfile.TemporaryDirectory() as folder:
        if arguments[:1] not in (["check"], ["run"]):
            arguments += ["-o", folder]
        command = [cutec, *arguments, "--diagnostics", "json", str(case)]
        try:
            done = subprocess.run(
                command,
                capture_output=True,
                text=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
                env=os.environ | {"CUTEC_VERIFY": "1"},
            )
        except subprocess.TimeoutExpired:
            return f"no answer in {TIMEOUT_SECONDS} s"
        return (
            diagnostic_failure(source, done.stderr, case, done.returncode)
            or output_failure(source, done.stdout, case)
            or emitted_failure(source, Path(folder))
        )


def examples(page: Path, folder: Path) -> Iterator[Path]:
    """Writes each example of the page to a file that is named after its line."""
    text, prelude = page.read_text(), ""
    for block in FENCED.finditer(text):
        if block[1].startswith("# prelude"):
            prelude += block[1]
        elif directives(block[1], "run"):
            line = text.count("\n", 0, block.start(1)) + 1
            example = folder / f"{page.stem}_{line}.cute"
            example.write_text(prelude + block[1])
            yield example


def cases(places: Iterable[Path], folder: Path) -> Iterator[Path]:
    for place in places:
        if place.is_dir():
            yield from cases(sorted([*place.rglob("*.cute"), *place.rglob("*.md")]), folder)
        elif place.suffix == ".md":
            yield from examples(place, folder)
        else:
            yield place


def main(cutec: str, *places: str) -> int:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        files = cases(map(Path, places), Path(folder))
        sources = {file: file.read_text(errors="replace") for file in files}
        runs = [(f, text, run) for f, text in sources.items() for run in directives(text, "run")]
        failures = list(pool.map(lambda run: run_failure(cutec, *run), runs))
    for (file, _, run), failure in zip(runs, failures, strict=True):
        if failure:
            print(f"{file} ({run}): {failure}")
    failed = sum(map(bool, failures))
    print(f"{len(runs) - failed} passed, {failed} failed")
    return int(failed > 0 or not runs)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
