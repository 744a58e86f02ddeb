"""One lie's odds from one chain, which runs until they are clearly above kappa or below it."""

from collections.abc import Callable

import numpy as np
import torch

from vsexplore.certainty.odds import Odds
from vsexplore.core import Diagnostics
from vsexplore.samplers.diagnostics import mixing

_FIRST_DRAWS = 64
_STRETCHES = 4  # of the chain, which must agree as separate chains would
_LEAST_ESS = 16
_CAUTION = 0.75  # the variance of so few chances is itself uncertain
_SETTLED = 1e-7  # so far below any bound's risk that stopping early adds next to nothing to it


def settled_odds(
    more: Callable[[int], np.ndarray], kappa: float, most_draws: float
) -> tuple[Odds, Diagnostics]:
    """`more` gives the lie's chance of acceptance under each of so many further draws."""
    chances = more(_FIRST_DRAWS)
    while True:
        ess = mixing(torch.from_numpy(chances.astype(np.float64)).view(_STRETCHES, -1, 1))[1]
        worth = ess * _votes_worth(chances) * (ess >= _LEAST_ESS)
        counts = np.array([[len(chances)], [0], [chances.sum()], [0], [worth]])
        odds = Odds(*counts, *np.zeros((2, 1), dtype=bool))
        lower, upper = odds.limits(_SETTLED)
        if not lower[0] <= kappa < upper[0] or len(chances) >= most_draws:
            return odds, Diagnostics(len(chances), ess)
        chances = np.append(chances, more(len(chances)))


def _votes_worth(chances: np.ndarray) -> float:
    """How many votes one of these chances is worth, since it varies less than a vote does. A 0 and
    a 1 are added, to stand for rare draws that have not come up."""
    padded = np.append(chances, [0.0, 1.0])
    return max(1.0, _CAUTION * padded.mean() * (1 - padded.mean()) / padded.var())
