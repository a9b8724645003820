#!/usr/bin/env python3
"""Holds the declared targets against ptxas: needs.py CUTEC TOOLKIT

On each target that the toolkit's ptxas has, cutec must refuse just the forms that ptxas does.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CUTEC, TOOLKIT = sys.argv[1:]
FORMS = Path(__file__).with_name("forms.cute")
SOURCE = FORMS.read_text().split("\n")
LINES = [number for number, text in enumerate(SOURCE, 1) if text.strip().startswith("lambda:")]
# Between them they have every form.
RICH_TARGETS = ("sm_90a", "sm_100a", "sm_103a", "sm_120a")


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def refused_by_cutec(target: str) -> set[int]:
    said = run(CUTEC, "check", FORMS, "--arch", target, "--diagnostics", "json")
    errors = [each for each in map(json.loads, said.splitlines()) if each["severity"] == "error"]
    if any(error["code"] != "arch-unsupported" for error in errors):
        sys.exit(said)
    return {error["line"] for error in errors}


def ptx_for(target: str, folder: Path) -> str:
    skip = "SKIP=" + ",".join(str(LINES.index(line)) for line in refused_by_cutec(target))
    said = run(CUTEC, FORMS, "--arch", target, "-D", skip, "--emit", "ptx", "-g", "-o", folder)
    if "error" in said:
        sys.exit(said)
    return (folder / f"forms.{target}.ptx").read_text()


def source_lines(ptx: str) -> list[int]:
    """For each line of the PTX, the one that it came from."""
    lines = [0]
    for text in ptx.split("\n"):
        place = re.match(r"\s*\.loc\s+\d+ (\d+)", text)
        lines.append(int(place[1]) if place else lines[-1])
    return lines


def refused_by_ptxas(ptx: str, target: str, version: str, folder: Path) -> set[int]:
    ptx = re.sub(r"\.version .*\n\.target \w+", f".version {version}\n.target {target}", ptx)
    (folder / "moved.ptx").write_text(ptx)
    said = run(
        f"{TOOLKIT}/bin/ptxas", "-O0", "-arch", target, folder / "moved.ptx", "-o", folder / "x"
    )
    lines = source_lines(ptx)
    return {lines[int(number)] for number in re.findall(r"line (\d+); error", said)} & set(LINES)


def main(folder: Path) -> int:
    ptxas = f"{TOOLKIT}/bin/ptxas"
    names = re.findall(r"'sm_(\d+)([af]?)'", run(ptxas, "--help"))
    targets = sorted({f"sm_{sm}{suffix}" for sm, suffix in names if int(sm) >= 75})
    version = ["8.8", *re.findall(r"^\d+\.\d+$", run(ptxas, "--list-version"), re.MULTILINE)][-1]
    texts = [ptx_for(target, folder) for target in RICH_TARGETS]
    unused = set(LINES).difference(*map(source_lines, texts))
    faults = [f"no PTX came from {SOURCE[line - 1].strip()}" for line in unused]
    for target in targets:
        ours = refused_by_cutec(target)
        theirs = set().union(*[refused_by_ptxas(ptx, target, version, folder) for ptx in texts])
        for line in sorted(ours ^ theirs):
            only = "cutec" if line in ours else "ptxas"
            faults.append(f"on {target}, only {only} refuses {SOURCE[line - 1].strip()}")
    print("\n".join(faults) or f"{len(LINES)} forms agree on {len(targets)} targets")
    return bool(faults) or not targets


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(main(Path(name)))
