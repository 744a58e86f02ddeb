"""How a column's amounts are written."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

FEW_VALUES = 25
_MOST_DECIMALS = 6
_LEAST_FOR_STRAYS = 50  # among fewer amounts, an ordinary one often stands alone
_MOST_STRAYS = 3
_STRAY_GAP = 2  # times as far from the median as all the other amounts
_STRAY_SHARE = 0.05  # of the sum of squares


def among(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    """Whether each value is one of the codes, of which NaN may be one."""
    found = np.zeros(np.shape(values), dtype=bool)
    for code in codes:
        found |= np.isnan(values) if math.isnan(code) else values == code
    return found


def strays(amounts: np.ndarray) -> np.ndarray:
    """A mask of the few amounts that stand far from all others and would distort the scale, as a
    mistyped cell does."""
    if len(amounts) < _LEAST_FOR_STRAYS:
        return np.zeros(len(amounts), dtype=bool)
    distances = np.abs(amounts - np.median(amounts))
    furthest = np.sort(np.partition(distances, -_MOST_STRAYS - 1)[-_MOST_STRAYS - 1 :])
    for inner, outer in pairwise(furthest):
        if 0 < _STRAY_GAP * inner < outer:
            squares = np.square(distances[distances <= outer]).sum()
            if outer**2 > _STRAY_SHARE * squares:
                return distances > inner
    return np.zeros(len(amounts), dtype=bool)


def are_whole(amounts: np.ndarray) -> bool:
    """Whether they are whole numbers, but for one mistyped cell among many."""
    n_fractions = int(np.count_nonzero(amounts != np.floor(amounts)))
    return n_fractions <= (1 if len(amounts) >= _LEAST_FOR_STRAYS else 0)


def decimals_of(amounts: np.ndarray, share: float = 1) -> int | None:
    """The fewest decimals that write this share of the different amounts: -2 for whole hundreds,
    and None for too many."""
    if not (amounts := np.unique(amounts)).any():
        return 0
    is_float32 = (amounts.astype(np.float32) == amounts).all()
    for decimals in range(-_MOST_DECIMALS, _MOST_DECIMALS + 1):
        rounded = amounts.round(decimals)
        if ((rounded.astype(np.float32) if is_float32 else rounded) == amounts).mean() >= share:
            return decimals
    return None


def rounding_error(amounts: np.ndarray, *, unless_few: bool = False) -> float:
    """Half of the last digit. With `unless_few`, a count or a loan's term is taken as exact."""
    if unless_few and len(np.unique(amounts)) <= FEW_VALUES:
        return 0.0
    decimals = decimals_of(amounts, 0.95)  # a few odd cells say nothing of the rest
    return 0.5 * 10.0 ** -(_MOST_DECIMALS + 1 if decimals is None else decimals)
