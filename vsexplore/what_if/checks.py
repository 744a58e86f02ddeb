"""The leak once further columns are verified, and the fewest checks that let a release pass."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from vsexplore.certainty.search import bisect
from vsexplore.game.judging import Judgement, judge_if_hopeful
from vsexplore.game.playing import Game

MOST_COLUMNS_PLAYED = 25
_MOST_DROPS_TRIED = 3


class Checked(NamedTuple):
    """The release with one column verified. The wins are at kappa, of the kind that has more."""

    wins: float
    without: float
    added: float
    lower: float
    upper: float


class Passing(NamedTuple):
    columns: list[Hashable]
    judgement: Judgement


@dataclass(frozen=True, eq=False)
class Checks:
    columns: list[Hashable]
    """All that can be misreported, those that liars gain most by first."""
    alone: dict[Hashable, Checked]
    """Of the release, with one of the first `MOST_COLUMNS_PLAYED` verified."""
    for_release: Passing | None
    for_best: Passing | None
    """None where no check is needed, or where none is enough."""


def checks(game: Game, judgement: Judgement, best: np.ndarray | None) -> Checks:
    """`best` is the design that explains best, if it did not pass."""
    columns, risk = by_worth(game), judgement.risk

    def with_checks(verified: Sequence[Hashable]) -> Game:
        return replace(game, threat=replace(game.threat, verified=frozenset(verified)))

    def checked(column: Hashable) -> Checked:
        outcome = with_checks([column]).play(judgement.kept)
        wins = max(x.wins for x in outcome.with_release() if x.kappa == game.threat.kappa)
        return Checked(wins, outcome.without, *outcome.by_caution(risk, rough=True)[0].tolist())

    def passing(kept: np.ndarray, verified: Sequence[Hashable]) -> Passing | None:
        found = judge_if_hopeful(with_checks(verified), kept, risk)
        return Passing(list(verified), found) if found and found.is_safe else None

    alone = {column: checked(column) for column in columns[:MOST_COLUMNS_PLAYED]}
    for_release = None
    if alone and not judgement.is_safe:
        likeliest = min(alone, key=lambda column: alone[column].upper)
        if alone[likeliest].upper <= judgement.budget:
            for_release = passing(judgement.kept, [likeliest])
        for_release = for_release or _fewest(columns, partial(passing, judgement.kept))
    for_best = _fewest(columns, partial(passing, best)) if columns and best is not None else None
    return Checks(columns, alone, for_release, for_best)


def by_worth(game: Game) -> list[Hashable]:
    """The columns that can be misreported, by how many players a lie in that one alone gets
    through, and then by how far such lies raise the real score."""
    reach, encoding = game.background.reach, game.rules.encoding
    before = game.referee.margins_at(reach.start).clip(min=-1e6)
    wins: Counter[Hashable] = Counter()
    gains: Counter[Hashable] = Counter()
    for option in reach.options:
        after = game.referee.margins_at(option.profiles(reach.start)).clip(-1e6, 1e6)
        for name in (encoding.columns[place] for place in option.changed):
            if name not in encoding.formulas:
                wins[name] += int((after >= 0).sum())
                gains[name] += (after - before[option.who]).clip(min=0).sum()
    return sorted(wins, key=lambda name: (-wins[name], -gains[name]))


def _fewest(
    columns: Sequence[Hashable], passing: Callable[[Sequence[Hashable]], Passing | None]
) -> Passing | None:
    """Bisection finds how many of the first columns must be verified. Then the last few of those
    are left open again in turn, wherever the release still passes."""
    with_first = cache(lambda last: passing(columns[: last + 1]))
    last = bisect(lambda place: with_first(place) is not None, len(columns))
    if last is None or (found := with_first(last)) is None:
        return None
    for column in columns[:last][::-1][:_MOST_DROPS_TRIED]:
        found = passing([name for name in found.columns if name != column]) or found
    return found
