"""The certainty of invented lies, and verdicts on it, against a dense search."""

from dataclasses import dataclass

import numpy as np
import pytest
from cases import RAW
from truths import best_lies, linear_votes, network_votes

import vsexplore as vs

RADIUS = 0.6


@dataclass(frozen=True)
class FirstRows:
    k: int

    def select(self, X, seed=0):
        return np.arange(self.k)


def linear_truth(seed, n_rows=120, n_draws=20_000):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2 + seed % 2))
    model = vs.LinearModel(rng.normal(size=X.shape[1]), bias=0.2)
    rho = linear_votes(X[:7], model.margin(X[:7]) >= 0, n_draws)
    return model, X, best_lies(model.margin, X, rho, RADIUS)


def lie_values(result):
    return result.tables["lies"].set_index("metric")["value"]


@pytest.mark.parametrize("seed", range(4))
def test_linear_lies_match_a_dense_search(seed):
    model, X, truth = linear_truth(seed)
    result = vs.audit(model, X, X[:7], RADIUS, 1, space=RAW, gaming=False)
    assert result.summary["data"]["n_could_flip"] == len(truth)
    top = np.sort(truth)[-int(np.ceil(len(truth) / 20)) :].mean()
    np.testing.assert_allclose(lie_values(result), [truth.max(), top, truth.mean()], atol=0.02)
    assert list(result.tables["lies"]) == list(result.curve)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_network_lies_match_a_dense_search(seed):
    X = np.random.default_rng(seed).normal(size=(100, 2 + seed % 2))

    def margin(at):
        return 3 * (at[:, 0] + 0.4 * at[:, 1] ** 2 - 0.3 * at[:, -1] - 0.3)

    truth = best_lies(margin, X, network_votes(X[:7], margin(X[:7]) >= 0, 6), RADIUS, n=600)
    options = {"space": RAW, "model_class": [6], "sampler": vs.Posterior(3000), "gaming": False}
    result = vs.audit(vs.wrap(margin, 1), X, X[:7], RADIUS, 1, **options)
    np.testing.assert_allclose(lie_values(result)[::2], [truth.max(), truth.mean()], atol=0.03)


def verdicts(task, seed, shift, n):
    """The table is so small that its pairs are far less certain than the best lie."""
    model, X, truth = linear_truth(seed, 24, 100_000 if n > 1 else 20_000)
    options = {"radius": RADIUS, "kappa": truth.max() + shift, "space": RAW, "gaming": False}
    if task == "audit":
        return [vs.audit(model, X, X[:7], seed=run, **options).verdict for run in range(n)]
    # Each of these levels keeps all seven rows, so every one is another try at a false safe.
    options |= {"explainer": FirstRows(7), "levels": [0, 1, 2], "baseline": False}
    return [vs.explore(model, X, seed=run, **options).verdict for run in range(n)]


@pytest.mark.parametrize("task", ["audit", "explore"])
@pytest.mark.parametrize(
    ("shift", "verdict"), [(-0.05, "unsafe"), (0, "inconclusive"), (0.1, "safe")]
)
def test_the_verdict_follows_the_best_lie(task, shift, verdict):
    assert verdicts(task, 2, shift, 1) == [verdict]


@pytest.mark.slow
def test_two_hundred_verdicts_are_calibrated():
    assert verdicts("audit", 2, -0.002, 200).count("safe") <= 10
    assert verdicts("explore", 2, -0.002, 200).count("safe") <= 10
    assert verdicts("audit", 2, 0.1, 200).count("safe") >= 180
