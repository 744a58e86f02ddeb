"""Which of the rows that were published earlier give most away."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from vsexplore.applicants.reasons.shown import ShownReasons
from vsexplore.certainty.search import bisect
from vsexplore.game.judging import Judgement, judge
from vsexplore.game.playing import Game

_MOST_GAMES = 30


@dataclass(frozen=True, eq=False)
class Withdrawals:
    order: np.ndarray
    """The earlier rows' positions, those that matter most first."""
    falls: np.ndarray
    """For each of those, how far the leak falls without it, against the quicker attackers."""
    n_needed: int
    """How many of the first must go for the rest to keep to the budget."""
    rest: Judgement


def withdrawals(game: Game, risk: float) -> Withdrawals:
    """Of the earlier rows alone. Many rows are left out a few at a time, and share a figure."""
    game = _of_the_earlier_rows(game)
    rows = game.publication.candidates
    nearest_first = np.argsort(np.abs(rows.margins), kind="stable")

    def without(gone: np.ndarray) -> np.ndarray:
        return ~np.isin(np.arange(len(rows)), gone)

    whole = game.play(np.ones(len(rows), dtype=bool), quick=True).added
    batches = np.array_split(nearest_first, min(len(rows), _MOST_GAMES))
    leaks = [game.play(without(batch), quick=True).added for batch in batches]
    falls = np.repeat(whole - np.array(leaks), list(map(len, batches)))
    ranks = np.argsort(-falls, kind="stable")

    @cache
    def rest(last: int) -> Judgement:
        return judge(game, without(nearest_first[ranks[: last + 1]]), risk)

    # With every row gone nothing is added, so the bisection always ends in one that passes.
    last = bisect(lambda place: rest(place).is_safe, len(rows)) or 0
    return Withdrawals(nearest_first[ranks], falls[ranks], last + 1, rest(last))


def _of_the_earlier_rows(game: Game) -> Game:
    """The game in which they are the candidates, so that a mask can leave some out."""
    publication = game.publication
    earlier = publication.population.published
    population = replace(publication.population, published=earlier[np.zeros(len(earlier), bool)])
    reasons = ShownReasons(publication.reasons.earlier, None, ())
    alone = replace(publication, population=population, candidates=earlier, reasons=reasons)
    return replace(game, publication=alone)
