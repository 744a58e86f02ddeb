"""Designs for stand-ins, and the searches that go by the game."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from games import MODEL, SPACE, STEPS, applicants, game_of
from lenders import SIGNS, lender

import vsexplore as vs
from vsexplore.design import search
from vsexplore.design.stand_ins import designs
from vsexplore.explain.match import readers
from vsexplore.report.narrative import passed_over as passed_over_in_words

TABLE = applicants(4000)
KNOWN = {
    "space": vs.FeatureSpace(steps=STEPS, mutable="score"),
    "applicants": vs.Applicants(signs={"score": "up"}),
}
OPEN = {
    "hmeq": {"YOJ": "up", "VALUE": "up", "DEBTINC": "down"},
    "heloc": {"NetFractionRevolvingBurden": "down", "AverageMInFile": "up", "NumInqLast6M": "down"},
}
SMALL = {"explainer": vs.KMedoids(60, per_class=True), "gaming": False}


@cache
def designed(radius, budget=None):
    return vs.explore(MODEL, TABLE, radius, budget=budget, strategy="designed", **KNOWN, **SMALL)


def test_a_design_from_common_sense_follows_the_signs_and_not_the_model():
    game = game_of(TABLE[:300], TABLE, known=vs.Applicants(signs={"debt": "down"}))
    candidates = game.publication.candidates
    choosers, _ = readers(game.publication.population, candidates, 0)
    made = dict(designs(game, choosers, 30))
    by_debt = replace(
        choosers, favourable=TABLE.debt.iloc[choosers.rows].to_numpy() < TABLE.debt.quantile(0.7)
    )
    assert by_debt.match(made[0]).mean > 0.85 > by_debt.match(made[None]).mean
    assert choosers.match(made[None]).mean > 0.93 > choosers.match(made[0]).mean
    rows = candidates[made[0]]
    assert rows.rows.debt[rows.favourable].max() < rows.rows.debt[~rows.favourable].min()


def test_a_design_is_true_blended_and_passes_an_audit():
    result = designed(0.1)
    summary, release = result.summary, result.release
    assert result.verdict == "safe" and summary["within_kappa"] is None and result.curve.empty
    assert summary["tempted"]["upper"] <= 20 < summary["tempted"]["ceiling"]
    assert ((MODEL.margin(release) >= 0) == (release.decision == "accepted")).all()
    assert release.decision.value_counts().min() >= 3 and len(release) <= 30
    assert summary["privacy"]["blend"] == 10 and summary["signs_to_declare"] is None
    assert vs.audit(MODEL, TABLE, release, 0.1, budget=20, **KNOWN).verdict == "safe"


@pytest.mark.slow
def test_the_frontier_shows_the_dial_and_a_larger_budget_buys_a_better_match():
    tight, loose = designed(0.1), designed(0.1, 1000)
    # Nothing passes a budget of 0, so every design is tried.
    every, tried = (
        x.tables["frontier"].query("kind == 'designed'") for x in (designed(0.1, 0), tight)
    )
    few, real = every[every.n_decisions == 0], every[every.n_decisions.isna()]
    assert few.match.max() < real.match.min() and few.leak.max() < real.leak.min()
    passed_over = tried.iloc[: tried.chosen.argmax()]
    assert set(passed_over.fate) <= {"leak too high", "bound too high"}
    assert (passed_over.upper.fillna(passed_over.leak) > 20).all() and len(passed_over)
    assert "Of the marks above the one that was judged" in passed_over_in_words(tried)
    assert not (passed_over.upper <= tight.summary["budget"]).any()
    assert tried.chosen.iloc[-1] and list(tried.match) == list(every.match[: len(tried)])
    assert (
        loose.summary["match"]["mean"] > every.match.max() - 0.02 > tight.summary["match"]["mean"]
    )


@pytest.mark.slow
def test_where_nothing_passes_it_gives_a_radius_that_does_and_the_signs_to_paste():
    table, options = applicants(2000), {"strategy": "designed", "space": SPACE, **SMALL}
    result = vs.explore(MODEL, table, 0.3, **options)
    summary = result.summary
    assert (result.verdict, len(result.release)) == ("unsafe", 0) and len(result.judged) >= 6
    assert summary["signs_to_declare"] == {"income": "up", "debt": "down", "score": "up"}
    assert f"vs.Applicants(signs={summary['signs_to_declare']!r})" in repr(result)
    radius = summary["would_pass"]["radius"]
    assert radius < 0.3 and f"one does is {radius:g}" in repr(result)
    assert vs.explore(MODEL, table, radius, **options).verdict == "safe"


def test_a_design_needs_both_decisions():
    table = TABLE[MODEL.margin(TABLE) > 0][:200]
    with pytest.raises(vs.VsexploreError, match="3 or more rows of each decision"):
        vs.explore(MODEL, table, strategy="designed")


BY_LEVELS = KNOWN | SMALL | {"levels": [0, 50, 100], "allow_real_rows": True, "radius": 0.2}


@pytest.mark.parametrize("how", ["scan", "bisection"])
def test_with_a_budget_the_first_level_that_passes_is_chosen_and_the_bound_pays_for_all(
    how, monkeypatch
):
    risks, judge = [], search.judge_if_hopeful
    monkeypatch.setattr(search, "judge_if_hopeful", lambda *x: risks.append(x[2]) or judge(*x))
    whole = vs.explore(MODEL, TABLE, budget=1000, search=how, **BY_LEVELS)
    assert whole.summary["omitted_pct"] == 0 and whole.summary["within_kappa"] is None
    result = vs.explore(MODEL, TABLE, budget=1, search=how, **BY_LEVELS)
    assert (result.verdict, result.summary["omitted_pct"]) == ("safe", 100)
    assert set(risks) == {0.05 / 3}


def test_a_targeted_search_by_the_game_also_withholds_on_one_side():
    options = BY_LEVELS | {"levels": [50, 90], "strategy": "targeted"}
    result = vs.explore(MODEL, TABLE, budget=1000, **options)
    # One side at 90% would be under min_shown.
    assert sorted(result.tables["frontier"].n_released) == [6, 30, 45, 45]
    assert sorted(result.release.decision.value_counts()) == [15, 30]
    assert (result.verdict, result.summary["strategy"]) == ("safe", "targeted")


@dataclass(frozen=True)
class Furthest:
    forged: object = None

    def search(self, candidates, estimator, verifier):
        ranks = np.argsort(np.argsort(-abs(candidates.margins)))
        sizes = [n for n in (60, 2) if estimator.estimate(ranks < n).within]
        finding = verifier.verify(ranks < sizes[0])
        return self.forged or finding


def test_a_strategy_of_ones_own_is_judged_by_players_who_did_not_guide_it():
    options = KNOWN | SMALL | {"budget": 70, "radius": 0.2, "allow_real_rows": True}
    result = vs.explore(MODEL, TABLE, strategy=Furthest(), **options)
    assert (result.verdict, len(result.release)) == ("safe", 2)
    assert result.summary["data"]["n_examined"] == -(-result.summary["data"]["n_refused"] // 2)
    with pytest.raises(vs.VsexploreError, match="must return a result of verifier"):
        vs.explore(MODEL, TABLE, strategy=Furthest("safe"), **options)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "n_seeds"), [("hmeq", 3), ("heloc", 1)])
def test_a_lenders_logistic_pipeline_gets_a_safe_design_that_explains_well(name, n_seeds, shared):
    model, X, space = lender(name, shared)
    steps = {column: X[column][X[column] >= 0].std() for column in OPEN[name]}
    space, signs = replace(space, mutable=list(steps), steps=steps), SIGNS[name] | OPEN[name]
    known = {"space": space, "applicants": vs.Applicants(signs=signs)}
    options = {"strategy": "designed", "baseline": False, "gaming": False, **known}
    runs = [vs.explore(model, X, 0.15, seed=seed, **options) for seed in range(n_seeds)]
    medoids = vs.explore(model, X, budget=1000, levels=[0], **known).summary["match"]["mean"]
    assert {run.verdict for run in runs} == {"safe"}
    assert np.median([run.summary["match"]["mean"] for run in runs]) >= medoids - 0.05
