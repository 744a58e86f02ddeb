"""The part of a record that says what would change the answer. Counts are per 1,000 refused."""

from typing import TypedDict


class Replay(TypedDict):
    radius: float
    kappa: float
    lie: str
    """The largest lie in the column that liars gain most by, in its own units."""
    added: float
    upper: float


class Fewest(TypedDict):
    """The fewest checks found under which a release passes."""

    columns: list[str]
    n_rows: int
    match: float | None
    added: float
    upper: float


class BestCheck(TypedDict):
    """The check that stops most of those who get through with no release."""

    column: str
    without: float


class ToWithdraw(TypedDict):
    rows: list[int]
    """Their numbers in the list of earlier rows, from 1."""
    added: float
    upper: float


class WhatIf(TypedDict):
    holds: Replay | None
    fails: Replay | None
    fails_below: Replay | None
    """A smaller radius than `holds` that does not pass, since the leak need not grow with it."""
    fails_if_bolder: Replay | None
    """The nearest lower kappa at which rows that pass would not."""
    n_open: int
    checks: Fewest | None
    checks_for_best: Fewest | None
    best_check: BestCheck | None
    withdraw: ToWithdraw | None
