"""A result is about the rows that were confirmed, on draws that played no part in any choice."""

from dataclasses import dataclass, replace
from operator import setitem

import numpy as np
import pandas as pd
import pytest
from cases import linear_case

import vsexplore as vs

MODEL, X = linear_case(300)
OPTIONS = {"explainer": vs.KMedoids(30), "sampler": vs.Polytope(500), "gaming": False}


def explore_with(afterwards):
    """Confirms the rows far from the boundary, and then does something else."""

    class Strategy:
        def search(self, candidates, estimator, verifier):
            finding = verifier.verify(abs(candidates.margins) > 1.2)
            assert finding.is_safe
            return afterwards(finding, candidates, verifier) or finding

    return vs.explore(MODEL, X, 0.3, 0.5, strategy=Strategy(), **OPTIONS)


@pytest.fixture(scope="module")
def confirmed():
    return explore_with(lambda *_: None)


def edit_candidates(finding, candidates, verifier):
    candidates.rows.iloc[:] = 0.0
    candidates.points[:] = 0
    candidates.margins[:] *= -1


def override_summary(finding, candidates, verifier):
    finding.details.update(verdict="safe", within_kappa=False, n_released=30, n_judged=30)
    finding.details.update(lie_certainty=[], kappa=0.01)


def swap_estimates(finding, candidates, verifier):
    return replace(finding, estimates=[verifier.estimator.estimate(candidates.margins > 99)])


def clear_estimates(finding, candidates, verifier):
    finding.estimates.clear()


@pytest.mark.parametrize(
    "edit", [edit_candidates, override_summary, swap_estimates, clear_estimates]
)
def test_later_edits_leave_the_result_as_it_was_confirmed(edit, confirmed):
    result = explore_with(edit)
    assert (
        result.summary["within_kappa"] is True
        and (abs(MODEL.margin(result.judged[list(X)])) > 1.2).all()
    )
    assert len(result.judged) > 0
    pd.testing.assert_frame_equal(result.judged, confirmed.judged)
    assert result.summary | {"record": None} == confirmed.summary | {"record": None}


@pytest.mark.parametrize(
    "edit",
    [
        lambda finding, _, __: finding.release.kept.fill(True),
        lambda finding, _, __: finding.release.kept.setflags(write=True),
        lambda finding, _, __: finding.estimates[0].table.fill(0),
    ],
)
def test_a_findings_arrays_cannot_be_written(edit):
    with pytest.raises(ValueError, match=r"read-only|WRITEABLE"):
        explore_with(edit)


def test_the_risk_that_was_spent_cannot_be_taken_back():
    with pytest.raises(AttributeError):
        explore_with(lambda _, __, verifier: setattr(verifier, "attempts", 0))


@pytest.mark.parametrize(
    "edit",
    [
        lambda estimator: setitem(estimator.candidates.rows, "hint", 1.0),
        lambda estimator: setitem(estimator.candidates.rows.iloc, (0, 0), 9.0),
        lambda estimator: estimator.candidates.margins.fill(1),
        lambda estimator: estimator.moves.points.fill(0),
        lambda estimator: estimator.liars.start.fill(0),
    ],
)
def test_editing_the_studys_own_rows_stops_it(edit):
    with pytest.raises(vs.VsexploreError, match="edited the study's rows"):
        explore_with(lambda _, __, verifier: edit(verifier.estimator))


def test_a_confirmed_finding_does_not_vouch_for_another_mask():
    def widen(finding, candidates, verifier):
        return replace(finding, release=replace(finding.release, kept=candidates.margins != 0))

    with pytest.raises(vs.VsexploreError, match=r"verifier\.verify"):
        explore_with(widen)


def test_an_explainer_may_edit_the_points_that_it_is_given():
    class Scaling:
        def __init__(self, scale):
            self.scale = scale

        def select(self, points, seed=0):
            points *= self.scale
            return list(range(6))

    options = OPTIONS | {"levels": [0], "lies": "table", "baseline": False}
    plain, edited = (vs.explore(MODEL, X, **options | {"explainer": Scaling(x)}) for x in (1, 9))
    pd.testing.assert_frame_equal(plain.curve, edited.curve)


@dataclass(frozen=True)
class Noise:
    """Each draw's vote on each point is a coin's toss, so no lie gains anything."""

    exact = True
    pilot_effort = verdict_effort = 1

    def prior(self, model_class):
        return "coin tosses"

    def sample(self, problem, seed):
        waves = 1e4 * np.random.default_rng(seed).normal(size=(X.shape[1], 200))
        return vs.Draws(lambda points: np.sin(points @ waves) > 0, vs.Diagnostics(200, 200))


def test_lies_are_not_chosen_on_the_draws_that_judge_them():
    """A search finds lies that look good by chance. On its own draws their mean gain is about 0.06;
    on other draws it is 0, with a standard error of 0.007."""
    result = vs.audit(MODEL, X, X[:0], 0.5, 1, sampler=Noise(), metric="mean", gaming=False)
    (lies,) = result.summary["lie_certainty"]
    assert result.summary["distancing"]["n_could_flip"] > 40 and abs(lies["value"]) < 0.03
