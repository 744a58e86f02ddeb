"""A budget on the newly tempted, against a dense search on models drawn by rejection."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from cases import RAW, Rows, linear_case, quick_explore

import vsexplore as vs
from vsexplore.api import study
from vsexplore.distancing import criteria
from vsexplore.distancing.disclosures import Disclosures

X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["a", "b"])
MODEL = vs.LinearModel({"a": 1.0, "b": 0.5}, bias=0.2)
SHOWN = np.flatnonzero(abs(abs(MODEL.margin(X)) - 0.9) < 0.1)[:5]
RADIUS, KAPPA = 0.6, 0.25
KNOWING = vs.Applicants(returning=True, signs={"a": "up", "b": "up"})


def fitting(models, points, favourable):
    return models[:, ((points @ models[:2] + models[2] >= 0) == favourable[:, None]).all(axis=0)]


@dataclass(frozen=True)
class Rejection:
    """As the polytope, but so quick that hundreds of studies take seconds."""

    exact, cheap, verdict_effort, honours = True, True, 4, ("comparisons",)

    def prior(self, model_class):
        return "Gaussian"

    def sample(self, problem, seed):
        known, n = problem.evidence, round(500 * problem.effort)
        models = np.random.default_rng(seed).normal(size=(3, 20 * n))
        if known.comparisons:
            models[:2] = abs(models[:2])
        models = fitting(models, known.points, known.favourable)[:, :n]
        return vs.Draws(
            lambda at: at @ models[:2] + models[2] >= 0, vs.Diagnostics(*[models.shape[1]] * 2)
        )


@cache
def truly_tempted(n_shown):
    """For each refused row: whether some working lie gains more than kappa."""
    points, margins = X.to_numpy(), MODEL.margin(X)
    models = np.random.default_rng(9).normal(size=(3, 600_000)).astype(np.float32)
    models[:2] = abs(models[:2])
    models = fitting(models, points[SHOWN[:n_shown]], margins[SHOWN[:n_shown]] >= 0)[:, :60_000]
    angles, tempted = np.linspace(-1.2, 2.2, 100), []
    for row in points[margins < 0]:
        lies = row + 0.9999 * RADIUS * np.column_stack([np.cos(angles), np.sin(angles)])
        lies = lies.clip(points.min(axis=0), points.max(axis=0)).astype(np.float32)
        lies = lies[lies @ [1, 0.5] + 0.2 >= 0]
        refusing = models[:, row @ models[:2] + models[2] < 0] if len(lies) else models
        tempted.append((lies @ refusing[:2] >= -refusing[2]).mean(axis=1).max(initial=0) > KAPPA)
    return np.array(tempted)


def true_count():
    return 1000 * (truly_tempted(len(SHOWN)) & ~truly_tempted(0)).mean()


def judged(task, budget, seed=0, **options):
    options = {"applicants": KNOWING, "space": RAW, "gaming": False, "budget": budget} | options
    if task == "audit":
        return vs.audit(MODEL, X, X.iloc[SHOWN], RADIUS, KAPPA, seed, **options)
    options |= {"explainer": Rows(SHOWN), "levels": [0], "baseline": False}
    return vs.explore(MODEL, X, RADIUS, KAPPA, seed, **options)


def test_the_count_matches_a_dense_search():
    result = judged("audit", 500)
    found, without = result.summary["tempted"], 1000 * truly_tempted(0).mean()
    assert result.verdict == "safe" and result.summary["data"]["n_pairs"] == 0
    assert true_count() > 50 and without > 20
    assert found["lower"] <= true_count() <= found["upper"] < 1.4 * true_count()
    assert found["added"] == pytest.approx(true_count(), abs=25)
    assert found["without"] == pytest.approx(without, abs=40)
    assert judged("audit", true_count() / 2).verdict == "unsafe"


def test_an_unsafe_study_reports_the_count_of_the_full_search():
    result = judged("explore", 1, sampler=vs.Polytope(8000))
    assert result.verdict == "unsafe" and len(result.tables["diagnostics"]) == 2
    assert result.summary["tempted"]["added"] == result.tables["tempted"]["added"].item()
    assert result.summary["tempted"]["upper"] >= true_count()


@pytest.mark.slow
@pytest.mark.parametrize(("task", "share"), [("audit", 0.999), ("explore", 0.999), ("audit", 1.75)])
def test_a_budget_just_too_small_is_seldom_met_and_an_ample_one_is(task, share, monkeypatch):
    monkeypatch.setattr(study, "disclosures", lambda *_, **__: Disclosures())
    budget = share * true_count()
    n_safe = sum(
        judged(task, budget, seed, sampler=Rejection()).verdict == "safe" for seed in range(200)
    )
    print(f"{task} at {share} of the true count: {n_safe} of 200 safe")
    assert n_safe <= 10 if share < 1 else n_safe >= 180


def test_a_sample_of_applicants_is_scaled_and_drawn_afresh_for_the_verdict(monkeypatch):
    monkeypatch.setattr(criteria.Budget, "n_examined", 100)
    examined = []

    class Twice:
        def search(self, candidates, estimator, verifier):
            everything = np.ones(len(candidates), dtype=bool)
            findings = [verifier.verify(everything) for _ in range(2)]
            seen = [estimator.estimate(everything), *(each.estimates[0] for each in findings)]
            examined.extend(tuple(each.best.liars.examined) for each in seen)
            return findings[-1]

    summary = judged("explore", 900, sampler=Rejection(), strategy=Twice()).summary
    assert len(set(examined)) == 3 and summary["data"]["n_examined"] == len(examined[0]) == 100
    assert summary["tempted"]["lower"] < true_count() < summary["tempted"]["upper"]
    whole = judged("audit", None, sampler=Rejection()).summary["data"]["n_could_flip"]
    assert summary["data"]["n_could_flip"] == pytest.approx(whole, rel=0.4)
    assert "A random 100 of the" in " ".join(summary["assumptions"])


@pytest.mark.parametrize("lies", ["any", "table"])
def test_an_empty_release_adds_exactly_nothing(lies):
    options = {"applicants": KNOWING, "published": X.iloc[SHOWN], "lies": lies, "gaming": False}
    result = vs.audit(
        MODEL, X, [], RADIUS, KAPPA, budget=0, sampler=Rejection(), space=RAW, **options
    )
    found = result.summary["tempted"]
    assert result.verdict == "safe" and found["added"] == found["upper"] == 0 < found["without"]


def test_exported_scores_earn_no_credit_for_lies_that_may_not_have_worked():
    scores, table = vs.Scores("s", cutoff=0, favourable="above"), X.assign(s=MODEL.margin(X))
    options = {"applicants": KNOWING, "sampler": Rejection(), "model_class": "linear", "space": RAW}
    result = vs.audit(
        scores, table, X.iloc[SHOWN], RADIUS, KAPPA, budget=1000, gaming=False, **options
    )
    assert result.summary["tempted"]["upper"] >= 1000 * truly_tempted(len(SHOWN)).mean()


@pytest.mark.parametrize("options", [{"kappa": 0.55}, {"budget": 80}], ids=["max", "budget"])
def test_a_targeted_release_holds_for_returning_applicants(options):
    model, table = linear_case(300)
    options = options | {"applicants": "returning", "sampler": vs.Polytope(1000)}
    result = quick_explore(
        model, table, strategy="targeted", explainer=vs.KMedoids(20), levels=[0, 75], **options
    )
    assert len(result.release) > (result.summary["n_released_by_margin"] or 0)
    again = vs.audit(model, table, result.release, 0.3, seed=1, gaming=False, **options)
    assert again.verdict != "unsafe"


def test_an_audit_that_is_left_open_is_judged_again_on_more_draws():
    few = vs.Polytope(100)
    clear = judged("audit", 1000, sampler=few)
    # The first try has the same draws under any budget, so the middle of its bounds is open.
    first = clear.summary["tempted"]
    close = judged("audit", (first["lower"] + first["upper"]) / 2, sampler=few)
    n_draws = [each.tables["diagnostics"]["n_draws"].tolist() for each in (clear, close)]
    assert n_draws[1] == [n_draws[0][0], 4 * n_draws[0][0]] and len(n_draws[0]) == 1


@pytest.mark.parametrize("strategy", ["margin", "designed"])
def test_work_done_early_by_other_threads_changes_no_table(strategy):
    def tables(n_threads):
        before = torch.get_num_threads()
        torch.set_num_threads(n_threads)
        try:
            options = {"strategy": strategy, "explainer": vs.KMedoids(30), "levels": [0, 40, 70]}
            options |= {"sampler": Rejection(), "space": RAW, "max_shown": 6}
            return vs.explore(MODEL, X, 0.3, budget=50, applicants=KNOWING, **options).tables
        finally:
            torch.set_num_threads(before)

    alone, together = tables(1), tables(3)
    assert list(alone) == list(together) and "disclosures" in alone
    for name, table in alone.items():
        pd.testing.assert_frame_equal(table, together[name])
