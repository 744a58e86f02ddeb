"""How often the verdict is wrong, where a million fresh applicants show the true leak."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from cases import Rows
from games import MODEL, SIGNS, SPACE, applicants, game_of, judged, true_ceiling, with_refused

import vsexplore as vs
from vsexplore.explain.margin import keep_furthest
from vsexplore.game.playing import Game

pytestmark = pytest.mark.slow

N_RUNS, RADIUS, LEVELS = 200, 0.15, (0, 50)
ROWS = applicants(12, seed=10_000)


@cache
def true_leaks():
    """At each level. They lie between nothing and the ceiling, so thresholds and choices matter."""
    fresh = with_refused(1_000_000, seed=20_000)
    game, ceiling = game_of(ROWS, fresh, radius=RADIUS, known=SIGNS), true_ceiling(fresh, RADIUS)
    table, candidates = game.publication.population.table, game.publication.candidates
    game = replace(game, players=np.flatnonzero(~table.favourable))
    ranks = np.abs(candidates.margins).argsort().argsort()
    leaks = [game.play(keep_furthest(candidates.favourable, ranks, x)).added for x in LEVELS]
    print(f"true leaks {np.round(leaks, 1)}, ceiling {ceiling:.1f}")
    assert all(20 < leak < ceiling for leak in leaks)
    return leaks


@pytest.fixture(autouse=True)
def no_search_for_the_ceiling(monkeypatch):
    """It takes a third of a run, and has no part in the verdict."""
    monkeypatch.setattr(Game, "in_reach", property(lambda game: np.zeros(len(game.players), bool)))


def runs(n_refused):
    for seed in range(N_RUNS):
        yield with_refused(n_refused, seed), {"seed": seed, "applicants": SIGNS, "radius": RADIUS}


@pytest.mark.parametrize("n_refused", [100, 2000])
def test_an_audit_is_rarely_safe_under_the_true_leak_and_mostly_safe_well_above_it(n_refused):
    truth, uppers, n_false = true_leaks()[0], [], 0
    for table, options in runs(n_refused):
        audit = judged(ROWS, table, budget=0.99 * truth, **options)
        uppers.append(audit.summary["tempted"]["upper"])
        n_false += audit.verdict == "safe"
    n_true = sum(upper <= 1.5 * truth for upper in uppers)
    print(f"audits of {n_refused} refused: {n_false} falsely safe, {n_true} safe at 1.5 times")
    assert n_false <= 0.05 * N_RUNS
    assert n_refused < 2000 or n_true >= 0.9 * N_RUNS


@pytest.mark.parametrize("n_refused", [100, 2000])
def test_a_search_is_rarely_safe_where_every_release_is_over_the_budget(n_refused):
    fixed = {"explainer": Rows(range(len(ROWS))), "levels": LEVELS, "space": SPACE}
    fixed |= {"budget": 0.99 * min(true_leaks()), "allow_real_rows": True, "gaming": False}
    n_false = sum(
        vs.explore(MODEL, pd.concat([ROWS, table], ignore_index=True), **fixed, **options).verdict
        == "safe"
        for table, options in runs(n_refused)
    )
    print(f"searches of {n_refused} refused: {n_false} falsely safe")
    assert n_false <= 0.05 * N_RUNS
