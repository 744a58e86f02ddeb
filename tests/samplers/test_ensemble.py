import itertools
import os
import shutil
import subprocess
import sys
from collections import Counter

import numba
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from torch import nn

from vsexplore._kernels import decorators
from vsexplore._kernels.decorators import kernel
from vsexplore._kernels.lanes import LANES, spread, store
from vsexplore.models.classes import ACTIVATIONS
from vsexplore.samplers.networks.architecture import Architecture
from vsexplore.samplers.networks.ensemble import Ensemble, batches, train, train_with_torch

RATES = [[0.05, 0.9, 1e-4], [0.2, 0.0, 0.0], [0.01, 0.95, 1e-2], [0.1, 0.5, 1e-3]]
BATCH_SIZES = [50, 1, 7, 1000]
SEEDS = np.arange(4)
UNITS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


def setting(architecture, dtype=torch.float32, device="cpu", n_rows=90):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n_rows, architecture.widths[0]))
    rates, inputs, targets = (
        torch.tensor(values, dtype=dtype, device=device)
        for values in (RATES, points, points[:, 0] * points[:, -1] > 0.2)
    )
    return Ensemble.fresh(architecture, rates, np.array(BATCH_SIZES), rng), inputs, targets


def trained_alone(ensemble, member, inputs, targets, schedule):
    """The member's parameters after `torch.optim.SGD` has taken it through these batches."""
    architecture, layers = ensemble.architecture, []
    for weights, biases in architecture.layers(ensemble.parameters.cpu()):
        layer = nn.Linear(*weights.shape[1:], bias=architecture.bias)
        layer.weight = nn.Parameter(weights[member].T.clone())
        if architecture.bias:
            layer.bias = nn.Parameter(biases[member, 0].clone())
        layers += [layer, UNITS[architecture.activation]()]
    network = nn.Sequential(*layers[:-1])
    rate, momentum, l2 = RATES[member]
    optimiser = torch.optim.SGD(network.parameters(), rate, momentum, weight_decay=l2)
    for rows in torch.tensor(schedule.astype(np.int64)):
        optimiser.zero_grad()
        scores = network(inputs.cpu()[rows])[:, 0]
        nn.functional.binary_cross_entropy_with_logits(scores, targets.cpu()[rows]).backward()
        optimiser.step()
    return torch.cat([values.detach().t().flatten() for values in network.parameters()])


@pytest.mark.parametrize(
    ("trainer", "dtype", "tolerance"),
    [
        (train, torch.float32, 1e-5),
        (train_with_torch, torch.float32, 1e-5),
        (train, torch.float64, 1e-12),
    ],
)
@pytest.mark.parametrize(
    "architecture",
    [
        Architecture((11, 32, 1)),
        Architecture((5, 32, 16, 1)),
        Architecture((35, 7, 40, 3, 1), "tanh"),
        Architecture((3, 33, 5, 1), "sigmoid"),
        Architecture((40, 1)),
        Architecture((4, 1), bias=False),
    ],
    ids=str,
)
def test_a_member_follows_torch_sgd(architecture, trainer, dtype, tolerance, device):
    ensemble, inputs, targets = setting(architecture, dtype, device)
    start = ensemble.subset(np.arange(4))
    # Two calls, since momentum must carry over.
    trainer(ensemble, inputs, targets, 25, SEEDS)
    trainer(ensemble, inputs, targets, 15, SEEDS + 10)
    for member, size in enumerate(BATCH_SIZES):
        schedule = np.vstack([batches(member, 90, size, 25), batches(member + 10, 90, size, 15)])
        alone = trained_alone(start, member, inputs, targets, schedule)
        torch.testing.assert_close(ensemble.parameters[member].cpu(), alone, atol=tolerance, rtol=0)


@given(
    widths=st.lists(st.integers(1, 70), min_size=1, max_size=4),
    activation=st.sampled_from(ACTIVATIONS),
    bias=st.booleans(),
    n_rows=st.integers(1, 140),
)
def test_the_kernel_equals_torch(widths, activation, bias, n_rows):
    architecture = Architecture((*widths, 1), activation, bias)
    ensemble, inputs, targets = setting(architecture, n_rows=n_rows)
    twin = ensemble.subset(np.arange(4))
    train(ensemble, inputs, targets, 6, SEEDS)
    train_with_torch(twin, inputs, targets, 6, SEEDS)
    torch.testing.assert_close(ensemble.parameters, twin.parameters)
    torch.testing.assert_close(ensemble.velocity, twin.velocity)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_kernel_equals_torch_where_units_saturate(activation):
    ensemble, inputs, targets = setting(Architecture((3, 8, 1), activation))
    twin = ensemble.subset(np.arange(4))
    train(ensemble, inputs * 300, targets, 1, SEEDS)
    train_with_torch(twin, inputs * 300, targets, 1, SEEDS)
    torch.testing.assert_close(ensemble.parameters, twin.parameters, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("trainer", [train, train_with_torch])
def test_a_diverged_member_harms_no_other(trainer):
    ensemble, inputs, targets = setting(Architecture((3, 5, 40, 6, 1)))
    healthy = ensemble.subset(np.arange(4))
    ensemble.parameters[0] = torch.nan
    trainer(ensemble, inputs, targets, 5, SEEDS)
    trainer(healthy, inputs, targets, 5, SEEDS)
    assert ensemble.parameters[0].isnan().all()
    assert torch.equal(ensemble.parameters[1:], healthy.parameters[1:])


def test_mismatched_arguments_never_reach_the_kernel():
    ensemble, inputs, targets = setting(Architecture((3, 1)))
    with pytest.raises(ValueError, match="one target for each row"):
        train(ensemble, inputs, targets[1:], 1, SEEDS)
    with pytest.raises(ValueError, match="one seed for each member"):
        train(ensemble, inputs, targets, 1, SEEDS[1:])


@given(seed=st.integers(0, 2**63), n_rows=st.integers(1, 50), batch_size=st.integers(1, 60))
def test_every_row_is_seen_once_before_any_is_seen_again(seed, n_rows, batch_size):
    rows = batches(seed, n_rows, batch_size, steps=n_rows)
    assert rows.shape == (n_rows, min(batch_size, n_rows))
    assert (np.sort(rows.reshape(-1, n_rows)) == np.arange(n_rows)).all()


def test_shuffles_are_uniform_and_independent():
    orders = list(itertools.permutations(range(3)))
    along_one_seed = batches(0, 3, 3, 4000)
    across_seeds = np.vstack([batches(seed, 3, 3, 1) for seed in range(4000)])
    for shuffles in (along_one_seed, across_seeds):
        counts = Counter(map(tuple, shuffles.reshape(-1, 6).tolist()))
        assert chisquare([counts[a + b] for a in orders for b in orders]).pvalue > 0.001


def fill(values):
    values[0] = 7


def fill_lanes(matrix):
    store(matrix, 0, 0, spread(7))


def test_lanes_refuse_memory_of_another_type():
    with pytest.raises(TypeError, match="float32"):
        kernel(fill_lanes)(np.zeros((1, LANES)))


def test_kernels_survive_a_damaged_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel(fill)(np.zeros(1))
    files = list(tmp_path.rglob("*.nb?"))
    assert files
    for file in files:
        file.write_bytes(b"damaged")
    kernel(fill)(values := np.zeros(1))
    assert values[0] == 7


def test_kernels_survive_having_nowhere_to_cache():
    homeless = {}
    exec("def fill(values): values[0] = 7", homeless)
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(homeless["fill"])
    kernel(homeless["fill"])(values := np.zeros(1))
    assert values[0] == 7


@pytest.mark.slow
def test_processes_compile_at_once_for_a_processor_without_wide_vectors(tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
    runs = [
        subprocess.Popen([*command, "-k", "kernel_equals_torch"], env=environment) for _ in range(2)
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert list(tmp_path.rglob("*descend*.nbc"))


@pytest.mark.slow
def test_editing_any_file_of_the_kernels_renews_their_cache(tmp_path):
    shutil.copy(decorators.__file__, tmp_path)
    (tmp_path / "outer.py").write_text(
        "from decorators import kernel\nfrom inner import value\n"
        "@kernel\ndef fill(out): out[0] = value()"
    )
    script = "import numpy, outer; outer.fill(out := numpy.zeros(1, int)); print(out[0])"
    for value in (7, 88):
        inner = f"from decorators import routine\n@routine\ndef value(): return {value}"
        (tmp_path / "inner.py").write_text(inner)
        assert int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) == value
