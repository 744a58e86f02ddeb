"""Tables and lists as analysts really bring them."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from cases import RAW, applicants, linear_case, quick_explore
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import vsexplore as vs

SIGN = vs.LinearModel([1.0, 0.0], bias=0.0)
ANY_ROWS = {"budget": 1000, "allow_real_rows": True}


def notes(result):
    return " ".join(result.summary["notes"])


def candidates(result):
    """Their labels. Judged rows that do not pass are also listed as withheld."""
    return result.judged.index.union(result.withheld.index)


def test_three_distinct_rows_repeated_give_three_prototypes_and_a_note():
    X = np.tile([[-0.1, 0], [0.1, 0], [3, 1]], (100, 1))
    with pytest.warns(vs.VsexploreWarning):
        result = quick_explore(SIGN, X, explainer=vs.KMedoids(5), space=RAW)
    assert list(candidates(result)) == [0, 1, 2]
    assert "only 3 distinct rows" in notes(result)
    assert set(result.curve["n_pairs"]) == {1}


def test_one_refused_applicant(tmp_path):
    X = np.column_stack([np.linspace(0.1, 5, 50), np.zeros(50)])
    X[0, 0] = -0.05
    result = quick_explore(SIGN, X, explainer=vs.KMedoids(5), space=RAW, gaming=True)
    assert result.summary["within_kappa"] is True and set(result.curve["n_pairs"]) == {1}
    assert "only 1 boundary pair" in " ".join(result.summary["distancing"]["notes"])
    assert "Every row of the release is accepted" in notes(result)
    assert vs.load(result.save(tmp_path)).summary == result.summary


def test_no_refused_applicant_is_not_safe(tmp_path):
    X = abs(np.random.default_rng(0).normal(size=(60, 2)))
    result = quick_explore(SIGN, X, gaming=True, allow_real_rows=True)
    assert (result.verdict, result.summary["obstacle"]) == ("inconclusive", "nobody refused")
    assert result.summary["within_kappa"] is None and "accepts every row" in repr(result)
    assert result.curve["value"].isna().all() and (result.curve["n_pairs"] == 0).all()
    assert not (result.save(tmp_path) / "release.csv").exists()


def test_no_pairs_leaves_kappa_unsettled_and_names_a_radius_that_has_some():
    X = np.array([[-1, 0], [0.234, 0], [3, 1]])
    result = vs.audit(SIGN, X, X[2:], 0.3, space=RAW)
    assert result.summary["within_kappa"] is None and "A radius of 1.24 or more" in repr(result)
    assert vs.audit(SIGN, X, X[2:], 1.24, space=RAW).curve["n_pairs"][0] == 1


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("model_class", ["linear", [4]])
@pytest.mark.parametrize("kind", ["empty", "one class"])
def test_a_release_that_is_empty_or_of_one_class(kind, model_class, tmp_path):
    model, X = linear_case(200)
    release = X[model.margin(X) > 1][: 0 if kind == "empty" else 5]
    sampler = None if model_class == "linear" else vs.Retrain(100)
    measured = vs.audit(model, X, release, model_class=model_class, sampler=sampler)
    assert measured.summary["within_kappa"] is True and len(measured.judged) == len(release)
    result = vs.audit(model, X, release, model_class=model_class, **ANY_ROWS)
    assert result.verdict == "safe" and len(result.release) == len(release)
    assert ("is empty" if kind == "empty" else "is accepted") in notes(result)
    assert len(pd.read_csv(result.save(tmp_path) / "release.csv")) == len(release)


def test_an_empty_release_leaves_the_priors_own_certainty():
    X = np.array([[-0.1, 1], [0.1, 1]])
    assert vs.audit(vs.LinearModel([1, 0]), X, [], space=RAW, radius=0.3).curve["value"][
        0
    ] == pytest.approx(0, abs=0.01)


def test_columns_in_another_order_with_category_and_int64_gaps(tmp_path):
    table, outcome = applicants()
    table = table.astype({"income": "Int64", "housing": "category"})
    table.loc[::7, "income"], table.loc[::11, "housing"] = pd.NA, np.nan
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer(
        (numbers, ["income", "debt ratio"]), (OneHotEncoder(), ["housing"])
    )
    fitted = make_pipeline(prepare, LogisticRegression()).fit(table, outcome)
    model, backwards = vs.wrap(fitted, "repaid", cutoff=0.08), table.iloc[:, ::-1]
    measured = quick_explore(model, backwards, kappa=1)
    result = quick_explore(model, backwards, **ANY_ROWS)
    assert measured.summary["within_kappa"] is True and measured.judged.equals(result.release)
    assert result.verdict == "safe" and result.summary["model"]["assumed_class"] == "linear models"
    assert list(result.release) == ["housing", "debt ratio", "income", "decision"]
    production = np.where(
        fitted.predict_proba(table.loc[result.release.index])[:, 0] < 0.08, "accepted", "refused"
    )
    assert (result.release["decision"] == production).all()
    assert result.release["income"].isna().any() and result.release["housing"].isna().any()
    pd.testing.assert_frame_equal(vs.load(result.save(tmp_path)).release, result.release)


def test_rows_that_differ_only_in_an_immutable_column_are_not_a_pair():
    X = pd.DataFrame({"age": [-0.1, 0.1], "income": [1.0, 1.0]})
    assert vs.audit(SIGN, X, X, 0.3, space=RAW).curve["n_pairs"][0] == 1
    result = vs.audit(SIGN, X, X, 0.3, space=vs.FeatureSpace("none", immutable=["age"]))
    assert result.curve["n_pairs"][0] == 0 and "immutable" in repr(result)


def test_the_same_features_with_opposite_decisions_name_the_rows():
    X = pd.DataFrame({"a": [1, 2, 1], "pd": [0.01, 0.02, 0.5]}, index=["x", "y", "z"])
    with pytest.raises(vs.VsexploreError, match="'x' and 'z' have the same features"):
        vs.explore(vs.Scores("pd", cutoff=0.08, favourable="below"), X)


def test_rounding_that_merges_opposite_rows_names_them():
    model, X = linear_case(100)
    release = pd.DataFrame(
        {"a": [0, 0], "b": 0, "c": 0, "decision": ["accepted", "Refused"]}, index=[7, 8]
    )
    with pytest.raises(vs.VsexploreError, match="7 and 8 have the same features"):
        vs.audit(model, X, release)


def test_a_rounded_row_is_judged_with_the_decision_that_it_states():
    X = np.array([[-0.1, 1], [0.1, 1]])
    release = pd.DataFrame({0: [-0.05, -0.1], 1: [1, 1], "decision": ["accepted", "refused"]})
    result = vs.audit(vs.LinearModel([1, 0]), X, release, 0.3, space=RAW)
    assert result.summary["within_kappa"] is False and result.curve["value"][0] == 1
    assert (result.verdict, result.summary["obstacle"]) == ("unsafe", "wrong decisions")
    assert "does not make on the values shown" in notes(result)
    assert "could copy it" in " ".join(result.summary["distancing"]["notes"])


def test_labels_that_no_linear_model_fits_name_the_rows():
    X = pd.DataFrame({"a": [-1, -0.9, 0.9, 1], "pd": [0.5, 0.0, 0.0, 0.5]}, index=list("wxyz"))
    with pytest.raises(vs.VsexploreError, match=r"'w'.*'z'|'z'.*'w'"):
        vs.audit(vs.Scores("pd", cutoff=0.1, favourable="below"), X, X[["a"]], model_class="linear")


@pytest.mark.slow
def test_rows_published_earlier_count_in_both_tasks():
    model, X = linear_case()
    refused, accepted = vs.boundary_pairs(X, model.margin(X) >= 0, 0.2)
    earlier = X.iloc[[refused[0], accepted[0]]]
    assert vs.audit(model, X, X[:3], space=RAW).summary["within_kappa"] is True
    assert vs.audit(model, X, X[:3], space=RAW, published=earlier).summary["within_kappa"] is False
    result = quick_explore(model, X, space=RAW, published=earlier.to_numpy())
    assert result.summary[
        "within_kappa"
    ] is False and "The cause is the 2 rows published earlier" in repr(result)


def test_an_explanation_that_is_public_already_is_not_offered_again():
    model, X = linear_case()
    first = quick_explore(model, X, kappa=0.5)
    second = quick_explore(model, X, kappa=0.5, published=first.judged[:4])
    assert len(candidates(second)) == 36


def test_scores_identifiers_and_groups_are_never_features():
    table, _ = applicants()
    risk = table["debt ratio"] / 5 - (table["income"] - 50_000) / 1e6
    risk += 0.04 * (table["housing"] == "rent")
    table = table.assign(pd=risk, sex=np.resize(["f", "m"], len(table)), loan_id=range(len(table)))
    model = vs.Scores("PD", cutoff=0.08, favourable="below")
    with pytest.raises(
        vs.VsexploreError, match="'applicant_id', 'loan_id' looks like an identifier"
    ):
        quick_explore(vs.wrap(lambda rows: rows["pd"], favourable=0), table)
    space = vs.FeatureSpace(identifiers=["applicant_id", "loan_id"])
    result = quick_explore(model, table, space=space, groups="sex", model_class="linear", kappa=0.6)
    assert list(result.judged) == ["income", "debt ratio", "housing", "decision"]
    again = vs.audit(
        model,
        table,
        result.judged.drop(columns="decision"),
        0.3,
        0.7,
        space=space,
        groups="sex",
        model_class="linear",
    )
    pd.testing.assert_frame_equal(again.judged, result.judged)


def test_a_row_without_a_score_is_named():
    X = pd.DataFrame({"a": [1.0, np.nan]}, index=["x", "y"])
    with pytest.raises(vs.VsexploreError, match="no score for rows 'y'"):
        vs.explore(vs.LinearModel([1]), X)


def test_repeated_index_labels_and_a_feature_called_decision():
    model, X = linear_case()
    X = X.rename(columns={"a": "decision", "b": "margin"}).set_axis(X.index // 2)
    result = quick_explore(vs.LinearModel(model.weights, model.bias), X, kappa=0.4)
    assert list(result.withheld) == [
        "decision",
        "margin",
        "c",
        "model_decision",
        "vsexplore_margin",
        "reason",
    ]
    assert len(result.judged) + len(result.withheld) == 40


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize(
    "estimator",
    [DecisionTreeClassifier(max_depth=3), lightgbm.LGBMClassifier(n_estimators=8, verbose=-1)],
    ids=["tree", "lightgbm"],
)
def test_clones_fit_the_release_and_differ(estimator):
    _, X = linear_case(300)
    model = vs.wrap(estimator.fit(X, np.where(X["a"] > 0, "yes", "no")), "yes")
    result = vs.audit(model, X, X[:40], 0.4, sampler=vs.Retrain(15), gaming=False)
    assert "clones" in result.summary["model"]["assumed_class"]
    assert result.tables["diagnostics"]["fit_rate"][0] > 0.5
    assert 0.5 < result.tables["agreement"]["within"][0] < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": -1}, "radius"),
        ({"radius": []}, "radius"),
        ({"kappa": 30}, "kappa"),
        ({"seed": 1.5}, "seed"),
        ({"metric": "median"}, "metric"),
        ({"sampler": "polytop"}, "Did you mean 'polytope'"),
        ({"sampler": vs.Polytope}, "sampler"),
        ({"sampler": vs.Posterior()}, "network"),
        ({"strategy": "targeted", "sampler": vs.Retrain()}, "polytope or the posterior"),
        ({"sampler": "posterior", "augmentation": "full_region"}, "out of reach"),
        ({"space": "standard"}, "FeatureSpace"),
        ({"groups": "sex"}, "needs the column 'sex'"),
        ({"groups": np.zeros(3)}, "3 labels"),
        ({"levels": [120]}, "levels"),
        ({"device": "tpu"}, "device"),
        ({"published": np.zeros((2, 5))}, "5 columns"),
    ],
)
def test_bad_arguments_name_their_cause(options, message):
    with pytest.raises(vs.VsexploreError, match=message):
        quick_explore(*linear_case(100), **options)


def test_columns_that_a_function_ignores_are_named():
    model, X = linear_case()
    function = vs.wrap(lambda rows: model.margin(rows), favourable=1)
    result = vs.audit(function, X.assign(defaulted=X.index % 2), X[:0], model_class="linear")
    assert "seems to ignore 'defaulted', which" in notes(result)


def test_a_pipeline_may_take_an_identifier_only_to_drop_it(tmp_path):
    table, outcome = applicants()
    drop = FunctionTransformer(
        lambda rows: rows[["income", "debt ratio", "housing"]].assign(
            housing=rows["housing"] == "own"
        )
    )
    fitted = make_pipeline(drop, DecisionTreeClassifier(max_depth=4, random_state=0)).fit(
        table, outcome
    )
    model, space = vs.wrap(fitted, "repaid", 0.9), vs.FeatureSpace(identifiers=["applicant_id"])
    result = vs.audit(
        model, table, table[:9], kappa=1, space=space, sampler=vs.Retrain(4), cache=tmp_path
    )
    assert list(result.judged) == ["income", "debt ratio", "housing", "decision"]
    with pytest.raises(vs.VsexploreError, match="the model reads it"):
        vs.audit(
            model,
            table,
            table[:9],
            space=vs.FeatureSpace(identifiers=["applicant_id", "income", "debt ratio"]),
        )


@pytest.mark.parametrize(
    "extra",
    [
        {"customer_id": np.arange(600) // 2},
        {"SK_ID_CURR": np.arange(600) * 7},
        {"AccountNo": np.arange(600) * 7},
        {"CUSTOMERID": np.arange(600) * 7},
        {"dossier": np.arange(600)[::-1] + 100_000},
        {"contact": [f"person {i}" for i in range(600)]},
        {"x9": lambda X: (1000 * X["pd"]).round(1)},
        {"Score": lambda X: 850 - 550 * X["pd"]},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_an_exports_identifiers_and_second_scores_are_left_out(extra):
    model, X = linear_case()
    table = X.assign(pd=model.margin(X)).assign(**extra)
    scores = vs.Scores("pd", cutoff=0, favourable="above")
    result = vs.audit(scores, table, [], model_class="linear", gaming=False)
    assert list(result.judged) == ["a", "b", "c", "decision"]
    assert f"neither used nor published: 'pd', {next(iter(extra))!r}" in notes(result)


def test_a_step_keeps_a_column_that_looks_like_an_identifier():
    model, X = linear_case()
    table = X.assign(key=range(600), pd=lambda t: model.margin(X) + (t["key"] - 300) / 300)
    scores = vs.Scores("pd", cutoff=0, favourable="above")
    for steps, is_kept in (({"key": 1e4}, True), ({}, False)):
        options = {"space": vs.FeatureSpace(steps=steps), "model_class": "linear", **ANY_ROWS}
        assert ("key" in vs.audit(scores, table, [], **options).judged) == is_kept


def test_a_lists_other_columns_are_named_as_not_judged():
    model, X = linear_case()
    scored = X.assign(pd=model.margin(X))
    result = vs.audit(model, X, scored[:3], published=scored[3:5], gaming=False)
    assert notes(result).count("were NOT judged") == 2


def test_rounded_rows_of_a_score_column_still_open_the_full_region():
    model, X = linear_case()
    scores, table = vs.Scores("pd", cutoff=0, favourable="above"), X.assign(pd=model.margin(X))
    exact = X[:12].assign(decision=np.where(table["pd"][:12] > 0, "accepted", "refused"))
    options = {"augmentation": "full_region", "model_class": "linear", "gaming": False}
    values = [
        vs.audit(scores, table, rows, 0.3, **options).curve["value"][0]
        for rows in (exact, exact.round(3))
    ]
    assert values[1] == pytest.approx(values[0], abs=0.03)


def test_counts_are_not_taken_for_identifiers():
    model, X = linear_case(200)
    table = X.assign(NumberOfLoans=np.arange(200) % 40, valid=np.arange(200) * 3)
    table["pd"] = model.margin(X) - table["NumberOfLoans"] / 20 + table["valid"] / 300
    result = vs.audit(
        vs.Scores("pd", cutoff=0, favourable="above"), table, [], 1, model_class="linear"
    )
    assert list(result.judged) == ["a", "b", "c", "NumberOfLoans", "valid", "decision"]
