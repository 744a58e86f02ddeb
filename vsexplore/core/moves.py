"""The lies that a verdict counts."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import joblib
import numpy as np

_PAIRS_PER_PASS = 1 << 20
_PAIRS_FOR_ADVICE = 50_000


@dataclass(frozen=True, eq=False)
class Pairs:
    """Boundary pairs, nearest first, so that those of a smaller radius are a prefix.

    Equal distances are ordered by refused row, then accepted row.
    """

    refused: np.ndarray  # (pairs,) int32 row positions
    accepted: np.ndarray  # (pairs,) int32 row positions
    distance: np.ndarray  # (pairs,) float64

    def __len__(self) -> int:
        return len(self.distance)

    def count_within(self, radius: float) -> int:
        """How many pairs are strictly closer than `radius`."""
        return bisect_left(self.distance, radius)


@dataclass(frozen=True, eq=False)
class Moves:
    """Pairs of points, refused then accepted, indexed by the few points that take part."""

    radii: tuple[float, ...]
    """Ascending."""
    counts: tuple[int, ...]
    """The pairs within `radii[i]` are the first `counts[i]`."""
    rows: np.ndarray  # (points,) positions in the table, or -1
    points: np.ndarray  # (points, dims)
    favourable: np.ndarray  # (points,)
    first_radius: np.ndarray  # (points,) index of the smallest radius at which it is in a pair
    refused: np.ndarray  # (pairs,) indices into `points`
    accepted: np.ndarray  # (pairs,)
    values: np.ndarray | None = None
    """For invented lies, the profile at each point: (points, features)."""

    @classmethod
    def of(
        cls, pairs: Pairs, points: np.ndarray, favourable: np.ndarray, radii: Sequence[float]
    ) -> "Moves":
        """Takes over the arrays of `pairs`, which may run to gigabytes, and renumbers them."""
        counts = tuple(pairs.count_within(radius) for radius in radii)
        first_radius = np.full(len(points), len(radii))
        for index, span in reversed(list(spans(counts, _PAIRS_PER_PASS))):
            first_radius[pairs.refused[span]] = first_radius[pairs.accepted[span]] = index
        in_pair = first_radius < len(radii)
        number = np.cumsum(in_pair, dtype=np.int32) - 1
        for _, span in spans(counts, _PAIRS_PER_PASS):
            for side in (pairs.refused, pairs.accepted):
                side[span] = number[side[span]]
        rows = np.flatnonzero(in_pair)
        return cls(
            tuple(radii),
            counts,
            rows,
            points[rows],
            favourable[rows],
            first_radius[rows],
            pairs.refused,
            pairs.accepted,
        )

    @classmethod
    def none(cls, radii: Sequence[float], dims: int) -> "Moves":
        ends = np.empty(0, dtype=np.int32)
        return cls.of(Pairs(ends, ends, np.empty(0)), np.empty((0, dims)), np.empty(0, bool), radii)

    def __len__(self) -> int:
        return self.counts[-1]

    @property
    def radius(self) -> float:
        """The one that the verdict is for."""
        return self.radii[-1]

    @cached_property
    def digest(self) -> str:
        return str(
            joblib.hash((self.counts, self.points, self.favourable, self.refused, self.accepted))
        )

    @property
    def invented(self) -> bool:
        return self.values is not None

    def within(self, radius: float) -> "Moves":
        """The table pairs within this radius. For advice, a spread of many will do."""

        def distance(pair: int) -> float:
            return float(np.linalg.norm(np.subtract(*self.ends(np.array([pair]))[0])))

        count = bisect_left(range(len(self)), radius, key=distance)
        some = replace(self, counts=(count,)).spread(_PAIRS_FOR_ADVICE)
        nearer = Pairs(self.refused[some], self.accepted[some], np.zeros(len(some)))
        moves = Moves.of(nearer, self.points, self.favourable, [radius])
        return replace(moves, rows=self.rows[moves.rows])

    def spread(self, most: int) -> np.ndarray:
        """Indices of at most `most` pairs, evenly spread from the nearest to the furthest."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(np.intp)

    def ends(self, pairs: np.ndarray) -> np.ndarray:
        """(pairs, 2, dims): the refused and the accepted point of these pairs."""
        return self.points[np.column_stack([self.refused[pairs], self.accepted[pairs]])]


def spans(counts: Sequence[int], size: int) -> Iterator[tuple[int, slice]]:
    """Slices of at most `size` pairs, each with the index of the smallest radius that holds it."""
    for index, (begin, end) in enumerate(zip((0, *counts), counts, strict=False)):
        for start in range(begin, end, size):
            yield index, slice(start, min(start + size, end))
