"""A scorecard as it is handed over: rows of column, bin and points."""

import os
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_choice, check_number, listing
from vsexplore.adapters.base import Adapter, ModelFacts, Vocabulary
from vsexplore.adapters.scores import SIDES
from vsexplore.core import signed
from vsexplore.data.encoding import numbers_of
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import as_frame, find_column, require_columns
from vsexplore.tables.reading import Form, read_for_study
from vsexplore.tables.spelling import as_text, loose, means_missing

_HEADINGS = (("column", "variable", "characteristic"), ("bin", "attribute"), ("points", "score"))
_EDGE = r"\s*([-+]?(?:inf|[\d.]+(?:e[-+]?\d+)?))\s*"
_INTERVAL = re.compile(rf"([\[(]){_EDGE}[,;]{_EDGE}([\])])", re.IGNORECASE)
# optbinning's categories, as NumPy or pandas print an array of them.
_ARRAY = re.compile(r"(?:<\w+>\s*)?\[(.*?)\](?:\s+(?:Length|Categories).*)?", re.DOTALL)
_ITEM = re.compile(r"""(['"])(.*?)\1(?=,?\s+['"]|$)|([^\s,]+)""")
_FEW_ROWS = 10
_MISSING, _SPECIAL = "missing", "special"


class PointsTable(Adapter):
    """A scorecard: an applicant's score is the sum of the points of the bins that they fall in.

    Args:
        table: the rows of column, bin and points, or the path of a CSV or Excel file of them.
        cutoff: the score at which the decision changes.
        favourable: `"at_or_above"`, `"above"`, `"at_or_below"` or `"below"` the cut-off.
        special: the codes that belong in the bins called `Special`. A mapping gives them by
            column, or by the name of a bin.
        sheet: of a workbook with several.

    >>> card = {"column": "age", "bin": ["[18, 30)", "[30, inf)"], "points": [590, 625]}
    >>> PointsTable(pd.DataFrame(card), cutoff=600).margin(pd.DataFrame({"age": [29, 30]}))
    array([-10.,  25.])
    """

    def __init__(
        self,
        table: Any,
        cutoff: float,
        *,
        favourable: str = "at_or_above",
        special: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
        sheet: str | None = None,
    ) -> None:
        self.cutoff, self._special = check_number("cutoff", cutoff), special
        self.favourable = check_choice("favourable", favourable, SIDES)
        self._base, self._cards = 0.0, {}
        listed = _rows_of(table, sheet)
        known = {loose(each) for each in (*listed["column"], *listed["bin"])}
        if isinstance(special, Mapping) and (odd := [x for x in special if loose(x) not in known]):
            raise VsexploreError(f"special names {listing(odd)}, which is no column and no bin.")
        for name, rows in listed.groupby("column", sort=False):
            if len(rows) == 1 and rows["bin"].isna().all():
                self._base += rows["points"].iloc[0]
            else:
                self._cards[name] = _Bins(name, rows, special)

    def inspect(self) -> ModelFacts:
        return ModelFacts(name="points table", columns=list(self._cards), form="scorecard")

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        self.margin(rows)  # which names any value that has no bin
        cards = enumerate(self._cards.values())
        return {p: Vocabulary(tuple(card.listed)) for p, card in cards if not card.intervals}

    def margin(self, X: Any) -> np.ndarray:
        return self._margins(as_frame(X, columns=list(self._cards)), 0)

    def _margins(self, rows: pd.DataFrame, nudge: float) -> np.ndarray:
        names = require_columns(rows, self._cards, "The model")
        points = [
            card.points(rows[x], nudge) for card, x in zip(self._cards.values(), names, strict=True)
        ]
        score = (np.sum(points, axis=0) + self._base).round(9)  # so that 0.1 + 0.7 is 0.8
        return signed(score - self.cutoff, SIDES[self.favourable](score, self.cutoff))

    def notes(self, rows: pd.DataFrame, codes: Mapping[Hashable, Any]) -> Iterator[str]:
        """A table with `Special` bins is optbinning's. It rounds its edges, and omits the codes."""
        if not (special := [name for name, card in self._cards.items() if card.has_special_bin]):
            return
        accepted = [self._margins(rows, nudge) >= 0 for nudge in (-0.5, 0.5)]
        if (unsure := accepted[0] != accepted[1]).any():
            message = (
                f"Rows {listing(rows.index[unsure])} are so near the edge of a bin that its "
                "rounding could decide them. Export the points table with more digits."
            )
            if unsure.sum() > max(_FEW_ROWS, len(rows) / 200):
                raise VsexploreError(message)
            yield message
        if self._special is None:
            remedy = "Give the points table its codes, as special=[-9], or special=[] for none."
            if coded := [name for name in special if codes.get(find_column(rows, name))]:
                raise VsexploreError(
                    f"{listing(coded)} has special codes and a Special bin. {remedy}"
                )
            yield f"No value is taken to fall in the scorecard's Special bins. {remedy}"

    def __str__(self) -> str:
        side = self.favourable.replace("_", " ")
        return f"a points table: favourable where the score is {side} {self.cutoff:g}"


def _rows_of(table: Any, sheet: str | None) -> pd.DataFrame:
    if isinstance(table, str | os.PathLike):
        table = read_for_study(table, Form(sheet=sheet))
    is_split = isinstance(table, Mapping)  # scorecardpy gives a table for each column
    table = pd.concat(map(as_frame, table.values())) if is_split else as_frame(table, "table")
    found = [[x for x in (find_column(table, n) for n in names) if x] for names in _HEADINGS]
    if not all(found) or table.empty:
        raise VsexploreError(
            "A points table needs rows under the headings column (or variable), bin and points. "
            f"This one has {len(table)} rows, under {listing(table.columns)}."
        )
    column, bins, points = (table[names[0]] for names in found)
    if (unusable := pd.to_numeric(points, errors="coerce").isna() | column.ffill().isna()).any():
        raise VsexploreError(
            f"The points table's bins {listing(bins[unusable.to_numpy()])} lack a column or a "
            "number of points. Fill them in, or delete those rows."
        )
    # In a sheet, a column's name may stand only beside its first bin.
    values = {"column": column.ffill(), "bin": bins, "points": pd.to_numeric(points)}
    return pd.DataFrame({heading: each.to_numpy() for heading, each in values.items()})


class _Bins:
    """One column's bins. A value that is listed goes before any interval that holds it."""

    def __init__(self, name: Hashable, rows: pd.DataFrame, special: Any) -> None:
        self.name, self.has_special_bin = name, False
        self.intervals: list[tuple[pd.Interval, float]] = []
        self.listed: list[str] = []
        self._points_of: dict[Hashable, float] = {}
        given = special if isinstance(special, Mapping) else {name: special}
        codes = {loose(key): column_names(values) for key, values in given.items()}
        texts = [
            as_text(each) if np.ndim(each) == 0 else str(list(map(str, each)))
            for each in rows["bin"]
        ]
        # [1, 2] is a list of two categories where other lists are no intervals.
        lists = [text for text in texts if _ARRAY.fullmatch(text)]
        has_lists = not all(map(_INTERVAL.fullmatch, lists))
        for text, points in zip(texts, rows["points"], strict=True):
            for part in map(str.strip, text.split("%,%")):  # scorecardpy joins bins so
                if not has_lists and (edges := _INTERVAL.fullmatch(part)):
                    self.intervals.append((self._interval(*edges.groups()), points))
                elif array := _ARRAY.fullmatch(part):
                    self._add(
                        [quoted or bare for _, quoted, bare in _ITEM.findall(array[1])], points
                    )
                elif loose(part) == _SPECIAL:
                    self.has_special_bin = True
                    self._add(codes.get(loose(name), codes.get(_SPECIAL, ())), points)
                else:
                    self._add(codes.get(loose(part), [_MISSING if part == "nan" else part]), points)
        decimals = re.findall(r"\.(\d+)", " ".join(texts))
        self._last_digit = 10.0 ** -max(map(len, decimals), default=0)
        self._check_intervals()

    def _interval(self, opening: str, low: str, high: str, closing: str) -> pd.Interval:
        if not float(low) <= float(high):
            raise self._flaw(f"a bin from {low} down to {high}")
        closed = {"[)": "left", "(]": "right", "[]": "both", "()": "neither"}[opening + closing]
        return pd.Interval(float(low), float(high), closed)

    def _add(self, values: Sequence[Any], points: float) -> None:
        for value in values:
            if self._points_of.setdefault(loose(value), points) != points:
                raise self._flaw(f"{value!r} in two bins")
            self.listed += [] if loose(value) == _MISSING else [value]

    def _check_intervals(self) -> None:
        ordered = sorted((interval for interval, _ in self.intervals), key=lambda each: each.left)
        for lower, upper in pairwise(ordered):
            if lower.overlaps(upper):
                raise self._flaw(f"an overlap of {lower} and {upper}")
            if lower.right == upper.left:
                meet = (
                    lower.closed_right or upper.closed_left or loose(upper.left) in self._points_of
                )
            else:  # as [0, 2] and [3, 5] do, or [0, 9.99] and [10, 20]
                are_next = upper.left - lower.right < 1.5 * self._last_digit
                meet = lower.closed_right and upper.closed_left and are_next
            if not meet:
                raise self._flaw(f"a gap between {lower} and {upper}")
        if ordered and (words := [x for x in self.listed if isinstance(loose(x), str)]):
            raise VsexploreError(
                f"The points table has a bin {words[0]!r} among the intervals of {self.name!r}. "
                f"Write it like [25, 40), or give its codes, as special={{{words[0]!r}: [-9]}}."
            )

    def _flaw(self, what: str) -> VsexploreError:
        return VsexploreError(f"For {self.name!r}, the points table has {what}. Correct its bins.")

    def points(self, column: pd.Series, nudge: float) -> np.ndarray:
        """`nudge` is added to the amounts, in units of the edges' last digit."""
        gap = self._points_of.get(_MISSING, np.nan)
        if self.intervals:
            amounts = numbers_of(column)
            points = np.where(np.isnan(amounts), gap, np.nan)
            nudged = amounts + nudge * self._last_digit * (self._last_digit < 1)
            for each, own in self.intervals:
                above = nudged >= each.left if each.closed_left else nudged > each.left
                below = nudged <= each.right if each.closed_right else nudged < each.right
                points[above & below] = own
            for code in self.listed:
                points[amounts == float(str(loose(code)))] = self._points_of[loose(code)]
        else:
            kinds, values = pd.factorize(column, use_na_sentinel=False)
            gaps = {loose(value): gap for value in values if means_missing(value)}
            points = np.array([(gaps | self._points_of).get(loose(x), np.nan) for x in values])[
                kinds
            ]
        if np.isnan(points).any():
            raise VsexploreError(
                f"The column {column.name!r} holds {listing(column[np.isnan(points)].unique())}, "
                "for which the points table has no bin. Add one, and write it like [25, 40), own "
                "or Missing."
            )
        return points
