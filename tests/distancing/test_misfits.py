"""Networks that miss labels are no version space, and alone they never meet kappa."""

import pytest
from cases import AllOrNothing, linear_case, quick_explore

import vsexplore as vs

MODEL, X = linear_case(300)
UNTRAINED = vs.Retrain(200, "init", epochs=1, keep_misfits=True)
ALONE = {"sampler": UNTRAINED, "model_class": [8], "check": False, "gaming": False}
either_lies = pytest.mark.parametrize("lies", ["any", "table"])


def assert_withheld_for_misfits(result):
    assert result.summary["within_kappa"] is None and result.summary["omitted_pct"] is None
    assert "figures are within" in result.summary["distancing"]["reason"]
    assert "keep_misfits" in result.summary["distancing"]["reason"]


@pytest.mark.slow
@either_lies
def test_an_audit_of_rows_that_give_the_model_away(lies):
    assert_withheld_for_misfits(vs.audit(MODEL, X, X, 0.3, 0.5, lies=lies, **ALONE))
    assert vs.audit(MODEL, X, X, 0.3, 0.5, lies=lies, gaming=False).summary["within_kappa"] is False


@pytest.mark.slow
@either_lies
@pytest.mark.parametrize(
    "how", [{}, {"search": "bisection"}, {"strategy": AllOrNothing(True)}], ids=str
)
def test_no_strategy_finds_a_release_within_kappa(how, lies):
    assert_withheld_for_misfits(quick_explore(MODEL, X, kappa=0.5, lies=lies, **ALONE, **how))


@pytest.mark.slow
def test_a_leak_is_still_reported_but_nothing_is_said_to_pass():
    trained = vs.Retrain(100, steps=200, keep_misfits=True)
    result = vs.audit(MODEL, X, X, lies="table", **ALONE | {"sampler": trained})
    assert result.summary["within_kappa"] is False and result.summary["would_pass"] is None


def test_the_targeted_search_and_the_check_refuse_it():
    with pytest.raises(vs.VsexploreError, match="exact sampler"):
        quick_explore(MODEL, X, strategy="targeted", **ALONE)
    with pytest.raises(vs.VsexploreError, match="exact sampler"):
        quick_explore(MODEL, X, check=UNTRAINED)


def test_a_check_has_the_last_word():
    checked = {"sampler": UNTRAINED, "lies": "table", "gaming": False}
    assert vs.audit(MODEL, X, X, 0.3, 0.5, **checked).summary["within_kappa"] is False
    assert vs.audit(MODEL, X, X[:4], 0.3, 0.5, **checked).summary["within_kappa"] is True


def test_a_check_that_sees_less_evidence_is_not_enough():
    class RowsOnly(vs.Polytope):
        honours = ()

    options = {"sampler": UNTRAINED, "check": RowsOnly(), "lies": "table", "kappa": 0.9}
    assert quick_explore(MODEL, X, **options).summary["within_kappa"] is True
    assert_withheld_for_misfits(quick_explore(MODEL, X, augmentation="full_region", **options))
