"""Spotting a row of totals or averages by its values. It would pass for one more applicant."""

import math
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError

_LABEL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_SAMPLE_ROWS = 1000
_MANY_ROWS = 20
_MOST_COLUMNS = 12
_DWARFS = 5  # times the largest other value
# How unlikely it must be that an applicant matches as well: for any row, for one with a label or a
# gap of its own, and for such a row at an end of the table.
_ANY_ROW, _ODD_ROW, _ODD_END = 1e-6, 1e-4, 0.02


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
    # Totals stand at an end. A subtotal elsewhere is odd, or some column's largest value.
    peaks = [int(np.nanargmax(x)) for x in columns]
    largest = {row: columns[peaks.index(row)] for row, _ in Counter(peaks).most_common(5)}
    ends = {0, *range(len(table) - 3, len(table))}
    odd = _odd_rows(table, max(0, len(table) - _SAMPLE_ROWS))
    odd |= _odd_rows(table, 0) if len(table) > _SAMPLE_ROWS else {}
    if (row := _dwarfing_row(columns, odd)) is not None:
        return row
    for row in sorted({*ends, *largest, *sorted(odd)[:_MANY_ROWS]}):
        blocks = [slice(0, row)] if row else [slice(1, None)]
        least = _MANY_ROWS if row in odd else 5 * _MANY_ROWS
        if row in ends and any(_is_grand_total(x[row], x[blocks[0]], least) for x in columns):
            return row
        blocks += [slice(odd[row], row)] if odd.get(row) else []
        if row in largest:
            if _is_grand_total(largest[row][row], np.delete(largest[row], row), least):
                return row
            blocks.extend(_run_above(largest[row], row, averaged=False))
        chances = [_chance(columns, row, block) for block in blocks]
        for x in columns[:3] if row in odd else ():  # each run tried is one more chance to match
            chances += [row * _chance(columns, row, b) for b in _run_above(x, row, averaged=True)]
        if min(chances) < (_ANY_ROW if row not in odd else _ODD_END if row in ends else _ODD_ROW):
            return row
    return None


def _dwarfing_row(columns: list[np.ndarray], odd: Container[int]) -> int | None:
    """An odd row at an end that is the same large multiple of most columns' means, as the total of
    some of the rows is. A large applicant is not large in such even proportion."""
    count = len(columns[0])
    ends = (0, 1, 2, count - 3, count - 2, count - 1) if count >= 5 * _MANY_ROWS else ()
    for row in (end for end in ends if end in odd):
        filled = [x for x in columns if not np.isnan(x[row])]
        large = [x for x in filled if abs(x[row]) > _DWARFS * np.fmax.reduce(np.abs(x[3:-3]))]
        if len(large) > max(1, len(filled) / 2):
            shares = np.array([np.nanmean(x[3:-3]) / x[row] for x in large])
            if np.median(np.abs(shares - np.median(shares))) < 0.1 * np.median(shares):
                return row
    return None


def _odd_rows(table: pd.DataFrame, start: int) -> dict[int, int]:
    """Rows with a gap or a label that few have, each with the row after the last such above it."""
    sample = table.iloc[start : start + _SAMPLE_ROWS]
    odd: dict[int, int] = {}
    for _, column in sample.items():
        if is_numeric_dtype(column):
            shapes = column.isna().to_numpy()
        else:  # digits aside, so that one identifier is like the next
            shapes = np.array([re.sub(r"\d+", "0", str(cell)) for cell in column], dtype=object)
        codes, kinds = pd.factorize(shapes)
        if len(kinds) > max(2, len(sample) / 2):  # names, among which only a gap stands out
            codes = column.isna().to_numpy(int)
        for code in np.flatnonzero(np.bincount(codes) <= max(1, len(sample) / 20)):
            rows = (start + np.flatnonzero(codes == code)).tolist()
            odd |= {row: above + 1 for above, row in pairwise([-1, *rows]) if row not in odd}
    return odd


def _run_above(column: np.ndarray, row: int, *, averaged: bool) -> Iterator[slice]:
    """The rows just above whose sum, or mean, comes nearest to this row's value."""
    if row and not np.isnan(column[row]):
        above = column[:row][::-1]
        found = np.nancumsum(above) / (np.isfinite(above).cumsum().clip(1) if averaged else 1)
        yield slice(row - 1 - int(np.abs(found - column[row]).argmin()), row)


def _is_grand_total(value: float, others: np.ndarray, least: int) -> bool:
    """One column is enough if it holds the sum of many amounts, subtotals perhaps among them."""
    if not value > np.fmax.reduce(others, initial=0) or (others > 0).sum() < least:
        return False
    total = np.nansum(others)
    return any(math.isclose(times * value, total, rel_tol=1e-4) for times in (1, 2))


def _chance(columns: list[np.ndarray], row: int, block: slice) -> float:
    """Roughly, the chance that an applicant would come as near to the block's sums or means."""
    filled = [x for x in columns if not np.isnan(x[row])][:_MOST_COLUMNS]
    chances: list[float] = []
    for n_tried, x in enumerate(filled):
        if n_tried - len(chances) > len(filled) / 2:
            return 1.0
        others, total = x[block], x[block].sum()
        if np.isnan(total):
            others, total = others[~np.isnan(others)], np.nansum(others)
        if len(others) < 3:
            continue
        digits = np.format_float_positional(x[row], trim="-").partition(".")[2]
        slack = 0.501 * 10.0 ** -len(digits) + 1e-9 * abs(x[row])
        if min(abs(x[row] - total), abs(x[row] - total / len(others))) <= slack:
            # A column of round numbers hits a round sum far more often than its digits suggest.
            grain = np.diff(np.unique(x[:_SAMPLE_ROWS][~np.isnan(x[:_SAMPLE_ROWS])]))
            is_sum = abs(x[row] - total) <= slack and len(grain)
            width = max(2 * slack, grain.min() if is_sum else 0)
            spread = max(others.std(), abs(x[row] - others.mean()), width)
            chances.append(max(width / spread, (x == x[row]).mean() - 1 / len(x)))
    enough = len(chances) >= len(filled) / 2 and (len(chances) > 1 or len(filled) == 1)
    return math.prod(chances) if enough else 1.0
