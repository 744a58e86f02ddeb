import copy

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from vsexplore.data.datasets import Dataset
from vsexplore.models import reference
from vsexplore.models.reference import MLP, SVM, Logistic, Tree, fit_reference


@pytest.fixture(scope="module")
def known():
    """Rows far from standard, whose true log-odds of a favourable outcome are known."""
    rng = np.random.default_rng(0)
    standard = rng.normal(size=(5000, 2))
    logit = standard @ [2.0, -1.0] + 1
    outcome = pd.Series(rng.random(5000) > expit(logit)).astype(int)
    return Dataset(
        "known", pd.DataFrame(standard * [1e4, 0.01] + [5e4, 3], columns=["a", "b"]), outcome, None
    ), logit


@pytest.mark.parametrize(
    "recipe", [MLP(steps=600), MLP((8, 8), 600), Logistic(), SVM(), Tree()], ids=str
)
def test_each_model_comes_close_to_the_best_possible(known, recipe, device):
    dataset, logit = known
    state = torch.get_rng_state()
    model, quality = fit_reference(recipe, dataset, device=device)
    assert torch.equal(state, torch.get_rng_state())
    assert np.mean((model.margin(dataset.X) >= 0) == (logit >= 0)) > 0.92
    assert quality["auc"] == pytest.approx(roc_auc_score(1 - dataset.outcome, logit), abs=0.03)
    assert quality["accuracy"] == pytest.approx(expit(abs(logit)).mean(), abs=0.04)


def test_a_model_without_a_bias_is_recovered_from_uncentred_rows():
    rng = np.random.default_rng(0)
    values = rng.normal([2, 1], 1, size=(20_000, 2))
    logit = values @ [1.0, -2.0]
    X = pd.DataFrame(values * [1e4, 0.01], columns=["a", "b"])
    dataset = Dataset("known", X, pd.Series(rng.random(len(X)) > expit(logit)).astype(int), None)
    model, _ = fit_reference(Logistic(bias=False), dataset)
    assert model.bias is None
    assert model.weights * [1e4, 0.01] == pytest.approx([1, -2], rel=0.04)
    model, _ = fit_reference(SVM(bias=False), dataset)
    assert model.bias is None and np.mean((model.margin(X) >= 0) == (logit >= 0)) > 0.98


def test_the_network_follows_autograd_and_torchs_sgd():
    generator = torch.Generator().manual_seed(0)
    ours = reference.dense_network([3, 5, 4, 1])
    for parameter in ours.parameters():
        torch.nn.init.normal_(parameter, std=0.5, generator=generator)
    theirs = copy.deepcopy(ours)
    points, weights = torch.randn(40, 3, generator=generator), torch.linspace(0.5, 2, 40)
    labels, batches = (points[:, 0] > 0).float(), torch.randint(40, (30, 8), generator=generator)
    reference._descend(ours, points, labels, weights, batches)

    sgd = torch.optim.SGD(
        theirs.parameters(), reference.LEARNING_RATE, reference.MOMENTUM, weight_decay=reference.L2
    )
    schedule = torch.optim.lr_scheduler.LinearLR(sgd, 1.0, 0.0, len(batches))
    for batch in batches:
        sgd.zero_grad()
        loss = torch.nn.BCEWithLogitsLoss(weights[batch])
        loss(theirs(points[batch])[:, 0], labels[batch]).backward()
        sgd.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
