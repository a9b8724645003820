"""The two ways to time a compile."""

import resource
import time
from collections.abc import Callable


def processor_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


CLOCKS: dict[str, Callable[[], float]] = {"wall": time.perf_counter, "cpu": processor_seconds}


def timed[T](action: Callable[[], T]) -> tuple[dict[str, float], T]:
    """The milliseconds by each clock, and the result."""
    starts = {name: clock() for name, clock in CLOCKS.items()}
    result = action()
    return {name: (clock() - starts[name]) * 1e3 for name, clock in CLOCKS.items()}, result
