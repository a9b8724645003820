"""Python runs this as it starts, in each process under `python -m cutec`."""

import importlib.machinery
import importlib.util
import os
import sys

sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]

# A Python of another installation may have no cutec, or one that was built for another version.
try:
    from cutec._stand_in import inherit
except ImportError:
    pass
else:
    inherit()

# This file hides the installation's own.
if (spec := importlib.machinery.PathFinder.find_spec("sitecustomize")) and spec.loader:
    sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sitecustomize"])
