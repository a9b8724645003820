from dataclasses import dataclass
from typing import Self, cast

from cutec._tensors import TensorLike, is_tensor, to_wrapper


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


def check_workspace(workspace: object, needed: AllocationRequirement) -> None:
    """Refuses one that is missing, short or misaligned. A bare address has no size to check."""
    if not needed.size_bytes:
        return
    wanted = f"the operator needs a workspace of {needed.size_bytes} bytes"
    data = workspace.data if isinstance(workspace, Workspace) else workspace
    if data is None:
        raise ValueError(f"{wanted}, but was given none")
    if is_tensor(data):
        tensor = to_wrapper(cast(TensorLike, data))
        size, data = tensor.numel() * tensor.dtype.width // 8, tensor.data_ptr
        if size < needed.size_bytes:
            raise ValueError(f"{wanted}, but was given {size}")
    if isinstance(data, int) and data % max(needed.ptr_alignment, 1):
        raise ValueError(f"the workspace must be aligned to {needed.ptr_alignment} bytes")
