"""Real tables, against a liar that shares no code with the product's search."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from lenders import CODES, SIGNS, lender

import vsexplore as vs
from vsexplore.applicants.kinds import applicant_of
from vsexplore.binding.population import bind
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
def test_no_other_liar_gains_more_against_a_safe_release(name, shared):
    model, X, space = lender(name, shared)
    result = vs.explore(model, X, space=space, baseline=False, gaming=False)
    assert result.verdict == "safe" and result.release["decision"].nunique() == 2

    table, margins = Table(X, CODES if name == "heloc" else ()), model.margin(X)
    shown = X.index.get_indexer(result.release.index)
    cone = table.points[shown] * np.where(margins[shown] >= 0, 1, -1)[:, None]
    chosen_on, judged_on = np.split(vs.sample_cone(cone, 10_000, seed=1), [2000])
    refused = np.flatnonzero(margins < 0)
    who = refused[np.argsort(-margins[refused])[: result.summary["data"]["n_could_flip"] + 200]]
    scores, best = table.points[who] @ judged_on.T, 0
    for wanted in (*table.one_number_lies(len(who)), *climbed_lies(table, who, chosen_on)):
        rows, shifts = table.told(who, wanted)
        works = (model.margin(rows) >= 0) & (np.linalg.norm(shifts, axis=1) < RADIUS)
        after = scores[works] + shifts[works] @ judged_on[:, : shifts.shape[1]].T
        best = max(best, ((after >= 0).mean(1) - (scores[works] >= 0).mean(1)).max(initial=0))
    ours = result.summary["lie_certainty"][0]["value"]
    print(f"{name}: {len(shown)} rows; our best lie {ours:.3f}, the other liar's {best:.3f}")
    assert best <= KAPPA + 0.02 and ours - 0.06 < best < ours + 0.02


def test_a_networks_best_lie_is_never_below_the_best_one_number_lie():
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


def evolved_lies(table, who, margin, gain, rounds=100):
    """An evolution strategy for each applicant, from their best lie in one number. They also borrow
    from one another. One whose lie is refused climbs the model's margin until it works."""
    rng, unit = np.random.default_rng(0), (table.whole / table.step).to_numpy()
    best, fitness = np.zeros((len(who), len(unit))), np.full(len(who), -np.inf)
    free = table.amounts.iloc[who].notna().to_numpy() & (unit < RADIUS)

    def offer(wanted):
        rows, shifts = table.told(who, wanted)
        scores = np.where(np.linalg.norm(shifts, axis=1) < RADIUS, margin(rows), -np.inf)
        if (works := scores >= 0).any():
            scores[works] = gain(np.flatnonzero(works), rows[works])
        better = scores >= fitness
        best[better], fitness[better] = shifts[better] * (1 + 1e-9), scores[better]

    def stretched(shifts, radius):
        return shifts * radius / np.linalg.norm(shifts, axis=1, keepdims=True).clip(1e-12)

    for wanted in table.one_number_lies(len(who)):
        offer(wanted)
    for size in np.geomspace(1, 0.2, rounds):
        others = best[rng.choice(np.argsort(-fitness)[: len(who) // 3], len(who))]
        noise = rng.normal(size=best.shape) * (rng.random(best.shape) < 3 / len(unit))
        step = np.where(rng.random((len(who), 1)) < 0.5, others, size * RADIUS * noise / 2)
        wanted = stretched((best + step * rng.random((len(who), 1))) * free, RADIUS)
        # Coarse whole numbers are rounded at random, and the fine amounts take up the rest.
        grid = np.where(unit < 0.03, 0, unit)
        coarse = grid * np.floor(wanted / unit.clip(1e-9) + rng.random(best.shape)) * (1 + 1e-9)
        spare = (0.9998 * RADIUS**2 - np.square(coarse).sum(axis=1, keepdims=True)).clip(0)
        offer(coarse + stretched(wanted * (grid == 0), np.sqrt(spare)))
    return table.told(who, best)[0], fitness >= 0


def who_is_tempted(bound, table, evidence, sampler):
    """A mask of the refused rows of `table`, if they are returning and know this evidence."""
    margin, points = bound.model.margin, bound.encoding.points
    problem = vs.Problem(evidence, bound.model_class, np.empty((0, 2, bound.encoding.dims)))
    chosen_on, judged_on = sampler(1000).sample(problem, 1), sampler(12_000).sample(problem, 2)
    margins = margin(table.X)
    n_refused = (margins < 0).sum()
    who = np.argsort(margins)[n_refused // 2 : n_refused][::-1]
    own = points(table.X.iloc[who])

    def gain(draws, some, lies):
        truths, ends = own[some], points(lies)
        refusing = ~draws.accepts(truths)
        after = draws.accepts_after(truths, ends) if draws.accepts_after else draws.accepts(ends)
        return (after & refusing).sum(axis=1) / refusing.sum(axis=1).clip(min=1)

    lies, works = evolved_lies(table, who, margin, partial(gain, chosen_on))
    tempted = np.zeros(len(margins), dtype=bool)
    tempted[who[works]] = gain(judged_on, np.flatnonzero(works), lies[works]) > KAPPA
    return tempted[margins < 0]


def newly_tempted_in_the_other_half(model, X, space, signs, sampler):
    """Per 1,000 refused, by a release that was designed on half of the table."""
    is_seen = np.random.default_rng(0).random(len(X)) < 0.5
    seen, applicants = X[is_seen], vs.Applicants(True, signs)
    options = {"space": space, "applicants": applicants, "budget": 20, "strategy": "designed"}
    result = vs.explore(model, seen, baseline=False, gaming=False, **options)
    assert result.verdict == "safe" and result.summary["match"]["mean"] > 0.7

    bound, codes = bind(model, seen, space), CODES if space.special else ()
    others = Table(X[~is_seen], codes)
    others.step = Table(seen, codes).step
    shown, knowing = seen.index.isin(result.release.index), applicant_of(applicants, bound)
    given, without = (
        who_is_tempted(bound, others, knowing.informed(bound.table.evidence(rows)), sampler)
        for rows in (shown, np.zeros_like(shown))
    )
    count = 1000 * (given & ~without).mean()
    print(f"ours {result.summary['tempted']}; the other liar's, on the other half, {count:.1f}")
    return count


@pytest.mark.parametrize(("name", "kind"), [("heloc", "logistic"), ("hmeq", "lightgbm")])
def test_a_designed_release_keeps_near_its_budget_among_other_applicants(name, kind, shared):
    sampler = vs.Polytope if kind == "logistic" else vs.Forest
    assert newly_tempted_in_the_other_half(*lender(name, shared, kind), SIGNS[name], sampler) <= 30


@pytest.mark.parametrize(("name", "kind"), [("heloc", "logistic"), ("hmeq", "lightgbm")])
def test_another_liar_confirms_how_many_returning_applicants_are_tempted(name, kind, shared):
    model, X, space = lender(name, shared, kind)
    margins = pd.Series(model.margin(X))
    is_far = margins.abs().groupby(margins >= 0).rank(pct=True) > 0.3
    shown = is_far.to_numpy() & (np.arange(len(X)) % 30 == 0)
    options = {"space": space, "applicants": "returning", "budget": 1000, "gaming": False}
    found = vs.audit(model, X, X[shown], **options).summary["tempted"]
    bound, sampler = bind(model, X, space), vs.Polytope if kind == "logistic" else vs.Forest
    table = Table(X, CODES if space.special else ())
    count = 1000 * who_is_tempted(bound, table, bound.table.evidence(shown), sampler).mean()
    print(f"{name}, {kind}: ours {found}; the other liar's {count:.1f}")
    assert found["without"] == 0 and 10 < 0.6 * found["added"] <= count <= found["upper"]
