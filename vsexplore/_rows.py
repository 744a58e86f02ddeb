"""Finding identical and nearest rows."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError

_ROWS_AT_ONCE = 4096


def distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first position of each distinct row, ascending, and each row's index into those.

    `points` is (rows, dims) float64. The result is exact: hashes only propose the groups.
    """
    group = _groups(_hashes(points))
    first = _first_positions(group)
    repeats = np.flatnonzero(first[group] != np.arange(len(points)))
    if not np.array_equal(points[repeats], points[first[group[repeats]]]):
        group = pd.factorize(np.unique(points, axis=0, return_inverse=True)[1].ravel())[0]
        first = _first_positions(group)
    return first, group


def _groups(hashes: np.ndarray) -> np.ndarray:
    """As `pd.factorize`, whose table of millions would miss the processor's cache at every row.
    A sort finds the few hashes that repeat, and only they go into a table."""
    ascending, firsts = np.sort(hashes), np.arange(len(hashes))
    rows = np.flatnonzero(pd.Index(hashes).isin(ascending[1:][ascending[1:] == ascending[:-1]]))
    group = pd.factorize(hashes[rows])[0]
    firsts[rows] = rows[_first_positions(group)][group]
    return np.cumsum(firsts == np.arange(len(hashes)))[firsts] - 1


def _first_positions(group: np.ndarray) -> np.ndarray:
    """Groups are numbered in order of appearance, so each starts where the maximum rises."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))


def _hashes(points: np.ndarray) -> np.ndarray:
    """Each row's bits, 32 at a time, times fixed random numbers. The sum wraps round."""
    factors = np.random.default_rng(0).integers(2**64, size=2 * points.shape[1], dtype=np.uint64)
    hashes = np.empty(len(points), dtype=np.uint64)
    for first in range(0, len(points), _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE)
        numbers = np.add(points[some], 0.0, dtype=np.float64, order="C")  # -0.0 + 0.0 is 0.0
        hashes[some] = np.einsum("ij,j->i", numbers.view(np.uint32), factors)
    return hashes


def check_consistent(
    points: np.ndarray, favourable: np.ndarray, names: Sequence[Hashable], whose: str
) -> np.ndarray:
    """Refuses identical rows with opposite decisions. Returns the distinct rows' positions."""
    first, group = distinct_rows(points)
    if len(clashes := np.flatnonzero(favourable != favourable[first[group]])):
        twins = [
            " and ".join(listing([names[i]]) for i in (first[group[j]], j)) for j in clashes[:5]
        ]
        raise VsexploreError(
            f"{whose} {'; '.join(twins)} have the same features but opposite decisions "
            f"({len(clashes):,} such in all). No model of these features can do that: add the "
            "column that tells them apart, or correct the decisions."
        )
    return first


def positions_among(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Where each row of `points` first stands in `others`; -1 for one that does not."""
    # Few rows of a large table have the hash of one of a few points.
    likely = np.flatnonzero(pd.Index(_hashes(others)).isin(_hashes(points)))
    first, group = distinct_rows(np.concatenate([others[likely], points]))
    return np.append(likely, np.full(len(points), -1))[first[group[len(likely) :]]]


def rows_among(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each row of `points` is also a row of `others`."""
    return positions_among(points, others) >= 0


def nearest_rows(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each point, the position of the nearest of `others`."""
    from sklearn.metrics import pairwise_distances_argmin

    centre = others.mean(axis=0)
    return pairwise_distances_argmin(points - centre, others - centre)


def nearest_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each point to the nearest of `others`; NaN if there are none."""
    if len(others) == 0 or len(points) == 0:
        return np.full(len(points), np.nan)
    return np.linalg.norm(points - others[nearest_rows(points, others)], axis=1)
