"""Compares `cutec run --profile` with what Nsight Compute counted on an H100."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from mutate import EXAMPLES, LIBRARIES

FOLDER = Path(__file__).resolve().parent
RECORD = FOLDER / "profile.h100.json"
# What each adds to. The L1's own counter of conflicts also counts each time that a copy in flight
# gets in the way, and so differs from run to run.
METRICS = {
    "memory_l1_wavefronts_shared": ("bank_conflicts", 1),
    "memory_l1_wavefronts_shared_ideal": ("bank_conflicts", -1),
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": ("sectors", 1),
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": ("sectors", 1),
}
TOLERANCE = 0.05
# Their bank conflicts are printed but not held; docs/profile.md gives the differences.
KNOWN_MISSES = {"ampere_gemm", "liger_cross_entropy"}

# By the kernel's name.
type Counts = dict[str, Counter[str]]


def arguments(subject: str, packages: Path | None) -> list[str]:
    folders = [FOLDER / "../../examples", FOLDER / "../packages", *filter(None, [packages])]
    options = ["--arch", "sm_90a", "-D", f"SUBJECTS={subject}"]
    return [*options, *(f"-I{each}" for each in folders), f"{FOLDER}/subjects.cute"]


def simulate(cutec: str, options: list[str]) -> Counts:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "profile.json")
        command = [cutec, "run", f"--profile={output}", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        kernels = json.loads(output.read_text())["kernels"]
    counts: Counts = defaultdict(Counter)
    for kernel in kernels:
        for kind in ("global_loads", "global_stores", "shared_loads", "shared_stores"):
            for name in ("sectors", "bank_conflicts"):
                counts[kernel["name"]][name] += kernel["total"][kind].get(name, 0)
    return counts


def parse(lines: list[str]) -> Counts:
    counts: Counts = defaultdict(Counter)
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        name, sign = METRICS[row["Metric Name"]]
        value = float(row["Metric Value"].replace(",", "").split()[0])
        counts[row["Kernel Name"]][name] += sign * int(value)
    return counts


def measure(cutec: str, options: list[str]) -> Counts:
    profiler = ["ncu", "--clock-control", "none", "--csv", "--metrics", ",".join(METRICS)]
    command = [*profiler, cutec, "run", "--device", "gpu", *options]
    return parse(subprocess.check_output(command, text=True).splitlines())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cutec")
    parser.add_argument("--packages", type=Path, help="where tests/packages put its libraries")
    parser.add_argument("--record", action="store_true", help="renew the record from the GPU")
    options = parser.parse_args()
    record = json.loads(RECORD.read_text())
    subjects = ["patterns", *EXAMPLES.split(), *(LIBRARIES.split() if options.packages else [])]
    if options.record:
        record |= {
            each: measure(options.cutec, arguments(each, options.packages)) for each in subjects
        }
        RECORD.write_text(json.dumps(record, indent=1) + "\n")

    agree = True
    for subject in filter(record.get, subjects):
        simulated = simulate(options.cutec, arguments(subject, options.packages))
        for kernel, measured in record[subject].items():
            for name, wanted in measured.items():
                found = simulated[kernel][name]
                is_near = abs(found - wanted) <= TOLERANCE * wanted
                agree &= is_near or (subject in KNOWN_MISSES and name == "bank_conflicts")
                verdict = "" if is_near else "DIFFERS"
                print(f"{subject:20} {kernel:28} {name:15} {found:8} {wanted:8} {verdict}")
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
