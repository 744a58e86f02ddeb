"""The rows of one table that are nearest to some points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vsexplore._rows import distinct_rows, nearest_rows

# A tree pays for its building only on a long table, and needs few dimensions.
_LEAST_ROWS_FOR_A_TREE, _MOST_DIMS_FOR_A_TREE = 500_000, 10
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Neighbours:
    rows: np.ndarray  # (rows, dims)

    def of(self, points: np.ndarray, count: int) -> np.ndarray:
        """(points, count): the positions of the nearest rows, the nearest first."""
        count = min(count, len(self.rows))
        if self._tree is not None:
            return self._tree.query(points, count)[1].reshape(len(points), count)
        index, centre = self._plain_search
        return index.kneighbors(points - centre, count, return_distance=False)

    def of_one(self, point: np.ndarray, count: int) -> np.ndarray:
        """The same for a single point, without the cost of setting up a search."""
        if self._tree is not None:
            return self.of(point[None], count)[0]
        distances = self._squares - 2 * (self.rows @ point)
        nearest = np.argpartition(distances, min(count, len(distances) - 1))[:count]
        return nearest[np.argsort(distances[nearest], kind="stable")]

    def n_equal(self, points: np.ndarray) -> np.ndarray:
        """How many rows equal each point, but for rounding error."""
        if self._tree is not None:
            return self._tree.query_ball_point(points, _ROUNDING, return_length=True)
        group, nearest = distinct_rows(self.rows)[1], nearest_rows(points, self.rows)
        is_equal = np.linalg.norm(points - self.rows[nearest], axis=1) < _ROUNDING
        return np.bincount(group)[group[nearest]] * is_equal

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        n_rows, dims = self.rows.shape
        if n_rows < _LEAST_ROWS_FOR_A_TREE or dims > _MOST_DIMS_FOR_A_TREE:
            return None
        return KDTree(self.rows, leafsize=512, balanced_tree=False, compact_nodes=False)

    @cached_property
    def _plain_search(self) -> tuple[Any, np.ndarray]:
        """A search through all the rows, and their centre. Far from it, precision is lost."""
        from sklearn.neighbors import NearestNeighbors

        centre = self.rows.mean(axis=0)
        return NearestNeighbors(algorithm="brute").fit(self.rows - centre), centre

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.rows, self.rows)
