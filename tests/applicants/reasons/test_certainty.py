"""Certainty under reasons on examples, against rejection sampling.

A model drawn from the prior is kept if it would itself give the same reasons. So these tests know
nothing of the comparisons into which the product turns them.
"""

import numpy as np
import pandas as pd
import pytest
from cases import RAW, AllOrNothing, Rows, lies_behind, skip_the_game
from priors import altered, forest_scores, linear_scores, network_scores, reasons_of

import vsexplore as vs

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(160, 3)), columns=["a", "b", "c"])
WEIGHTS, BIAS, MEAN = np.array([1.0, -0.6, 0.3]), 0.2, TABLE.mean().to_numpy()
MODEL = vs.LinearModel(dict(zip(TABLE, WEIGHTS, strict=True)), bias=BIAS)
SHOWN = np.argsort(MODEL.margin(TABLE))[[12, 140]]
PRIORS = {
    "linear": (linear_scores, {"sampler": vs.Polytope(2000)}),
    "depth 1": (forest_scores(TABLE, 1), {"sampler": vs.Forest(500, 1, "even")}),
    "depth 3": (forest_scores(TABLE, 3), {"sampler": vs.Forest(500, 3, "even")}),
    "network": (network_scores, {"sampler": vs.Posterior(400), "model_class": [3]}),
}


def best_lies(prior, reasons):
    options = PRIORS[prior][1] | {"space": RAW, "explainer": Rows(SHOWN), "reasons": reasons}
    options["strategy"] = AllOrNothing(True)
    return lies_behind(lambda: vs.explore(MODEL, TABLE, 0.6, 1, **options))


def by_rejection(scores, reasons, points, n):
    """Votes (points, models) of the models that fit the labels shown, and with `reasons`, that
    refuse the refused example for the real model's."""
    rows, rng, votes = TABLE.to_numpy()[SHOWN], np.random.default_rng(1), []
    own = altered(rows[0], MEAN)
    for _ in range(n // 100_000):
        drawn = scores(np.vstack([rows, own, points]), rng, 100_000)
        known, at, rest = np.split(drawn, [len(rows), len(rows) + len(own)])
        fits = ((known >= 0) == (rows @ WEIGHTS + BIAS >= 0)[:, None]).all(axis=0)
        if reasons is not None:
            made = (reasons.count, reasons.ordered)
            real = reasons_of((own @ WEIGHTS)[:, None], *made)
            fits[fits] = (reasons_of(at[:, fits], *made) == real).all(axis=0)
        votes.append(rest[:, fits] >= 0)
    return np.hstack(votes)


def is_near(found, ess, votes):
    truth = votes.mean(axis=-1)
    error = np.sqrt((0.005 + truth * (1 - truth)) * (1 / votes.shape[-1] + 1 / ess))
    return votes.shape[-1] > 1000 and (np.abs(found - truth) < 4 * error).all()


@pytest.mark.parametrize("ordered", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "prior",
    [
        "linear",
        "depth 3",
        *(pytest.param(x, marks=pytest.mark.slow) for x in ("depth 1", "network")),
    ],
)
def test_rho_under_reasons_on_examples_matches_rejection_sampling(prior, ordered, monkeypatch):
    skip_the_game(monkeypatch)
    scores, reasons = PRIORS[prior][0], vs.Reasons(2, ordered=ordered)
    best = best_lies(prior, reasons)
    few = np.arange(0, len(best.liars), len(best.liars) // 3)
    ends, odds = np.vstack([best.liars.start[few], best.lies[few]]), best.odds[few]
    found, ess = odds.chances.T.ravel(), odds.ess.min()
    assert ess > 300 and is_near(found, ess, by_rejection(scores, reasons, ends, 300_000))
    assert not is_near(found, ess, by_rejection(scores, None, ends, 100_000))
