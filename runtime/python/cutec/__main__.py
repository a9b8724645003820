"""`python -m cutec`: runs a program with cutec's library as `cutlass`."""

import argparse
import os
import runpy
import sys
import types
from importlib.machinery import SourceFileLoader

from cutec._stand_in import pass_on_to_children, settings, stand_in


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m cutec",
        usage="%(prog)s [--sim ARCH] [--record FILE.cute] (SCRIPT | -m MODULE) [ARGS…]",
        description="Runs a CuTe DSL program unchanged, with cutec as its compiler.",
        allow_abbrev=False,
    )
    parser.add_argument("--sim", metavar="ARCH", help="run kernels on the CPU, as on this target")
    parser.add_argument("--record", metavar="FILE.cute", help="add what it compiles to this file")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the script, and its arguments")
    return parser


def _run_script(path: str) -> None:
    """As Python does. `runpy` would take `__main__` away again before the exit handlers run."""
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    script.__file__, script.__loader__ = path, SourceFileLoader("__main__", path)
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, vars(script))


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    # A `--` ends the first list, though it is the module's own argument.
    words = [*(options.module or ()), *options.script]
    if not words:
        parser.error("name a script, or a module after -m")
    if not options.module and not os.path.isfile(words[0]):
        parser.error(f"cannot open '{words[0]}': there is no such file")
    try:
        stand_in(sim=options.sim, record=options.record)
    except (RuntimeError, ValueError, OSError) as error:
        parser.exit(2, f"cutec: error: {error}\n")
    pass_on_to_children()
    sys.argv = words
    if options.module:
        runpy.run_module(words[0], run_name="__main__", alter_sys=True)
    else:
        _run_script(os.path.abspath(words[0]))
    settings.run_deferred()


if __name__ == "__main__":
    main()
