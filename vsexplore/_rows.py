"""Finding identical and nearest rows."""

import numpy as np
import pandas as pd

_BLOCK_VALUES = 1 << 16


def distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first position of each distinct row, ascending, and each row's index into those.

    `points` is (rows, dims) float64. The result is exact: hashes only propose the groups.
    """
    group = pd.factorize(_hashes(points))[0]
    first = _first_positions(group)
    repeats = np.flatnonzero(first[group] != np.arange(len(points)))
    if not np.array_equal(points[repeats], points[first[group[repeats]]]):
        group = pd.factorize(np.unique(points, axis=0, return_inverse=True)[1].ravel())[0]
        first = _first_positions(group)
    return first, group


def _first_positions(group: np.ndarray) -> np.ndarray:
    """Groups are numbered in order of appearance, so each starts where the maximum rises."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))


def _hashes(points: np.ndarray) -> np.ndarray:
    n_rows, dims = points.shape
    multipliers = np.random.default_rng(0).integers(1 << 64, size=dims, dtype=np.uint64)
    multipliers |= np.uint64(1)
    hashes = np.empty(n_rows, dtype=np.uint64)
    step = max(1, _BLOCK_VALUES // dims)
    for start in range(0, n_rows, step):
        bits = (points[start : start + step] + 0.0).view(np.uint64)  # -0.0 + 0.0 is 0.0
        bits ^= bits >> np.uint64(32)
        bits *= multipliers
        bits ^= bits >> np.uint64(29)
        hashes[start : start + step] = bits @ multipliers
    return hashes


def positions_among(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Where each row of `points` first stands in `others`; -1 for one that does not."""
    first, group = distinct_rows(np.concatenate([others, points]))
    positions = first[group[len(others) :]]
    return np.where(positions < len(others), positions, -1)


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
