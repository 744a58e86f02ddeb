"""Designed releases: `python -m benchmarks.designed [scale | table:model ...]`.

Applicants are returning and know six signs, and the budget is 20. For each table and model it
prints the match over five seeds, beside that of 300 medoids; a fresh audit; the time against the
default study's; and the prior-free figure beside margin-distancing's. `scale` times larger tables.
"""

import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import vsexplore as vs
from benchmarks import lenders
from benchmarks.harness import Clock, Figures, measure, reference_network, share_cores
from benchmarks.scale import resized
from vsexplore.models.reference import Logistic, fit_reference

N_SEEDS = 5
CASES = [
    *(
        f"{table}:{model}"
        for table in ("hmeq", "heloc")
        for model in ("logistic", "lightgbm", "scorecard")
    ),
    "credit:mlp",
]
HELPS_AND_HURTS = {
    "hmeq": ("CLAGE YOJ", "DEBTINC DELINQ DEROG NINQ"),
    "heloc": (
        "ExternalRiskEstimate AverageMInFile PercentTradesNeverDelq MSinceMostRecentInqexcl7days",
        "NetFractionRevolvingBurden NumInqLast6M",
    ),
}


def case(name: str) -> tuple[Any, pd.DataFrame, vs.FeatureSpace, dict[str, Any]]:
    """A model, its table and feature space, and whom the verdict is to cover."""
    table, fit = name.split(":")
    if table == "credit":
        credit = vs.credit_default()
        model, X = reference_network(credit), credit.X
        signs = _strongest_signs(model, X)
    else:
        model, X = lenders.warm_case(table, getattr(lenders, fit))
        helps, hurts = (names.split() for names in HELPS_AND_HURTS[table])
        signs = dict.fromkeys(helps, "up") | dict.fromkeys(hurts, "down")
    covered = {"applicants": vs.Applicants(True, signs), "budget": lenders.BUDGET}
    return model, X, lenders.space_of(table, X), covered


def _strongest_signs(model: Any, X: pd.DataFrame) -> dict[str, str]:
    slopes = X.corrwith(pd.Series(model.margin(X), X.index), method="spearman")
    return {name: "up" if slopes[name] > 0 else "down" for name in slopes.abs().nlargest(6).index}


def _figures(result: vs.Result) -> dict[str, float]:
    ladder = result.tables["disclosures"].set_index("disclosure")["best_tenth_succeed"]
    return {
        "safe": result.verdict == "safe",
        "rows": len(result.release),
        "match": result.summary["match"]["mean"],
        "medoids": result.summary["match_of_candidates"]["mean"],
        "added": result.summary["tempted"]["added"],
        "prior_free": ladder["this release"],
        "common_sense": ladder["common sense"],
    }


def default(name: str, clock: Clock) -> Figures:
    model, X, space, _ = case(name)
    with clock:
        return {"medoids": vs.explore(model, X, space=space).summary["match_of_candidates"]["mean"]}


def by_margin(name: str, clock: Clock) -> Figures:
    model, X, space, covered = case(name)
    with clock:
        options = {"search": "bisection", "baseline": False} | covered
        return _figures(vs.explore(model, X, space=space, **options))


def designed(name: str, clock: Clock) -> Figures:
    """The first seed is timed, and its release audited. The others give only their match."""
    model, X, space, covered = case(name)
    explore = partial(vs.explore, model, X, space=space, strategy="designed", **covered)
    with clock:
        first = explore()
    audit = vs.audit(model, X, first.release, seed=N_SEEDS, space=space, gaming=False, **covered)
    runs = [
        first,
        *(explore(seed=seed, baseline=False, gaming=False) for seed in range(1, N_SEEDS)),
    ]
    matches = [run.summary["match"]["mean"] for run in runs]
    return _figures(first) | {
        "safe": sum(run.verdict == "safe" for run in runs),
        "least_match": min(matches),
        "most_match": max(matches),
        "audit_safe": audit.verdict == "safe",
    }


def at_scale(n_rows: int, clock: Clock) -> Figures:
    """A logistic model of Give Me Some Credit, repeated with noise."""
    model, X = fit_reference(Logistic(), resized(100_000, 10))[0], resized(n_rows, 10).X
    applicants = vs.Applicants(True, _strongest_signs(model, X[:100_000]))
    with clock:
        result = vs.explore(
            model, X, strategy="designed", applicants=applicants, budget=lenders.BUDGET
        )
    return _figures(result)


def _show(label: str, found: Figures) -> None:
    print(
        label,
        ", ".join(f"{name} {np.round(value, 3):g}" for name, value in found.items()),
        flush=True,
    )


def main() -> None:
    share_cores()
    for name in sys.argv[1:] or (*CASES, "scale"):
        if name == "scale":
            for n_rows in (100_000, 1_000_000, 5_000_000):
                _show(f"{n_rows:,} rows:", measure(partial(at_scale, n_rows)))
        else:
            for side in (designed, default, by_margin):
                _show(f"{name}, {side.__name__}:", measure(partial(side, name)))


if __name__ == "__main__":
    main()
