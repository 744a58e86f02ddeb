"""A result is about the rows that were confirmed, on draws that played no part in any choice."""

from dataclasses import dataclass, replace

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
    candidates.rows["hint"] = 1.0
    candidates.points[:] = 0
    candidates.margins[:] *= -1


def edit_finding(finding, candidates, verifier):
    vars(finding).update(verdict="unsafe", kept=candidates.margins != 0, kappa=0.01)


@pytest.mark.parametrize("edit", [edit_candidates, edit_finding])
def test_later_edits_leave_the_result_as_it_was_confirmed(edit, confirmed):
    result = explore_with(edit)
    assert (
        result.summary["within_kappa"] is True
        and (abs(MODEL.margin(result.judged[list(X)])) > 1.2).all()
    )
    assert len(result.judged) > 0
    pd.testing.assert_frame_equal(result.judged, confirmed.judged)
    assert result.summary | {"record": None} == confirmed.summary | {"record": None}


def test_a_confirmed_finding_does_not_vouch_for_a_mask_that_changed_since(confirmed):
    class Widening:
        def search(self, candidates, estimator, verifier):
            finding = verifier.verify(kept := abs(candidates.margins) > 1.2)
            kept[:] = True
            return finding

    result = vs.explore(MODEL, X, 0.3, 0.5, strategy=Widening(), **OPTIONS)
    pd.testing.assert_frame_equal(result.judged, confirmed.judged)


def test_a_finding_that_is_forced_to_say_safe_passes_nothing():
    class Forging:
        def search(self, candidates, estimator, verifier):
            finding = verifier.verify(candidates.margins != 0)
            vars(finding)["verdict"] = "safe"
            assert finding.is_safe
            return finding

    result = vs.explore(MODEL, X, 0.3, 0.05, strategy=Forging(), **OPTIONS)
    assert result.summary["within_kappa"] is False


def test_a_copy_of_a_finding_is_refused():
    with pytest.raises(vs.VsexploreError, match=r"verifier\.verify"):
        explore_with(lambda finding, _, __: replace(finding))


def test_a_strategy_is_handed_nothing_that_leads_to_the_studys_rows_or_its_risk():
    class Looking:
        def search(self, candidates, estimator, verifier):
            kept = abs(candidates.margins) > 1.2
            rough, finding = estimator.estimate(kept), verifier.verify(kept)
            assert (list(vars(estimator)), list(vars(verifier))) == (["estimate"], ["verify"])
            assert [type(x) for x in (*rough, *vars(finding).values())] == [*[float] * 3, bool, str]
            return finding

    assert vs.explore(MODEL, X, 0.3, 0.5, strategy=Looking(), **OPTIONS).summary["within_kappa"]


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
