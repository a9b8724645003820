"""Checks of a GEMM's shapes, for arguments of your own kind."""

from collections.abc import Sequence
from typing import Any

from cutec.operators.status import Status, require


def strip_batch_mode(dims: Sequence[int]) -> tuple[int, int]:
    if len(dims) not in (2, 3):
        raise ValueError(f"Invalid dimensions: {dims}")
    return dims[-2], dims[-1]


def _require(args: Any, holds: bool, rule: str) -> Status:
    shapes = f"A is {args.A.shape}, B is {args.B.shape} and out is {args.out.shape}"
    return require(holds, f"{rule}, but {shapes}")


def tensor_rank_2_or_3(args: Any) -> Status:
    ranks = {len(each.shape) for each in (args.A, args.B, args.out)}
    return _require(args, ranks <= {2, 3}, "A, B and out must have rank 2 or 3")


def tensor_reduction_mode_matches(args: Any) -> Status:
    return _require(args, args.A.shape[-1] == args.B.shape[-2], "A's K dimension must equal B's")


def tensor_output_shape_matches(args: Any) -> Status:
    matches = tuple(args.out.shape[-2:]) == (args.A.shape[-2], args.B.shape[-1])
    return _require(args, matches, "out must have A's M dimension and B's N dimension")
