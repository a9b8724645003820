"""Prints the milliseconds to import `cutlass`, to set a case up, and to compile it: first_compile.py NAME

It runs under either compiler. With `stand-in` as a second argument, that is cutec.
"""

import contextlib
import io
import itertools
import json
import sys
import time

marks = [time.perf_counter()]
if sys.argv[2:]:
    import cutec

    cutec.stand_in()
import cutlass.cute as cute  # noqa: E402

cute.compile, cute.jit, cute.kernel  # noqa: B018 - cutec binds its names on first use
marks.append(time.perf_counter())

from cases import CASES  # noqa: E402

case = CASES[sys.argv[1]][1]()
marks.append(time.perf_counter())
with contextlib.redirect_stdout(io.StringIO()):
    case.compile("--enable-tvm-ffi")
marks.append(time.perf_counter())
print(json.dumps([(end - start) * 1e3 for start, end in itertools.pairwise(marks)]))
