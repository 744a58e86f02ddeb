"""A list's categories as the table spells them, after a spreadsheet or a person has had it."""

import re
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import MISSING, PADDING, plain_text
from vsexplore.tables.text_columns import check_no_numbers_as_text

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?(e[-+]?\d{1,3})?", re.ASCII)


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
    return rows


def _matched(listed: pd.Series, column: pd.Series, whose: str) -> pd.Series:
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        known = list(column.cat.categories if is_declared else column.dropna().unique())
        codes, spellings = pd.factorize(listed)
    except TypeError as error:
        raise VsexploreError(
            f"The column {column.name!r} must hold one plain value in each row ({error})."
        ) from error
    alike: dict[Hashable, list[Any]] = {}
    for value in known:
        alike.setdefault(_loosely(value), []).append(value)
    exact, found = set(known), []
    for value in spellings:
        options = [value] if value in exact else alike.get(_loosely(value), [])
        if len(options) != 1:
            lack = f"could mean any of {listing(options)}" if options else "the table lacks"
            raise _altered(column, whose, f"{listing([value])}, which {lack}", known)
        found.append(options[0])
    has_new_gaps = (codes < 0).any() and not column.hasnans
    if has_new_gaps and (words := [x for x in known if re.fullmatch(MISSING, str(x))]):
        raise _altered(column, whose, f"an empty cell, which may have been {words[0]!r}", known)
    gap = pd.NA if isinstance(column.dtype, pd.ArrowDtype) else np.nan
    values = [gap if code < 0 else found[code] for code in codes]
    dtype = object if has_new_gaps and is_bool_dtype(column) else column.dtype
    return pd.Series(values, listed.index, dtype=dtype)


def _loosely(value: object) -> Hashable:
    """Equal for 01, 1 and 1.0, and for Own and own."""
    text = plain_text(str(value).strip(PADDING)).casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def _altered(column: pd.Series, whose: str, what: str, known: list[Any]) -> VsexploreError:
    return VsexploreError(
        f"The column {column.name!r} of {whose} holds {what}. Write each value as the table does: "
        f"{listing(known)}. A spreadsheet alters values such as 01 and 1-5, unless the column is "
        "imported as text."
    )
