from collections.abc import Iterable
from importlib.util import find_spec


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, b: int) -> int:
    return ceil_div(a, b) * b


def is_numpy_available() -> bool:
    return find_spec("numpy") is not None


def is_torch_available() -> bool:
    return find_spec("torch") is not None


def is_jax_available() -> bool:
    return find_spec("jax") is not None


def tuple_to_string(tuple: Iterable[int]) -> str:
    return "x".join(map(str, tuple))
