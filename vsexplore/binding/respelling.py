"""One spelling for each category, in the table and in the lists that a person has edited."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from vsexplore._checks import listing
from vsexplore.adapters.base import Vocabulary
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import categories_of, find_column, in_dtype
from vsexplore.tables.spelling import loose, means_missing
from vsexplore.tables.text_columns import check_no_numbers_as_text


def with_one_spelling(
    table: pd.DataFrame, categories: Mapping[Hashable, Vocabulary | None]
) -> pd.DataFrame:
    """Values that are one category to the model take the commonest of their spellings.

    As categories of their own, they would make rows look further apart than they are.
    """
    for name, known in categories.items():
        if known is None or (column := find_column(table, name)) is None:
            continue
        counts = table[column].value_counts(dropna=False)
        spellings = pd.Series(counts.index[counts > 0], name=column)
        groups = pd.factorize(known.spell(spellings), use_na_sentinel=False)[0]
        if groups.max() + 1 < len(spellings):
            commonest = np.unique(groups, return_index=True)[1][groups]
            places = pd.Index(spellings).get_indexer(table[column])
            table = table.copy()
            table[column] = spellings.array.take(commonest[places])
    return table


def respelled(rows: pd.DataFrame, table: pd.DataFrame, whose: str) -> pd.DataFrame:
    """A category that the table lacks is an error: its rows would seem far from every applicant."""
    rows = rows.copy()
    for name in rows:
        column = table[name]
        is_truth = is_bool_dtype(column)
        holds_numbers = column.dtype == object and is_numeric_dtype(column.infer_objects())
        if is_truth or not (is_numeric_dtype(column) or holds_numbers):
            rows[name] = _matched(rows[name], column, whose)
        elif pd.to_numeric(rows[name], errors="coerce").count() < rows[name].count():
            check_no_numbers_as_text(rows, [name])
        elif (
            rows[name].dtype != column.dtype
            and np.isfinite(rows[name].dropna().astype(float)).all()
        ):
            amounts = rows[name].to_numpy(np.float64, na_value=np.nan)
            rows[name] = pd.Series(in_dtype(amounts, column.dtype)).set_axis(rows.index)
    return rows


def _matched(listed: pd.Series, column: pd.Series, whose: str) -> pd.Series:
    try:
        known = categories_of(column)
        codes, spellings = pd.factorize(listed)
    except TypeError as error:
        raise VsexploreError(
            f"The column {column.name!r} must hold one plain value in each row ({error})."
        ) from error
    alike: dict[Hashable, list[Any]] = {}
    for value in known:
        alike.setdefault(loose(value), []).append(value)
    exact, found = set(known), []
    for value in spellings:
        options = [value] if value in exact else alike.get(loose(value), [])
        if len(options) != 1:
            lack = f"could mean any of {listing(options)}" if options else "the table lacks"
            raise _altered(column, whose, f"{listing([value])}, which {lack}", known)
        found.append(options[0])
    has_new_gaps = (codes < 0).any() and not column.hasnans
    if has_new_gaps and (words := [x for x in known if means_missing(x)]):
        raise _altered(column, whose, f"an empty cell, which may have been {words[0]!r}", known)
    gap = pd.NA if isinstance(column.dtype, pd.ArrowDtype) else np.nan
    values = [gap if code < 0 else found[code] for code in codes]
    dtype = object if has_new_gaps and is_bool_dtype(column) else column.dtype
    return pd.Series(values, listed.index, dtype=dtype)


def _altered(column: pd.Series, whose: str, what: str, known: list[Any]) -> VsexploreError:
    return VsexploreError(
        f"The column {column.name!r} of {whose} holds {what}. Write each value as the table does: "
        f"{listing(known)}. A spreadsheet alters values such as 01 and 1-5, unless the column is "
        "imported as text."
    )
