"""The first of some releases that the game passes.

They are all fixed before any is played, so the bound need only pay for their number.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from vsexplore._progress import stage
from vsexplore.certainty.bounds import RISK
from vsexplore.certainty.search import bisect, scan
from vsexplore.game.judging import Judgement, judge, judge_if_hopeful
from vsexplore.game.playing import Game

DESIGNED, MARGIN, ONE_SIDED, OTHER = "designed", "margin-distancing", "one-sided", "other"
"""The kinds of release."""
_RADII_TRIED = 20
_PLAYED_AT_EACH_RADIUS, _JUDGED_AT_EACH_RADIUS = 8, 3


@dataclass(frozen=True, eq=False)
class Trial:
    """A release that a search considers."""

    kind: str
    kept: np.ndarray
    omitted_pct: float
    n_decisions: int | None = None
    """How many a design's stand-in learnt from. None if it has no stand-in."""

    @classmethod
    def of(cls, kind: str, kept: np.ndarray, n_decisions: int | None = None) -> "Trial":
        return cls(kind, kept, 100 * float(1 - kept.mean()) if len(kept) else 0.0, n_decisions)


class SmallerRadius(NamedTuple):
    radius: float
    judgement: Judgement


@dataclass(frozen=True, eq=False)
class Selection:
    strategy: str
    trial: Trial
    """The release that passed, or else the one that leaks least."""
    judgement: Judgement
    tried: Sequence[Trial] = ()
    bounded: Mapping[Trial, Judgement] = field(default_factory=dict)
    """Those of them that came near enough to passing to be judged in full."""
    compared: Sequence[Trial] = ()
    """Releases that could not have been chosen, to set beside those that were tried."""
    smaller_radius: SmallerRadius | None = None


def first_safe(
    game: Game, strategy: str, trials: Sequence[Trial], *, bisection: bool = False
) -> Selection:
    """`trials` come in order of preference. Bisection takes later ones to leak less."""
    risk, visited = RISK / len(trials), set()
    bounded: dict[Trial, Judgement] = {}

    @cache
    def attempt(place: int) -> bool:
        visited.add(place)
        if judgement := judge_if_hopeful(game, trials[place].kept, risk):
            bounded[trials[place]] = judgement
        advance()
        return judgement is not None and judgement.is_safe

    with stage("Playing the game against each release", len(trials)) as advance:
        first = (bisect if bisection else scan)(attempt, len(trials))
        tried = [trials[place] for place in sorted(visited)]
        if first is not None:
            return Selection(strategy, trials[first], bounded[trials[first]], tried, bounded)
        quick = np.array(rough_leaks(game, tried))
        near = list(compress(tried, ~(quick > max(game.threat.budget, quick.min()))))
        least = near[int(np.argmin(rough_leaks(game, near, quick=False)))]
        judgement = bounded.get(least) or judge(game, least.kept, risk)
        return Selection(strategy, least, judgement, tried, bounded)


def rough_leaks(game: Game, trials: Sequence[Trial], *, quick: bool = True) -> list[float]:
    """What each adds, with no bound. The game remembers their ways."""
    if not game.can_be_played:
        return [judge(game, trial.kept).value for trial in trials]
    return [game.play(trial.kept, quick=quick).added for trial in trials]


def largest_passing_radius(game: Game, trials: Sequence[Trial]) -> SmallerRadius | None:
    """In twentieths of the game's own. A new run at that radius tries the same releases, and here
    only those are played that leak least at the game's own."""
    full, risk = game.threat.radius, RISK / len(trials)
    radii = [float(f"{full * n / _RADII_TRIED:.2g}") for n in range(_RADII_TRIED - 1, 0, -1)]
    least_first = np.argsort(rough_leaks(game, trials), kind="stable")
    trials = [trials[place] for place in least_first[:_PLAYED_AT_EACH_RADIUS]]

    @cache
    def at(place: int) -> Judgement | None:
        smaller = replace(game, threat=replace(game.threat, radius=radii[place]))
        hopeful = np.argsort(rough_leaks(smaller, trials), kind="stable")[:_JUDGED_AT_EACH_RADIUS]
        advance()
        judgements = (judge_if_hopeful(smaller, trials[x].kept, risk) for x in hopeful)
        return next((each for each in judgements if each and each.is_safe), None)

    with stage("Finding a radius at which a design passes", len(radii).bit_length()) as advance:
        first = bisect(lambda place: at(place) is not None, len(radii))
        judgement = None if first is None else at(first)
    return None if first is None or judgement is None else SmallerRadius(radii[first], judgement)
