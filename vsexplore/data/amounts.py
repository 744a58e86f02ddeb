"""How a column's amounts are written."""

from collections.abc import Sequence

import numpy as np

FEW_VALUES = 25
_MOST_DECIMALS = 6


def among(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    """Whether each value is one of the codes, of which NaN may be one."""
    return np.isin(values, codes) | (np.isnan(values) & np.isnan(codes).any())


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
