"""Whether a release keeps to the budget."""

from dataclasses import dataclass

import numpy as np

from vsexplore.certainty.bounds import RISK
from vsexplore.game.outcome import Outcome
from vsexplore.game.playing import Game


@dataclass(frozen=True, eq=False)
class Judgement:
    """The wins that a release and all earlier rows add, per 1,000 refused, with their bounds."""

    kept: np.ndarray
    outcome: Outcome | None
    """None if the game could not be played."""
    value: float
    lower: float
    upper: float
    budget: float
    risk: float
    """The chance that `upper` is too low."""

    @property
    def is_safe(self) -> bool:
        return self.upper <= self.budget

    @property
    def verdict(self) -> str:
        if self.is_safe:
            return "safe"
        return "unsafe" if self.lower > self.budget else "inconclusive"


def judge(game: Game, kept: np.ndarray, risk: float = RISK) -> Judgement:
    """The judgement, whose upper bound is too low with chance `risk`. A search that might have
    ended in any of several releases must divide the run's risk among them."""
    budget, risk = game.threat.budget, min(risk, game.threat.risk)
    if game.can_be_played:
        outcome = game.play(kept)
        return Judgement(kept, outcome, outcome.added, *outcome.bounds(risk), budget, risk)
    if len(game.players) == 0:
        return Judgement(kept, None, np.nan, np.nan, np.nan, budget, risk)
    # Nobody can say which lies work, so every one counts against anything that is published.
    most = 1000.0 * game.publication.shown(kept).any()
    return Judgement(kept, None, most, 0.0, most, budget, risk)


def judge_if_hopeful(game: Game, kept: np.ndarray, risk: float) -> Judgement | None:
    """The judgement, or None if the leak is over the budget even without a bound. Giving up early
    cannot make a false `safe`."""
    looks = (game.play(kept, quick=quick).added for quick in (True, False))
    if game.can_be_played and any(added > game.threat.budget for added in looks):
        return None
    return judge(game, kept, risk)
