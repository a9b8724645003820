#!/usr/bin/env python3
"""Checks that the library takes every call that CuTe DSL's signatures allow: signatures.py CUTEC

recorded.txt is what record.py prints under CuTe DSL's Python. gaps.txt has the names that fail the
check: remove each as it is provided.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

HERE = Path(__file__).parent
PROGRAM = """
import _cutec
import cutlass
from describe import describe

for path in {paths}:
    found = cutlass
    for name in path.split("."):
        found = getattr(found, name, None)
        found = None if _cutec.is_unknown(found) else found
    if found is not None:
        print(describe(path, found))
"""

Listing = dict[str, list[str] | None]


def parse(text: str) -> Listing:
    lines = [line.removesuffix(")").partition("(") for line in text.splitlines()]
    return {path: parameters.split() if called else None for path, called, parameters in lines}


def our_listing(cutec: str, paths: Sequence[str]) -> Listing:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "listing.cute")
        program.write_text(PROGRAM.format(paths=list(paths)))
        command = [cutec, "run", "--device", "sim", "--arch", "sm_100a", f"-I{HERE}", str(program)]
        return parse(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)


def faults(theirs: Sequence[str], ours: Sequence[str]) -> Iterator[str]:
    """Why a call that suits their parameters may not suit ours."""
    named = {each.strip(":?"): each for each in ours if each[0] != "*"}
    positional = [each.strip("?") for each in ours if each[0] not in ":*"]
    takes_keywords = any(each.startswith("**") for each in ours)
    takes_more = any(each[0] == "*" != each[1] for each in ours)
    for place, each in enumerate(theirs):
        name = each.strip(":?")
        if each[0] == "*" or name in ("self", "cls") or name[0] == "_":
            continue
        if name not in named and not takes_keywords:
            yield f"no `{name}`"
        elif each[0] != ":" and positional[place : place + 1] != [name]:
            if place < len(positional) or not takes_more:
                yield f"`{name}` is not argument {place + 1}"
        elif each[-1] == "?" != named.get(name, "?")[-1]:
            yield f"`{name}` is required"
    if not any(each[0] == "*" for each in theirs):
        known = {each.strip(":?") for each in theirs} | {"self"}
        extra = [name for name, each in named.items() if each[-1] != "?" and name not in known]
        yield from [f"`{name}` is extra" for name in extra]


def main(cutec: str) -> None:
    theirs = parse((HERE / "recorded.txt").read_text())
    ours, gaps = our_listing(cutec, list(theirs)), set((HERE / "gaps.txt").read_text().split())
    reports = []
    for path, expected in theirs.items():
        owner = path.rpartition(".")[0]
        if owner in theirs and owner not in ours:
            continue
        given = ours.get(path)
        found = list(faults(expected, given)) if expected and given is not None else []
        found += [] if path in ours else ["missing"]
        if bool(found) != (path in gaps):
            reports.append(f"{path}: {', '.join(found) or 'remove it from gaps.txt'}")
    print(*reports, f"{len(theirs)} names, {len(gaps)} known gaps", sep="\n")
    sys.exit(1 if reports else 0)


if __name__ == "__main__":
    main(sys.argv[1])
