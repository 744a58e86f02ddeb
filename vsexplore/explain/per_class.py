"""Choosing explanations from the refused and the accepted apart."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from vsexplore._checks import check_flag, check_matrix, off_torch
from vsexplore._rows import distinct_rows
from vsexplore.errors import VsexploreError
from vsexplore.explain.base import WeightedRows


def check_per_class(per_class: bool, k: int) -> None:
    if check_flag("per_class", per_class) and k < 2:
        raise VsexploreError("per_class needs a row for each decision. Raise k to 2 or more.")


def select_per_class(
    X: ArrayLike,
    favourable: ArrayLike | None,
    k: int,
    select: Callable[[np.ndarray, int], np.ndarray],
) -> np.ndarray:
    """Positions of `k` rows: half refused, then half accepted. An odd one is refused.

    A decision with too few distinct rows leaves its places to the other. `select` takes one
    decision's rows and how many to choose.
    """
    matrix, mask = check_matrix("X", X), np.asarray(off_torch(favourable))
    if mask.dtype != bool or mask.shape != (len(matrix),):
        raise VsexploreError(
            f"per_class needs the decisions. Pass favourable=, with True or False for each of the "
            f"{len(matrix):,} rows of X."
        )
    sides = [np.flatnonzero(~mask), np.flatnonzero(mask)]
    n_refused, n_accepted = (len(distinct_rows(matrix[side])[0]) for side in sides)
    if n_refused + n_accepted <= k:
        return WeightedRows.of(matrix).all_of_them(k)
    refusals = min(n_refused, k - min(n_accepted, k // 2))
    counts = zip(sides, (refusals, k - refusals), strict=True)
    return np.concatenate([side[select(matrix[side], count)] for side, count in counts if count])
