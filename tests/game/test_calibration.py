"""How often the verdict is wrong, where a million fresh applicants show the true leak."""

from dataclasses import replace
from functools import cache
from itertools import cycle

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


def game_of_everyone(rows, fresh):
    game = game_of(rows, fresh, radius=RADIUS, known=SIGNS)
    return replace(game, players=np.flatnonzero(~game.publication.population.table.favourable))


@cache
def true_leaks():
    """At each level. They lie between nothing and the ceiling, so thresholds and choices matter."""
    fresh = with_refused(1_000_000, seed=20_000)
    game, ceiling = game_of_everyone(ROWS, fresh), true_ceiling(fresh, RADIUS)
    candidates = game.publication.candidates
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
def test_an_audit_is_rarely_safe_under_the_true_leak(n_refused):
    n_false = sum(
        judged(ROWS, table, budget=0.99 * true_leaks()[0], **options).verdict == "safe"
        for table, options in runs(n_refused)
    )
    print(f"audits of {n_refused} refused: {n_false} falsely safe")
    assert n_false <= 0.05 * N_RUNS


def test_audits_of_many_releases_are_mostly_safe_at_twice_the_true_leak():
    """One release would not do. In the first, two ways pay almost alike but win very differently,
    and 2,000 players cannot tell which is best, so its bound has to cover both."""
    fresh = with_refused(100_000, seed=20_000)
    releases = [applicants(12, seed=10_000 + number) for number in range(20)]
    leaks = [game_of_everyone(rows, fresh).play(np.ones(12, bool)).added for rows in releases]
    uppers = np.array(
        [
            judged(rows, table, **options).summary["tempted"]["upper"]
            for rows, (table, options) in zip(cycle(releases), runs(2000))
        ]
    )
    truths = np.resize(leaks, N_RUNS)
    n_safe = {times: int((uppers <= times * truths).sum()) for times in (0.99, 1.5, 2)}
    slack = np.median(uppers - truths)
    print(f"true leaks {np.round(leaks)}, safe by budget {n_safe}, median slack {slack:.1f}")
    assert n_safe[0.99] <= 0.05 * N_RUNS and n_safe[2] >= 0.9 * N_RUNS
    # Twice a large leak is above the ceiling, where even a useless bound would pass.
    assert slack < 0.5 * np.median(leaks)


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
