import numpy as np
import pytest
import torch
from scipy import stats

from vsexplore.core import Balls, Evidence, Problem, Sampler
from vsexplore.errors import EmptyVersionSpaceError, VsexploreError
from vsexplore.models.classes import LinearClass, NetworkClass
from vsexplore.samplers.linear import john
from vsexplore.samplers.linear.polytope import Polytope
from vsexplore.samplers.linear.rounded_cone import RoundedCone


def labelled(rows, dims, seed=0):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(rows, dims)), rng.normal(size=dims)
    return points, points @ weights / np.linalg.norm(weights)


def problem_of(evidence, bias=True, **options):
    return Problem(
        evidence, LinearClass(bias), np.empty((0, 2, evidence.points.shape[1])), **options
    )


def rho_by_rejection(evidence, bias, queries):
    models = np.random.default_rng(1).normal(size=(400_000, queries.shape[1] + 1))
    weights, offset = models[:, :-1], models[:, -1:] * bias
    fits = ((weights @ evidence.points.T + offset >= 0) == evidence.favourable).all(1)
    if (balls := evidence.balls) is not None:
        margins = (weights @ balls.centres.T + offset) * np.where(balls.favourable, 1, -1)
        fits &= (margins >= balls.radii * np.sqrt(weights**2 @ balls.free.T)).all(1)
    assert fits.sum() > 1000
    return (weights[fits] @ queries.T + offset[fits] >= 0).mean(0), fits.sum()


def assert_matches_rejection(sampler, evidence, bias=True, **options):
    queries = np.random.default_rng(2).normal(size=(60, evidence.points.shape[1]))
    draws = sampler.sample(problem_of(evidence, bias, **options), 0)
    expected, n_expected = rho_by_rejection(evidence, bias, queries)
    variance = (expected * (1 - expected) + 0.003) * (1 / draws.diagnostics.ess + 1 / n_expected)
    assert not draws.diagnostics.problem
    assert (abs(draws.accepts(queries).mean(1) - expected) < 4 * np.sqrt(variance)).all()


@pytest.fixture
def brief_john(monkeypatch):
    monkeypatch.setattr(john, "_BUDGET", john._BUDGET / 10)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("rows", [0, 1, 8])
def test_votes_match_rejection_sampling(rows, bias, device):
    points, scores = labelled(rows, 3)
    assert_matches_rejection(Polytope(), Evidence(points, scores > 0), bias, device=device)


@pytest.mark.parametrize("favourable", [True, False])
def test_evidence_of_one_class(favourable):
    assert_matches_rejection(Polytope(), Evidence(labelled(10, 3)[0], np.full(10, favourable)))


@pytest.mark.slow
def test_johns_walk_matches_rejection_sampling(brief_john, device):
    points, scores = labelled(6, 2)
    assert_matches_rejection(Polytope(walk="john"), Evidence(points, scores > 0), device=device)


@pytest.mark.slow
@pytest.mark.parametrize("n_facets", [1, 3])
def test_johns_walk_forgets_a_cold_start(n_facets):
    identity = torch.eye(3, dtype=torch.float64)
    rounded = RoundedCone.of(identity[:n_facets], identity)
    start = rounded.from_weights(torch.full((1500, 3), 0.1, dtype=torch.float64))
    draws = john.john_walk(rounded, start, 1, 250, torch.Generator().manual_seed(0))
    w = rounded.to_weights(draws[:, 0]).numpy()
    radius = np.linalg.norm(w, axis=1, keepdims=True)
    assert stats.kstest(np.c_[radius**3, abs(w) / radius], "uniform").pvalue.min() > 1e-4


def test_johns_walk_says_when_it_has_not_mixed(brief_john):
    points, scores = labelled(200, 20)
    diagnostics = (
        Polytope(walk="john").sample(problem_of(Evidence(points, scores > 0)), 0).diagnostics
    )
    assert "did not mix" in diagnostics.problem
    assert "billiard" in diagnostics.problem
    assert diagnostics.ess < 100


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("share_free", [0, 0.6, 1])
def test_balls_match_rejection_sampling(share_free, bias, device):
    points, scores = labelled(4, 3)
    free = np.random.default_rng(0).random(points.shape) < share_free
    evidence = Evidence(points, scores > 0, balls=Balls(points, abs(scores) / 2, scores > 0, free))
    assert_matches_rejection(Polytope(), evidence, bias, device=device)


@pytest.mark.parametrize(
    ("dims", "walk"),
    [(3, "billiard"), (25, "billiard"), pytest.param(4, "john", marks=pytest.mark.slow)],
)
def test_one_ball_leaves_a_spherical_cap(dims, walk, device, monkeypatch):
    monkeypatch.setattr(john, "_BUDGET", john._BUDGET / 4)  # a tenth leaves R-hat near its limit
    # The cap is w[0] >= 0.8, and few planes come close to it.
    centre, accepted = np.eye(dims)[:1], np.array([True])
    balls = Balls(centre, np.array([0.8]), accepted, np.ones((1, dims), bool))
    problem = problem_of(Evidence(centre, accepted, balls=balls), bias=False, device=device)
    draws = Polytope(8000, walk).sample(problem, 0)

    rng = np.random.default_rng(0)
    law = stats.beta((dims - 1) / 2, 0.5)  # of 1 - w[0]²
    sine = np.sqrt(law.ppf(law.cdf(0.36) * rng.random(30_000)))
    sideways = 2 * rng.beta(dims / 2 - 1, dims / 2 - 1, len(sine)) - 1
    slopes = np.array([0.1, 0.2, 0.4, 0.75])
    expected = (slopes[:, None] * np.sqrt(1 - sine**2) + sine * sideways >= 0).mean(1)
    rho = draws.accepts(slopes[:, None] * centre + np.eye(dims)[1]).mean(1)
    assert not draws.diagnostics.problem
    np.testing.assert_allclose(rho, expected, atol=2 / np.sqrt(draws.diagnostics.ess))
    assert rho[-1] == 1


def test_every_draw_fits_every_point_whatever_the_tolerance():
    points, scores = labelled(500, 11)
    evidence = Evidence(points, scores > 0.5, n_tolerated=400, tolerance=0.2)
    draws = Polytope(2000).sample(problem_of(evidence, effort=1.5), 0)
    votes = draws.accepts(points)
    assert votes.shape == (500, 3000)
    assert (votes == evidence.favourable[:, None]).all()
    assert draws.diagnostics.n_draws == 3000
    assert 2100 < draws.diagnostics.ess <= 3000
    assert draws.accepts(points[:0]).shape == (0, 3000)


def test_conflicts_name_the_released_rows():
    points = np.array([[9.0, 9], [0, 0], [1, 1], [0, 1], [1, 0]])
    labels = np.array([True, True, True, False, False])
    with pytest.raises(EmptyVersionSpaceError, match="'b', 'c', 'd', 'e' with room") as caught:
        Polytope().sample(problem_of(Evidence(points[1:], labels[1:], names=list("bcde"))), 0)
    assert caught.value.rows == list("bcde")
    with pytest.raises(EmptyVersionSpaceError, match="augmentation") as caught:
        Polytope().sample(problem_of(Evidence(points[1:], labels[1:], names=["b", "c"])), 0)
    assert caught.value.rows == ["b", "c"]


def test_overlapping_balls_name_their_centres():
    points, labels = np.array([[9.0, 0], [1, 0], [-1, 0]]), np.array([True, True, False])
    balls = Balls(points[1:], np.array([1.2, 1.2]), labels[1:], np.ones((2, 2), bool))
    with pytest.raises(EmptyVersionSpaceError, match="augmentation") as caught:
        Polytope().sample(problem_of(Evidence(points, labels, list("abc"), balls=balls)), 0)
    assert {"b", "c"} <= set(caught.value.rows)


def test_without_a_bias_the_origin_is_always_accepted():
    points = np.array([[1.0, 0], [0, 0]])
    draws = Polytope(50).sample(problem_of(Evidence(points, np.array([True, True])), False), 0)
    assert draws.accepts(points).all()
    with pytest.raises(EmptyVersionSpaceError) as caught:
        Polytope().sample(problem_of(Evidence(points, np.array([True, False]), "ab"), False), 0)
    assert caught.value.rows == ["b"]


def test_settings():
    assert isinstance(Polytope(), Sampler)
    assert "bias" in Polytope().prior(LinearClass())
    assert "bias" not in Polytope().prior(LinearClass(bias=False))
    with pytest.raises(VsexploreError, match="linear models, not relu"):
        Polytope().prior(NetworkClass())
    with pytest.raises(VsexploreError, match="Did you mean 'john'"):
        Polytope(walk="johns")
    with pytest.raises(VsexploreError, match="n_samples"):
        Polytope(0)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "dims"), [(2, 6), (300, 11)])
def test_ess_is_not_overstated_for_split_pairs(rows, dims):
    points, scores = labelled(rows, dims)
    problem = problem_of(Evidence(points, scores > 0))
    queries = labelled(3000, dims, seed=1)[0]
    pilot = Polytope().sample(problem, 999).accepts(queries).mean(1)
    ends = queries[abs(pilot - 0.5).argsort()[:200]]

    shares, sizes = [], []
    for seed in range(150):
        draws = Polytope(2000).sample(problem, seed)
        votes = draws.accepts(ends)
        shares.append((votes[::2] & ~votes[1::2]).mean(1))
        sizes.append(draws.diagnostics.ess)
    share = np.mean(shares, 0)
    claimed = share * (1 - share) / np.mean(sizes)
    ratios = np.var(shares, 0, ddof=1)[share > 0.01] / claimed[share > 0.01]
    assert ratios.mean() < 1
    assert ratios.max() < stats.chi2(149).isf(1e-4) / 149
