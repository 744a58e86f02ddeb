"""Counting the readers who are nearer to each candidate than to a release."""

import numpy as np

from vsexplore._kernels.decorators import kernel


@kernel
def least_of_rows(distances: np.ndarray, rows: np.ndarray, least: np.ndarray) -> None:
    """Lowers `least` (readers,) to the least of these rows of `distances` (candidates, readers)."""
    for row in rows:
        own = distances[row]
        for reader in range(len(least)):
            least[reader] = min(least[reader], own[reader])


@kernel
def recount(
    distances: np.ndarray,  # (readers, candidates)
    old_reach: np.ndarray,
    old_kinds: np.ndarray,
    reach: np.ndarray,
    kinds: np.ndarray,
    counts: np.ndarray,  # (kinds, candidates) int32
) -> None:
    """Brings the counts from one release to another. Each gives every reader a distance and a
    kind, and one swap changes those of few readers, so only they are counted again."""
    for reader in range(len(distances)):
        old, new, own = old_reach[reader], reach[reader], distances[reader]
        if old != new or old_kinds[reader] != kinds[reader]:
            left, joined = counts[old_kinds[reader]], counts[kinds[reader]]
            for candidate in range(len(own)):
                left[candidate] -= own[candidate] < old
            for candidate in range(len(own)):
                joined[candidate] += own[candidate] < new
