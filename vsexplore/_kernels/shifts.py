"""Counting the linear models that accept a point once a single coordinate has been shifted."""

import numpy as np

from vsexplore._kernels.decorators import kernel

_MODELS_AT_ONCE = 512  # their weights stay in the cache


@kernel
def _count(scores: np.ndarray, weights: np.ndarray, shifts: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(scores)):
        before = scores[row]
        for axis in range(len(weights)):
            slopes, shift, count = weights[axis], shifts[row, axis], np.int32(0)
            for model in range(len(before)):
                count = np.int32(count + (before[model] + shift * slopes[model] >= 0))
            counts[row, axis] += count


def count_accepting(scores: np.ndarray, weights: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(rows, axes), from scores (rows, models), weights (axes, models) and shifts (rows, axes)."""
    counts = np.zeros(shifts.shape, dtype=np.int32)
    for first in range(0, scores.shape[1], _MODELS_AT_ONCE):
        some = slice(first, first + _MODELS_AT_ONCE)
        parts = (scores[:, some], weights[:, some], shifts)
        _count(*(np.ascontiguousarray(part, dtype=np.float32) for part in parts), counts)
    return counts
