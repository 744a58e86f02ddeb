"""Real tables, against a liar that shares no code with the product's search."""

import numpy as np
import pandas as pd
import pytest
import torch
from cases import skip_the_game
from lenders import CODES, lender

import vsexplore as vs
from vsexplore.models.reference import MLP, fit_reference

pytestmark = pytest.mark.slow
RADIUS = KAPPA = 0.3


class Table:
    """Standardised amounts first, then flags for codes and missing values, and categories."""

    def __init__(self, X, codes=()):
        self.X, self.names = X, list(X.select_dtypes("number"))
        self.amounts = X[self.names].mask(X[self.names].isin(codes))
        self.step, self.whole = self.amounts.std(ddof=0), (self.amounts.fillna(0) % 1 == 0).all()
        filled = (self.amounts.fillna(self.amounts.median()) - self.amounts.mean()) / self.step
        flags = [X[self.names].isna(), *(X[self.names] == code for code in codes)]
        kinds = [
            pd.get_dummies(X[name].fillna("")) / 2**0.5 for name in X if name not in self.names
        ]
        flags = [flag.loc[:, flag.any()] for flag in flags]
        self.points = np.hstack([filled, *flags, *kinds, np.ones((len(X), 1))]).astype(float)

    def told(self, who, shifts):
        """The rows and the shifts, in steps, after these are made plausible."""
        own = self.amounts.iloc[who]
        moves = shifts * self.step.to_numpy()
        lies = own + np.where(self.whole, np.trunc(moves), moves)
        lies = lies.clip(self.amounts.min(), self.amounts.max(), axis=1)
        rows = self.X.iloc[who].copy()
        rows[self.names] = lies.fillna(rows[self.names])
        return rows, ((lies - own) / self.step).fillna(0).to_numpy()

    def one_number_lies(self, n):
        for shift in (*np.eye(len(self.names)), *-np.eye(len(self.names))):
            yield np.tile(0.9999 * RADIUS * shift, (n, 1))


def climbed_lies(table, who, models):
    """Projected gradient ascent on a smoothed rho, with whole numbers rounded many ways."""
    n_amounts, rng = len(table.names), np.random.default_rng(0)
    scores, weights = (
        torch.tensor(table.points[who] @ models.T),
        torch.tensor(models[:, :n_amounts]),
    )
    unit = (table.whole / table.step).to_numpy()
    free = torch.tensor(table.amounts.iloc[who].notna().to_numpy() & (unit < RADIUS))
    shifts = torch.zeros(len(who), n_amounts, dtype=torch.float64, requires_grad=True)
    for _ in range(8):
        rho = torch.sigmoid(4 * (scores + shifts @ weights.T) / scores.std(1, keepdim=True)).mean(1)
        (slopes,) = torch.autograd.grad(rho.log().sum(), shifts)
        shifts.data = 0.9999 * RADIUS * torch.nn.functional.normalize(slopes * free)
    for _ in range(20):
        found = shifts.detach().numpy()
        found = table.told(who, found + np.sign(found) * unit * rng.random(found.shape))[1]
        smooth = found * (unit < 0.01)
        spare = (0.9998 * RADIUS**2 - np.square(found - smooth).sum(1, keepdims=True)).clip(0)
        scale = np.sqrt(spare / np.square(smooth).sum(1, keepdims=True).clip(1e-12))
        yield (found - smooth) * (1 + 1e-9) + smooth * scale


@pytest.mark.parametrize("name", ["hmeq", "heloc", "credit_raw"])
def test_no_other_liar_gains_more_against_a_release_within_kappa(name, shared, monkeypatch):
    skip_the_game(monkeypatch)
    model, X, space = lender(name, shared)
    result = vs.explore(model, X, space=space, baseline=False, gaming=False)
    assert result.summary["within_kappa"] is True and result.judged["decision"].nunique() == 2

    table, margins = Table(X, CODES if name == "heloc" else ()), model.margin(X)
    shown = X.index.get_indexer(result.judged.index)
    cone = table.points[shown] * np.where(margins[shown] >= 0, 1, -1)[:, None]
    chosen_on, judged_on = np.split(vs.sample_cone(cone, 10_000, seed=1), [2000])
    refused = np.flatnonzero(margins < 0)
    who = refused[
        np.argsort(-margins[refused])[: result.summary["distancing"]["n_could_flip"] + 200]
    ]
    scores, best = table.points[who] @ judged_on.T, 0
    for wanted in (*table.one_number_lies(len(who)), *climbed_lies(table, who, chosen_on)):
        rows, shifts = table.told(who, wanted)
        works = (model.margin(rows) >= 0) & (np.linalg.norm(shifts, axis=1) < RADIUS)
        after = scores[works] + shifts[works] @ judged_on[:, : shifts.shape[1]].T
        best = max(best, ((after >= 0).mean(1) - (scores[works] >= 0).mean(1)).max(initial=0))
    ours = result.summary["lie_certainty"][0]["value"]
    print(f"{name}: {len(shown)} rows; our best lie {ours:.3f}, the other liar's {best:.3f}")
    assert best <= KAPPA + 0.02 and ours - 0.06 < best < ours + 0.02


def test_a_networks_best_lie_is_never_below_the_best_one_number_lie(monkeypatch):
    skip_the_game(monkeypatch)
    credit, seen = vs.credit_default(), []

    class Watched(vs.Posterior):
        def sample(self, problem, seed):
            seen.append((problem.effort, super().sample(problem, seed)))
            return seen[-1][1]

    model, X = fit_reference(MLP(), credit)[0], credit.X
    result = vs.audit(model, X, X[:150], RADIUS, 1, sampler=Watched(), gaming=False)
    draws, table = max(seen, key=lambda each: each[0])[1], Table(X)
    who, best = np.flatnonzero(model.margin(X) < 0), 0
    for wanted in table.one_number_lies(len(who)):
        rows, shifts = table.told(who, wanted)
        works = model.margin(rows) >= 0
        start = table.points[who[works], :-1]
        gains = draws.accepts(start + shifts[works]).mean(1) - draws.accepts(start).mean(1)
        best = max(best, gains.max(initial=0))
    assert 0.05 < best <= result.summary["lie_certainty"][0]["value"]
