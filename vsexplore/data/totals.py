"""Spotting a row of totals or averages by its values. It would pass for one more applicant."""

import math
import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError

_LABEL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_SAMPLE_ROWS = 1000
_MANY_ROWS = 20
# How unlikely it must be that an applicant matches as well. A row with a label or a gap of its
# own is suspect already.
_CHANCE, _CHANCE_IF_ODD = 1e-6, 0.02


def is_totals_label(column: pd.Series) -> bool:
    """Whether the last cell, and no other, says so in English."""
    last = column.iloc[-1]
    return isinstance(last, str) and bool(_LABEL.fullmatch(last)) and (column == last).sum() == 1


def check_no_totals(table: pd.DataFrame, place: Callable[[int], str]) -> None:
    """`place` names a row, given its position."""
    if (row := _totals_row(table)) is not None:
        raise VsexploreError(
            f"{place(row)} looks like totals: it holds the sums or averages of other rows "
            f"({listing(table.iloc[row].dropna(), 4)}). Delete it, and any other such row. If it "
            "is an applicant, move it among other rows."
        )


def _totals_row(table: pd.DataFrame) -> int | None:
    """The position of a row that sums or averages other rows."""
    numeric = [c for _, c in table.items() if is_numeric_dtype(c) and c.dtype.kind in "iuf"]
    columns = [column.to_numpy(np.float64, na_value=np.nan) for column in numeric]
    columns = [x for x in columns if np.isfinite(x).sum() > 3 and not np.isinf(x).any()]
    columns = [x for x in columns if np.nanmin(x) < np.nanmax(x) < 1e150]
    if not columns:
        return None
    # Totals stand at an end. A subtotal elsewhere is some column's largest value.
    largest = {int(np.nanargmax(x)): x for x in reversed(columns)}
    ends = {0, *range(len(table) - 3, len(table))}
    for row in sorted(ends | set(largest)):
        is_odd, previous = _oddness(table, row)
        blocks = [slice(0, row)] if row else [slice(1, None)]
        if row in ends and any(_is_grand_total(x[row], x[blocks[0]]) for x in columns):
            return row
        blocks += [slice(previous + 1, row)] if previous else []
        blocks += _run_above(largest[row], row) if row in largest else []
        most = _CHANCE_IF_ODD if is_odd else _CHANCE
        if any(_chance(columns, row, block) < most for block in blocks):
            return row
    return None


def _oddness(table: pd.DataFrame, row: int) -> tuple[bool, int]:
    """Whether the row has a gap or a label that few rows have, and the last such row above it."""
    sample = table.iloc[max(0, row - _SAMPLE_ROWS) : row + _SAMPLE_ROWS]
    place = min(row, _SAMPLE_ROWS)
    for _, column in sample.items():
        cell = column.iloc[place]
        if pd.isna(cell) is True:
            alike = column.isna()
        elif isinstance(cell, str):
            # Digits aside, so that one identifier is like the next.
            shapes = column.astype(str).str.replace(r"\d+", "0", regex=True)
            alike = shapes == shapes.iloc[place]
            if shapes.nunique() > max(2, len(sample) / 2):
                continue  # as with names, every row is odd
        else:
            continue
        found = np.flatnonzero(alike.to_numpy(bool, na_value=False))
        if len(found) <= max(1, len(sample) / 20):
            above = found[found < place]
            return True, row - place + int(above[-1]) if len(above) else 0
    return False, 0


def _run_above(column: np.ndarray, row: int) -> Iterator[slice]:
    """The rows just above whose sum comes nearest to this row's value."""
    if row:
        sums = np.nancumsum(column[:row][::-1])
        yield slice(row - 1 - int(np.abs(sums - column[row]).argmin()), row)


def _is_grand_total(value: float, others: np.ndarray) -> bool:
    """One column is enough if it holds the sum of many amounts, subtotals perhaps among them."""
    if not value > np.fmax.reduce(others, initial=0) or (others > 0).sum() < _MANY_ROWS:
        return False
    total = np.nansum(others)
    return any(math.isclose(times * value, total, rel_tol=1e-4) for times in (1, 2))


def _chance(columns: list[np.ndarray], row: int, block: slice) -> float:
    """Roughly, the chance that an applicant would come as near to the block's sums or means."""
    filled = [x for x in columns if not np.isnan(x[row])]
    chances = []
    for n_tried, x in enumerate(filled):
        if n_tried - len(chances) > len(filled) / 2:
            return 1.0
        others = x[block][~np.isnan(x[block])]
        if len(others) < 3:
            continue
        digits = np.format_float_positional(x[row], trim="-").partition(".")[2]
        slack = 0.501 * 10.0 ** -len(digits) + 1e-9 * abs(x[row])
        total = others.sum()
        if min(abs(x[row] - total), abs(x[row] - total / len(others))) <= slack:
            # A column of round numbers hits a round sum far more often than its digits suggest.
            grain = np.diff(np.unique(x[:_SAMPLE_ROWS][~np.isnan(x[:_SAMPLE_ROWS])]))
            is_sum = abs(x[row] - total) <= slack and len(grain)
            width = max(2 * slack, grain.min() if is_sum else 0)
            spread = max(others.std(), abs(x[row] - others.mean()), width)
            chances.append(max(width / spread, (x == x[row]).mean() - 1 / len(x)))
    enough = len(chances) >= len(filled) / 2 and (len(chances) > 1 or len(filled) == 1)
    return math.prod(chances) if enough else 1.0
