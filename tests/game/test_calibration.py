"""How often the verdict is wrong, where a million fresh applicants show the true leak."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from cases import Rows
from games import MODEL, SIGNS, SPACE, applicants, game_of, judged, with_refused

import vsexplore as vs
from vsexplore.explain.margin import keep_furthest

pytestmark = pytest.mark.slow

N_RUNS, RADIUS, LEVELS = 200, 0.15, (0, 50)
ROWS = applicants(12, seed=10_000)


@cache
def true_leaks():
    """At each level. They lie between nothing and the ceiling, so thresholds and choices matter."""
    game = game_of(ROWS, with_refused(1_000_000, seed=20_000), radius=RADIUS, known=SIGNS)
    table, candidates = game.publication.population.table, game.publication.candidates
    game = replace(game, players=np.flatnonzero(~table.favourable))
    ranks = np.abs(candidates.margins).argsort().argsort()
    leaks = [game.play(keep_furthest(candidates.favourable, ranks, x)).added for x in LEVELS]
    print(f"true leaks {np.round(leaks, 1)}, ceiling {1000 * game.in_reach.mean():.1f}")
    assert all(20 < leak < 1000 * game.in_reach.mean() for leak in leaks)
    return leaks


def test_false_safes_are_rare_and_true_ones_are_common():
    truth, least = true_leaks()[0], min(true_leaks())
    for n_refused in (100, 2000):
        uppers, n_false_designs = [], 0
        for seed in range(N_RUNS):
            table = with_refused(n_refused, seed)
            options = {"seed": seed, "applicants": SIGNS, "radius": RADIUS}
            audit = judged(ROWS, table, budget=0.99 * truth, **options)
            uppers.append(audit.summary["tempted"]["upper"])
            assert (audit.verdict == "safe") == (uppers[-1] <= 0.99 * truth)
            found = vs.explore(
                MODEL,
                pd.concat([ROWS, table], ignore_index=True),
                explainer=Rows(range(len(ROWS))),
                levels=LEVELS,
                budget=0.99 * least,
                space=SPACE,
                allow_real_rows=True,
                gaming=False,
                **options,
            )
            n_false_designs += found.verdict == "safe"
        n_false_audits, n_true = (sum(np.array(uppers) <= x * truth) for x in (0.99, 1.5))
        print(f"{n_refused} refused: {n_false_audits=}, {n_false_designs=}, {n_true=}")
        assert max(n_false_audits, n_false_designs) <= 0.05 * N_RUNS
        assert n_refused < 2000 or n_true >= 0.9 * N_RUNS
