"""Programs written against release 957fd18. What it called `safe` is now `within_kappa`."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import linear_case

import vsexplore as vs
from vsexplore.samplers.base import Diagnostics, Draws, Evidence, Problem, Sampler

SAVED = Path(__file__).parent / "runs" / "957fd18"
REMOVED_COLUMNS = {"pairs_ranked_right"}  # CHANGELOG.md says why


@dataclass(frozen=True)
class Rejection:
    n: int = 60_000

    def prior(self, model_class):
        return f"Gaussian weights, for {model_class}"

    def sample(self, problem: Problem, seed: int) -> Draws:
        evidence: Evidence = problem.evidence
        size = (evidence.points.shape[1] + 1, round(self.n * problem.effort))
        models = np.random.default_rng(seed).normal(size=size)

        def accepts(points):
            return points @ models[:-1] + models[-1] >= 0

        models = models[:, (accepts(evidence.points) == evidence.favourable[:, None]).all(axis=0)]
        return Draws(accepts, Diagnostics(models.shape[1], models.shape[1], None, 1.0, ""))


class FirstRows:
    def __init__(self, k):
        self.k = k

    def select(self, X, seed=0):
        return list(range(self.k))


@pytest.fixture(scope="module")
def result():
    model, X = linear_case(300)
    assert isinstance(Rejection(), Sampler)
    return vs.explore(
        model, X, [0.2, 0.3], 0.6, 1, explainer=FirstRows(8), sampler=Rejection(), levels=[0, 50]
    )


def test_a_sampler_and_an_explainer_of_its_own(result):
    assert result.summary["within_kappa"] is True
    assert sorted([*result.judged.index, *result.withheld.index]) == list(range(1000, 1008))
    own, check = result.summary["certainty"]
    assert (own["sampler"], check["sampler"]) == ("Rejection", "polytope")
    assert own["value"] == pytest.approx(check["value"], abs=0.04)


def test_tables_keep_their_columns_and_the_summary_its_keys(result):
    def keys(node):
        if not isinstance(node, dict):
            return set()
        return {(key, *rest) for key, value in node.items() for rest in {(), *keys(value)}}

    summary = json.loads((SAVED / "summary.json").read_text())
    own = ("format_version", "files", "features", "config", "accuracy", "auc")
    assert {path for path in keys(summary) if not set(own) & set(path)} <= keys(result.summary)
    for name in ("agreement", "baseline", "diagnostics", "gaming", "groups", "pairs", "search"):
        columns = [x for x in pd.read_csv(SAVED / f"{name}.csv") if x not in REMOVED_COLUMNS]
        assert list(result.tables[name])[: len(columns)] == columns
    assert list(result.curve) == list(pd.read_csv(SAVED / "curve.csv"))
    assert {"sweep", "pilot", "verdict", "check"} <= set(result.tables["diagnostics"]["role"])
