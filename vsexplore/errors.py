"""The errors and the warning that vsexplore raises."""

from collections.abc import Hashable, Sequence
from contextvars import ContextVar
from typing import Any

collected_warnings: ContextVar[list[str]] = ContextVar("collected_warnings")


class VsexploreError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


class EmptyVersionSpaceError(VsexploreError):
    """No model of the assumed class fits the labels with room to spare.

    `rows` are the rows that conflict.
    """

    def __init__(self, message: str, rows: Sequence[Hashable] = ()) -> None:
        super().__init__(message)
        self.rows: list[Any] = list(rows)


class VsexploreWarning(UserWarning):
    """The work went on, but its result needs a second look."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        collected_warnings.get([]).append(str(self))


def cause_of(error: BaseException) -> str:
    """Another library's error in one line, to quote in a message."""
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line}"
