"""The forest prior's covariance."""

import numpy as np

from vsexplore._kernels.decorators import kernel


@kernel
def covariances(
    ranks: np.ndarray, others: np.ndarray, weights: np.ndarray, depth: int, out: np.ndarray
) -> None:
    """Fills `out` (n, m) for `ranks` (n, columns) and `others` (columns, m).

    Ranks more than 1 apart stand for different codes, which a split parts half of the time.
    """
    for point in range(len(ranks)):
        row = out[point]
        for other in range(len(row)):
            row[other] = 1.0
        for column in range(len(weights)):
            rank, weight, theirs = ranks[point, column], weights[column], others[column]
            for other in range(len(row)):
                gap = abs(rank - theirs[other])
                row[other] -= weight * (0.5 if gap > 1.0 else gap)
        for other in range(len(row)):
            base = row[other]
            for _ in range(depth - 1):
                row[other] *= base
