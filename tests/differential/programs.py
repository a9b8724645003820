"""Turns cases into a program that either compiler runs unchanged, and its output into answers."""

import textwrap
from collections.abc import Callable, Sequence

# A case is the body of a jit function. Its answer is what it prints, at compile time and then at
# run time, or REFUSED. `zero` is an Int32 that the compiler cannot see through.
type Case = str

REFUSED = "refused"
MARK = "@case "

HEAD = """\
import cutlass
import cutlass.cute as cute
from cutlass import Int32
"""

RUNNER = f"""
def run_cases(zero):
    for number, case in enumerate(CASES):
        print("{MARK}" + str(number))
        cute.printf("{MARK}" + str(number) + "\\n")
        try:
            case(zero)
        except Exception:
            print("{REFUSED}")

@cute.kernel
def kernel(zero: Int32):
    run_cases(zero)
"""

# Where the cases run. When they are folded, `zero` is a constant.
PLACES = {
    "host": "run_cases(zero)",
    "folded": "run_cases(zero * 0)",
    "kernel": "kernel(zero).launch(grid=(1, 1, 1), block=(1, 1, 1))",
}


def program(prelude: str, cases: Sequence[Case], place: str, ending: str = "main(Int32(0))") -> str:
    functions = [
        f"@cute.jit\ndef case_{number}(zero):\n{textwrap.indent(case, '    ')}\n"
        for number, case in enumerate(cases)
    ]
    table = f"CASES = [{', '.join(f'case_{number}' for number in range(len(cases)))}]"
    main = f"@cute.jit\ndef main(zero: Int32):\n    {PLACES[place]}\n"
    return "\n".join([HEAD, prelude, *functions, table, RUNNER, main, ending, ""])


def answers_in(output: str, count: int) -> list[str]:
    printed: list[list[str]] = [[] for _ in range(count)]
    current: list[str] = []
    for line in filter(None, map(str.strip, output.splitlines())):
        if line.startswith(MARK):
            current = printed[int(line.removeprefix(MARK))]
        else:
            current.append(line)
    return [REFUSED if REFUSED in lines else " | ".join(lines) for lines in printed]


def count_differences(
    title: str, cases: Sequence[Case], theirs: Sequence[str], ours: Sequence[str]
) -> int:
    """Prints each. What CuTe DSL refuses has no answer to compare with."""
    compared = [each for each in zip(cases, theirs, ours, strict=True) if each[1] != REFUSED]
    different = [(case, expected, found) for case, expected, found in compared if expected != found]
    for case, expected, found in different:
        print(f"{case}\n  CuTe DSL: {expected}\n  cutec:    {found}")
    print(f"{title}: {len(different)} differences in {len(compared)} answers")
    return len(different)


def in_batches[T](
    attempt: Callable[[Sequence[Case]], T | None], cases: Sequence[Case], size: int = 100
) -> list[tuple[Sequence[Case], T | None]]:
    """Halves a batch whose attempt fails, until only the single cases at fault give None."""
    done: list[tuple[Sequence[Case], T | None]] = []
    for start in range(0, len(cases), size):
        batch = cases[start : start + size]
        result = attempt(batch)
        if result is None and len(batch) > 1:
            done += in_batches(attempt, batch, (len(batch) + 1) // 2)
        else:
            done.append((batch, result))
    return done
