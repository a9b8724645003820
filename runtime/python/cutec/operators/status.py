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
