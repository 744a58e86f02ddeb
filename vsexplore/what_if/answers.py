"""All that a committee asks next."""

from dataclasses import dataclass

import numpy as np

from vsexplore._progress import stage
from vsexplore.game.judging import Judgement
from vsexplore.game.playing import Game
from vsexplore.what_if.checks import Checks, checks
from vsexplore.what_if.sensitivity import Sensitivity, sensitivity
from vsexplore.what_if.withdrawals import Withdrawals, withdrawals


@dataclass(frozen=True, eq=False)
class Answers:
    sensitivity: Sensitivity
    checks: Checks
    withdrawals: Withdrawals | None
    """None unless the earlier rows use up the budget on their own."""


def what_if(game: Game, judgement: Judgement, best: np.ndarray | None) -> Answers | None:
    """None if the game could not be played. `best` is a design that explains better."""
    if judgement.outcome is None:
        return None
    with stage("Playing the game at other radii"):
        by_radius = sensitivity(game, judgement)
    with stage("Playing the game with more columns verified"):
        by_check = checks(game, judgement, best)
    if judgement.outcome.added_earlier <= judgement.budget:
        return Answers(by_radius, by_check, None)
    with stage("Playing the game without some of the earlier rows"):
        return Answers(by_radius, by_check, withdrawals(game, judgement.risk))
