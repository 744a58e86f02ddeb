"""Reasons in a study: written beside examples, read from lists, and supplied by the lender."""

import numpy as np
import pandas as pd
import pytest
from cases import linear_case, quick_explore

import vsexplore as vs

MODEL, X = linear_case(200)
WEIGHTS = pd.Series({"a": 1.0, "b": -0.5, "c": 0.25})
FAR = X[abs(MODEL.margin(X)) > 1.5][:10]
LABELLED = vs.FeatureSpace(labels={"a": "Income", "b": "Debts"})
TWO, QUICK = vs.Reasons(2), {"sampler": vs.Polytope(400), "gaming": False, "radius": 0.3}
SCORES = vs.Scores("score", cutoff=0, favourable="at_or_above")


def own_rule(rows, weights=WEIGHTS):
    shortfalls = (X.mean() - rows) * weights
    return [list(row[row > 0].nlargest(2).index) for _, row in shortfalls.iterrows()]


def with_reasons(rows):
    padded = [[*reasons, None, None][:2] for reasons in own_rule(rows)]
    named = pd.DataFrame(padded, rows.index, ["reason_1", "reason_2"])
    return rows.join(named[MODEL.margin(rows) < 0])


def audit(rows, reasons=TWO, model=MODEL, table=X, **options):
    options = QUICK | {"kappa": 0.9, "allow_real_rows": True} | options
    if "budget" in options or getattr(options.get("applicants"), "notice", None):
        del options["sampler"]  # The game alone judges these, and takes no sampler.
    return vs.audit(model, table, rows, reasons=reasons, **options)


def obstacle(rows, reasons=TWO, **options):
    """With a budget that no leak can exceed, so that only the reasons can stand in the way."""
    return audit(rows, reasons, budget=1000, **options).summary["obstacle"]


def leak(result):
    return result.summary["lie_certainty"][0]["value"]


def test_a_list_is_judged_alike_by_name_by_label_and_with_its_reasons_worked_out():
    worked_out, listed = audit(FAR, space=LABELLED), with_reasons(FAR)
    assert worked_out.summary["reasons"] == {"count": 2, "reference": "all", "ordered": True}
    written = listed.replace(LABELLED.labels).fillna("").loc[worked_out.judged.index]
    assert (
        worked_out.judged.drop(columns="decision").to_numpy().tolist()
        == written.to_numpy().tolist()
    )
    for rows in (listed, written.loc[FAR.index].rename(columns={"reason_2": "Reason 2"})):
        result = audit(rows, space=LABELLED)
        assert result.summary["within_kappa"] is True and leak(result) == leak(worked_out)
        assert result.judged.equals(worked_out.judged) and not result.summary["notes"][1:]
    assert leak(worked_out) != leak(audit(FAR, None))


def test_reasons_are_in_doubt_until_it_is_said_how_they_were_made():
    result = audit(with_reasons(FAR), None)
    assert result.summary["within_kappa"] is None and "reasons= says how" in repr(result)
    assert (obstacle(with_reasons(FAR), None), obstacle(with_reasons(FAR))) == ("doubt", None)


def test_reasons_published_earlier_count_in_every_release():
    plain, told = (audit([], published=rows) for rows in (FAR, with_reasons(FAR)))
    assert leak(told) == pytest.approx(leak(audit(FAR)), abs=0.05) and leak(told) != leak(plain)


def test_reasons_published_earlier_count_as_written_though_the_new_rows_show_none():
    plain, told = (audit([], None, published=rows) for rows in (FAR, with_reasons(FAR)))
    assert told.summary["within_kappa"] is True and not told.summary["doubts"]
    assert leak(told) == leak(audit([], published=with_reasons(FAR))) != leak(plain)
    assert "taken as they were written" in " ".join(told.summary["assumptions"])


def test_reasons_that_no_model_can_give_name_their_rows():
    rows = pd.DataFrame({"a": [-3.0, 2.0], "b": [2.0, 9.0], "c": 0.0}, index=["low", "high"])
    with pytest.raises(vs.VsexploreError, match=r"the reasons of rows .*'high'") as error:
        audit(rows.assign(reason_1="a"), vs.Reasons(1))
    assert set(error.value.rows) == {"low", "high"}
    with pytest.raises(vs.VsexploreError, match=r"give row 'low' the reason 'c'"):
        audit(rows[:1].assign(reason_1="c"), vs.Reasons(1, dict.fromkeys(X, 0)))


def test_reasons_that_some_model_gives_but_not_this_one_are_never_safe():
    row = pd.DataFrame({"a": [-3.0], "b": 1.0, "c": 0.0, "reason_1": "b", "reason_2": "a"})
    result = audit(row)
    assert result.summary["within_kappa"] is None and "not the model's largest" in repr(result)
    assert audit(row, vs.Reasons(2, ordered=False)).summary["within_kappa"] is True
    assert (obstacle(row), obstacle(row, vs.Reasons(2, ordered=False))) == ("doubt", None)


def test_an_order_that_is_denied_but_shown_is_in_doubt():
    rows = pd.DataFrame({"a": [-3.0, -1.0], "b": [1.0, 4.0], "c": 0.0})
    result = audit(with_reasons(rows), vs.Reasons(2, ordered=False))
    assert result.summary["within_kappa"] is None and "their order varies" in repr(result)
    assert obstacle(with_reasons(rows), vs.Reasons(2, ordered=False)) == "doubt"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reasons": vs.Reasons(3)}, r"Say vs.Reasons\(2\)"),
        ({"reasons": 2}, "reasons must be like"),
        ({"space": vs.FeatureSpace(labels={"a": "Means", "c": "Means"})}, "shares its label"),
        ({"sampler": "random_init", "check": False}, "cannot honour reasons"),
        (
            {"applicants": vs.Applicants(notice=TWO), "metric": "mean"},
            "a notice or a designed release",
        ),
    ],
)
def test_bad_settings_name_their_cause(options, message):
    with pytest.raises(vs.VsexploreError, match=message):
        audit(with_reasons(FAR), **options)


def test_a_reason_may_not_stand_twice():
    with pytest.raises(vs.VsexploreError, match="the same reason twice"):
        audit(FAR[:1].assign(reason_1="a", reason_2="Income"), space=LABELLED)


def test_the_lenders_own_rule_takes_the_place_of_the_shortfalls():
    ruled = audit(FAR, vs.Reasons(2, rule=own_rule))
    assert ruled.judged.equals(audit(FAR).judged) and leak(ruled) == leak(audit(FAR))
    row = pd.DataFrame({"a": [-3.0], "b": 1.0, "c": 0.0})
    other = audit(row, vs.Reasons(2, rule=lambda rows: [["b", "a", "c"]]))
    assert other.judged.iloc[0, -2:].tolist() == ["b", "a"]
    assert "knows your rule itself" in " ".join(other.summary["assumptions"])


def test_a_rule_that_departs_from_the_shortfalls_is_noted():
    def by_other_weights(rows):
        return own_rule(rows, WEIGHTS * [1, 9, 9])

    for rule, departs in ((own_rule, False), (by_other_weights, True)):
        method = vs.Reasons(2, rule=rule)
        result = audit(FAR, method, applicants="returning")
        assert result.summary["rule_departs"] == departs
        assert ("keep the rule itself private" in " ".join(result.summary["notes"])) == departs
        told = audit([], None, applicants=vs.Applicants(notice=method))
        assert told.summary["rule_departs"] == departs


@pytest.mark.slow
@pytest.mark.parametrize("ordered", [True, False])
def test_a_rule_vouches_only_for_the_reasons_that_it_gives(ordered):
    listed = audit(FAR, vs.Reasons(2, ordered=ordered)).judged
    own, other = (vs.Reasons(2, ordered=ordered, rule=x) for x in (own_rule, always_c))
    assert audit(listed, own).summary["within_kappa"] is True
    result = audit(listed, other)
    assert result.summary["within_kappa"] is None and "not those that your rule" in repr(result)
    assert (obstacle(listed, own), obstacle(listed, other)) == (None, "doubt")
    assert obstacle([], other, published=listed) is None  # an older rule may have given those


def always_c(rows):
    return [["c"]] * len(rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    "form",
    [
        lambda answers: answers.sort_index(),
        lambda answers: answers.sort_index().to_dict(),
        lambda answers: answers.apply(pd.Series).sort_index(),
        lambda answers: answers.reset_index(drop=True),
    ],
    ids=["sorted series", "mapping", "sorted frame", "renumbered"],
)
def test_each_row_gets_its_own_answer_however_a_rule_orders_them(form):
    method = vs.Reasons(2, rule=lambda rows: form(pd.Series(own_rule(rows), rows.index)))
    assert audit(FAR[::-1], method).judged.equals(audit(FAR).judged)


def test_answers_that_may_be_anyones_are_refused():
    rows = FAR[MODEL.margin(FAR) < 0][:2].set_axis([1, 0])
    with pytest.raises(vs.VsexploreError, match="do not say whose each is"):
        audit(rows, vs.Reasons(2, rule=lambda rows: pd.Series(own_rule(rows))))


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("blank", ["", " ", "-", "n/a", "None"])
def test_an_empty_reason_may_be_written_as_people_do(blank):
    assert audit(with_reasons(FAR).fillna(blank)).judged.equals(audit(FAR).judged)


def test_labels_that_differ_only_in_case_are_one_reason():
    space = vs.FeatureSpace(labels={"b": "A"})
    release = audit(FAR, space=space).judged
    assert "A" not in set(release["reason_1"]) | set(release["reason_2"])
    assert audit(release, space=space).judged.equals(release)


@pytest.mark.slow
def test_exported_scores_need_their_reasons_supplied():
    table, options = X.assign(score=MODEL.margin(X)), {"model": SCORES, "model_class": "linear"}
    with pytest.raises(vs.VsexploreError, match="must be supplied"):
        audit(FAR, table=table, **options)
    logged = with_reasons(X).assign(score=table["score"])
    results = [
        audit(with_reasons(FAR), table=table, **options),
        audit(FAR, vs.Reasons(2, rule=own_rule), table=table, **options),
        audit(FAR, table=logged, **options),
    ]
    assert len(set(map(leak, results))) == 1
    assert all(each.judged.equals(audit(FAR).judged) for each in results)
    told = {"applicants": vs.Applicants(notice=TWO), "kappa": 0.1}
    assert audit([], None, table=logged, **options, **told).summary["tempted"]["without"] > 0


def assert_shows_its_reasons(rows):
    refused = rows[rows["decision"] == "refused"]
    assert len(refused)
    assert refused["reason_1"].tolist() == [reasons[0] for reasons in own_rule(refused[list(X)])]
    assert (rows.drop(refused.index)[["reason_1", "reason_2"]] == "").all(axis=None)


@pytest.mark.parametrize("strategy", ["margin", "targeted"])
def test_a_search_by_certainty_shows_reasons_and_counts_them(strategy):
    options = QUICK | {"kappa": 0.45, "reasons": TWO, "explainer": vs.KMedoids(16)}
    result = quick_explore(MODEL, X, strategy=strategy, levels=[0, 75], **options)
    assert result.summary["within_kappa"] is True
    assert_shows_its_reasons(result.judged)
    assert leak(audit(result.judged, seed=1)) == pytest.approx(leak(result), abs=0.07)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["margin", "targeted", "designed"])
def test_a_search_by_the_game_shows_reasons_and_counts_them(strategy):
    options = {"kappa": 0.45, "budget": 1000, "reasons": TWO, "allow_real_rows": True}
    search = {"strategy": strategy, "explainer": vs.KMedoids(16)}
    if strategy == "designed":
        search["max_shown"] = 8
    result = quick_explore(MODEL, X, **search, **options)
    assert result.verdict == "safe"
    assert_shows_its_reasons(result.release)
    added = audit(result.release, **options).summary["tempted"]["added"]
    assert added == result.summary["tempted"]["added"] > 0


@pytest.mark.slow
def test_a_cache_does_not_answer_for_other_reasons(tmp_path):
    methods = [TWO, vs.Reasons(2, ordered=False), vs.Reasons(2, "passing"), None]

    def figures(cache):
        return [leak(audit(FAR, method, table=X[:80], cache=cache)) for method in methods]

    found = figures(tmp_path)
    assert len(set(found)) > 2 and found == figures(None) and list(tmp_path.rglob("*.npz"))


def test_a_notice_has_its_own_rung_and_the_verdict_is_about_what_is_added():
    options = {"applicants": vs.Applicants(notice=TWO), "kappa": 0.1, "gaming": True}
    result = audit([], None, **options)
    summary, untold = result.summary, audit([], None, kappa=0.1).summary
    assert result.verdict == "safe" and summary["tempted"]["upper"] == 0
    assert summary["within_kappa"] is None and summary["distancing"] is None
    assert summary["applicants"]["notice"]["count"] == 2 and summary["applicants"]["returning"]
    wins = result.tables["disclosures"].groupby("disclosure")["wins"].max()
    assert wins["their notice"] == summary["tempted"]["without"] > untold["tempted"]["without"]
    model, table = linear_case(2000)
    near = table[np.abs(model.margin(table)) < 0.5]
    assert audit(near, None, table=table, **options | {"kappa": 0.6}).summary["obstacle"] == "leak"
