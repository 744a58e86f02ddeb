"""The precision to which a list gives a column's amounts."""

import math

import numpy as np

from vsexplore.data.amounts import decimals_of

_FINEST = 1e-7
_USUAL_SHARE = 0.8  # A few cells that were edited say nothing of the rest.
_LEAST_ODDS = 1000  # against amounts that fall on a coarser grid by chance


def grid_of(amounts: np.ndarray, finest: float = _FINEST) -> float:
    """The coarsest multiple to which these amounts were evidently rounded, or else `finest`."""
    distinct = np.unique(amounts[amounts != 0])
    if len(distinct) == 0 or (decimals := decimals_of(distinct, _USUAL_SHARE)) is None:
        return finest
    digit = 10.0**-decimals
    multiples = distinct / digit
    whole = multiples[np.isclose(multiples, multiples.round(), rtol=1e-6, atol=0)].round()
    grid = finest
    for coarser in (digit, digit * math.gcd(*map(int, whole))):
        if coarser > grid and len(distinct) * math.log(coarser / grid) >= math.log(_LEAST_ODDS):
            grid = coarser
    return grid
