"""Returning applicants and signs, against rejection sampling from each prior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from cases import RAW, AllOrNothing, lies_behind, linear_case, quick_explore
from priors import forest_scores, linear_scores, network_scores

import vsexplore as vs

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=150), "b": RNG.choice([-0.5, 0.0, 0.5], 150)})
TABLE.loc[0] = [-1e-7, 0.0]
MODEL = vs.LinearModel({"a": 1.0, "b": 0.4}, bias=0.0)
FAR = np.array([[-1.0, 0.5], [1.2, -0.5]])
# The median row, with each of the three values of b.
ALONG_B = np.column_stack([[np.quantile(TABLE["a"], 0.5, method="nearest")] * 3, [-0.5, 0, 0.5]])
PRIORS = {
    "linear": (linear_scores, {"sampler": vs.Polytope(2000)}),
    "depth 1": (forest_scores(TABLE, 1), {"sampler": vs.Forest(1000, 1, "even")}),
    "depth 3": (forest_scores(TABLE, 3), {"sampler": vs.Forest(1000, 3, "even")}),
    "network": (network_scores, {"sampler": vs.Posterior(500), "model_class": [3]}),
}


def by_rejection(scores, shown, truths, lies, *, sign, n):
    """Each lie's chance among the fitting draws that refuse its truth; how many those are; and
    how many draws fit."""
    points, rng, counts = np.vstack([shown, ALONG_B, truths, lies]), np.random.default_rng(1), 0
    labels = MODEL.margin(pd.DataFrame(shown, columns=["a", "b"])) >= 0
    for _ in range(n // 100_000):
        known, along, rest = np.split(scores(points, rng, 100_000), [len(shown), len(shown) + 3])
        fits = ((known >= 0) == labels[:, None]).all(axis=0)
        fits &= (np.diff(along, axis=0) >= 0).all(axis=0) | (not sign)
        before, after = np.split(rest[:, fits] >= 0, 2)
        counts = counts + np.array(
            [(after & ~before).sum(1), (~before).sum(1), fits.sum() + 0 * before[:, 0]]
        )
    return counts[0] / counts[1], counts[1], counts[2]


def best_lies(prior, shown, sign):
    applicants = vs.Applicants(True, {"b": "up"} if sign else None)
    options = {"kappa": 1, "radius": 0.6, "space": RAW, "explainer": vs.KMedoids(2)}
    published = pd.DataFrame(shown, columns=["a", "b"])
    options |= {"published": published, "applicants": applicants, "strategy": AllOrNothing(False)}
    return lies_behind(lambda: quick_explore(MODEL, TABLE, **options, **PRIORS[prior][1]))


def cases(*slow):
    return [pytest.param(x, marks=pytest.mark.slow) if x in slow else x for x in PRIORS]


@pytest.mark.parametrize("sign", [False, True])
@pytest.mark.parametrize("prior", cases("network"))
def test_returning_certainty_matches_rejection_sampling(prior, sign):
    best = best_lies(prior, FAR, sign)
    some = np.argsort(-best.odds.value)[:: len(best.liars) // 5]
    truths, odds = best.liars.start[some], best.odds[some]
    truth, n, _ = by_rejection(PRIORS[prior][0], FAR, truths, best.lies[some], sign=sign, n=400_000)
    error = np.sqrt(truth * (1 - truth) * (1 / n + 1 / odds.ess))
    assert n.min() > 1000 and odds.ess.min() > 100 and truth.max() > 0.25
    assert (np.abs(odds.value - truth) < 4 * error).all()


@pytest.mark.parametrize("sign", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("prior", cases("depth 1", "network"))
def test_an_applicant_whom_nearly_all_draws_accept_gets_a_version_space_of_their_own(prior, sign):
    shown = np.array([[2e-3 if prior in ("linear", "network") else 2e-6, 0.0]])
    best = best_lies(prior, shown, sign)
    own = best.liars.of_row[[0]]
    truth, n, n_fitting = by_rejection(
        PRIORS[prior][0], shown, best.liars.start[own], best.lies[own], sign=sign, n=4_000_000
    )
    odds = best.odds[own]
    assert 50 < n < 0.001 * n_fitting and odds.ess > 300 and not odds.unsearched
    assert abs(odds.value - truth) < 4 * np.sqrt(
        (0.01 + truth * (1 - truth)) * (1 / n + 1 / odds.ess)
    )


def test_their_own_refusal_tells_returning_applicants_something():
    model, X = linear_case()
    rows, options = X[abs(model.margin(X)) > 0.8][:20], {"sampler": vs.Polytope(1000), "space": RAW}
    first_time, returning = (
        vs.audit(model, X, rows, 0.3, 0.43, applicants=each, **options).summary["within_kappa"]
        for each in (None, "returning")
    )
    assert (first_time, returning) == (True, False)
    # With nothing published, the chance is the angle between the two profiles, over pi.
    alone = vs.audit(model, X, [], 0.3, applicants="returning", **options)
    assert alone.summary["lie_certainty"][0]["value"] == pytest.approx(0.3 / np.pi, abs=0.06)


@dataclass(frozen=True)
class Rosy:
    """Every draw accepts everyone, whatever it is told."""

    exact = True

    def prior(self, model_class):
        return "scripted"

    def sample(self, problem, seed):
        return vs.Draws(lambda at: np.ones((len(at), 500), bool), vs.Diagnostics(500, 500))


def test_applicants_whom_no_draw_refuses_are_never_skipped():
    model, X = linear_case(200)
    options = {"sampler": Rosy(), "gaming": False}
    assert vs.audit(model, X, X[:3], **options).summary["within_kappa"] is True
    result = vs.audit(model, X, X[:3], applicants="returning", **options)
    assert result.summary["within_kappa"] is None and "who count as certain" in repr(result)


@pytest.mark.parametrize("model_class", ["linear", "scorecard"])
def test_a_sign_that_the_release_contradicts_is_named(model_class):
    typical, low, high = np.quantile(TABLE["a"], [0.5, 0, 1], method="nearest")
    release = pd.DataFrame({"a": [low, high, typical], "b": 0.0})
    options = {"space": RAW, "model_class": model_class, "gaming": False}
    with pytest.raises(vs.VsexploreError, match=r"rows .* together with the sign of 'a' with"):
        vs.audit(
            MODEL,
            TABLE,
            release,
            applicants=vs.Applicants(signs={"a": "down", "b": "up"}),
            **options,
        )


def test_directions_are_signs_in_the_game_but_not_in_the_default_measure():
    model, X = linear_case(200)

    def audit(applicants, **directions):
        space = vs.FeatureSpace(directions=directions)
        options = {"space": space, "sampler": vs.Polytope(200), "gaming": False}
        return vs.audit(model, X, X[:30], kappa=1, applicants=applicants, **options).summary

    plain, returning = audit(None, a="up"), audit("returning", a="up")
    assert plain["applicants"] == {"returning": False, "signs": {"a": "up"}, "notice": None}
    assert returning["applicants"] == {"returning": True, "signs": {"a": "up"}, "notice": None}
    for summary, is_known in ((plain, False), (returning, True)):
        assert ("help: a (up)" in " ".join(summary["distancing"]["assumptions"])) == is_known
    with pytest.raises(vs.VsexploreError, match="the sign of 'b'"):
        audit("returning", b="up")
    assert audit(vs.Applicants(True, {"b": None}), b="up")["applicants"]["signs"] == {}
    assert audit(None, b="up")["within_kappa"] is True  # the default measure needs no sign


def test_a_sampler_that_cannot_honour_signs_leaves_the_judging_to_its_check():
    model, X = linear_case(200)
    options = {"applicants": vs.Applicants(signs={"a": "up"}), "sampler": "random_init"}
    result = vs.audit(model, X, X[:5], kappa=1, gaming=False, **options)
    assert set(result.tables["diagnostics"]["sampler"]) == {"polytope"}
    with pytest.raises(vs.VsexploreError, match="retraining sampler cannot honour"):
        vs.audit(model, X, X[:5], check=False, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"applicants": "returned"}, "'first-time', 'returning'"),
        (lambda: {"applicants": ["returning"]}, "not a list"),
        (lambda: {"applicants": {"returned": True}}, "no option 'returned'"),
        (lambda: {"applicants": vs.Applicants("yes")}, "True or False"),
        (lambda: {"applicants": vs.Applicants(signs=["a"])}, "must go by column"),
        (lambda: {"applicants": vs.Applicants(signs={"a": 1})}, "The sign of 'a'"),
        (lambda: {"applicants": vs.Applicants(signs={"z": "up"})}, "signs needs the column 'z'"),
        (lambda: {"applicants": vs.Applicants(signs={"kind": "up"})}, "holds categories"),
        (lambda: {"budget": -1}, "budget"),
        (lambda: {"budget": 20, "metric": "mean"}, "no certainty is measured"),
    ],
)
def test_bad_settings_name_their_cause(options, message):
    linear, X = linear_case(100)
    model = vs.wrap(lambda t: linear.margin(t) + t["kind"], 1)
    with pytest.raises(vs.VsexploreError, match=message):
        vs.audit(model, X.assign(kind=X["a"] > 1), [], **options())
