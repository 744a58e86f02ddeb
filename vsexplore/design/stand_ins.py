"""Designs that explain a stand-in for the model, and so cannot give its boundary away.

It is the choice of rows that leaks: rows that are chosen to match the real model trace its
boundary. A stand-in knows only the declared signs, the approval rate and a few random decisions.
"""

from collections.abc import Iterator

import numpy as np

from vsexplore._runtime import child_seed
from vsexplore.design.designer import LEAST_OF_EACH, Designer
from vsexplore.explain.match import Readers
from vsexplore.explain.typical import departures
from vsexplore.game.fitting import LinearFit
from vsexplore.game.playing import Game

N_DECISIONS = (0, 0, 3, 3, 6, 6, 6, 12, 12, 12, 12, 25, 25, 25, 25, 25, 50, 50, 50, 100, 100, None)
"""What each stand-in learns from. None is the real model itself."""
_VARIANCE = 1.0


def designs(
    game: Game, choosers: Readers, max_shown: int
) -> Iterator[tuple[int | None, np.ndarray]]:
    """For each stand-in, its number of decisions and a mask of the candidates. Every row is one
    that the real model decides as the stand-in does."""
    publication, crowd = game.publication, game.background.crowd
    table, candidates = publication.population.table, publication.candidates
    encoding = publication.population.encoding
    people, examples = encoding.values(table[choosers.rows].rows), encoding.values(candidates.rows)
    whole = Designer(choosers, max_shown)
    for turn, n_decisions in enumerate(N_DECISIONS):
        rng = np.random.default_rng(child_seed(publication.runtime.seed, "stand-in", turn))
        favourable, agree = choosers.favourable, np.ones(len(candidates), dtype=bool)
        if n_decisions is not None:
            learnt = _some_of_each(table.favourable, n_decisions, rng)
            evidence = table.evidence(learnt)
            weights = LinearFit.of(
                crowd, evidence, game.threat.signs.comparisons, _VARIANCE
            ).weights
            cut_off = crowd.cut_off(crowd.points @ weights)
            favourable = table.points[choosers.rows] @ weights > cut_off
            agree = (candidates.points @ weights > cut_off) == candidates.favourable
        if np.bincount(candidates.favourable[agree], minlength=2).min() < LEAST_OF_EACH:
            continue
        designer = whole.for_decisions(favourable)
        kept = designer.design(agree, rng)
        # The people too are sorted by the stand-in, or typical rows would give the model away.
        for side in np.unique(favourable):
            gaps = departures(encoding, people[favourable == side], examples)
            kept = designer.more_typical(kept, agree & (candidates.favourable == side), gaps)
        yield n_decisions, kept


def _some_of_each(favourable: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random rows, of the two decisions in turn."""
    refused, accepted = (np.flatnonzero(side) for side in (~favourable, favourable))
    sizes = (count - count // 2, count // 2)
    sides = zip((refused, accepted), sizes, strict=True)
    return np.concatenate([rng.choice(x, min(n, len(x)), replace=False) for x, n in sides])
