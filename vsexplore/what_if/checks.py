"""The leak once further columns are verified, and the fewest checks that let a release pass."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from vsexplore._runtime import in_parallel
from vsexplore.certainty.search import bisect
from vsexplore.game.judging import Judgement, judge, judge_if_hopeful
from vsexplore.game.playing import Game

MOST_COLUMNS_PLAYED = 25
_MOST_DROPS_TRIED = 3

Verified = frozenset[Hashable]


class Passing(NamedTuple):
    columns: list[Hashable]
    judgement: Judgement


@dataclass(frozen=True, eq=False)
class Checks:
    columns: list[Hashable]
    """All that can be misreported, those that liars gain most by first."""
    alone: dict[Hashable, Judgement]
    """Of the release, with one of the first `MOST_COLUMNS_PLAYED` verified."""
    for_release: Passing | None
    for_best: Passing | None
    """None where no check is needed, or where none is enough."""


def checks(game: Game, judgement: Judgement, best: np.ndarray | None) -> Checks:
    """`best` is the design that explains best, if it did not pass."""
    columns, risk = by_worth(game), judgement.risk

    def with_checks(verified: Verified) -> Game:
        return replace(game, threat=replace(game.threat, verified=verified))

    def judged_with(column: Hashable) -> Judgement:
        return judge(with_checks(frozenset([column])), judgement.kept, risk)

    played = columns[:MOST_COLUMNS_PLAYED]
    alone = dict(zip(played, in_parallel(judged_with, played), strict=True))

    def fewest_for(kept: np.ndarray) -> Passing | None:
        return _fewest(columns, lambda x: judge_if_hopeful(with_checks(x), kept, risk))

    for_release = None
    if not judgement.is_safe:
        enough = [Passing([column], each) for column, each in alone.items() if each.is_safe]
        for_release = min(enough, key=lambda x: x.judgement.upper, default=None)
        for_release = for_release or fewest_for(judgement.kept)
    return Checks(columns, alone, for_release, None if best is None else fewest_for(best))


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
    columns: Sequence[Hashable], judged: Callable[[Verified], Judgement | None]
) -> Passing | None:
    """Bisection finds how many of the first columns must be verified. Then the last few of those
    are left open again in turn, wherever the release still passes."""
    judged = cache(judged)

    def passes(verified: Sequence[Hashable]) -> bool:
        judgement = judged(frozenset(verified))
        return judgement is not None and judgement.is_safe

    if not columns or (last := bisect(lambda n: passes(columns[: n + 1]), len(columns))) is None:
        return None
    needed = list(columns[: last + 1])
    for column in columns[:last][::-1][:_MOST_DROPS_TRIED]:
        if passes(fewer := [name for name in needed if name != column]):
            needed = fewer
    judgement = judged(frozenset(needed))
    assert judgement is not None
    return Passing(needed, judgement)
