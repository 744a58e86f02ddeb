"""The public version space, in original units, against models drawn from the prior and kept if
they fit."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import rankdata
from torch import nn
from torch.nn.functional import gelu

import vsexplore as vs

RNG = np.random.default_rng(3)
TABLE = pd.DataFrame({"income": RNG.normal(5e4, 1e4, 60), "debt": RNG.normal(8, 3, 60)})
POINTS = ((TABLE - TABLE.mean()) / TABLE.std(ddof=0)).to_numpy()
LABELS, N_TRIED = POINTS[:4] @ [1, -0.7] > -0.2, 60_000
ASKED = slice(4, 24)


class Skipping(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.last = nn.Linear(2, 4), nn.Linear(4, 4), nn.Linear(4, 1)

    def forward(self, rows):
        hidden = gelu(self.first(rows))
        return self.last(hidden + gelu(self.second(hidden)))


def seeded(make):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return make()


def dense(values, n_outputs, generator, scale=1.0):
    """A layer from the prior for each of the tries: (tries, rows, inputs) to outputs."""
    fan_in = values.shape[-1]
    drawn = torch.randn(N_TRIED, fan_in + 1, n_outputs, generator=generator) * scale / fan_in**0.5
    return values @ drawn[:, :-1] + drawn[:, -1:]


def linear(points, generator):
    return dense(points, 1, generator)


def stack(points, generator, scale=1.0):
    return dense(dense(points, 5, generator, scale).relu(), 1, generator, scale)


def skipping(points, generator):
    hidden = gelu(dense(points, 4, generator))
    return dense(hidden + gelu(dense(hidden, 4, generator)), 1, generator)


def forest(_, generator):
    ranks = (rankdata(POINTS, axis=0)[: ASKED.stop] - 0.5) / len(POINTS)
    covariance = (1 - abs(ranks[:, None] - ranks).mean(axis=2)) ** 3
    normal = torch.randn(N_TRIED, len(ranks), 1, generator=generator)
    return torch.linalg.cholesky(torch.tensor(covariance)).float() @ normal


def relu_stack():
    return nn.Sequential(nn.Linear(2, 5), nn.ReLU(), nn.Linear(5, 1))


CASES = {
    "linear": (None, vs.Polytope(), linear),
    "linear in torch": (None, vs.Polytope(backend="torch"), linear),
    "forest": (None, vs.Forest(), forest),
    "stack": (seeded(relu_stack), None, stack),
    "narrow prior": (seeded(relu_stack), vs.Posterior(scale=0.4), lambda *x: stack(*x, scale=0.4)),
    "gelu and a skip": (seeded(Skipping), vs.Posterior(600), skipping),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    model, sampler, prior = CASES[request.param]
    space = vs.version_space(model, TABLE[:4], LABELS, table=TABLE, sampler=sampler)
    points = torch.tensor(POINTS[: ASKED.stop], dtype=torch.float32)
    votes = (prior(points, torch.Generator().manual_seed(0))[..., 0] >= 0).numpy()
    return space, votes[(votes[:, :4] == LABELS).all(axis=1)][:, ASKED]


@pytest.mark.slow
def test_rho_and_pi_match_rejection_sampling_within_their_error(case):
    space, kept = case
    assert not space.diagnostics.problem and LABELS.any() and not LABELS.all()
    truth, (rho, lower, upper) = kept.mean(axis=0), space.rho(TABLE[ASKED], bounds=True)
    error = np.sqrt((truth * (1 - truth) + 0.005) * (1 / space.diagnostics.ess + 1 / len(kept)))
    assert np.ptp(truth) > 0.5 and (abs(rho - truth) < 4.5 * error).all()
    assert (lower <= rho).all() and (rho <= upper).all() and (upper - lower < 0.1).all()

    pi, lower, upper = space.pi(TABLE[4:14], TABLE[14:24], bounds=True)
    assert (abs(pi - truth[10:] + truth[:10]) < 4.5 * (error[10:] + error[:10])).all()
    assert (lower <= pi).all() and (pi <= upper).all() and (upper - lower < 0.2).all()


@pytest.mark.slow_after_the_first
def test_each_draw_fits_the_labels_and_reproduces_its_own_votes(case):
    space, _ = case
    votes, scores = space.votes(TABLE), space.scores(TABLE)
    assert votes.shape == (len(TABLE), len(space)) and (votes[:4].T == LABELS).all()
    assert (abs(scores[votes != (scores >= 0)]) < 1e-5).all()
    for place in (0, len(space) // 2, -1):
        model = space[place]
        np.testing.assert_allclose(model.margin(TABLE), scores[:, place], atol=1e-4)
        if isinstance(model, nn.Module):
            on_tensor = model(torch.tensor(TABLE.to_numpy())).detach()
            np.testing.assert_allclose(on_tensor, scores[:, place], atol=1e-4)
        else:
            assert "tree ensembles" in repr(space)
