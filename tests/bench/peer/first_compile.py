"""Prints the milliseconds to import `cutlass`, and then to compile a case: first_compile.py NAME

It runs under either compiler. With `stand-in` as a second argument, that is cutec.
"""

import contextlib
import io
import json
import sys
import time

start = time.perf_counter()
if sys.argv[2:]:
    import cutec

    cutec.stand_in()
import cutlass.cute as cute  # noqa: E402

cute.compile, cute.jit, cute.kernel  # noqa: B018 - cutec binds its names on first use
imported = time.perf_counter() - start

from cases import CASES  # noqa: E402

case = CASES[sys.argv[1]][1]()
start = time.perf_counter()
with contextlib.redirect_stdout(io.StringIO()):
    case.compile("--enable-tvm-ffi")
print(json.dumps([imported * 1e3, (time.perf_counter() - start) * 1e3]))
