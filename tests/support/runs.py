"""Small runs of each kind that the report must explain, with each verdict and obstacle."""

from functools import cache

import numpy as np
from cases import linear_case
from loans import STEPS, boosted, loans

import vsexplore as vs

MODEL, X = linear_case(600)
MARGINS = MODEL.margin(X)
FAR, NEAR = X[abs(MARGINS) > 1.2][:12], X[abs(MARGINS) < 0.3][:30]
OPEN = {"radius": 0.5, "allow_real_rows": True}
CHOSEN = {"explainer": vs.KMedoids(20), "levels": [50], "baseline": False}
SCORES = vs.Scores("score", cutoff=0, favourable="above")
VERDICTS = ("safe", "unsafe", "inconclusive")


def _large(budget):
    """Only a sample of its refused applicants plays."""
    model, table = linear_case(12_500)
    return vs.audit(model, table, FAR, budget=budget, **OPEN)


def _scores(budget):
    table = X.assign(score=MARGINS)
    return vs.explore(SCORES, table, budget=budget, model_class="linear", **CHOSEN, **OPEN)


def _earlier(budget):
    return vs.explore(MODEL, X, budget=budget, published=FAR[:4], **CHOSEN, **OPEN)


def _audit(budget):
    space, listed = vs.FeatureSpace(identifiers="case"), FAR.assign(case=FAR.index.astype(str))
    table = X.assign(case=X.index.astype(str))
    return vs.audit(MODEL, table, listed, budget=budget, space=space, **OPEN)


def _blends(budget):
    space = vs.FeatureSpace(mutable=["a", "b"])
    return vs.explore(MODEL, X, 0.5, budget=budget, profiles=vs.Profiles(), space=space, **CHOSEN)


def _trees(budget):
    table = loans(600)
    space = vs.FeatureSpace(steps=STEPS, derived={"dti": "100 * debt / income"})
    return vs.audit(boosted(table), table, table[:30], budget=budget, space=space, **OPEN)


KINDS = {each.__name__[1:]: each for each in (_large, _scores, _earlier, _audit, _blends, _trees)}


@cache
def run(kind, verdict):
    """An inconclusive one has its budget in the middle of the bounds that were measured."""
    if verdict == "inconclusive":
        leak = run(kind, "unsafe").summary["leak"]
        return KINDS[kind](round((leak["lower"] + leak["upper"]) / 2))
    return KINDS[kind]({"safe": 1000, "unsafe": 1}[verdict])


@cache
def measured(kappa, **options):
    """By the paper's strategy, with its question asked."""
    return vs.explore(MODEL, X, 0.5, kappa, sampler=vs.Polytope(1000), **CHOSEN, **options)


@cache
def designed():
    return vs.explore(MODEL, X, 0.3, strategy="designed", budget=1000, max_shown=6)


def misstated(rows):
    """With the decisions of a model whose cut-off is higher."""
    return rows.assign(decision=np.where(MODEL.margin(rows) > 0.2, "accepted", "refused"))


def _unfaithful_scores():
    table = X.assign(score=np.random.default_rng(1).normal(size=len(X)))
    return vs.audit(SCORES, table, FAR, budget=20, model_class="linear", **OPEN)


_OBSTACLES = {
    "wrong decisions": lambda: vs.audit(MODEL, X, misstated(NEAR), budget=1000, **OPEN),
    "known already": lambda: vs.audit(MODEL, X, FAR, published=misstated(NEAR), budget=20, **OPEN),
    "leak": lambda: run("audit", "unsafe"),
    "real people": lambda: vs.audit(MODEL, X, FAR, 0.5, budget=1000),
    "doubt": lambda: vs.audit(MODEL, X, FAR.assign(pd=MODEL.margin(FAR)), budget=1000, **OPEN),
    "scores": _unfaithful_scores,
    "nobody refused": lambda: vs.audit(MODEL, X[MARGINS > 0], FAR, budget=20, **OPEN),
    "undecided": lambda: run("audit", "inconclusive"),
}


@cache
def blocked_by(obstacle):
    return _OBSTACLES[obstacle]()
