"""One column's bins, and the points that they give its values."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.adapters.cards.cells import TOAD_HEADINGS
from vsexplore.adapters.cards.intervals import Intervals
from vsexplore.adapters.cards.notation import fixed_decimals, items_of, span_of
from vsexplore.data.encoding import numbers_of
from vsexplore.errors import VsexploreError
from vsexplore.tables.spelling import loose, means_missing
from vsexplore.tables.text_columns import is_text

_MISSING, _SPECIAL = "missing", "special"


@dataclass(frozen=True)
class Reading:
    """What holds for all the bins of a table."""

    codes: dict[Hashable, tuple[Hashable, ...]]
    """The special codes, by the loose name of a column or a bin."""
    closed: str | None
    headings: tuple[str, ...]

    @property
    def is_toads(self) -> bool:
        return self.headings == TOAD_HEADINGS


class Bins:
    """A value that is listed goes before any interval that holds it."""

    def __init__(self, name: str, bins: Iterable[tuple[str, float]], reading: Reading) -> None:
        self.name, self.listed = name, list[Any]()
        self._points_of: dict[Hashable, float] = {}
        self._gap = self._rest = np.nan
        parts = [(part, points) for text, points in bins for part in _parts(text, name, reading)]
        # [1, 2] is a list of two categories where other lists are no intervals.
        has_lists = any(items_of(x) is not None and not span_of(x, name) for x, _ in parts)
        spans = {} if has_lists else {x: span for x, _ in parts if (span := span_of(x, name))}
        self._read_values([each for each in parts if each[0] not in spans], reading, bool(spans))
        self.codes = {float(x): own for x, own in self._points_of.items() if isinstance(x, Decimal)}
        self._words = [x for x in self.listed if isinstance(loose(x), str)]
        ranged = [(spans[text], points) for text, points in parts if text in spans]
        self._intervals = Intervals(ranged, reading.closed, self.codes) if ranged else None
        # A column may hold the names of bands, such as 1-3, in place of amounts.
        self._points_of |= {loose(text): points for text, points in parts if text in spans}

        texts = {loose(text) for text, _ in parts}
        self.has_edges, self.has_special_bin = len(spans) > 1, _SPECIAL in texts
        self.has_fractions = any(span.low % 1 > 0 or span.high % 1 > 0 for span in spans.values())
        self.decimals = fixed_decimals(list(spans))
        """How many decimals its edges have, if they are written as optbinning does."""
        has_codes = self.has_special_bin or not texts.isdisjoint(reading.codes)
        is_marked = has_codes or reading.headings == ("Variable", "Bin", "Points")
        self.looks_exported = _MISSING in texts and is_marked
        """It has optbinning's bin for gaps, and also its bin for codes or its headings."""

    def _read_values(
        self, parts: Sequence[tuple[str, float]], reading: Reading, has_intervals: bool
    ) -> None:
        codes, for_gaps = reading.codes, _for_gaps([x for x, _ in parts], reading, has_intervals)
        if len(gaps := {points for text, points in parts if text == for_gaps}) > 1:
            raise self._flaw("missing values in two bins. Correct its bins.")
        self._gap = gaps.pop() if gaps else np.nan
        for text, points in parts:
            if (items := items_of(text)) is not None:
                self._add(items, points)
            elif text == "else" and reading.is_toads:
                self._rest = points
            elif loose(text) == _SPECIAL:
                self._add(codes.get(loose(self.name), codes.get(_SPECIAL, ())), points)
            else:
                self._add(codes.get(loose(text), () if text == for_gaps else [text]), points)
        # Those bins also hold a category of their own name, unless another bin lists it.
        own = {loose(x): points for x, points in parts if loose(x) in (_MISSING, _SPECIAL)}
        self._points_of = own | self._points_of

    def _add(self, values: Sequence[Any], points: float) -> None:
        for value in values:
            if self._points_of.setdefault(loose(value), points) != points:
                raise self._flaw(f"{value!r} in two bins. Correct its bins.")
            self.listed.append(value)

    def _flaw(self, what: str) -> VsexploreError:
        return VsexploreError(f"For {self.name!r}, the points table has {what}")

    def reads_categories(self, column: pd.Series) -> bool:
        if self._intervals is None:
            return True
        return is_text(column) and not np.isnan(self._of_values(column.dropna().unique())).all()

    def points(self, column: pd.Series) -> np.ndarray:
        """NaN for a value that has no bin."""
        if self._intervals is None or self.reads_categories(column):
            kinds, values = pd.factorize(column, use_na_sentinel=False)
            return self._of_values(values)[kinds]
        amounts = _amounts(column)
        if not np.isnan(amounts).all():
            self._check_amounts_can_be_read(self._intervals)
        points = np.where(np.isnan(amounts), self._gap, self._intervals.points(amounts))
        for code, own in self.codes.items():
            points[amounts == code] = own
        return points

    def _of_values(self, values: Iterable[Any]) -> np.ndarray:
        gap = self._rest if np.isnan(self._gap) else self._gap
        return np.array(
            [self._points_of.get(loose(x), gap if means_missing(x) else self._rest) for x in values]
        )

    def _check_amounts_can_be_read(self, intervals: Intervals) -> None:
        if words := self._words:
            raise VsexploreError(
                f"The points table has a bin {words[0]!r} among the intervals of {self.name!r}. "
                "Write it like [25, 40) or < 25, with no units or marks for thousands, or give its "
                f"codes, as special={{{words[0]!r}: [-9]}}."
            )
        if intervals.flaw:
            raise self._flaw(intervals.flaw)

    def extremes(self, column: pd.Series, *, is_rounded: bool) -> np.ndarray:
        """(2, rows): the fewest and the most points that each may get, if edges were rounded."""
        extremes = np.tile(self.points(column), (2, 1))
        if is_rounded and self._intervals is not None and not self.reads_categories(column):
            amounts = _amounts(column)
            is_amount = ~np.isnan(amounts) & ~np.isin(amounts, list(self.codes))
            extremes[:, is_amount] = self._intervals.extremes(amounts[is_amount])
        return extremes


def _amounts(column: pd.Series) -> np.ndarray:
    """The amounts as written. Merely widened, a float32 0.35 falls below an edge at 0.35."""
    amounts = numbers_of(column)
    if getattr(column.dtype, "numpy_dtype", column.dtype) != np.float32:
        return amounts
    distinct, places = np.unique(amounts.astype(np.float32), return_inverse=True)
    return distinct.astype(str).astype(np.float64)[places]


def _parts(text: str, name: str, reading: Reading) -> list[str]:
    """What one bin joins: scorecardpy and R put %,% between, and toad a bare comma."""
    is_toads = reading.is_toads and not span_of(text, name) and items_of(text) is None
    return [part.strip() for part in re.split("%,%|,(?! )" if is_toads else "%,%", text)]


def _for_gaps(texts: Sequence[str], reading: Reading, has_intervals: bool) -> str | None:
    """The bin for missing values. Beside toad's nan or R's missing, Missing is a category."""
    found = [text for text in ("", "nan") if text in texts]
    if not reading.is_toads or has_intervals:
        found += [text for text in texts if text == _MISSING]
        found += [text for text in texts if loose(text) == _MISSING]
    found += [text for text in texts if has_intervals and means_missing(text)]
    return found[0] if found else None
