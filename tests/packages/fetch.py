#!/usr/bin/env python3
"""Unpacks the wheels of requirements.txt, unless that is done already: fetch.py FOLDER"""

import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
# Half a gigabyte of C++, and copies of other projects.
UNUSED = "flashinfer/data/"


def main(folder: Path) -> None:
    if folder.exists():
        return
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
        pip += ["--no-deps", "--only-binary", ":all:", "--dest", scratch]
        subprocess.run([*pip, "--requirement", str(REQUIREMENTS)], check=True)
        unpacked = Path(scratch, "unpacked")
        for path in Path(scratch).glob("*.whl"):
            with ZipFile(path) as wheel:
                names = [name for name in wheel.namelist() if not name.startswith(UNUSED)]
                wheel.extractall(unpacked, names)
        unpacked.rename(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
