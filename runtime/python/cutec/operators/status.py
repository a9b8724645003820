from collections.abc import Callable
from dataclasses import dataclass
from typing import Self


@dataclass
class Status:
    """True for a success. A failure holds the exception that says why."""

    error: Exception | None = None

    def __bool__(self) -> bool:
        return self.error is None

    @classmethod
    def success(cls) -> Self:
        return cls()

    @classmethod
    def fail(cls, error: str | Exception) -> Self:
        """Text becomes a ValueError."""
        return cls(ValueError(error) if isinstance(error, str) else error)

    def raise_on_error(self) -> None:
        if self.error is not None:
            raise self.error


def require(holds: bool, otherwise: str) -> Status:
    return Status.success() if holds else Status.fail(otherwise)


def first_failure(*checks: Callable[[], object]) -> Status:
    """Runs them in turn. Each gives a `Status`, or a truth value."""
    for check in checks:
        if not (verdict := check()):
            return verdict if isinstance(verdict, Status) else Status.fail("a check gave False")
    return Status.success()
