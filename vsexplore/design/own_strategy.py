"""A user's own strategy, as it searches by the game.

It may adapt its rows to all that it is told. So its estimates come from half of the players, and
its verdicts from the others.
"""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from vsexplore.certainty.bounds import risk_of_attempt
from vsexplore.core.strategy import RoughLeak, Strategy, outcome_of
from vsexplore.design.search import OTHER, Selection, Trial
from vsexplore.game.judging import Judgement, judge
from vsexplore.game.playing import Game


def by_own_strategy(game: Game, strategy: Strategy) -> tuple[Game, Selection]:
    """The game of the players who gave the verdict, and the release that the strategy ends with."""
    guides, judges = (replace(game, players=game.players[first::2]) for first in (1, 0))
    attempts = count(1)

    def estimate(kept: Any) -> RoughLeak:
        found = judge(guides, np.array(kept))
        return RoughLeak(found.value, found.lower, found.upper, found.is_safe)

    def verify(kept: Any) -> tuple[str, Judgement]:
        found = judge(judges, np.array(kept), risk_of_attempt(next(attempts)))
        return found.verdict, found

    judgement = outcome_of(strategy, game.publication.candidates, estimate, verify)
    trial = Trial.of(OTHER, judgement.kept)
    return judges, Selection(type(strategy).__name__, trial, judgement, [trial])
