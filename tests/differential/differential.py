#!/usr/bin/env python3
"""Checks that cutec gives CuTe DSL's answers to generated programs.

Each module in generators/ has PRELUDE, the text that its cases share, and `cases(rng, count)`.
With no option, cutec must give the answers in recorded/, which needs no CuTe DSL.
"""

import argparse
import hashlib
import importlib
import random
import sys
from collections.abc import Sequence
from pathlib import Path

import compilers
from compilers import HERE, Compiler
from packing import pack
from programs import PLACES, REFUSED, Case, count_differences

GENERATORS = sorted(path.stem for path in HERE.glob("generators/[a-z]*.py"))


class Sample:
    def __init__(self, name: str, seed: int, count: int | None) -> None:
        generator = importlib.import_module(f"generators.{name}")
        self.name, self.prelude = name, generator.PRELUDE
        self.places: list[str] = getattr(generator, "PLACES", list(PLACES))
        self.cases: list[Case] = generator.cases(random.Random(seed), count or generator.RECORDED)
        self.needs_gpu = generator.RECORDED == 0
        self.record = HERE / f"recorded/{name}.txt"
        self.digest = hashlib.sha256("".join([self.prelude, *self.cases]).encode()).hexdigest()

    def write_record(self, answers: Sequence[str]) -> None:
        self.record.write_text("".join(f"{line}\n" for line in [self.digest, *answers]))

    def read_record(self) -> list[str]:
        digest, *answers = self.record.read_text().splitlines()
        if digest != self.digest:
            sys.exit(f"the cases changed: run `./dev differential --record {self.name}`")
        return answers

    def differences(self, cutec: Compiler, expected: Sequence[str], place: str) -> int:
        cases = [case for case, text in zip(self.cases, expected, strict=True) if text != REFUSED]
        theirs = [text for text in expected if text != REFUSED]
        ours = compilers.answers(cutec, self.prelude, cases, place)
        return count_differences(f"{self.name}, {place}", cases, theirs, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cutec", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(GENERATORS)}")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--live", type=int, metavar="COUNT", help="run new cases under both")
    mode.add_argument("--record", action="store_true", help="write recorded/ again")
    parser.add_argument(
        "--pack", type=Path, metavar="FOLDER", help="with --live: write kernels for a GPU"
    )
    parser.add_argument("--seed", type=int, default=1, help="for new cases")
    parser.add_argument("--place", choices=PLACES, action="append", help="if not all")
    call = parser.parse_intermixed_args()

    if call.pack and not call.live:
        parser.error("--pack needs --live")
    peer = compilers.peer() if call.live or call.record else None
    differences = 0
    for name in call.names or GENERATORS:
        sample = Sample(name, call.seed if call.live else 0, call.live)
        if peer and call.pack:
            pack(call.cutec, peer, sample.prelude, sample.cases, call.pack / f"{name}.json")
        if call.pack or sample.needs_gpu:
            continue
        if peer:
            expected = compilers.answers(peer, sample.prelude, sample.cases, "host")
        else:
            expected = sample.read_record()
        if call.record:
            sample.write_record(expected)
        for place in call.place or sample.places:
            differences += sample.differences(compilers.cutec(call.cutec), expected, place)
    sys.exit(differences != 0)


if __name__ == "__main__":
    main()
