"""Small problems that several test modules share."""

from collections.abc import Collection
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pandas as pd

import vsexplore as vs
from vsexplore.api import steps
from vsexplore.game.judging import Judgement

RAW = vs.FeatureSpace(scale="none")
QUICK = {"levels": [0, 30, 60], "baseline": False, "gaming": False}


@dataclass(frozen=True)
class Rows:
    """An explainer that picks the given rows, whatever the seed."""

    positions: Collection[int]

    def select(self, X, seed=0):
        return np.array(self.positions)


def linear_case(n=600, seed=0):
    """A linear model and a Gaussian table with plenty of boundary pairs."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"], index=np.arange(n) + 1000)
    return vs.LinearModel({"a": 1.0, "b": -0.5, "c": 0.25}, bias=0.2), X


def quick_explore(model, X, **options):
    defaults = QUICK | {"radius": 0.3, "explainer": vs.KMedoids(40)}
    if "alpha" in options or options.get("strategy", "margin") not in ("margin", "targeted"):
        del defaults["levels"]
    return vs.explore(model, X, **(defaults | options))


@dataclass(frozen=True)
class AllOrNothing:
    """A strategy that publishes every candidate, or none."""

    publishes: bool

    def search(self, candidates, estimator, verifier):
        return verifier.verify(np.full(len(candidates), self.publishes))


def lies_behind(study):
    """The best lies on which the certainty of this study rests. It is a function that runs one."""
    with mock.patch.object(steps, "build_result") as build_result:
        study()
    return build_result.call_args.args[0].measurement.finding.estimates[-1].best


def skip_the_game(monkeypatch):
    """For loops that only measure certainty. The game is left unplayed, so nothing is safe."""

    def undecided(game, kept, risk=None):
        return Judgement(kept, None, 1000.0, 0.0, 1000.0, game.threat.budget, risk)

    monkeypatch.setattr(steps, "judge", undecided)


def applicants(n=800, seed=0):
    """A table as an analyst has it, and outcomes in words."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "applicant_id": [f"A{i:05d}" for i in range(n)],
            "income": rng.normal(50_000, 12_000, n).round(),
            "debt ratio": rng.uniform(0, 1, n).round(3),
            "housing": rng.choice(["own", "rent"], n),
        }
    )
    risk = (
        -2.6
        - (table["income"] - 50_000) / 12_000
        + 2 * table["debt ratio"]
        - (table["housing"] == "own")
    )
    return table, np.where(rng.random(n) < 1 / (1 + np.exp(-risk)), "default", "repaid")


def rejection_certainty(X, favourable, release, labels, radius, n=400_000):
    """The worst pair's certainty among linear models, by brute force and rejection sampling."""
    models = np.random.default_rng(99).normal(size=(n, X.shape[1] + 1))
    for row, label in zip(release, labels, strict=True):
        models = models[(models[:, :-1] @ row + models[:, -1] >= 0) == label]
    rho = np.array([np.mean(models[:, :-1] @ row + models[:, -1] >= 0) for row in X])
    close = np.linalg.norm(X[~favourable][:, None] - X[favourable], axis=-1) < radius
    return (rho[favourable] - rho[~favourable][:, None])[close].max(), len(models)
