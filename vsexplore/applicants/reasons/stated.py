"""Reasons that the lender supplies: in columns, or by its own rule."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing, suggestion
from vsexplore.applicants.reasons.factors import Factors
from vsexplore.binding.decisions import reason_columns
from vsexplore.errors import VsexploreError, cause_of
from vsexplore.tables.frames import as_frame, has_names
from vsexplore.tables.spelling import loose

Supplied = Mapping[str, pd.DataFrame | None]
"""The columns of reasons that came with `"X"`, `"release"` and `"published"`."""

NO_REASON = -1


def split_off_reasons(rows: Any, name: str) -> tuple[Any, pd.DataFrame | None]:
    """A table without its columns of reasons, and those columns if it has any."""
    if not has_names(rows) or not (columns := reason_columns(frame := as_frame(rows, name))):
        return rows, None
    return frame.drop(columns=columns), frame[columns]


def read_columns(columns: pd.DataFrame, factors: Factors) -> np.ndarray:
    """(rows, columns): the factors that they name."""
    lists = [_without_blanks(row) for row in columns.to_numpy(object)]
    if merged := {x for reasons in lists for x in reasons if loose(x) in factors.merged}:
        raise VsexploreError(
            f"The reason {listing(sorted(merged, key=str))} names a column that shares its label, "
            "and so says more than that label. Write the label, or give the column its own."
        )
    named = _numbered(lists, columns.index, factors, columns.shape[1])
    if (repeats := (named != NO_REASON).sum(axis=1) < list(map(len, lists))).any():
        raise VsexploreError(
            f"Rows {listing(columns.index[repeats])} have the same reason twice. Give it once, or "
            "give its columns labels of their own."
        )
    return named


def ask_rule(
    rule: Callable[[pd.DataFrame], Any], rows: pd.DataFrame, factors: Factors, count: int
) -> np.ndarray:
    """(rows, count): the first factors that it gives for each."""
    try:
        answer = rule(rows.copy())
        answer = answer.to_numpy(object) if isinstance(answer, pd.DataFrame) else answer
        lists = [_without_blanks([x] if pd.api.types.is_scalar(x) else x) for x in answer]
    except Exception as error:  # a user's function may raise anything
        raise VsexploreError(
            f"The rule for reasons failed. {cause_of(error)}. It must take a table of refused "
            "rows, and return a list of columns or labels for each."
        ) from error
    if len(lists) != len(rows):
        raise VsexploreError(
            f"The rule for reasons gave {len(lists):,} answers for {len(rows):,} rows. It must "
            "return a list of columns or labels for each row."
        )
    return _numbered(lists, rows.index, factors, count)


def have_a_fixed_order(named: np.ndarray) -> bool:
    """Whether no two factors stand in both orders, so that their order can say nothing."""
    rows = [row[row != NO_REASON].tolist() for row in named]
    pairs = {
        (first, later) for row in rows for i, first in enumerate(row) for later in row[i + 1 :]
    }
    return pairs.isdisjoint((later, first) for first, later in pairs)


def _without_blanks(cells: Iterable[Any]) -> list[Any]:
    return [cell for cell in cells if not pd.isna(cell) and str(cell).strip()]


def _numbered(lists: list[list[Any]], names: pd.Index, factors: Factors, count: int) -> np.ndarray:
    named = np.full((len(lists), count), NO_REASON)
    for row, reasons in enumerate(lists):
        if unknown := [x for x in reasons if loose(x) not in factors.by_text]:
            raise VsexploreError(
                f"Row {listing(names[[row]])} has the reason {listing(unknown)}, which is not the "
                "name or label of a column that the model reads. Say what it stands for under "
                f"labels, or use {listing(factors.labels, 30)}."
                + suggestion(unknown[0], factors.labels)
            )
        own = list(dict.fromkeys(factors.by_text[loose(x)] for x in reasons))[:count]
        named[row, : len(own)] = own
    return named
