from collections.abc import Iterable, Sequence
from typing import Any, overload

from cutec import _native
from cutec._loading import to_target
from cutec._native import ArchPortability

__all__ = ["ArchPortability", "TargetLike", "TargetSm"]

type TargetLike = _native.TargetSm | str | int

_SUFFIXES = dict(zip(ArchPortability, ("", "f", "a")))


class TargetSm(_native.TargetSm):
    """Text such as "80", "90a" or "100f". A bare `cc` means exactly that device."""

    def __init__(
        self,
        sm_str: str | None = None,
        *,
        cc: int | None = None,
        portability: ArchPortability | None = None,
    ) -> None:
        if (sm_str is None) == (cc is None) or (sm_str is not None and portability is not None):
            raise ValueError("a target takes either sm_str, or cc and perhaps portability")
        if cc is not None:
            exact = "a" if cc >= 90 else ""
            sm_str = f"{cc}{exact if portability is None else _SUFFIXES[portability]}"
        super().__init__(str(sm_str))

    @overload
    @classmethod
    def ensure(cls, value: None) -> None: ...
    @overload
    @classmethod
    def ensure(cls, value: TargetLike) -> "TargetSm": ...
    @classmethod
    def ensure(cls, value: TargetLike | None) -> "TargetSm | None":
        return value if value is None or isinstance(value, cls) else cls(str(to_target(value)))

    @staticmethod
    def of_device() -> "TargetSm":
        return TargetSm.ensure(_native.TargetSm.of_device())

    @property
    def major(self) -> int:
        return self.cc // 10

    @property
    def minor(self) -> int:
        return self.cc % 10

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (str(self),)

    def is_portable_to(self, other: TargetLike) -> bool:
        """Whether code for this target runs on a device of `other`'s compute capability."""
        return super().is_portable_to(to_target(other))

    def supports_operators_from(self, operator_targets: Iterable[TargetLike]) -> bool:
        return any(to_target(each).is_portable_to(self) for each in operator_targets)

    @staticmethod
    def intersect_supported_targets(
        target_groups: Sequence[Sequence["TargetSm"]],
    ) -> list["TargetSm"]:
        """Those of their targets that every group has something for."""
        named = dict.fromkeys(each for group in target_groups for each in group)
        return [each for each in named if all(map(each.supports_operators_from, target_groups))]

    @staticmethod
    def get_supported_targets(design: Any, operands: Any) -> list["TargetSm"]:
        """Those that have both the design's instruction and its scheduler."""
        if not hasattr(design, "mma_instruction_type"):
            raise ValueError(f"{design} has no mma_instruction_type to take its targets from")
        parts = design.mma_instruction_type, getattr(design, "tile_scheduler", None)
        groups = [part.supported_targets(design, operands) for part in parts if part]
        return TargetSm.intersect_supported_targets(groups)


def device_target() -> TargetSm | None:
    """The current device's, if there is one."""
    try:
        return TargetSm.of_device()
    except RuntimeError:
        return None
