"""Example decisions, and what applicants learn from them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class Balls:
    """Regions known to carry one label throughout."""

    centres: np.ndarray  # (balls, dims)
    radii: np.ndarray  # (balls,)
    favourable: np.ndarray  # (balls,) bool
    free: np.ndarray  # (balls, dims) bool: the coordinates that each ball spans
    stretch: np.ndarray | float = 1.0
    """(dims,): each ball reaches its radius times this along each coordinate."""

    def __getitem__(self, which: np.ndarray | list[int]) -> "Balls":
        return Balls(
            self.centres[which],
            self.radii[which],
            self.favourable[which],
            self.free[which],
            self.stretch,
        )

    def contain(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies in a ball, matching it on the coordinates outside its span."""
        found = np.zeros(len(points), dtype=bool)
        for centre, radius, free in zip(self.centres, self.radii, self.free, strict=True):
            gaps = (points - centre) / self.stretch
            found |= (np.linalg.norm(gaps, axis=1) < radius) & ~gaps[:, ~free].any(axis=1)
        return found


class ReasonsOf(NamedTuple):
    row: Hashable


@dataclass(frozen=True)
class Terms:
    """Weighted sums of the scores at some points."""

    points: np.ndarray  # (points, dims)
    weights: sparse.csr_array  # (sums, points)


@dataclass(frozen=True)
class Comparisons:
    """Statements about the score: it is at least as high at `above[i]` as at `below[i]`."""

    above: np.ndarray  # (comparisons, dims)
    below: np.ndarray  # (comparisons, dims)
    names: tuple[str | ReasonsOf, ...]
    """What each comes from, for messages: words such as "the sign of 'income'", or a row."""
    terms: Terms | None = None
    """Where an end is the mean of a column's values: what to add to each difference, to get that
    of the mean scores. A linear score needs none. All of a run's terms have the same points."""

    def __len__(self) -> int:
        return len(self.above)

    def __getitem__(self, places: np.ndarray) -> "Comparisons":
        names = tuple(self.names[place] for place in places)
        terms = self.terms and replace(self.terms, weights=self.terms.weights[places])
        return Comparisons(self.above[places], self.below[places], names, terms)

    @classmethod
    def joined(cls, parts: Iterable["Comparisons | None"]) -> "Comparisons | None":
        if not (some := [part for part in parts if part]):
            return None
        above, below = np.vstack([x.above for x in some]), np.vstack([x.below for x in some])
        if terms := next((part.terms for part in some if part.terms), None):
            width = len(terms.points)
            parts_of = [
                x.terms.weights if x.terms else sparse.csr_array((len(x), width)) for x in some
            ]
            terms = replace(terms, weights=sparse.vstack(parts_of, format="csr"))
        return cls(above, below, tuple(name for part in some for name in part.names), terms)


@dataclass(frozen=True)
class Evidence:
    """Labelled points in the feature space: the released rows first, then any that they imply.

    There may be none, or only one class.
    """

    points: np.ndarray  # (rows, dims) float64
    favourable: np.ndarray  # (rows,) bool
    names: Sequence[Hashable] = ()
    """The table's labels for the leading, released rows, for messages."""
    n_tolerated: int = 0
    """How many trailing rows a retrained model may fit only to within `tolerance`."""
    tolerance: float = 0.0
    balls: Balls | None = None
    """Whole regions, for samplers that can honour them. `points` holds a sample of each."""
    comparisons: Comparisons | None = None
    """Given only to samplers that honour them."""

    @property
    def size(self) -> int:
        return len(self.points) + len(self.comparisons or ())

    def stretched(self, stretch: np.ndarray) -> "Evidence":
        """With each coordinate multiplied by its `stretch`."""
        balls = self.balls and replace(
            self.balls, centres=self.balls.centres * stretch, stretch=stretch
        )
        compared = self.comparisons and replace(
            self.comparisons,
            above=self.comparisons.above * stretch,
            below=self.comparisons.below * stretch,
        )
        if compared and (terms := compared.terms):
            compared = replace(compared, terms=replace(terms, points=terms.points * stretch))
        return replace(self, points=self.points * stretch, balls=balls, comparisons=compared)

    def with_rows(self, rows: "Evidence") -> "Evidence":
        """With the labelled points of `rows`, which then count as released rows do."""
        place = len(self.names)
        return replace(
            self,
            points=np.insert(self.points, place, rows.points, axis=0),
            favourable=np.insert(self.favourable, place, rows.favourable),
            names=[*self.names, *rows.names],
        )


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows with their decisions."""

    rows: pd.DataFrame
    points: np.ndarray
    margins: np.ndarray
    """Signed as the decisions are."""

    @property
    def favourable(self) -> np.ndarray:
        return self.margins >= 0

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray) -> "Examples":
        return Examples(self.rows.iloc[which], self.points[which], self.margins[which])

    def __add__(self, other: "Examples") -> "Examples":
        if len(self) == 0 or len(other) == 0:
            return self if len(self) else other
        return Examples(
            pd.concat([self.rows, other.rows]),
            np.concatenate([self.points, other.points]),
            np.concatenate([self.margins, other.margins]),
        )

    def evidence(self, shown: np.ndarray) -> Evidence:
        return Evidence(self.points[shown], self.favourable[shown], list(self.rows.index[shown]))


def signed(distance: np.ndarray, favourable: np.ndarray) -> np.ndarray:
    """Margins that carry these very decisions, even for rows on the cut-off."""
    size = np.abs(np.asarray(distance, dtype=np.float64))
    return np.where(favourable, size, -np.maximum(size, np.finfo(np.float64).tiny))
