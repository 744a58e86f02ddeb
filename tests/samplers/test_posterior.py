import itertools
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

from vsexplore._runtime import single_threaded
from vsexplore.core import Evidence, Problem, Sampler
from vsexplore.errors import VsexploreError
from vsexplore.models.classes import LinearClass, NetworkClass
from vsexplore.samplers.networks import hmc, trajectory
from vsexplore.samplers.networks.architecture import Architecture
from vsexplore.samplers.networks.penalty import LabelPenalty
from vsexplore.samplers.networks.posterior import Posterior, _mixing

POINTS = np.array([[-1.0, 0.2], [-0.4, -1.0], [0.1, 1.5], [0.6, 0.1], [1.2, -0.9], [9.0, 4.0]])
LABELS = np.array([False, False, False, True, True, True])
PROBES = np.random.default_rng(0).normal(size=(12, 2, 2))
PROBLEM = Problem(Evidence(POINTS, LABELS), NetworkClass((6,)), PROBES)
ACTIVATE = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
}


def rejection_votes(problem, n_tried):
    """Votes (probes, networks) of those draws from the prior that fit the evidence."""
    rng, evidence = np.random.default_rng(1), problem.evidence
    widths = (2, *problem.model_class.hidden, 1)
    kept = []
    for _ in range(n_tried // 10_000):
        output = np.concatenate([evidence.points, PROBES.reshape(-1, 2)])
        for depth, (fan_in, fan_out) in enumerate(pairwise(widths)):
            layer = rng.normal(scale=fan_in**-0.5, size=(10_000, fan_in + 1, fan_out))
            output = ACTIVATE[problem.model_class.activation](output) if depth else output
            output = output @ layer[:, 1:] + layer[:, :1]
        on_evidence, on_probes = np.split(output[..., 0] >= 0, [len(evidence.points)], axis=1)
        kept.append(on_probes[(on_evidence == evidence.favourable).all(1)])
    return np.concatenate(kept).T


def assert_matches_rejection(problem, n_samples, n_tried):
    draws = Posterior(n_samples).sample(problem, seed=0)
    assert not draws.diagnostics.problem
    ours, theirs = draws.accepts(PROBES.reshape(-1, 2)), rejection_votes(problem, n_tried)
    assert theirs.shape[1] > n_samples / 2
    variance = np.concatenate([ours, theirs], axis=1).var(1)
    error = np.sqrt(variance * (1 / draws.diagnostics.ess + 1 / theirs.shape[1]))
    assert (np.abs(ours.mean(1) - theirs.mean(1)) <= 4 * error).all()


def assert_fits(draws, evidence):
    assert draws.diagnostics.n_draws > 0
    assert (evidence.favourable == draws.accepts(evidence.points).T).all()


def half_space(n_rows, dims, seed=0):
    """Heavy-tailed rows, labelled by their first coordinate, and pairs across that boundary."""
    points = np.random.default_rng(seed).standard_t(2, size=(n_rows + 30, dims))
    probes = np.repeat(points[n_rows:, None], 2, axis=1)
    probes[..., 0] = [-0.1, 0.1]
    return Problem(Evidence(points[:n_rows], points[:n_rows, 0] > 0), NetworkClass((8,)), probes)


@pytest.mark.parametrize("hidden", [(6,), (5, 4)])
def test_rho_matches_rejection_sampling(hidden, device):
    problem = replace(PROBLEM, model_class=NetworkClass(hidden), device=device)
    assert_matches_rejection(problem, n_samples=1000, n_tried=200_000)


@pytest.mark.slow
@pytest.mark.parametrize("activation", ACTIVATE)
@pytest.mark.parametrize("hidden", [(6,), (5, 4)])
def test_rho_matches_rejection_sampling_closely(hidden, activation):
    problem = replace(PROBLEM, model_class=NetworkClass(hidden, activation))
    assert_matches_rejection(problem, n_samples=5000, n_tried=2_000_000)


@pytest.mark.slow
def test_rho_is_right_even_with_steps_that_are_far_too_long(monkeypatch):
    monkeypatch.setattr(hmc, "_TARGET_ACCEPTANCE", 0.4)
    assert_matches_rejection(PROBLEM, n_samples=5000, n_tried=1_000_000)


def test_rho_is_right_on_the_path_that_a_gpu_takes(monkeypatch):
    monkeypatch.setattr(trajectory, "suits_kernels", lambda _: False)
    assert_matches_rejection(PROBLEM, n_samples=500, n_tried=100_000)


@pytest.mark.parametrize("rows", [slice(0), slice(1), slice(3, 6)])
def test_evidence_may_be_empty_or_of_one_class(rows, device):
    problem = replace(PROBLEM, evidence=Evidence(POINTS[rows], LABELS[rows]), device=device)
    assert_matches_rejection(problem, n_samples=1000, n_tried=20_000)


@pytest.mark.slow
def test_the_effective_sample_size_is_not_overstated():
    problem = half_space(60, 4)
    errors, claims = [], []
    for seed in range(30):
        draws = Posterior(250).sample(problem, seed)
        votes = draws.accepts(problem.probes.reshape(-1, 4)).astype(float)
        watched = np.concatenate([votes, votes[1::2] - votes[::2]])
        errors.append(watched.mean(1))
        claims.append(watched.var(1) / draws.diagnostics.ess)
    assert 0.25 < np.var(errors, axis=0, ddof=1).sum() / np.mean(claims, axis=0).sum() < 1


def test_a_run_reaches_its_targets_with_draws_that_fit_every_row():
    problem = half_space(150, 4)
    tolerant = replace(problem.evidence, n_tolerated=100, tolerance=0.5)
    draws = Posterior(200).sample(replace(problem, evidence=tolerant, effort=2), seed=0)
    found = draws.diagnostics
    assert not found.problem
    assert found.rhat <= 1.05
    assert 400 <= found.ess <= found.n_draws <= 1600
    assert draws.accepts(problem.evidence.points).shape == (150, found.n_draws)
    assert_fits(draws, problem.evidence)


def test_rows_that_do_not_push_are_still_honoured(monkeypatch):
    monkeypatch.setattr(
        LabelPenalty, "only", lambda w, _: LabelPenalty(w.architecture, w.points[1:], w.scale[1:])
    )
    assert_matches_rejection(PROBLEM, n_samples=1000, n_tried=100_000)


@pytest.mark.parametrize("effort", [1e-4, 0.1])
def test_a_pilot_is_small(effort):
    found = Posterior().sample(replace(PROBLEM, effort=effort), seed=0).diagnostics
    assert not found.problem
    assert 1000 * effort <= found.ess <= found.n_draws <= 400


@pytest.mark.parametrize("probes", [PROBES[:0], POINTS[None, [0, 3]]])
def test_mixing_is_measured_even_if_no_probe_varies(probes):
    found = Posterior(250).sample(replace(PROBLEM, probes=probes), seed=0).diagnostics
    assert not found.problem
    assert 250 <= found.ess < found.n_draws


def test_diagnostics_see_through_repeats_and_a_chain_that_stays_apart():
    penalty = LabelPenalty(Architecture((2, 6, 1)), torch.tensor(POINTS).float(), torch.ones(6))
    networks = penalty.prior_draws(2000, torch.Generator().manual_seed(0))
    counts = [700, 0, 500, 760, 40]
    rhat, ess = _mixing(penalty, networks, counts, PROBES)
    assert rhat < 1.05
    assert ess > 1200
    assert 100 < _mixing(penalty, networks[:200].repeat_interleave(10, 0), counts, PROBES)[1] < 220
    networks[-40:] = networks[-1]
    assert _mixing(penalty, networks, counts, PROBES)[0] > 1.05


def test_a_spent_budget_is_reported():
    draws = Posterior(budget=0.002).sample(PROBLEM, seed=0)
    assert draws.diagnostics.ess < 1000
    assert "Raise its budget" in draws.diagnostics.problem
    assert_fits(draws, PROBLEM.evidence)


@pytest.mark.parametrize(
    ("points", "hidden"),
    [([[0.0, 0], [0, 0], [1, 1]], 6), ([[-1.0, 0], [0, 0], [1, 0]], 1)],
    ids=["contradiction", "too narrow"],
)
def test_labels_that_no_network_fits_give_no_draws(points, hidden):
    evidence = Evidence(np.array(points), np.array([True, False, True]))
    draws = Posterior().sample(Problem(evidence, NetworkClass((hidden,)), PROBES), seed=0)
    assert "no network" in draws.diagnostics.problem
    assert draws.diagnostics.n_draws == draws.diagnostics.ess == 0
    assert draws.accepts(POINTS).shape == (6, 0)


def test_the_seed_alone_decides_the_draws():
    def votes(seed):
        return Posterior(100).sample(PROBLEM, seed).accepts(PROBES[:, 0])

    with single_threaded():
        alone = votes(3)
        torch.set_num_threads(2)
        assert np.array_equal(votes(3), alone)
    assert not np.array_equal(votes(4), alone)


def test_it_is_an_exact_sampler_of_networks_only():
    assert isinstance(Posterior(), Sampler)
    assert Posterior.exact
    assert "1 / fan-in" in Posterior().prior(NetworkClass())
    with pytest.raises(VsexploreError, match="polytope"):
        Posterior().prior(LinearClass())
    with pytest.raises(VsexploreError, match="polytope"):
        Posterior().sample(replace(PROBLEM, model_class=LinearClass()), seed=0)


@pytest.mark.parametrize("settings", [{"n_samples": 0}, {"n_samples": 1.5}, {"budget": 0}])
def test_bad_settings_are_named(settings):
    with pytest.raises(VsexploreError, match=next(iter(settings))):
        Posterior(**settings)


def test_rho_is_right_when_torch_defaults_to_double_precision():
    torch.set_default_dtype(torch.float64)
    try:
        assert_matches_rejection(PROBLEM, 200, 100_000)
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_group_of_chains_that_never_fits_is_reported(monkeypatch):
    warm_up, calls = hmc.Chains.warm_up, itertools.count()
    monkeypatch.setattr(hmc.Chains, "warm_up", lambda *both: next(calls) > 0 and warm_up(*both))
    diagnostics = Posterior(250).sample(PROBLEM, seed=0).diagnostics
    assert diagnostics.ess >= 250 and "4 of 8 chains never fitted" in diagnostics.problem
