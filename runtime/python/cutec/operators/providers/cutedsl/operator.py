import importlib
from collections.abc import Callable
from typing import Any

from cutec._tensors import TensorWrapper
from cutec.operators.arch import TargetSm
from cutec.operators.artifact import CompiledArtifact
from cutec.operators.base import Operator
from cutec.operators.utils.device import device_or_env_target_sm


class CuteDslOperator(Operator):
    """An operator whose kernel is a jit function in this process, as under `python -m cutec`."""

    def cute_compile(
        self, entry_point_fn: Any, *fn_args: Any, target_sm: TargetSm | None = None
    ) -> CompiledArtifact:
        cute, target = (
            importlib.import_module("cutlass.cute"),
            target_sm or device_or_env_target_sm(),
        )
        given = [x.compile_time_tensor if isinstance(x, TensorWrapper) else x for x in fn_args]
        # That option lets the result take the frameworks' own tensors.
        options = f"--gpu-arch sm_{target} --enable-tvm-ffi"
        return CompiledArtifact(cute.compile(entry_point_fn, *given, options=options), self, target)

    def cute_run(self, entry_point_fn: Callable[..., Any], *fn_args: Any) -> Any:
        given = [x.runtime_tensor if isinstance(x, TensorWrapper) else x for x in fn_args]
        try:
            return entry_point_fn(*given)
        except ValueError:
            # The wrapper can say better which of its promises was broken.
            for each in fn_args:
                if isinstance(each, TensorWrapper):
                    each.check_alignment()
            raise
