"""What `stand_in` was asked for."""

import atexit
import os
from collections.abc import Callable
from pathlib import Path

from cutec._native import TargetSm

simulated: str | None = None
record: Path | None = None
# What records each `@export`, once the program has defined all that it may use.
deferred: list[Callable[[], object]] = []


@atexit.register
def run_deferred() -> None:
    while deferred:
        deferred.pop(0)()


def target() -> str:
    """The simulator's, or else the one that CuTe DSL's variable names, or else the current GPU's."""
    if chosen := simulated or os.environ.get("CUTE_DSL_ARCH"):
        return chosen
    try:
        return f"sm_{TargetSm.of_device()}"
    except RuntimeError as error:
        raise RuntimeError(
            f"there is no GPU to compile for ({error}); use `python -m cutec --sim sm_90a`, "
            "or name a target in CUTE_DSL_ARCH"
        ) from None
