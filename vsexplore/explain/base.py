"""A table as explainers see it: distinct rows with weights."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from vsexplore._checks import check_matrix
from vsexplore._rows import distinct_rows
from vsexplore.errors import VsexploreError, VsexploreWarning

_LARGEST = 1e100


@dataclass(frozen=True)
class WeightedRows:
    """A table's distinct rows, each weighted by how often it occurs."""

    points: np.ndarray  # (rows, dims) float64, centred so that products keep their precision
    weights: np.ndarray  # (rows,)
    positions: np.ndarray  # (rows,) where each first occurs in the table

    @classmethod
    def of(cls, X: ArrayLike) -> "WeightedRows":
        matrix = check_matrix("X", X)
        if len(matrix) == 0:
            raise VsexploreError("X has no rows to choose explanations from. Pass the whole table.")
        if max(matrix.max(), -matrix.min()) > _LARGEST:
            raise VsexploreError(
                f"X has values beyond {_LARGEST:g}, too large to take distances between. "
                "Rescale them, or replace them if they mark missing values."
            )
        positions, group = distinct_rows(matrix)
        points = np.ascontiguousarray(matrix[positions])
        points -= np.median(points[:: max(1, len(points) // 1000)], axis=0)
        return cls(points, np.bincount(group), positions)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def squares(self) -> np.ndarray:
        """(rows,) squared distances from the centre."""
        return np.einsum("ij,ij->i", self.points, self.points)

    def all_of_them(self, k: int) -> np.ndarray:
        """Every position, for when `k` leaves no choice, with a warning if it falls short."""
        if len(self) < k:
            warnings.warn(
                f"k is {k:,}, but the table has only {len(self):,} distinct "
                f"row{'s' if len(self) > 1 else ''}, so each is chosen once. Lower k.",
                VsexploreWarning,
                stacklevel=3,
            )
        return self.positions

    def sample(
        self, size: int, rng: np.random.Generator, importance: np.ndarray | float = 1.0
    ) -> "WeightedRows":
        """At most `size` distinct rows, reweighted to stand for the table.

        This is priority sampling (Duffield, Lund & Thorup 2007): sums over it are unbiased, and
        a row that makes up much of the table is always kept. `importance` (rows,) multiplies
        a row's chance.
        """
        if len(self) <= size:
            return self
        priority = self.weights * importance / (1 - rng.random(len(self)))
        ranked = np.argpartition(-priority, size)
        kept, threshold = np.sort(ranked[:size]), priority[ranked[size]]
        weights = np.maximum(self.weights, threshold / importance)[kept]
        return WeightedRows(self.points[kept], weights, self.positions[kept])
