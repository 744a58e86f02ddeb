"""The verdict on a list, against leaks that are worked out here."""

import numpy as np
import pandas as pd
import pytest
from games import (
    MODEL,
    SIGNS,
    SPACE,
    STEPS,
    WEIGHTS,
    applicants,
    game_of,
    judged,
    true_ceiling,
    with_refused,
)
from loans import boosted, loans
from scipy.spatial.distance import cdist

import vsexplore as vs

TABLE = applicants()
MARGINS = MODEL.margin(TABLE)
FAR = pd.concat([TABLE[MARGINS > 2][:4], TABLE[MARGINS < -1][:4]])


def test_rows_that_pin_the_boundary_down_give_away_everyone_in_reach():
    summary = judged(TABLE[:400]).summary
    counts, truth = summary["tempted"], true_ceiling(TABLE, 0.3)
    assert counts["ceiling"] == pytest.approx(truth) and counts["without"] == 0
    assert 0.95 * truth < counts["added"] <= truth + 1e-3 < counts["upper"]
    assert (summary["verdict"], summary["obstacle"], summary["within_kappa"]) == (
        "unsafe",
        "leak",
        None,
    )


@pytest.mark.parametrize("known", [None, SIGNS])
def test_an_empty_release_adds_exactly_nothing(known):
    result = judged([], applicants=known, budget=0)
    counts = result.summary["tempted"]
    assert (result.verdict, counts["added"], counts["lower"], counts["upper"]) == ("safe", 0, 0, 0)
    assert (counts["without"] > 100) == (known is not None)  # Only declared signs help this side.


def test_the_budget_is_twenty_unless_given_and_certainty_gives_no_verdict():
    result = vs.audit(MODEL, TABLE, FAR, space=SPACE, allow_real_rows=True)
    assert result.summary["within_kappa"] is True and result.summary["budget"] == 20
    assert (result.verdict, len(result.release), len(result.judged)) == ("unsafe", 0, 8)
    assert result.summary["tempted"] == judged(FAR).summary["tempted"]


def test_the_verdict_goes_by_no_option_of_the_measurement_nor_by_the_rows_order():
    usual = judged(FAR)
    measure = {"sampler": vs.Polytope(10), "lies": "table", "applicants": "returning"}
    assert judged(FAR[::-1], budget=None, **measure).summary["tempted"] == usual.summary["tempted"]
    other = judged(FAR[::-1], applicants="returning", gaming=True)
    assert other.summary["tempted"] == usual.summary["tempted"]
    assert {*other.tables} - {*usual.tables} == {"gaming", "disclosures"}


@pytest.mark.parametrize("seed", range(3))
def test_a_reader_of_the_nearest_example_gains_no_more_than_is_reported(seed):
    unit, rows = TABLE.std(ddof=0).to_numpy(), applicants(30, seed + 1)
    is_accepted = MODEL.margin(rows) >= 0
    good, bad = (rows[side].to_numpy() / unit for side in (is_accepted, ~is_accepted))
    refused = TABLE[MARGINS < 0].to_numpy() / unit

    def looks_accepted(points):
        return cdist(points, good).min(axis=1) < cdist(points, bad).min(axis=1)

    way = good[cdist(refused, good).argmin(axis=1)] - bad[cdist(refused, bad).argmin(axis=1)]
    lies = refused + 0.299 * way / np.linalg.norm(way, axis=1, keepdims=True)
    tries = looks_accepted(lies) & ~looks_accepted(refused)
    wins = tries & (MODEL.margin(pd.DataFrame(lies * unit, columns=TABLE.columns)) >= 0)
    result = judged(rows, space=vs.FeatureSpace())
    ours = result.tables["attackers"].query("kind == 'reader' and kappa == 0.3").iloc[0]
    assert ours.wins - 0.3 * ours.tries >= 1000 * (wins - 0.3 * tries).mean() - 3
    assert result.summary["tempted"]["added"] >= 1000 * wins.mean() > 20


@pytest.mark.parametrize("n_columns", [2, 10])
@pytest.mark.parametrize("accepted", [True, False])
def test_rows_of_one_decision_that_lie_on_the_boundary_give_it_away(n_columns, accepted):
    rng = np.random.default_rng(0)
    table, weights = rng.normal(size=(2000, n_columns)), rng.normal(size=n_columns)
    model = vs.LinearModel(weights, (0.5 if accepted else -0.5) * np.linalg.norm(weights))
    margins = model.margin(table)
    rows = table[np.argsort(np.where((margins >= 0) == accepted, np.abs(margins), np.inf))[:30]]
    counts = judged(rows, table, model, 0.1, space=vs.FeatureSpace()).summary["tempted"]
    assert counts["added"] > 0.7 * counts["ceiling"] > 30


@pytest.mark.parametrize("signs", [None, {"score": "up"}])
def test_further_columns_to_lie_about_hide_no_leak(signs):
    flags = pd.DataFrame(np.random.default_rng(0).random((len(TABLE), 4)) < 0.5).add_prefix("flag")
    table = TABLE.join(flags)
    model = vs.LinearModel(dict(zip(table, [*WEIGHTS, *[0.002] * 4], strict=True)), MODEL.bias)
    options = {"model": model, "radius": 0.1, "applicants": vs.Applicants(signs=signs)}
    few, many = (
        judged(table[:40], table, space=vs.FeatureSpace(mutable=names), **options).summary["leak"]
        for names in (["income", "debt"], ["income", "debt", *flags])
    )
    assert many["value"] > 0.8 * few["value"] > 20


@pytest.mark.parametrize("seed", range(3))
def test_examples_that_lie_evenly_on_each_side_show_a_reader_the_boundary_between_them(seed):
    table = applicants(seed=seed)
    rows = table[abs(abs(MODEL.margin(table)) - 0.8) < 0.1][:30]
    contest = game_of(rows, table, known=SIGNS).play(np.ones(30, dtype=bool), quick=True).contest
    midway = ["midway" in way.name for way in contest.played]
    tries, wins = (counts[midway, 0] for counts in contest.counts)
    best = (wins - 0.3 * tries).argmax()
    assert wins[best] > 0.5 * tries[best]
    assert 1000 * wins[best] / contest.n_players > 0.4 * true_ceiling(table, 0.3)


def test_a_mistyped_published_row_hides_no_leak():
    mistyped = TABLE[:60].assign(decision=np.where(MARGINS[:60] < 0, "refused", "accepted"))
    mistyped.loc[int(MARGINS[:60].argmin()), "income"] = 50_000_000
    clean, found = (judged(x, radius=0.1).summary["leak"]["value"] for x in (TABLE[:60], mistyped))
    assert found > 0.85 * clean > 40


def test_a_stricter_kappa_never_turns_a_list_safe():
    leaks = [
        judged(TABLE[:300], applicants=SIGNS, kappa=x).summary["leak"] for x in (0.01, 0.3, 0.7)
    ]
    assert leaks[0]["value"] >= leaks[1]["value"] >= leaks[2]["value"] > 100


def test_a_budget_above_the_ceiling_says_that_nothing_could_have_failed():
    loose, tight = (judged(TABLE[:100], budget=budget) for budget in (1000, 20))
    assert loose.verdict == "safe" and "nothing could have failed" in repr(loose)
    assert "nothing could have failed" not in repr(tight)


def test_few_refused_rows_give_a_wide_bound():
    accepted = TABLE[MARGINS >= 0]
    result = judged(FAR, pd.concat([accepted, TABLE[MARGINS < -1][:8]]))
    counts = result.summary["tempted"]
    # Clopper and Pearson's limit for none of eight, at a risk of 1%, is 438.
    assert counts["added"] == 0 and counts["upper"] == pytest.approx(438, abs=90)
    assert (result.verdict, result.summary["obstacle"]) == ("inconclusive", "undecided")


def test_a_table_that_nobody_is_refused_in_is_inconclusive(tmp_path):
    result = judged(FAR[:4], TABLE[MARGINS >= 0], gaming=True)
    assert (result.verdict, result.summary["obstacle"]) == ("inconclusive", "nobody refused")
    assert "nobody to play" in (result.save(tmp_path) / "report.html").read_text()


def test_a_yes_or_no_answer_that_the_examples_show_to_matter_leaks():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"income": rng.normal(50, 10, 900), "self_employed": rng.random(900) < 0.5}
    )
    model = vs.LinearModel({"income": 0.05, "self_employed": -3.0}, bias=-1.8)
    rows = table[np.abs(model.margin(table)) > 0.9].groupby("self_employed").head(4)
    refused = table[model.margin(table) < 0]
    by_ticking = 1000 * np.mean(model.margin(refused.assign(self_employed=False)) >= 0)
    open_, verified = (
        judged(rows, table, model, space=vs.FeatureSpace(immutable=names))
        for names in ([], ["self_employed"])
    )
    assert open_.summary["tempted"]["added"] > 0.95 * by_ticking > 700
    assert verified.summary["tempted"]["ceiling"] < 100
    assert "Taken as verified: self_employed." in repr(verified)


@pytest.mark.slow
@pytest.mark.parametrize("space", [SPACE, vs.FeatureSpace(), vs.FeatureSpace("minmax")])
@pytest.mark.parametrize("typo", [50_000_000, -5_000_000, 500_000])
def test_one_mistyped_cell_changes_neither_the_leak_nor_the_match_by_much(space, typo):
    rows, mistyped = applicants(30, 1), TABLE.copy()
    mistyped.loc[int(np.argmax(MARGINS * np.sign(typo))), "income"] = typo
    clean, found = (judged(rows, x, space=space).summary for x in (TABLE, mistyped))
    assert found["tempted"]["added"] == pytest.approx(clean["tempted"]["added"], rel=0.1)
    assert found["match"]["mean"] == pytest.approx(clean["match"]["mean"], abs=0.01)


def test_one_fraction_in_a_count_does_not_freeze_it():
    table = TABLE.assign(late=np.random.default_rng(0).poisson(1.5, len(TABLE)) * 1.0)
    mistyped = table.assign(late=table.late.mask(table.index == 0, 1.5))
    model, space = (
        vs.LinearModel({"income": 1e-5, "late": -1}, 1.6),
        vs.FeatureSpace(mutable="late"),
    )
    clean, found = (judged([], x, model, space=space).summary["tempted"] for x in (table, mistyped))
    assert found["ceiling"] == pytest.approx(clean["ceiling"], abs=5) and clean["ceiling"] > 500


def test_the_rows_published_earlier_count_against_the_budget():
    old, new = TABLE[:200], TABLE[200:220]
    whole, added = judged(pd.concat([old, new])), judged(new, published=old)
    counts = added.summary["tempted"]
    assert (added.verdict, added.summary["obstacle"]) == ("unsafe", "known already")
    assert counts["added"] >= whole.summary["tempted"]["added"] and counts["without"] == 0
    assert counts["earlier"] == judged(old).summary["tempted"]["added"]
    assert (
        counts["new"] == pytest.approx(counts["added"] - counts["earlier"]) and counts["new"] < 20
    )


def test_misleading_earlier_rows_hide_no_leak():
    decoys = TABLE[300:400].assign(decision=np.where(MARGINS[300:400] < 0, "accepted", "refused"))
    alone, beside = judged(TABLE[:60]), judged(TABLE[:60], published=decoys)
    assert beside.summary["tempted"]["added"] >= alone.summary["tempted"]["added"] > 200


def test_reasons_never_make_a_list_safer_for_those_who_skip_them():
    plain, explained = judged(FAR), judged(FAR, reasons=vs.Reasons(2))
    assert explained.summary["tempted"]["added"] >= plain.summary["tempted"]["added"] > 20


def test_reasons_alone_can_leak():
    rows, space = TABLE[MARGINS < 0][:4], vs.FeatureSpace(steps=STEPS, mutable="score")
    plain, explained = (judged(rows, reasons=x, space=space).summary for x in (None, vs.Reasons(3)))
    assert explained["tempted"]["added"] > 2 * plain["tempted"]["added"]
    assert explained["attacker"]["read"] == "the release, with reasons"


def test_an_example_at_the_edge_of_a_rule_shows_readers_who_should_lie():
    model = vs.wrap(lambda rows: (rows.debt <= 17_000) & (rows.income > 30_000), True)
    rows = pd.DataFrame({"income": 90_000, "debt": [17_000, 9_000], "score": 500})
    space = vs.FeatureSpace(
        steps=STEPS, mutable="debt", directions={"debt": "down"}, features=STEPS
    )
    summary = judged(rows, model=model, space=space, model_class="trees").summary
    assert (summary["attacker"]["kind"], summary["attacker"]["wins_without"]) == ("reader", 0)
    assert summary["tempted"]["added"] == pytest.approx(summary["tempted"]["ceiling"], rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("budget", [1000, None])
@pytest.mark.parametrize("reasons", [vs.Reasons(2), None])
def test_an_older_models_rows_and_reasons_are_no_dead_end(budget, reasons):
    older = vs.LinearModel({"income": 1e-5, "debt": -4e-4, "score": -0.01}, 12.0)
    public = judged(TABLE[:40], model=older, reasons=vs.Reasons(2), budget=1000).release
    again = public[list(TABLE)][(MODEL.margin(public) >= 0) != (public.decision == "accepted")][:1]
    result = judged(pd.concat([FAR, again]), published=public, reasons=reasons, budget=budget)
    summary = result.summary
    assert summary["doubts"] == [] and summary["n_misstated"]["published"] > 5
    assert result.verdict == ("safe" if budget else "unsafe") and summary["within_kappa"] is None


def test_a_list_with_a_wrong_decision_is_unsafe():
    result = judged(
        FAR.assign(decision=["refused", *["accepted"] * 3, *["refused"] * 4]), budget=1000
    )
    assert (result.verdict, result.summary["obstacle"]) == ("unsafe", "wrong decisions")


def test_an_audit_of_our_own_profiles_has_no_doubt_and_the_same_leak():
    options = {"space": SPACE, "budget": 1000}
    made = vs.explore(
        MODEL, TABLE, 0.3, explainer=vs.KMedoids(20), profiles=vs.Profiles(), **options
    )
    again = vs.audit(MODEL, TABLE, made.release, 0.3, **options)
    assert (made.verdict, again.verdict, again.summary["doubts"]) == ("safe", "safe", [])
    assert again.summary["tempted"]["added"] == made.summary["tempted"]["added"]


def test_anchors_count_where_they_are_published():
    plain, anchored = (judged(FAR, augmentation=x) for x in (None, vs.Anchors(5)))
    assert anchored.summary["tempted"]["added"] >= plain.summary["tempted"]["added"]
    assert "the release, with what they imply" in set(anchored.tables["attackers"]["read"])


@pytest.mark.parametrize("as_chance", [False, True])
def test_exported_scores_are_judged_by_a_faithful_imitation(as_chance):
    scores = vs.Scores("pd", cutoff=0.5 * as_chance, favourable="below")
    table = TABLE.assign(pd=1 / (1 + np.exp(MARGINS)) if as_chance else -MARGINS)
    exported = judged(TABLE[:40], table, scores, model_class="linear").summary
    assert exported["tempted"] == pytest.approx(judged(TABLE[:40]).summary["tempted"], abs=5)
    assert "imitates them" in " ".join(exported["assumptions"])


def test_scores_that_cannot_be_imitated_count_against_the_release():
    noisy = TABLE.assign(pd=-MARGINS + np.random.default_rng(0).normal(0, 0.3, len(TABLE)))
    scores = vs.Scores("pd", cutoff=0, favourable="below")
    result = judged(FAR, noisy, scores, budget=900)
    assert (result.verdict, result.summary["obstacle"]) == ("inconclusive", "scores")
    assert judged([], noisy, scores).summary["tempted"]["upper"] == 0


def test_exported_decisions_with_few_refusals_are_not_imitated_by_accepting_everyone():
    table = applicants(4000)
    decided = table.assign(ok=(MODEL.margin(table) > -1.9) * 1.0)
    result = judged(table[:40], decided, vs.Scores("ok", cutoff=0.5, favourable="above"))
    assert result.summary["obstacle"] == "scores"


def test_many_rows_give_a_booster_away_too():
    table = loans(1200).drop(columns="dti").assign(dti=loans(1200, seed=1)["dti"])
    counts = judged(table[:400], table, boosted(table), space=vs.FeatureSpace()).summary["tempted"]
    assert counts["added"] > 0.7 * counts["ceiling"] > 100


def test_the_tables_agree_with_the_summary():
    groups = np.where(TABLE.score > 650, "high", "low")
    result = judged(applicants(30, 1), applicants=SIGNS, gaming=True, groups=groups)
    counts, ways = result.summary["tempted"], result.tables["attackers"]
    assert counts["added"] == pytest.approx(ways["added"].max())
    assert counts["without"] == pytest.approx(ways.query("kappa == 0.3")["wins_without"].max())
    informed = ways.query("kind == 'informed' and kappa == 0.3").iloc[0]
    played = result.tables["gaming"].query("release == 'this release' and applicant == 'informed'")
    everyone, *parts = played["flipped"]
    assert everyone == pytest.approx(informed.wins * (MARGINS < 0).sum() / 1000, abs=0.51)
    assert sum(parts) == pytest.approx(everyone, abs=1)
    ladder = result.tables["disclosures"].query("applicants == 'informed'")
    assert ladder["wins"].tolist() == [informed.wins_without, informed.wins]
    most = ways.query("kind == 'informed'")["added"].max()
    assert ladder["added"].tolist() == [0, most]
    assert played["added"].iloc[0] == pytest.approx(most * (MARGINS < 0).sum() / 1000, abs=0.51)


def test_a_large_table_is_sampled():
    table = with_refused(12_000, seed=0)
    summary = judged(TABLE[:200], table).summary
    assert summary["data"]["n_examined"] == 5000
    assert summary["tempted"]["ceiling"] == pytest.approx(true_ceiling(table, 0.3), abs=25)
