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
from vsexplore.tables.spelling import loose, means_missing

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
        answer = pd.Series(answer) if isinstance(answer, Mapping) else answer
        labels = answer.index if isinstance(answer, pd.Series | pd.DataFrame) else rows.index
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
    lists = [lists[place] for place in _places_of(rows.index, labels)]
    return _numbered(lists, rows.index, factors, count)


def _places_of(rows: pd.Index, answers: pd.Index) -> np.ndarray:
    """Where each row's answer stands. A rule that groups or sorts gives them in another order."""
    by_label = rows.is_unique and set(answers) == set(rows)
    by_place = answers.equals(pd.RangeIndex(len(rows)))
    if answers.equals(rows) or (by_place and not by_label):
        return np.arange(len(rows))
    if by_label and not by_place:
        return answers.get_indexer(rows)
    raise VsexploreError(
        f"The rule for reasons labels its answers {listing(answers)}, which do not say whose each "
        "is. Return a plain list, in the rows' order."
    )


def have_a_fixed_order(named: np.ndarray) -> bool:
    """Whether no two factors stand in both orders, so that their order can say nothing."""
    rows = [row[row != NO_REASON].tolist() for row in named]
    pairs = {
        (first, later) for row in rows for i, first in enumerate(row) for later in row[i + 1 :]
    }
    return pairs.isdisjoint((later, first) for first, later in pairs)


def _without_blanks(cells: Iterable[Any]) -> list[Any]:
    return [cell for cell in cells if not means_missing(cell) and str(cell).strip() != "-"]


def _numbered(lists: list[list[Any]], names: pd.Index, factors: Factors, count: int) -> np.ndarray:
    named = np.full((len(lists), count), NO_REASON)
    for row, reasons in enumerate(lists):
        if unknown := [x for x in reasons if loose(x) not in factors.by_text]:
            raise VsexploreError(
                f"Row {listing(names[[row]])} has the reason {listing(unknown)}, which is not the "
                "name or label of a column that the model reads, nor a knock-out's name. "
                "Say what it stands for under labels, or use "
                f"{listing(factors.labels, 30)}. If only an older model gave that reason, leave "
                "the cell empty." + suggestion(unknown[0], factors.labels)
            )
        own = list(dict.fromkeys(factors.by_text[loose(x)] for x in reasons))[:count]
        named[row, : len(own)] = own
    return named
