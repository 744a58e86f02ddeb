import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vsexplore import _kernels
from vsexplore.models.classes import ACTIVATIONS, LinearClass, NetworkClass
from vsexplore.samplers.networks.architecture import Architecture

FUNCTIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
}

widths = st.integers(1, 70)
model_classes = st.builds(LinearClass, st.booleans()) | st.builds(
    NetworkClass, st.lists(widths, min_size=1, max_size=3), st.sampled_from(ACTIVATIONS)
)
architectures = st.builds(Architecture.of, model_classes, widths)


def plain_scores(architecture, member, points):
    """One member's scores, read from its row as the documented layout says."""
    values = iter(member.tolist())
    for depth, width in enumerate(architecture.widths[1:]):
        points = FUNCTIONS[architecture.activation](points) if depth else points
        weights = np.fromiter(values, float, points.shape[1] * width).reshape(-1, width)
        points = points @ weights + (np.fromiter(values, float, width) if architecture.bias else 0)
    assert next(values, None) is None
    return points[:, 0]


def check_votes(architecture, n_members, n_rows, dtype, device):
    rng = np.random.default_rng(0)
    members = rng.normal(size=(n_members, architecture.n_parameters))
    points = rng.normal(size=(n_rows, architecture.widths[0]))
    votes = architecture.accepts(torch.tensor(members, dtype=dtype, device=device), points)
    assert votes.shape == (n_rows, n_members) and votes.dtype == bool
    for member, own in zip(members, votes.T, strict=True):
        scores = plain_scores(architecture, member, points)
        clear = np.abs(scores) > 1e-3
        assert np.array_equal(own[clear], scores[clear] >= 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@given(architecture=architectures, n_members=st.integers(0, 5), n_rows=st.integers(0, 200))
def test_votes_are_the_signs_of_plain_scores(dtype, architecture, n_members, n_rows):
    check_votes(architecture, n_members, n_rows, dtype, "cpu")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_votes_span_many_tiles(dtype, device):
    check_votes(Architecture((11, 32, 1)), 21, 5001, dtype, device)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_zero_accepts_and_nan_does_not(activation, dtype):
    architecture = Architecture((2, 3, 1), activation)
    parameters = torch.zeros(2, architecture.n_parameters, dtype=dtype)
    parameters[0, 0] = torch.nan
    assert architecture.accepts(parameters, np.ones((1, 2))).tolist() == [[False, True]]


@pytest.mark.parametrize("widths", [(2, 1), (2, 3, 1)])
def test_an_overflowing_point_changes_no_other_vote(widths):
    architecture = Architecture(widths)
    points = np.array([[1, 1], [1e300, 1e300], [1, 1]])
    assert architecture.accepts(torch.ones(1, architecture.n_parameters), points)[[0, 2]].all()


def test_points_of_another_width_are_refused():
    with pytest.raises(ValueError, match=r"\(rows, 3\)"):
        Architecture((3, 1)).accepts(torch.zeros(1, 4), np.ones((5, 1)))


@given(architectures)
def test_gradient_is_autograds(architecture):
    random = {"generator": torch.Generator().manual_seed(0), "dtype": torch.float64}
    parameters = torch.randn(3, architecture.n_parameters, **random, requires_grad=True)
    inputs, slopes = torch.randn(7, architecture.widths[0], **random), torch.randn(3, 7, **random)
    (architecture.scores(parameters, inputs) * slopes).sum().backward()
    layers = architecture.layers(parameters.detach())
    outputs = architecture.forward(layers, inputs)
    gradient = architecture.backward(layers, outputs, slopes.unsqueeze(2))
    torch.testing.assert_close(gradient, parameters.grad)


def test_fan_in_follows_the_layout():
    assert Architecture((2, 3, 1)).fan_in().tolist() == [2] * 9 + [3] * 4
    assert Architecture((4, 1), bias=False).fan_in().tolist() == [4] * 4


@pytest.mark.parametrize("impostor", ["coverage/table.csv", "coverage.py"])
def test_kernels_load_beside_a_users_own_coverage(tmp_path, impostor):
    (tmp_path / impostor).parent.mkdir(exist_ok=True)
    (tmp_path / impostor).touch()
    # The package's own file is enough, and spares the seconds that importing torch takes.
    script = f"import runpy; runpy.run_path({_kernels.__file__!r}); import numba, coverage"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
