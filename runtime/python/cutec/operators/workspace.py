from dataclasses import dataclass
from typing import Self

from cutec._tensors import TensorLike


@dataclass
class Workspace:
    """Device memory that a run may use as it likes: a tensor, or an address."""

    data: TensorLike | int
    leading_zero_bytes: int = 0


@dataclass
class AllocationRequirement:
    size_bytes: int
    ptr_alignment: int

    @classmethod
    def empty(cls) -> Self:
        return cls(size_bytes=0, ptr_alignment=1)
