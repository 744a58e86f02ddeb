"""The certainty of invented lies, and whether it is within kappa, against a dense search."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from cases import RAW, Rows, skip_the_game
from truths import best_lies, linear_votes, network_votes

import vsexplore as vs
from vsexplore.certainty.votes import Rho

RADIUS = 0.6


def linear_truth(seed, n_rows=120, n_draws=20_000):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2 + seed % 2))
    model = vs.LinearModel(rng.normal(size=X.shape[1]), bias=0.2)
    rho = linear_votes(X[:7], model.margin(X[:7]) >= 0, n_draws)
    return model, X, best_lies(model.margin, X, rho, RADIUS)


def lie_values(result):
    return result.tables["lies"].set_index("metric")["value"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_linear_lies_match_a_dense_search(seed):
    model, X, truth = linear_truth(seed)
    result = vs.audit(model, X, X[:7], RADIUS, 1, space=RAW, gaming=False)
    assert result.summary["distancing"]["n_could_flip"] == len(truth)
    top = np.sort(truth)[-int(np.ceil(len(truth) / 20)) :].mean()
    np.testing.assert_allclose(lie_values(result), [truth.max(), top, truth.mean()], atol=0.02)
    assert list(result.tables["lies"]) == list(result.curve)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_network_lies_match_a_dense_search(seed):
    X = np.random.default_rng(seed).normal(size=(100, 2 + seed % 2))

    def margin(at):
        return 3 * (at[:, 0] + 0.4 * at[:, 1] ** 2 - 0.3 * at[:, -1] - 0.3)

    truth = best_lies(margin, X, network_votes(X[:7], margin(X[:7]) >= 0, 6), RADIUS, n=600)
    options = {"space": RAW, "model_class": [6], "sampler": vs.Posterior(3000), "gaming": False}
    result = vs.audit(vs.wrap(margin, 1), X, X[:7], RADIUS, 1, **options)
    np.testing.assert_allclose(lie_values(result)[::2], [truth.max(), truth.mean()], atol=0.03)


def answers(task, seed, shift, n):
    """The table is so small that its pairs are far less certain than the best lie."""
    model, X, truth = linear_truth(seed, 24, 100_000 if n > 1 else 20_000)
    options = {"radius": RADIUS, "kappa": truth.max() + shift, "space": RAW, "gaming": False}
    if task == "audit":
        return [
            vs.audit(model, X, X[:7], seed=run, **options).summary["within_kappa"]
            for run in range(n)
        ]
    # Each of these levels keeps all seven rows, so every one is another try at a false pass.
    options |= {"explainer": Rows(range(7)), "levels": [0, 1, 2], "baseline": False}
    return [vs.explore(model, X, seed=run, **options).summary["within_kappa"] for run in range(n)]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["audit", "explore"])
@pytest.mark.parametrize(("shift", "within"), [(-0.05, False), (0, None), (0.1, True)])
def test_the_answer_follows_the_best_lie(task, shift, within):
    assert answers(task, 2, shift, 1) == [within]


@pytest.mark.slow
def test_two_hundred_answers_are_calibrated(monkeypatch):
    skip_the_game(monkeypatch)
    assert answers("audit", 2, -0.002, 200).count(True) <= 10
    assert answers("explore", 2, -0.002, 200).count(True) <= 10
    assert answers("audit", 2, 0.1, 200).count(True) >= 180


@dataclass(frozen=True)
class WithoutWeights(vs.Polytope):
    def sample(self, problem, seed):
        return replace(super().sample(problem, seed), weights=None)


@pytest.mark.slow
@pytest.mark.parametrize("bias", [True, False])
def test_the_shortcut_for_linear_draws_finds_lies_as_certain(bias):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 12)) * np.arange(1, 13)).add_prefix("x")
    X["x0"] = (3 * X["x0"]).round()
    model = vs.LinearModel(rng.normal(size=12) / X.std(), bias=0.2 if bias else None)
    options = {"space": vs.FeatureSpace(steps={"x1": 0.5, "x2": 9}), "gaming": False}
    quick, plain = (
        lie_values(vs.audit(model, X, X[:60], RADIUS, 1, sampler=sampler, **options))
        for sampler in (vs.Polytope(), WithoutWeights())
    )
    assert plain["mean"] > 0.1
    np.testing.assert_allclose(quick, plain, atol=0.005)


def test_shifted_shares_equal_those_of_the_shifted_points():
    rng = np.random.default_rng(0)
    weights, points = rng.normal(size=(6, 1300)), rng.normal(size=(40, 5))
    axes, shifts = np.array([0, 2, 4]), rng.normal(size=(40, 3))
    moved = points[:, None] + shifts[..., None] * np.eye(5)[axes]
    expected = (moved @ weights[:-1] + weights[-1] >= 0).mean(axis=2)
    shares = Rho(vs.Draws(None, None, weights=weights)).shifted(np.arange(40), points, axes, shifts)
    np.testing.assert_allclose(shares, expected, atol=1.1 / 1300)  # a vote may round either way
