"""The precision to which a list gives a column's amounts."""

import math

import numpy as np

from vsexplore.data.amounts import decimals_of

FLOAT32_ERROR = 1e-7  # as a share of the amount
_FINEST = 1e-7
_USUAL_SHARE = 0.8  # A few cells that were edited say nothing of the rest.
_LEAST_ODDS = 1000  # against amounts that fall on a coarser grid by chance


def grid_of(amounts: np.ndarray, finest: float = _FINEST) -> float:
    """The coarsest multiple to which these amounts were evidently rounded, or else `finest`."""
    distinct = np.unique(amounts[amounts != 0])
    if len(distinct) == 0 or (decimals := decimals_of(distinct, _USUAL_SHARE)) is None:
        return finest
    digit = 10.0**-decimals
    multiples = (distinct[are_on_grid(distinct, digit)] / digit).round()
    divisor = digit * math.gcd(*map(int, multiples))
    grid = finest
    # Any amount is a multiple of itself, so the first is no evidence for a common divisor.
    for coarser, count in ((digit, len(multiples)), (divisor, len(multiples) - 1)):
        if coarser > grid and count * math.log(coarser / grid) >= math.log(_LEAST_ODDS):
            grid = coarser
    return grid


def are_on_grid(amounts: np.ndarray, grid: float) -> np.ndarray:
    """Whether each is a multiple of the grid, as far as single precision can tell."""
    return np.abs(amounts - grid * np.round(amounts / grid)) <= FLOAT32_ERROR * np.abs(amounts)
