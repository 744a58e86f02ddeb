import math

import pytest
import torch

from vsexplore.samplers.diagnostics import MAX_RHAT, mixing


def ar1(phi, chains, length, quantities=1):
    generator = torch.Generator().manual_seed(0)
    values = torch.randn(chains, length, quantities, generator=generator, dtype=torch.float64)
    for step in range(1, length):
        values[:, step] = phi * values[:, step - 1] + math.sqrt(1 - phi**2) * values[:, step]
    return values


def ar1_time(phi, length):
    """`length` times the variance of the mean of so many draws."""
    return 1 + 2 * sum((1 - lag / length) * phi**lag for lag in range(1, length))


@pytest.mark.parametrize("phi", [0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize(("chains", "length"), [(20_000, 5), (8000, 12), (1500, 65), (40, 5000)])
def test_ess_of_ar1(phi, chains, length):
    _, ess = mixing(ar1(phi, chains, length))
    assert ess == pytest.approx(chains * length / ar1_time(phi, length), rel=0.08)


@pytest.mark.parametrize("phi", [0, 0.5, 0.9])
def test_rhat_of_ar1(phi):
    between = ar1_time(phi, 10) / 10
    rhat, _ = mixing(ar1(phi, 5000, 20))
    assert rhat == pytest.approx(math.sqrt(0.9 / (1 - between)), rel=0.015)


def test_antithetic_chains_count_no_more_than_their_draws():
    assert mixing(ar1(-0.6, 50, 200))[1] == 10_000


def test_the_worst_quantity_decides():
    slow = ar1(0.9, 100, 400)
    assert mixing(torch.cat([ar1(0, 100, 400, 5), slow], 2)) == pytest.approx(mixing(slow))


def test_thinning_at_random_weakens_the_correlation():
    values = ar1(0.8, 200, 1000)
    kept = torch.rand(200, 1000, generator=torch.Generator().manual_seed(1)) < 0.25
    values[~kept] = 1e6
    time = 1 + 0.25 * (ar1_time(0.8, 1000) - 1)
    assert mixing(values, kept)[1] == pytest.approx(int(kept.sum()) / time, rel=0.08)


def test_frozen_chains_count_once_each():
    rhat, ess = mixing(ar1(0, 30, 1).expand(30, 40, 1))
    assert rhat > 100
    assert 28 < ess <= 30


def test_a_shared_drift_fails():
    assert mixing(ar1(0, 8, 100) + torch.linspace(0, 3, 100)[:, None])[0] > MAX_RHAT


def test_constants_say_nothing_and_nans_fail():
    values = torch.full((3, 7, 2), 0.1, dtype=torch.float64)
    assert mixing(values) == (1, 21)
    assert mixing(values, torch.zeros(3, 7, dtype=torch.bool)) == (math.inf, 0)
    values[1, 2, 0] = math.nan
    assert mixing(values) == (math.inf, 0)


def test_votes_on_a_device(device):
    votes = ar1(0.5, 20, 30, 3) > 0
    assert mixing(votes.to(device)) == pytest.approx(mixing(votes.double()))
