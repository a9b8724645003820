"""Runs the instruction suite on a device, and compares what it prints with an H100's record."""

import argparse
import difflib
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cutec")
    parser.add_argument("--device", choices=["sim", "gpu"], default="sim")
    parser.add_argument("--record", action="store_true", help="rewrite the record from the GPU")
    options = parser.parse_args()
    device = "gpu" if options.record else options.device

    differences: list[str] = []
    for name in ("exact", "approximate", "short_sums"):
        command = [options.cutec, "run", "--device", device, "--arch", "sm_90a"]
        program, record = FOLDER / f"{name}.cute", FOLDER / f"{name}.h100.txt"
        printed = subprocess.check_output([*command, str(program)], text=True)
        if options.record:
            record.write_text(printed)
        expected = record.read_text().splitlines()
        differences += difflib.unified_diff(
            expected, printed.splitlines(), record.name, device, n=0, lineterm=""
        )
    print("\n".join(differences) or "every form agrees")
    return int(bool(differences))


if __name__ == "__main__":
    sys.exit(main())
