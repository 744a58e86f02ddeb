"""A points table's rows, as segment, column, bin and points. Each row is used or refused."""

import re
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from vsexplore._checks import listing
from vsexplore.adapters.cards.cells import Cells
from vsexplore.adapters.cards.headings import Headings, key_of
from vsexplore.adapters.cards.notation import span_of
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import Column, typed_columns
from vsexplore.tables.spelling import loose, means_missing

_BASE = r"base[ _]?(?:points?|score)|intercept"
_ANY_BASE = f"{_BASE}|base|const(?:ant)?"
_FOOTERS = "cutoff.*|total.*|offset"


class Rows(NamedTuple):
    table: pd.DataFrame
    """Under segment, column, bin and points. The column of base points is ''."""
    segment: Hashable | None
    """The heading of the segments, which is also the name of the applicants' column."""
    headings: tuple[str, ...]
    """Those of column, bin and points, which tell what library wrote the table."""


def rows_of(cells: Cells, headings: Headings) -> Rows:
    position, places = headings.find(cells.lines)
    for place, title in cells.lines.iloc[:position].iterrows():
        if re.search(rf"\b({_BASE}|constant)\b\W*\d", " ".join(title), re.IGNORECASE):
            raise _refused(place, title.tolist(), "is above the headings. Move it below them.")
    names, body = cells.lines.iloc[position].tolist(), cells.lines.iloc[position + 1 :]
    roles = ("segment", "column", "bin", "low", "high", "points")
    given = pd.DataFrame({x: body.iloc[:, places[x]] if x in places else "" for x in roles})
    _check_filled(given, "segment" in places)

    table = pd.DataFrame({"segment": given["segment"], "bin": list(map(_bin, given.itertuples()))})
    table["column"] = _column_names(given["column"], table["bin"])
    has_one_bin = table.groupby(["segment", "column"])["bin"].transform("nunique") == 1
    is_base = has_one_bin & table["column"].map(key_of).str.fullmatch(_ANY_BASE)
    for place, heading in enumerate(names):
        if place not in places.values():
            headings.check_others(heading, body.iloc[:, place], table)
    table["points"] = _numbers(given["points"], cells.point_is_usual)
    _check_purpose(table, given, is_base)
    own = tuple(names[places[x]] for x in ("column", "bin", "points") if x in places)
    segment = names[places["segment"]] if "segment" in places else None
    return Rows(table.assign(column=table["column"].mask(is_base, "")), segment, own)


def _refused(place: Hashable, cells: list[str], why: str) -> VsexploreError:
    return VsexploreError(f"The points table's {place} ({listing(filter(None, cells))}) {why}")


def _refuse_any(given: pd.DataFrame, flawed: pd.Series, why: str) -> None:
    if flawed.any():
        raise _refused(flawed.idxmax(), given[flawed].iloc[0].tolist(), why)


def _column_names(names: pd.Series, bins: pd.Series) -> pd.Series:
    """One spelling of each. In a sheet, a column's name may stand only beside its first bin."""
    unless_named = bins.where(bins.map(key_of).str.fullmatch(_BASE))
    names = names.where(names != "", unless_named).ffill().fillna("")
    return names.groupby(names.map(loose), sort=False).transform("first")


def _check_filled(given: pd.DataFrame, has_segments: bool) -> None:
    why = "lacks a number of points. Fill it in, or delete the row."
    _refuse_any(given, given["points"].map(means_missing), why)
    why = "has no segment. Fill it in, with All if the row counts in every segment."
    _refuse_any(given, (given["segment"] == "") & has_segments, why)


def _check_purpose(table: pd.DataFrame, given: pd.DataFrame, is_base: pd.Series) -> None:
    """Refuses a row that is neither a bin nor the base points, such as a cut-off or a total."""
    is_alone = ~table.duplicated(["segment", "column"], keep=False)
    has_no_name = given["column"] == ""
    is_stray = (has_no_name & (table["bin"] == "")) | (table["column"] == "")
    is_stray |= has_no_name & table["bin"].map(key_of).str.fullmatch(f"{_FOOTERS}|{_ANY_BASE}")
    is_stray |= is_alone & (table["bin"].map(means_missing) | (table["bin"].map(key_of) == ""))
    why = (
        "is no bin of a column. If everyone gets these points, call the row basepoints. Else "
        "delete it. A cut-off is given as cutoff=."
    )
    _refuse_any(given, is_stray & ~is_base, why)
    why = "gives base points a second time. Keep one, with their sum if all of them count."
    _refuse_any(given, is_base & table.assign(base=is_base).duplicated(["segment", "base"]), why)


def _bin(row: NamedTuple) -> str:
    """A row's bin as one text, also where its two ends have columns of their own."""
    place, _, name, text, *ends, _ = row
    low, high = ("" if means_missing(end) else end for end in ends)
    joined = f"{low or '-inf'} to {high or 'inf'}"
    if low == high or not (span_of(joined, name) or (low and high)):
        joined = low or high
    if not (text and joined) or text == joined:
        return text or joined
    own, other = span_of(text, name), span_of(joined, name)
    if own and other and (own.low, own.high) == (other.low, other.high):
        return text
    why = "has a bin and other ends. Put the heading of one under headings={'unused': [...]}."
    raise _refused(place, [name, text, *ends], why)


def _numbers(texts: pd.Series, point_is_usual: bool) -> np.ndarray:
    """Finite numbers, with one decimal mark throughout."""
    column = Column("points", pa.chunked_array([texts.tolist()], pa.string()), str)
    with suppress(VsexploreError):  # its remedies are options of the reader of applicants
        (values,), _ = typed_columns([column], point_is_usual=point_is_usual)
        if values.dtype.kind in "iuf" and np.isfinite(values).all():
            return values.astype(np.float64)
    # The first cell that is no number is at fault, or else the first with a mark that is in doubt.
    no_number = ~texts.str.fullmatch(r"[-+]?[0-9][0-9.,]*")
    place = pd.concat([no_number, *(texts.str.contains(f"[{mark}]") for mark in ",.")]).idxmax()
    raise _refused(place, [texts[place]], "needs a plain number of points, like -1234.5.")
