"""Training by epochs, against scikit-learn's own `MLPClassifier`."""

import numpy as np
import pytest
import torch
from scipy.stats import ks_2samp
from sklearn.neural_network import MLPClassifier

from vsexplore.core import Evidence, Problem
from vsexplore.models.classes import NetworkClass
from vsexplore.samplers.networks import scikit_sgd
from vsexplore.samplers.networks.architecture import Architecture
from vsexplore.samplers.retrain import Retrain

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RATES = [[0.05, 0.9, 0.5], [0.2, 0.0, 0.0], [0.01, 0.95, 1e-2], [0.1, 0.5, 2.0]]
BATCH_SIZES = np.array([40, 7, 45, 1000])  # of 90 rows, so that most epochs end on a short batch
SEEDS = np.array([0, 100, 200, 2**62])


def peer_of(architecture, **settings):
    activation = architecture.activation.replace("sigmoid", "logistic")
    return MLPClassifier(architecture.widths[1:-1], activation, solver="sgd", **settings)


def flat(peer):
    layers = zip(peer.coefs_, peer.intercepts_, strict=True)
    return np.concatenate([part.ravel() for layer in layers for part in layer])


def trained_by_peer(start, member, points, labels, epochs):
    rate, momentum, alpha = RATES[member]
    peer = peer_of(
        start.architecture,
        learning_rate_init=rate,
        momentum=momentum,
        alpha=alpha,
        batch_size=min(BATCH_SIZES[member], len(points)),
        shuffle=False,
    )
    # A first fit makes its weights, which are then replaced; without an optimiser it is at rest.
    peer.partial_fit(points, labels, classes=[False, True])
    del peer._optimizer
    layers = start.architecture.layers(start.parameters.double().cpu())
    peer.coefs_ = [weights[member].numpy().copy() for weights, _ in layers]
    peer.intercepts_ = [biases[member, 0].numpy().copy() for _, biases in layers]
    for epoch in range(epochs):
        order = scikit_sgd.shuffle(SEEDS[member], epoch, len(points))
        assert sorted(order) == list(range(len(points)))
        peer.partial_fit(points[order], labels[order])
    return flat(peer)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-12)])
@pytest.mark.parametrize(
    "architecture",
    [
        Architecture((10, 100, 1)),
        Architecture((35, 7, 40, 1), "tanh"),
        Architecture((3, 33, 5, 1), "sigmoid"),
        Architecture((4, 1)),
    ],
    ids=str,
)
def test_a_member_follows_scikit_learn(architecture, dtype, tolerance, device):
    """Float32 on a CPU takes the compiled kernel, and all else takes torch."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(90, architecture.widths[0]))
    labels = points[:, 0] * points[:, -1] > 0.2
    rates, inputs, targets = (
        torch.tensor(values, dtype=dtype, device=device) for values in (RATES, points, labels)
    )
    ensemble = scikit_sgd.fresh(architecture, rates, BATCH_SIZES, rng)
    start = ensemble.subset(np.arange(4))
    scikit_sgd.train(ensemble, inputs, targets, 4, SEEDS)
    for member, ours in enumerate(ensemble.parameters.cpu().numpy()):
        theirs = trained_by_peer(start, member, points, labels, 4)
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_initial_weights_are_spread_as_scikit_learns(activation):
    architecture = Architecture((3, 200, 20, 1), activation)
    ours = scikit_sgd.fresh(architecture, torch.zeros(8, 3), np.ones(8), np.random.default_rng(0))
    peers = [
        peer_of(architecture, learning_rate_init=1e-30, max_iter=1, random_state=seed)
        for seed in range(8)
    ]
    theirs = np.array([flat(peer.fit(np.eye(3), [0, 1, 1])) for peer in peers])
    layers = (architecture.layers(each) for each in (ours.parameters, torch.tensor(theirs)))
    for own, other in zip(*layers, strict=True):
        for part in (0, 1):
            assert ks_2samp(own[part].ravel(), other[part].ravel()).pvalue > 0.001


def test_the_defaults_are_scikit_learns():
    peer = MLPClassifier()
    assert (peer.learning_rate_init, peer.momentum, peer.alpha) == scikit_sgd.DEFAULTS[:3]


def test_an_unfiltered_ensemble_votes_as_scikit_learns_networks_do():
    """Stopped half-trained, where the votes depend on the speed of learning and on the scale."""
    rng = np.random.default_rng(0)
    points, probes = rng.normal(size=(250, 3)) * [6, 0.3, 1], rng.normal(size=(300, 3))
    labels = points @ [0.2, 3, 1] > 0
    posed = Problem(Evidence(points, labels), NetworkClass((16,)), np.zeros((0, 2, 3)))
    draws = Retrain(400, "init", epochs=30, keep_misfits=True).sample(posed, 0)
    peers = [
        peer_of(Architecture((3, 16, 1)), max_iter=30, random_state=seed).fit(points, labels)
        for seed in range(40)
    ]
    accuracy = (draws.accepts(points) == labels[:, None]).mean(axis=0)
    assert ks_2samp(accuracy, [peer.score(points, labels) for peer in peers]).pvalue > 0.01
    rho = np.mean([peer.predict(probes) for peer in peers], axis=0)
    # Sampling alone leaves a mean gap of about 0.06.
    assert np.abs(draws.accepts(probes).mean(axis=1) - rho).mean() < 0.1
