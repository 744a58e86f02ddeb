"""The intervals of one column of a points table, and the points of the amounts in them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from vsexplore.adapters.cards.notation import Span, last_digit_of
from vsexplore.tables.spelling import as_text

_CLOSED = {(True, False): "left", (False, True): "right", (True, True): "both"}


class Intervals:
    """A column's intervals, in order.

    Args:
        closed: the end at which a range such as 26-35 is closed, where the next one is 35-50.
        codes: the values that have bins of their own, which may fill a gap.
    """

    def __init__(
        self, bins: Sequence[tuple[Span, float]], closed: str | None, codes: Collection[float]
    ) -> None:
        spans, points = zip(*sorted(bins, key=lambda each: each[0][:2]), strict=True)
        self._last_digit = min(span.last_digit for span in spans)
        self._points = np.array(points)
        ends = list(_ends(spans, closed))
        # The least and the greatest amount in each, so that no lookup need ask what is closed.
        pairs = list(zip(spans, ends, strict=True))
        self._lows = np.array([s.low if e[0] else np.nextafter(s.low, np.inf) for s, e in pairs])
        self._highs = np.array(
            [s.high if e[1] else np.nextafter(s.high, -np.inf) for s, e in pairs]
        )
        self.flaw = next(self._flaws(spans, ends, closed, codes), None)
        """It counts only once an amount is looked up, since 1-3 and 3-5 may be categories."""

    def _flaws(
        self,
        spans: Sequence[Span],
        ends: Sequence[tuple[bool, bool]],
        closed: str | None,
        codes: Collection[float],
    ) -> Iterator[str]:
        for span in spans:
            if span.low > span.high:
                yield f"a bin from {span.low:g} down to {span.high:g}. Correct its bins."
        for below, above in pairwise(spans):
            if (
                closed is None
                and below.high == above.low
                and below.has_high is above.has_low is None
            ):
                yield (
                    f"one bin that ends at {above.low:g} and one that begins there. Say "
                    f"closed='left' if {above.low:g} is in the upper one, or else closed='right'."
                )
        intervals = [
            pd.Interval(span.low, span.high, _CLOSED.get(own, "neither"))
            for span, own in zip(spans, ends, strict=True)
        ]
        between = np.array([code for code in codes if spans[0].low < code < spans[-1].high])
        intervals += [pd.Interval(x, x, "both") for x in between[np.isnan(self.points(between))]]
        for lower, upper in pairwise(sorted(intervals, key=lambda each: (each.left, each.right))):
            if lower.overlaps(upper):
                yield f"an overlap of {lower} and {upper}. Correct its bins."
            if not _meet(lower, upper):
                yield f"a gap between {lower} and {upper}. Correct its bins."

    def points(self, amounts: np.ndarray) -> np.ndarray:
        """NaN for an amount that is in none of them."""
        place = np.searchsorted(self._lows, amounts, side="right") - 1
        return np.where((place >= 0) & (amounts <= self._highs[place]), self._points[place], np.nan)

    def extremes(self, amounts: np.ndarray) -> np.ndarray:
        """(2, amounts): the fewest and the most points that each may get, if edges were rounded."""
        first = np.searchsorted(self._highs, amounts - self._last_digit / 2 * (1 + 1e-9))
        last = np.searchsorted(self._lows, amounts + self._last_digit / 2, side="right") - 1
        fewest = most = self.points(amounts)
        for offset in range((last - first).max(initial=0) + 1):
            near = self._points[np.minimum(first + offset, last)]
            fewest, most = np.minimum(fewest, near), np.maximum(most, near)
        return np.array([fewest, most])


def _meet(lower: pd.Interval, upper: pd.Interval) -> bool:
    if lower.right == upper.left:
        return lower.closed_right or upper.closed_left
    # So do [0, 2] and [3, 5], also when pandas writes 2.0, or [0, 9.99] and [10, 20].
    step = last_digit_of([as_text(float(lower.right)), as_text(float(upper.left))])
    return lower.closed_right and upper.closed_left and upper.left - lower.right < 1.5 * step


def _ends(spans: Sequence[Span], closed: str | None) -> Iterator[tuple[bool, bool]]:
    """Whether each holds its low and its high end. A range such as 26-35 holds both, but for an
    end that its neighbour claims or that `closed` gives away."""
    for below, span, above in zip([None, *spans], spans, [*spans[1:], None], strict=False):
        has_low, has_high = span.has_low is not False, span.has_high is not False
        if span.has_low is None and below and below.high == span.low:
            has_low = closed == "left" if below.has_high is None else not below.has_high
        if span.has_high is None and above and above.low == span.high:
            has_high = closed == "right" if above.has_low is None else not above.has_low
        yield has_low, has_high
