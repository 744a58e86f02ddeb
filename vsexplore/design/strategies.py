"""The built-in strategies, as they search by the game."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from vsexplore._progress import stage
from vsexplore.applicants.publication import Publication
from vsexplore.design.designer import LEAST_OF_EACH
from vsexplore.design.search import (
    DESIGNED,
    MARGIN,
    ONE_SIDED,
    Selection,
    Trial,
    first_safe,
    largest_passing_radius,
)
from vsexplore.design.stand_ins import designs
from vsexplore.errors import VsexploreError
from vsexplore.explain.margin import beyond_cut_offs, keep_furthest, margin_ranks
from vsexplore.explain.match import readers
from vsexplore.game.playing import Game

_COMPARED_LEVELS = (0, 50, 75, 90)
_NEAR_TIE = 0.0002  # of the match, for each row. So ten more rows must add 0.002.


def designed(game: Game, max_shown: int, *, baseline: bool) -> Selection:
    """The design with the best match that passes. `baseline` adds some levels to compare."""
    publication = game.publication
    population, candidates = publication.population, publication.candidates
    n_accepted, n_refused = candidates.favourable.sum(), (~candidates.favourable).sum()
    if min(n_accepted, n_refused) < LEAST_OF_EACH:
        raise VsexploreError(
            f"A designed release shows {LEAST_OF_EACH} or more rows of each decision, but the "
            f"candidates hold {n_refused:,} refused and {n_accepted:,} accepted. Check the "
            "favourable label and the cut-off, or use more rows or a larger explainer."
        )
    choosers, _ = readers(population, candidates, publication.runtime.seed)
    with stage("Designing releases"):
        trials = [Trial.of(DESIGNED, kept, n) for n, kept in designs(game, choosers, max_shown)]
    trials.sort(key=lambda x: _NEAR_TIE * x.kept.sum() - choosers.match(x.kept).mean)
    choice = first_safe(game, "designed", trials)
    if game.can_be_played and game.threat.budget > 0 and not choice.judgement.is_safe:
        choice = replace(choice, smaller_radius=largest_passing_radius(game, trials))
    compared = _levels(publication, _COMPARED_LEVELS if baseline else (), None)
    return replace(choice, compared=compared)


def by_margin(
    game: Game, levels: Sequence[float], alpha: Sequence[float] | None, *, bisection: bool
) -> Selection:
    """The first level of margin-distancing that passes. A scan counts every level as tried, so that
    the record has their whole curve."""
    trials = _levels(game.publication, levels, alpha)
    choice = first_safe(game, "margin", trials, bisection=bisection)
    return choice if bisection else replace(choice, tried=trials)


def targeted(
    game: Game, levels: Sequence[float], alpha: Sequence[float] | None, min_shown: float
) -> Selection:
    """The largest release that passes, among the levels and those that withhold the rows of only
    one decision."""
    accepts = game.publication.candidates.favourable
    trials = {trial.kept.tobytes(): trial for trial in _levels(game.publication, levels, alpha)}
    for level in list(trials.values()):
        for side in (accepts, ~accepts):
            kept = level.kept | ~side
            if kept[side].sum() >= math.ceil(Fraction(str(min_shown)) * int(side.sum())):
                trials.setdefault(kept.tobytes(), Trial.of(ONE_SIDED, kept))
    largest_first = sorted(trials.values(), key=lambda x: -x.kept.sum())
    return replace(first_safe(game, "targeted", largest_first), tried=largest_first)


def _levels(
    publication: Publication, levels: Sequence[float], alpha: Sequence[float] | None
) -> list[Trial]:
    candidates, table = publication.candidates, publication.population.table
    if alpha is not None:
        return [Trial.of(MARGIN, kept) for kept, _ in beyond_cut_offs(candidates, alpha)]
    ranks = margin_ranks(candidates.points, candidates.margins, table.points, table.favourable)
    return [Trial(MARGIN, keep_furthest(candidates.favourable, ranks, x), x) for x in levels]
