"""Small runs of each kind that the report must explain, with each verdict."""

from functools import cache

import numpy as np
from cases import linear_case
from loans import STEPS, boosted, loans

import vsexplore as vs

MODEL, X = linear_case(300)
MARGINS = MODEL.margin(X)
FAR, NEAR = X[abs(MARGINS) > 1.2][:12], X[abs(MARGINS) < 0.3][:30]
FEW_DRAWS = {"radius": 0.3, "sampler": vs.Polytope(1000)}
CHOSEN = FEW_DRAWS | {"explainer": vs.KMedoids(20), "levels": [50], "baseline": False}
VERDICTS = ("safe", "unsafe", "inconclusive")


def _large(kappa):
    """Only 5,000 of its refused applicants are simulated."""
    model, table = linear_case(12_500)
    return vs.audit(model, table, FAR, kappa=kappa, **FEW_DRAWS | {"radius": 0.1})


def _scores(kappa):
    scores, table = vs.Scores("score", cutoff=0, favourable="above"), X.assign(score=MARGINS)
    return vs.explore(scores, table, kappa=kappa, model_class="linear", **CHOSEN)


def _earlier(kappa):
    return vs.explore(MODEL, X, kappa=kappa, published=FAR[:4], **CHOSEN)


def _audit(kappa):
    space, listed = vs.FeatureSpace(identifiers="case"), FAR.assign(case=FAR.index.astype(str))
    table = X.assign(case=X.index.astype(str))
    return vs.audit(MODEL, table, listed, kappa=kappa, space=space, **FEW_DRAWS)


def _retrained(kappa):
    """The list states the decisions of a model with another cut-off."""
    rows = X[(abs(MARGINS) > 0.2) & (abs(MARGINS - 1) > 0.2)][:12]
    stated = rows.assign(decision=np.where(MODEL.margin(rows) > 1, "accepted", "refused"))
    return vs.audit(MODEL, X, stated, kappa=kappa, **FEW_DRAWS)


def _blends(kappa):
    return vs.explore(MODEL, X, kappa=kappa, profiles=vs.Profiles(5), **CHOSEN)


def _pairs(kappa):
    return vs.explore(MODEL, X, kappa=kappa, lies="table", **CHOSEN)


def _trees(kappa):
    table = loans(300)
    space = vs.FeatureSpace(steps=STEPS, derived={"dti": "100 * debt / income"})
    return vs.audit(boosted(table), table, table[:10], 0.3, kappa, space=space)


def _budget(budget):
    return vs.audit(MODEL, X, FAR, applicants="returning", budget=budget, **FEW_DRAWS)


KINDS = {
    each.__name__[1:]: each
    for each in (_large, _scores, _earlier, _audit, _retrained, _blends, _pairs, _trees, _budget)
}


@cache
def run(kind, verdict):
    """An inconclusive one has its limit in the middle of the bounds that were measured."""
    if verdict == "inconclusive":
        result = run(kind, "safe")
        for _ in range(3):  # a second try on more draws can settle it, and has other bounds
            leak = result.summary["leak"]
            result = KINDS[kind](round((leak["lower"] + leak["upper"]) / 2, 3))
            if result.verdict == verdict:
                break
        return result
    limits = (500, 1) if kind == "budget" else (0.99, 0.02)
    return KINDS[kind](limits[VERDICTS.index(verdict)])
