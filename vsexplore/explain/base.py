"""What the built-in explainers share: a table as distinct rows with weights, and `select`."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from vsexplore._checks import check_count, check_flag, check_matrix, off_torch
from vsexplore._rows import distinct_rows
from vsexplore._runtime import resolve_device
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


class Selector:
    k: int
    per_class: bool
    _in_ascending_order: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_count("k", self.k)
        if check_flag("per_class", self.per_class) and self.k < 2:
            raise VsexploreError("per_class needs a row for each decision. Raise k to 2 or more.")

    def select(
        self,
        X: ArrayLike,
        seed: int = 0,
        *,
        device: str | torch.device = "cpu",
        favourable: ArrayLike | None = None,
    ) -> np.ndarray:
        """The positions of the chosen rows. Of identical rows, the first stands for all.

        `favourable` is a mask of the accepted rows, which only `per_class` reads.
        """
        seed, device = check_count("seed", seed, minimum=0), resolve_device(device)
        matrix, chosen = check_matrix("X", X), []
        for part, k in self._parts(matrix, favourable):
            rows, rng = WeightedRows.of(matrix[part]), np.random.default_rng(seed)
            if len(rows) < k:
                warnings.warn(
                    f"k is {k:,}, but the table has only {len(rows):,} distinct "
                    f"row{'s' if len(rows) > 1 else ''}, so each is chosen once. Lower k.",
                    VsexploreWarning,
                    stacklevel=2,
                )
            own = rows.positions if len(rows) <= k else self._choose(rows, k, rng, device)
            chosen += list(np.arange(len(matrix))[part][own])
        return np.array(sorted(chosen) if self._in_ascending_order else chosen)

    def _parts(self, matrix: np.ndarray, favourable: Any) -> list[tuple[np.ndarray | slice, int]]:
        """The rows to choose from, with how many: all together, or the refused and the accepted.

        The refused get an odd place. A decision with too few rows leaves its places to the other.
        """
        if not self.per_class:
            return [(slice(None), self.k)]
        mask = np.asarray(off_torch(favourable))
        if mask.dtype != bool or mask.shape != (len(matrix),):
            raise VsexploreError(
                "per_class needs the decisions. Pass favourable=, with True or False for each of "
                f"the {len(matrix):,} rows of X."
            )
        n_refused, n_accepted = (len(distinct_rows(matrix[side])[0]) for side in (~mask, mask))
        if n_refused + n_accepted <= self.k:
            return [(slice(None), self.k)]
        refusals = min(n_refused, self.k - min(n_accepted, self.k // 2))
        return [(side, k) for side, k in ((~mask, refusals), (mask, self.k - refusals)) if k]

    def _choose(
        self, rows: WeightedRows, k: int, rng: np.random.Generator, device: torch.device
    ) -> np.ndarray:
        """The `positions` of `k` of the rows, of which there are more than `k`."""
        raise NotImplementedError
