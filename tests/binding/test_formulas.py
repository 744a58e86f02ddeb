"""Formulas as they meet a model: inputs that it does not read, and relations left undeclared."""

import numpy as np
import pytest
from cases import quick_explore
from loans import LINEAR, RATIO, STEPS, every_lie, loans
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import vsexplore as vs

SPACE = vs.FeatureSpace(steps=STEPS, derived=RATIO)
READ = ["income", "dti"]
WITHOUT_DEBT = vs.LinearModel({"income": 1e-5, "dti": -0.12}, bias=3.0)


def audit(model, table, space=SPACE, shown=("income", "debt", "dti"), **options):
    options |= {"space": space, "gaming": False, "allow_real_rows": True}
    return vs.audit(model, table, table[list(shown)][:8], 0.4, 1, **options)


def test_an_undeclared_ratio_rules_out_safe_and_gives_its_declaration():
    table = loans(1200, decimals=1)
    result = audit(LINEAR, table, vs.FeatureSpace(steps=STEPS))
    assert result.verdict == "inconclusive" and f"derived={RATIO}" in repr(result)
    for derived in (RATIO, {"dti": None}):
        assert audit(LINEAR, table, vs.FeatureSpace(derived=derived)).verdict == "safe"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["linear", "frame", "array", "tree"])
def test_an_input_that_the_model_does_not_read_is_still_misreported(kind):
    table, model, space = loans(900), WITHOUT_DEBT, SPACE
    labels, steps = model.margin(table) > 0, (StandardScaler(), LogisticRegression())
    if kind == "frame":
        model = vs.wrap(make_pipeline(*steps).fit(table[READ], labels), True)
    elif kind == "tree":
        model = vs.wrap(DecisionTreeClassifier(max_depth=1).fit(table, labels), True)
    elif kind == "array":
        fitted = make_pipeline(*steps).fit(table[READ].to_numpy(), labels)
        model, space = (
            vs.wrap(fitted, True),
            vs.FeatureSpace(features=READ, steps=STEPS, derived=RATIO),
        )
    given = READ if kind == "array" else list(table)
    refused = np.flatnonzero(model.margin(table[given]) < 0)
    expected = sum(model.margin(every_lie(table, row, 0.4)[given]).max() >= 0 for row in refused)
    result = audit(model, table, space)
    assert result.summary["distancing"]["n_could_flip"] == pytest.approx(expected, rel=0.02)
    assert result.verdict == "safe" and "debt" in result.release
    assert "Only a formula reads" in str(result.summary["notes"])


def test_such_an_input_does_not_blur_the_prior():
    table = loans()
    result = audit(WITHOUT_DEBT, table, lies="table")
    # Table pairs are the same if the ratio is simply free to move.
    free = vs.FeatureSpace(steps={"income": 20_000, "dti": 1e6}, derived={"dti": None})
    frozen = vs.FeatureSpace(steps=STEPS | {"debt": 1e9}, derived=RATIO)
    ours, plain = (audit(WITHOUT_DEBT, table, x, lies="table").curve for x in (frozen, free))
    assert (
        ours["n_pairs"].equals(plain["n_pairs"]) and ours["n_pairs"][0] > result.curve["n_pairs"][0]
    )
    np.testing.assert_allclose(ours["value"], plain["value"], atol=0.02)


def test_a_score_that_only_a_formula_reads_is_not_published_as_safe():
    table = loans(1200).assign(points=LINEAR.margin)
    space = vs.FeatureSpace(derived=RATIO, valid="points > -99")
    result = audit(LINEAR, table, space)
    assert result.verdict == "safe" and list(result.release) == [*loans(), "decision"]
    result = audit(LINEAR, table, space, shown=table.columns)
    assert result.verdict == "inconclusive" and "'points'" in result.summary["reason"]


def test_an_identifier_cannot_be_an_input():
    with pytest.raises(vs.VsexploreError, match="'debt' is listed under identifiers"):
        audit(WITHOUT_DEBT, loans(), vs.FeatureSpace(derived=RATIO, identifiers=["debt"]))


def test_rows_that_break_valid_are_listed():
    space = vs.FeatureSpace(derived=RATIO, valid="dti < 90")
    table = loans()
    broken = table.index[table.dti >= 90]
    notes = str(audit(LINEAR, table, space).summary["notes"])
    assert f"{len(broken)} of the table's rows break the rule in valid: {broken[0] + 1}" in notes


def test_anchors_are_refused():
    with pytest.raises(vs.VsexploreError, match="the derived 'dti'"):
        audit(LINEAR, loans(), anchors=True)
    with pytest.raises(vs.VsexploreError, match="the derived 'dti'"):
        vs.coverage(LINEAR, loans(), space=SPACE)


@pytest.mark.slow
def test_the_cache_tells_one_function_from_another(tmp_path):
    def n_pairs(most):
        space = vs.FeatureSpace(derived=RATIO, valid=lambda t: t.debt < most)
        return quick_explore(LINEAR, loans(), space=space, cache=tmp_path).summary["data"][
            "n_pairs"
        ]

    assert n_pairs(1e9) > n_pairs(15_000)
