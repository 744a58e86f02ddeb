import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vsexplore._runtime import CPU, torch_generator
from vsexplore.models.classes import ACTIVATIONS
from vsexplore.samplers.networks.architecture import Architecture
from vsexplore.samplers.networks.penalty import LabelPenalty
from vsexplore.samplers.networks.trajectory import Leapfrog, integrate

shapes = {
    "dims": st.integers(1, 35),
    "hidden": st.lists(st.sampled_from([1, 3, 4, 31, 32, 33, 70]), min_size=1, max_size=3),
    "activation": st.sampled_from(ACTIVATIONS),
    "n_rows": st.sampled_from([1, 5, 32, 33, 70]),
    "n_pairs": st.sampled_from([0, 0, 2, 16, 35]),
}


def scene(dims=3, hidden=(5,), activation="tanh", n_rows=9, n_pairs=0, device=CPU):
    """Random penalty, and the positions and velocities of three chains."""
    generator = torch_generator(0, device)
    rows = torch.randn(n_rows, dims + 1, generator=generator, device=device)
    architecture, n_paired = (
        Architecture((dims, *hidden, 1), activation),
        2 * min(n_pairs, n_rows // 2),
    )
    penalty = LabelPenalty(architecture, rows[:, 1:], rows[:, 0], n_paired)
    return penalty, penalty.prior_draws(3, generator), penalty.prior_draws(3, generator)


def in_double(penalty, position, velocity):
    """Double precision takes the torch path, as a GPU does."""
    penalty = replace(penalty, points=penalty.points.double(), scale=penalty.scale.double())
    return penalty, position.double(), velocity.double()


def penalty_energy(penalty, networks):
    output = penalty.points
    for depth, (weights, biases) in enumerate(penalty.architecture.layers(networks)):
        if depth:
            output = getattr(torch, penalty.architecture.activation)(output)
        output = output @ weights + biases
    paired, alone = (output[..., 0] * penalty.scale).tensor_split([penalty.n_paired], 1)
    return torch.relu(-torch.cat([paired[:, ::2] + paired[:, 1::2], alone], 1)).square().sum(1) / 2


@given(**shapes)
def test_the_push_matches_autograd(dims, hidden, activation, n_rows, n_pairs):
    penalty, position, _ = in_double(*scene(dims, hidden, activation, n_rows, n_pairs))
    energy, gradient = penalty.push(position)
    expected = penalty_energy(penalty, position.requires_grad_())
    torch.testing.assert_close(energy, expected)
    torch.testing.assert_close(gradient, torch.autograd.grad(expected.sum(), position)[0])


@given(**shapes)
def test_the_kernel_follows_the_same_path_as_torch(dims, hidden, activation, n_rows, n_pairs):
    start = scene(dims, hidden, activation, n_rows, n_pairs)
    leapfrog = Leapfrog(step=0.02, softness=0.5, n_stops=2, between=3)
    paths = zip(integrate(*start, leapfrog), integrate(*in_double(*start), leapfrog), strict=True)
    for actual, expected in paths:
        torch.testing.assert_close(actual.double(), expected, rtol=1e-4, atol=1e-4)


def test_without_penalty_long_steps_rotate_exactly(device):
    penalty, position, velocity = scene(device=device)
    absent = LabelPenalty(penalty.architecture, penalty.points, 0 * penalty.scale)
    positions, _, _ = integrate(absent, position, velocity, Leapfrog(0.5, 1.0, 1, 3))
    expected = math.cos(1.5) * position + math.sin(1.5) * velocity
    torch.testing.assert_close(positions[:, -1], expected)


def test_a_trajectory_retraces_itself(device):
    penalty, position, velocity = scene(device=device)
    leapfrog = Leapfrog(0.05, 0.3, 4, 5)
    there, speeds, _ = integrate(penalty, position, velocity, leapfrog)
    back, _, _ = integrate(penalty, there[:, -1], -speeds[:, -1], leapfrog)
    torch.testing.assert_close(back.flip(1), there, rtol=0, atol=1e-4)


def test_small_steps_conserve_energy(device):
    penalty, position, velocity = scene(device=device)
    positions, velocities, energies = integrate(
        penalty, position, velocity, Leapfrog(1e-3, 0.3, 9, 99)
    )
    total = ((positions**2 + velocities**2) / penalty.variance).sum(2) / 2 + energies / 0.3**2
    assert (energies.amax(1) - energies.amin(1)).max() / 0.3**2 > 1
    assert (total - total[:, :1]).abs().max() < 0.01


def test_levelled_penalty_are_equally_stiff_however_far_their_rows():
    points = torch.tensor([[0.0, 0.0], [1.0, -1.0], [200.0, 50.0]])
    penalty = LabelPenalty(Architecture((2, 16, 1)), points, torch.tensor([1.0, -1.0, 1.0]))
    generator = torch_generator(0)
    networks = penalty.prior_draws(2000, generator)
    levelled = penalty.levelled(networks, generator)
    assert levelled.scale.sign().tolist() == [1, -1, 1]
    for clearance in levelled.clearances(networks.requires_grad_()).T:
        (gradient,) = torch.autograd.grad(clearance.sum(), networks, retain_graph=True)
        assert float((gradient**2 @ penalty.variance).mean()) == pytest.approx(1, abs=0.15)
