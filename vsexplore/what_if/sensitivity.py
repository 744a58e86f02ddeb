"""The leak by radius and kappa, and the radius at which the answer turns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from vsexplore.game.judging import Judgement
from vsexplore.game.payoffs import every_caution
from vsexplore.game.playing import Game

# These are shares of the radius that was set, for rows that pass there and for rows that do not.
_IF_PASSING, _IF_FAILING = (0.5, 1.5, 2), (1 / 3, 2 / 3, 1.5)
_KAPPAS = (0.1, 0.3, 0.5, 0.7, 0.9)


class Cell(NamedTuple):
    radius: float
    kappa: float
    added: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Sensitivity:
    games: Mapping[float, Game]
    """By radius."""
    cells: list[Cell]
    holds: Cell | None
    fails: Cell | None
    """These two are at the study's kappa, on either side of the turn nearest to its radius."""


def sensitivity(game: Game, judgement: Judgement) -> Sensitivity:
    threat = game.threat

    def at(radius: float) -> Game:
        is_own = radius == threat.radius
        return game if is_own else replace(game, threat=replace(threat, radius=radius))

    shares = _IF_PASSING if judgement.is_safe else _IF_FAILING
    radii = {threat.radius, *(_tidy(share * threat.radius) for share in shares)}
    games = {radius: at(radius) for radius in sorted(radii)}
    rows = [_cells(each, judgement) for each in games.values()]
    # The verdict's own cell has the verdict's figures, to the last digit.
    own = Cell(threat.radius, threat.kappa, judgement.value, judgement.lower, judgement.upper)
    cells = [own if cell[:2] == own[:2] else cell for row in rows for cell in row]

    # One more radius halves the step in which the answer turns.
    holds, fails = _turn(cells, game)
    if (
        fails
        and (between := _tidy(((holds.radius if holds else 0) + fails.radius) / 2)) not in games
    ):
        games[between] = at(between)
        cells = sorted([*cells, *_cells(games[between], judgement)])
    return Sensitivity(games, cells, *_turn(cells, game))


def _tidy(radius: float) -> float:
    return float(f"{radius:.2g}")


def _cells(game: Game, judgement: Judgement) -> list[Cell]:
    """One game serves every kappa. The bounds take the verdict's own risk."""
    threat, outcome = game.threat, game.play(judgement.kept)
    cautions = every_caution(threat.kappa)
    widened = replace(outcome, contest=replace(outcome.contest, cautions=cautions))
    figures = widened.by_caution(judgement.risk, rough=True)
    return [
        Cell(threat.radius, kappa, *own)
        for kappa, own in zip(cautions.tolist(), figures.tolist(), strict=True)
        if kappa in (threat.kappa, *_KAPPAS)
    ]


def _turn(cells: list[Cell], game: Game) -> tuple[Cell | None, Cell | None]:
    """From a radius that passes, the way up to the first that fails; and from one that fails, the
    way down to the first that passes. The leak need not grow with the radius."""
    threat = game.threat
    line = [cell for cell in cells if cell.kappa == threat.kappa]
    own = next(cell for cell in line if cell.radius == threat.radius)
    if own.upper <= threat.budget:
        fails = next((x for x in line if x.radius > own.radius and x.upper > threat.budget), None)
        return max(x for x in line if fails is None or x.radius < fails.radius), fails
    passing = [x for x in line if x.radius < own.radius and x.upper <= threat.budget]
    holds = max(passing, default=None)
    return holds, min(x for x in line if holds is None or x.radius > holds.radius)
