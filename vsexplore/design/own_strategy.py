"""A user's own strategy, as it searches by the game.

It may adapt its rows to all that it is told. So its estimates come from half of the players, and
its verdicts from the others.
"""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from vsexplore.certainty.bounds import risk_of_attempt
from vsexplore.design.search import OTHER, Selection, Trial
from vsexplore.errors import VsexploreError
from vsexplore.game.judging import Judgement, judge
from vsexplore.game.playing import Game


class RoughLeak(NamedTuple):
    value: float
    lower: float
    upper: float
    within: bool


class Verified(NamedTuple):
    attempt: int
    verdict: str

    @property
    def is_safe(self) -> bool:
        return self.verdict == "safe"


@dataclass(frozen=True)
class _Estimator:
    _game: Game

    def estimate(self, kept: Any) -> RoughLeak:
        found = judge(self._game, np.array(kept))
        return RoughLeak(found.value, found.lower, found.upper, found.is_safe)


@dataclass(frozen=True)
class _Verifier:
    _game: Game
    _judgements: list[Judgement] = field(default_factory=list)

    def verify(self, kept: Any) -> Verified:
        attempt = len(self._judgements) + 1
        self._judgements.append(judge(self._game, np.array(kept), risk_of_attempt(attempt)))
        return Verified(attempt, self._judgements[-1].verdict)


def by_own_strategy(game: Game, strategy: Any) -> tuple[Game, Selection]:
    """The game of the players who gave the verdict, and the release that the strategy ends with."""
    guides, judges = (replace(game, players=game.players[first::2]) for first in (1, 0))
    judgements: list[Judgement] = []
    candidates = deepcopy(game.publication.candidates)
    found = strategy.search(candidates, _Estimator(guides), _Verifier(judges, judgements))
    if not (isinstance(found, Verified) and found.attempt <= len(judgements)):
        raise VsexploreError("A strategy's search must return a result of verifier.verify.")
    trial = Trial.of(OTHER, judgements[found.attempt - 1].kept)
    return judges, Selection(type(strategy).__name__, trial, judgements[found.attempt - 1], [trial])
