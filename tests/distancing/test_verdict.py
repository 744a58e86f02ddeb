"""Whether table pairs are within kappa, against truths that are known some other way."""

import json
from dataclasses import dataclass, field, replace
from functools import partial

import cases
import numpy as np
import pandas as pd
import pytest
import torch
from cases import RAW, Rows, linear_case, rejection_certainty, skip_the_game
from scipy.stats import binom

import vsexplore as vs
from vsexplore.core import Diagnostics, Draws
from vsexplore.distancing import targeted
from vsexplore.recording.tables import CURVE_COLUMNS
from vsexplore.report.certainty_words import reason

audit = partial(vs.audit, lies="table")
quick_explore = partial(cases.quick_explore, lies="table")


def test_proposition_1_gives_three_fifths_then_five_eighths():
    cot, z = lambda angle: 1 / np.tan(angle), np.array([np.sin(np.pi / 8), np.cos(np.pi / 8)]) / 2
    X = np.array([[10, -10 * cot(np.pi / 12)], [10, 10], [5, -5 * cot(np.pi / 16)], z, z * [-1, 1]])
    result = quick_explore(
        vs.LinearModel([1, 0]),
        X,
        radius=1,
        space=RAW,
        explainer=Rows(range(len(X))),
        alpha=[0.1, 2.5, 7.5, 10],
        sampler=vs.Polytope(40_000),
    )
    curve = result.curve.query("metric == 'max'")
    assert curve["n_released"].tolist() == [5, 3, 2, 0]
    # A 95% interval misses now and then, so the error is held to its whole width.
    errors, widths = abs(curve["value"] - [1, 3 / 5, 5 / 8, 0]), curve["upper"] - curve["lower"]
    assert (errors <= widths).all() and widths.max() < 0.015


@pytest.mark.slow
@pytest.mark.parametrize("d", [2, 3])
def test_a_dense_sphere_approaches_theorem_1(d):
    X = np.random.default_rng(0).normal(size=(6000, d))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    table = X[abs(X[:, 0]) < 0.2][:600]
    model = vs.LinearModel(np.eye(d)[0])
    result = audit(model, table, X[abs(X[:, 0]) > 0.5], 0.3, space=RAW, gaming=False)
    assert result.curve["value"][0] == pytest.approx(
        vs.theory.boundary_certainty(d, 0.5, 0.3), abs=0.025
    )


def known_case(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 2 + seed % 2))
    model = vs.LinearModel(rng.normal(size=X.shape[1]), bias=0.2)
    favourable = model.margin(X) >= 0
    truth, n_kept = rejection_certainty(X, favourable, X[:8], favourable[:8], 0.6, n=6_000_000)
    assert n_kept > 20_000
    return model, X, truth


def audits(seed, shift, n):
    model, X, truth = known_case(seed)
    return [
        audit(model, X, X[:8], 0.6, truth + shift, run, space=RAW).summary["within_kappa"]
        for run in range(n)
    ]


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize(("shift", "within"), [(-0.1, False), (0, None), (0.1, True)])
def test_an_audit_follows_the_truth(shift, within):
    assert audits(0, shift, 1) == [within]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_two_hundred_audits_are_calibrated(seed, monkeypatch):
    skip_the_game(monkeypatch)
    assert audits(seed, -0.002, 200).count(True) <= 10
    assert audits(seed, 0.1, 200).count(True) >= 180


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["margin", "targeted"])
def test_a_recommended_release_is_within_kappa_by_rejection_sampling(strategy):
    model, X = linear_case(200)
    result = quick_explore(
        model,
        X,
        radius=0.5,
        kappa=0.25,
        levels=[0, 30, 60, 90],
        space=RAW,
        strategy=strategy,
        explainer=vs.KMedoids(20),
    )
    release = result.judged
    favourable = model.margin(X) >= 0
    truth, n_kept = rejection_certainty(
        X.to_numpy(),
        favourable,
        release[list(X)].to_numpy(),
        release["decision"] == "accepted",
        0.5,
        n=4_000_000,
    )
    assert result.summary["within_kappa"] is True and n_kept > 5000
    assert truth <= 0.25
    assert result.summary["certainty"][0]["value"] == pytest.approx(truth, abs=0.025)
    if strategy == "targeted":
        assert len(release) > result.summary["n_released_by_margin"]


def test_the_result_keeps_its_contract(device):
    model, X = linear_case()
    result = quick_explore(model, X, radius=[0.3, 0.2], kappa=0.4, device=device.type)
    assert list(result.curve) == CURVE_COLUMNS and len(result.curve) == 3 * 2 * 3
    assert len(result.judged) + len(result.withheld) == 40
    pd.testing.assert_frame_equal(result.judged[list(X)], X.loc[result.judged.index])
    assert ((result.judged["decision"] == "accepted") == (model.margin(result.judged) >= 0)).all()
    again = quick_explore(model, X, radius=[0.2, 0.3], kappa=0.4, device=device.type)
    pd.testing.assert_frame_equal(result.curve, again.curve, check_exact=True)
    assert not result.curve.equals(quick_explore(model, X, radius=[0.2, 0.3], seed=1).curve)


@pytest.mark.slow
def test_work_done_early_by_other_threads_changes_no_table():
    def tables(n_threads):
        before = torch.get_num_threads()
        torch.set_num_threads(n_threads)
        try:
            options = {"applicants": vs.Applicants(True, {"a": "up"}), "sampler": vs.Polytope(500)}
            return quick_explore(*linear_case(300), lies="any", baseline=True, **options).tables
        finally:
            torch.set_num_threads(before)

    alone, together = tables(1), tables(3)
    assert list(alone) == list(together) and {"baseline", "lies"} <= set(alone)
    for name, table in alone.items():
        pd.testing.assert_frame_equal(table, together[name])


@dataclass(frozen=True)
class Scripted:
    """Draws that split every pair of `linear_case` with a chance set by the release's size."""

    chance: dict
    exact: bool = False
    problem: str = ""
    seeds: list = field(default_factory=list)

    def prior(self, model_class):
        return "scripted"

    def sample(self, problem, seed):
        size = len(problem.evidence.points)
        self.seeds.append((size, seed))
        knows = (
            np.arange(2000)
            < 2000 * self.chance[min(self.chance, key=lambda near: abs(near - size))]
        )
        model = linear_case()[0]
        return Draws(
            lambda at: (model.margin(at) >= 0)[:, None] & knows,
            Diagnostics(2000, 2000, problem=self.problem),
        )


def scripted(sampler, **options):
    return quick_explore(*linear_case(), sampler=sampler, space=RAW, **({"check": False} | options))


def test_the_scan_takes_the_first_level_that_passes_and_confirms_it_on_fresh_draws():
    sampler = Scripted({40: 0.9, 29: 0.1, 17: 0.8})
    result = scripted(sampler)
    assert (result.summary["within_kappa"], result.summary["omitted_pct"]) == (True, 30)
    seeds = [seed for size, seed in sampler.seeds if size == len(result.judged)]
    assert len(seeds) == len(set(seeds)) == 2


def test_all_attempts_together_risk_at_most_one_false_pass_in_twenty():
    @dataclass(frozen=True)
    class Flattering(Scripted):
        """Every level looks harmless, and then fails its verdict."""

        def sample(self, problem, seed):
            return Scripted({0: 0.3 * (problem.effort > 1)}).sample(problem, seed)

    result = scripted(Flattering({}), levels=range(0, 80, 5))
    attempts = result.tables["diagnostics"].query("role == 'verdict'")
    assert len(attempts) == 16 and result.summary["within_kappa"] is None
    # The chance of so few split votes, were a pair's certainty as high as its bound.
    risks = binom.cdf(600, 2000, attempts["upper"]) * 2 * result.summary["data"]["n_pairs"]
    assert 0.04 < risks.sum() <= 0.05


@pytest.mark.slow
def test_swaps_publish_more_than_adding_rows_back_alone(monkeypatch):
    """They add a few rows in some runs. In others there is nothing for them to find."""

    def n_released():
        options = {"strategy": "targeted", "explainer": vs.KMedoids(80), "kappa": 0.2}
        runs = (
            quick_explore(*linear_case(seed=2), lies="table", seed=seed, **options)
            for seed in range(10)
        )
        return sum(80 - len(run.withheld) for run in runs)

    skip_the_game(monkeypatch)
    with_swaps = n_released()
    monkeypatch.setattr(targeted, "_SWAP_ROUNDS", 0)
    assert with_swaps > n_released()


def test_bisection_measures_only_the_levels_that_it_visits():
    sampler = Scripted({40: 0.9, 29: 0.1})
    result = scripted(sampler, search="bisection", levels=range(0, 80, 5))
    assert result.curve["omitted_pct"].nunique() == 4 and len(sampler.seeds) == 5
    assert (
        result.summary["omitted_pct"]
        == scripted(sampler, levels=range(0, 80, 5)).summary["omitted_pct"]
    )


def test_a_kappa_out_of_reach_is_said_plainly():
    result = scripted(Scripted({40: 0.9, 17: 0.5}))
    assert result.summary[
        "within_kappa"
    ] is False and "kappa = 0.3 cannot be reached at any level" in repr(result)
    assert result.summary["omitted_pct"] is None and len(result.withheld) == 40
    assert scripted(Scripted({40: 0.9}), search="bisection").summary["within_kappa"] is None


def test_the_answer_is_worded_from_the_stored_record():
    stored = json.loads(json.dumps(scripted(Scripted({40: 0.9, 17: 0.5})).summary["distancing"]))
    assert reason(stored) == stored["reason"] and "is 0.500" in stored["reason"]
    stored["leak"]["value"] = 0.75
    assert "is 0.750" in reason(stored)


def test_a_figure_too_close_to_kappa_is_inconclusive():
    result = scripted(Scripted({40: 0.9, 17: 0.29}))
    assert result.summary["within_kappa"] is None and "more draws" in repr(result)
    assert result.summary["omitted_pct"] is None and len(result.withheld) == 40


@pytest.mark.parametrize(
    ("chance", "within", "most_draws"),
    [(0.276, True, 16_000), (0.324, False, 16_000), (0.302, None, 4000)],
)
def test_a_nearly_settled_level_is_judged_again_on_more_draws(chance, within, most_draws):
    @dataclass(frozen=True)
    class Growing(Scripted):
        def sample(self, problem, seed):
            n, model = round(2000 * problem.effort), linear_case()[0]
            knows = np.arange(n) < n * chance
            return Draws(lambda at: (model.margin(at) >= 0)[:, None] & knows, Diagnostics(n, n))

    result = scripted(Growing({}), levels=[0], lies="any")
    assert result.summary["within_kappa"] is within
    assert result.tables["diagnostics"]["n_draws"].max() == most_draws


def test_failed_diagnostics_are_never_within_kappa():
    sampler = Scripted({40: 0.0}, problem="The chains are stuck.")
    model, X = linear_case()
    for result in (
        scripted(sampler),
        audit(model, X, X[:5], sampler=sampler, space=RAW, check=False),
    ):
        assert result.summary["within_kappa"] is None and "The chains are stuck." in repr(result)


def test_the_check_moves_on_to_the_next_level_that_passes():
    blind, sharp = Scripted({40: 0.0}), Scripted({40: 0.9, 29: 0.29, 17: 0.1}, exact=True)
    result = scripted(blind, check=sharp)
    assert result.summary["omitted_pct"] == 60
    assert [figure["value"] for figure in result.summary["certainty"]] == [0, 0.1]
    assert scripted(blind, check=replace(sharp, chance={40: 0.9})).summary["within_kappa"] is False
    unchecked = scripted(blind)
    assert unchecked.summary["omitted_pct"] == 0 and "it is off" in " ".join(
        unchecked.summary["distancing"]["assumptions"]
    )
    model, X = linear_case()
    assert (
        audit(model, X, X[:40], sampler=blind, check=sharp, space=RAW).summary["within_kappa"]
        is False
    )


@pytest.mark.parametrize(("chance", "is_checked"), [(0.0, True), (0.9, False)])
def test_a_prior_is_named_only_if_its_sampler_drew(chance, is_checked):
    class Second(Scripted):
        def prior(self, model_class):
            return "the check's own"

    check = Second({40: 0.0}, exact=True)
    found = scripted(Scripted({40: chance}), check=check).summary["distancing"]
    said = " ".join(found["assumptions"])
    assert ("the check's own" in said) == is_checked == (found["check"] is not None)
    assert ("No check against the whole version space" in said) != is_checked


def test_retraining_a_network_is_checked_against_the_posterior():
    model, X = linear_case(300)
    result = quick_explore(
        model,
        X,
        model_class=[4],
        sampler=vs.Retrain(100),
        explainer=vs.KMedoids(12),
        kappa=0.9,
        check=vs.Posterior(300),
    )
    assert [figure["sampler"] for figure in result.summary["certainty"]] == [
        "retraining",
        "posterior",
    ]


@pytest.mark.slow
def test_a_targeted_release_of_a_network_uses_the_posterior():
    model, X = linear_case(300)
    result = quick_explore(
        model,
        X,
        model_class=[4],
        strategy="targeted",
        explainer=vs.KMedoids(16),
        kappa=0.2,
        levels=[75],
    )
    assert result.summary["certainty"][0]["sampler"] == "posterior"
    assert result.summary["within_kappa"] is True
    assert len(result.judged) > result.summary["n_released_by_margin"]


def test_repeats_are_pooled_in_the_curve():
    result = quick_explore(*linear_case(), sampler=vs.Polytope(500), repeats=4)
    means = result.tables["repeats"].query("metric == 'mean'").groupby("omitted_pct")["value"]
    # Two repeats may tie on one metric, but hardly on all of them at every level.
    by_repeat = result.tables["repeats"].groupby("repeat")["value"].apply(tuple)
    assert (means.size() == 4).all() and by_repeat.nunique() == 4
    np.testing.assert_allclose(means.mean(), result.curve.query("metric == 'mean'")["value"])


def test_random_removal_withholds_as_many_and_leaks_more():
    result = quick_explore(*linear_case(), baseline=True, explainer=vs.KMedoids(100))
    baseline, last = result.tables["baseline"], "omitted_pct == 60 and metric == 'max'"
    assert baseline["n_released"].equals(result.curve["n_released"])
    assert baseline.query(last)["lower"].item() > result.curve.query(last)["upper"].item()


@pytest.mark.slow
@pytest.mark.parametrize("kappa", [0.3, 0.1])
def test_targeting_withholds_far_fewer_credit_rows(kappa, monkeypatch):
    from vsexplore.models.reference import Logistic, fit_reference

    skip_the_game(monkeypatch)
    credit, ratios = vs.credit_default(), []
    for seed in range(5):
        model = fit_reference(Logistic(), credit, seed)[0]
        options = {"strategy": "targeted", "min_shown": 0, "lies": "table", "baseline": False}
        result = vs.explore(model, credit.X, 0.3, kappa, seed, gaming=False, **options)
        ratios.append(len(result.withheld) / (300 - result.summary["n_released_by_margin"]))
        again = audit(model, credit.X, result.judged, 0.3, kappa, seed + 100)
        assert again.summary["within_kappa"] is True
    assert np.median(ratios) <= 0.6, ratios
