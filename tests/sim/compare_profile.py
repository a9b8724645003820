"""Compares `cutec run --profile` with what Nsight Compute counted on a Hopper GPU."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
RECORD = FOLDER / "profile.hopper.json"
SUBJECTS = "patterns,saxpy,elementwise,transpose,ampere_gemm,hopper_gemm,attention"
ARGUMENTS = ["--arch", "sm_90a", "-D", f"SUBJECTS={SUBJECTS}", "-I", f"{FOLDER}/../../examples"]
METRICS = {
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum": "bank_conflicts",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": "sectors",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": "sectors",
}
TOLERANCE = 0.05
# Their bank conflicts are printed but not held; docs/profile.md gives the differences.
ASYNCHRONOUS = {"gemm_kernel", "attention_kernel"}

type Counts = dict[str, Counter[str]]


def simulate(cutec: str) -> Counts:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "profile.json")
        command = [cutec, "run", f"--profile={output}", *ARGUMENTS, f"{FOLDER}/subjects.cute"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        kernels = json.loads(output.read_text())["kernels"]
    counts: Counts = defaultdict(Counter)
    for kernel in kernels:
        for kind in ("global_loads", "global_stores", "shared_loads", "shared_stores"):
            for name in ("sectors", "bank_conflicts"):
                counts[kernel["name"]][name] += kernel["total"][kind].get(name, 0)
    return counts


def measure(cutec: str) -> Counts:
    profiler = ["ncu", "--clock-control", "none", "--csv", "--metrics", ",".join(METRICS)]
    command = [*profiler, cutec, "run", "--device", "gpu", *ARGUMENTS, f"{FOLDER}/subjects.cute"]
    lines = subprocess.check_output(command, text=True).splitlines()
    counts: Counts = defaultdict(Counter)
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        value = row["Metric Value"].replace(",", "").split()[0]
        counts[row["Kernel Name"]][METRICS[row["Metric Name"]]] += int(value)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cutec")
    parser.add_argument("--record", action="store_true", help="rewrite the record from the GPU")
    options = parser.parse_args()
    if options.record:
        RECORD.write_text(json.dumps(measure(options.cutec), indent=2) + "\n")

    simulated, agree = simulate(options.cutec), True
    for kernel, measured in json.loads(RECORD.read_text()).items():
        for name, wanted in measured.items():
            found = simulated[kernel][name]
            is_near = abs(found - wanted) <= TOLERANCE * wanted
            agree &= is_near or (kernel in ASYNCHRONOUS and name == "bank_conflicts")
            print(f"{kernel:24} {name:15} {found:8} {wanted:8} {'' if is_near else 'DIFFERS'}")
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
