"""Certainty under reasons, on examples and in a notice, against rejection sampling.

A model drawn from the prior is kept if it would itself give the same reasons. So these tests know
nothing of the comparisons into which the product turns them.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pytest
from cases import RAW, Rows
from priors import altered, forest_scores, linear_scores, network_scores, reasons_of

import vsexplore as vs
from vsexplore.api import study
from vsexplore.distancing import estimator, verifier
from vsexplore.distancing.disclosures import Disclosures
from vsexplore.distancing.estimates import Release, Sample

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(160, 3)), columns=["a", "b", "c"])
WEIGHTS, BIAS, MEAN = np.array([1.0, -0.6, 0.3]), 0.2, TABLE.mean().to_numpy()
MODEL = vs.LinearModel(dict(zip(TABLE, WEIGHTS, strict=True)), bias=BIAS)
SHOWN = np.argsort(MODEL.margin(TABLE))[[12, 140]]
RADIUS = 0.6


@dataclass(frozen=True)
class Plain:
    """The polytope as a user's own sampler would be, with no quick chain."""

    exact, cheap, honours = True, True, ("comparisons",)
    prior, sample = vs.Polytope(500).prior, vs.Polytope(500).sample


PRIORS = {
    "linear": (linear_scores, {"sampler": vs.Polytope(2000)}),
    "no chain": (linear_scores, {"sampler": Plain()}),
    "depth 1": (forest_scores(TABLE, 1), {"sampler": vs.Forest(500, 1, "even")}),
    "depth 3": (forest_scores(TABLE, 3), {"sampler": vs.Forest(500, 3, "even")}),
    "network": (network_scores, {"sampler": vs.Posterior(400), "model_class": [3]}),
}


@dataclass
class Spy:
    """Judges every candidate, for a few of the applicants in reach."""

    seen: list = field(default_factory=list)

    def search(self, candidates, judge, _):
        few = judge.liars.among(np.sort(judge.liars.rows[:: len(judge.liars) // 3]))
        effort = getattr(judge.sampler, "verdict_effort", 1)
        sample = Sample(Release.of(np.ones(len(candidates), bool)), judge.sampler, "spy", effort)
        self.seen.append(judge.best_lies(sample, few, judge.criterion.plan(4), is_verdict=True))
        raise StopIteration


def best_lies(prior, **options):
    spy, options = Spy(), options | PRIORS[prior][1] | {"space": RAW, "explainer": Rows(SHOWN)}
    with pytest.raises(StopIteration):
        vs.explore(MODEL, TABLE, RADIUS, strategy=spy, **options)
    return spy.seen[0]


def by_rejection(scores, told, points, n, shown=SHOWN):
    """Votes (points, models) of the models that fit the labels of `shown`, and that refuse each row
    in `told` for the real model's reasons."""
    rows, rng, votes = TABLE.to_numpy()[shown], np.random.default_rng(1), []
    profiles = [altered(row, MEAN) for row, _ in told]
    ends = np.cumsum([len(rows), *map(len, profiles)])
    for _ in range(-(-n // 100_000)):
        known, *at, rest = np.split(
            scores(np.vstack([rows, *profiles, points]), rng, 100_000), ends
        )
        fits = ((known >= 0) == (rows @ WEIGHTS + BIAS >= 0)[:, None]).all(axis=0)
        for own, drawn, (_, made) in zip(profiles, at, told, strict=True):
            fits &= drawn[0] < 0
            real = reasons_of((own @ WEIGHTS)[:, None], made.count, made.ordered)
            fits[fits] = (reasons_of(drawn[:, fits], made.count, made.ordered) == real).all(axis=0)
        votes.append(rest[:, fits] >= 0)
    return np.hstack(votes)


def cases(*slow):
    return [pytest.param(x, marks=pytest.mark.slow) if x in slow else x for x in PRIORS]


def is_near(found, ess, votes):
    truth = votes.mean(axis=-1)
    error = np.sqrt((0.005 + truth * (1 - truth)) * (1 / votes.shape[-1] + 1 / ess))
    return votes.shape[-1] > 1000 and (np.abs(found - truth) < 4 * error).all()


@pytest.mark.parametrize("ordered", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize("prior", cases("no chain", "depth 1", "network"))
def test_rho_under_reasons_on_examples_matches_rejection_sampling(prior, ordered):
    reasons = vs.Reasons(2, ordered=ordered)
    best = best_lies(prior, reasons=reasons)
    ends, told = np.vstack([best.liars.start, best.lies]), [(TABLE.to_numpy()[SHOWN[0]], reasons)]
    found, ess = best.odds.chances.T.ravel(), best.odds.ess.min()
    assert ess > 300 and is_near(found, ess, by_rejection(PRIORS[prior][0], told, ends, 300_000))
    assert not is_near(found, ess, by_rejection(PRIORS[prior][0], [], ends, 100_000))


@pytest.mark.parametrize("on_examples", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("prior", cases("no chain", "depth 1", "network"))
def test_certainty_with_a_notice_matches_rejection_sampling(prior, on_examples):
    notice, reasons = vs.Reasons(2), vs.Reasons(1) if on_examples else None
    best = best_lies(prior, applicants=vs.Applicants(notice=notice), reasons=reasons)
    shown = [(TABLE.to_numpy()[SHOWN[0]], reasons)] * on_examples
    gaps = []
    for liar, (truth, lie) in enumerate(zip(best.liars.start, best.lies, strict=True)):
        n, odds = 3_000_000 if on_examples else 500_000, best.odds[[liar]]
        votes = by_rejection(PRIORS[prior][0], [*shown, (truth, notice)], lie[None], n)
        assert odds.ess > 60 and is_near(odds.value, odds.ess, votes)
        untold = by_rejection(PRIORS[prior][0], shown, np.vstack([truth, lie]), 100_000)
        gaps.append(odds.value - untold[1, ~untold[0]].mean())
    assert np.abs(gaps).max() > 0.04  # so the notice was heeded


NOTICE, KAPPA = vs.Reasons(2), 0.3
NEARER = np.flatnonzero(abs(abs(MODEL.margin(TABLE)) - 0.85) < 0.1)[:6]


@cache
def truly_tempted(n_shown):
    """For each refused row: whether some working lie gains more than kappa, by a dense search."""
    rng, points, shown = (
        np.random.default_rng(9),
        TABLE.to_numpy(),
        TABLE.to_numpy()[NEARER[:n_shown]],
    )
    models = rng.standard_normal((4, 1_500_000), dtype=np.float32)
    models = models[
        :, ((shown @ models[:3] >= -models[3]) == (shown @ WEIGHTS >= -BIAS)[:, None]).all(0)
    ]
    units, tempted = rng.normal(size=(1500, 3)), []
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    for row in points[MODEL.margin(TABLE) < 0]:
        lies = (row + 0.9999 * RADIUS * units).clip(points.min(axis=0), points.max(axis=0))
        lies, own = lies[lies @ WEIGHTS >= -BIAS].astype(np.float32), altered(row, MEAN)
        fitting = models[:, row @ models[:3] < -models[3]] if len(lies) else models[:, :1]
        same = reasons_of(own @ fitting[:3], 2, True) == reasons_of(
            (own @ WEIGHTS)[:, None], 2, True
        )
        fitting = fitting[:, same.all(axis=0)][:, :40_000]
        tempted.append(len(lies) > 0 and (lies @ fitting[:3] >= -fitting[3]).mean(1).max() > KAPPA)
    return np.array(tempted)


def true_count():
    return 1000 * (truly_tempted(len(NEARER)) & ~truly_tempted(0)).mean()


def judged(budget, seed=0, **options):
    options = {"applicants": vs.Applicants(notice=NOTICE), "space": RAW, "gaming": False} | options
    return vs.audit(MODEL, TABLE, TABLE.iloc[NEARER], RADIUS, KAPPA, seed, budget=budget, **options)


@pytest.mark.slow
def test_the_count_with_a_notice_matches_a_dense_search():
    found, without = judged(500).summary["tempted"], 1000 * truly_tempted(0).mean()
    print(found, true_count(), without)
    assert true_count() > 50 and without > 20
    assert found["lower"] <= true_count() <= found["upper"] < 1.75 * true_count()
    assert found["without"] == pytest.approx(without, abs=30)


@pytest.mark.slow
@pytest.mark.parametrize(("share", "n_spaces"), [(0.999, 400), (0.999, 12), (1.75, 400)])
def test_with_a_notice_a_budget_just_too_small_is_seldom_met(share, n_spaces, monkeypatch):
    """With 12 version spaces, about half of the refused are examined."""
    monkeypatch.setattr(study, "disclosures", lambda *_, **__: Disclosures())
    monkeypatch.setattr(estimator, "_FOR_A_VERDICT", (n_spaces, 0))
    monkeypatch.setattr(verifier, "SECOND_EFFORT", 1)  # or else it would examine them all
    results = [judged(share * true_count(), seed, sampler=vs.Polytope(1000)) for seed in range(60)]
    n_safe = sum(result.verdict == "safe" for result in results)
    print(f"At {share} of the true count, {n_spaces} spaces: {n_safe} of {len(results)} safe")
    assert n_safe <= 3 if share < 1 else n_safe >= 54
    assert ("a random" in " ".join(results[0].summary["assumptions"])) == (n_spaces == 12)
