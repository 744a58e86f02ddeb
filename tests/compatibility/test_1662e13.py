"""Programs written against release 1662e13. What it called `safe` is now `within_kappa`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import applicants, linear_case
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import vsexplore as vs

SAVED = Path(__file__).parent / "runs" / "1662e13"


@dataclass(frozen=True)
class Rejection:
    name = "rejection"
    exact = True
    verdict_effort = 3

    def prior(self, model_class):
        return "Gaussian weights"

    def sample(self, problem: vs.Problem, seed: int) -> vs.Draws:
        known: vs.Evidence = problem.evidence
        size = (known.points.shape[1] + 1, round(8000 * problem.effort))
        models = np.random.default_rng(seed).normal(size=size)

        def accepts(points):
            return points @ models[:-1] + models[-1] >= 0

        models = models[:, (accepts(known.points) == known.favourable[:, None]).all(axis=0)]
        n = models.shape[1]
        return vs.Draws(accepts, vs.Diagnostics(n_draws=n, ess=n), weights=models)


@dataclass(frozen=True)
class Furthest:
    n_rows: int

    needs_exact = True

    def search(self, candidates, estimator, verifier):
        assert len(candidates.rows) == len(candidates.points) == len(candidates.favourable)
        kept = np.argsort(np.argsort(-abs(candidates.margins))) < self.n_rows
        estimate = estimator.estimate(kept)
        assert estimate.within and estimate.lower < estimate.value < estimate.upper
        finding = verifier.verify(kept)
        assert finding.is_safe and finding.verdict == "safe"
        return finding


def test_a_sampler_and_a_strategy_of_its_own():
    model, X = linear_case(300)
    options = {"explainer": vs.KMedoids(10), "sampler": Rejection(), "strategy": Furthest(4)}
    result = vs.explore(model, X, 0.3, 0.6, **options)
    assert (result.summary["within_kappa"], len(result.judged), len(result.withheld)) == (
        True,
        4,
        6,
    )
    (lies,) = result.summary["lie_certainty"]
    (audited,) = vs.audit(model, X, result.judged, 0.3, 0.6).summary["lie_certainty"]
    assert (lies["sampler"], audited["sampler"]) == ("rejection", "polytope")
    assert lies["value"] == pytest.approx(audited["value"], abs=0.05)


def test_a_pipeline_with_rules_profiles_and_recorded_decisions(tmp_path):
    table, outcomes = applicants(400)
    features = ["income", "debt ratio", "housing"]
    encoder = make_column_transformer(
        (StandardScaler(), features[:2]), (OneHotEncoder(), features[2:])
    )
    fitted = make_pipeline(encoder, LogisticRegression()).fit(table[features], outcomes)
    is_accepted = fitted.predict_proba(table[features])[:, 0] < 0.15
    space = vs.FeatureSpace(
        steps={"income": 10_000},
        identifiers=["applicant_id"],
        mutable=["income", "debt ratio"],
        directions={"income": "up"},
        limits={"income": (0, None)},
    )
    result = vs.explore(
        vs.wrap(fitted, "repaid", cutoff=0.15),
        table.assign(decided=np.where(is_accepted, "repaid", "default")),
        0.2,
        0.9,
        explainer=vs.KMedoids(8, per_class=True),
        profiles=vs.Profiles(10, {"income": 1000}),
        space=space,
        decisions="decided",
        groups="housing",
        levels=[0, 50],
    )
    assert result.summary["within_kappa"] and result.summary["model"]["decisions_checked"]
    assert list(result.judged) == [*features, "decision"]
    assert len(result.judged) and (result.judged["income"] % 1000 == 0).all()
    pd.testing.assert_frame_equal(vs.load(result.save(tmp_path)).judged, result.judged)


def test_its_saved_run_opens_with_its_figures():
    result = vs.load(SAVED)
    assert (result.verdict, len(result.release), len(result.withheld)) == ("safe", 5, 5)
    assert result.curve["value"].iloc[0] == 0.4745
    assert result.summary["lie_certainty"][0]["value"] == pytest.approx(0.490, abs=5e-4)
    assert "SAFE: 5 of 10 explanations" in repr(result)
