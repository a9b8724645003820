#!/usr/bin/env python3
"""Checks that the manual's links lead somewhere, and that the README lists every page."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README, PAGES = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults() -> Iterator[str]:
    for page in [README, *PAGES]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub("`[^`]*`", "", prose(page))):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name}: {link} leads nowhere"
    listed = README.read_text()
    yield from (f"README.md omits {p.name}" for p in PAGES if f"(docs/{p.name})" not in listed)


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
