"""Designed releases: `python -m benchmarks.designed [scale | table:model:radius[:seeds] ...]`.

Three columns are open to lies, in steps of one standard deviation. Applicants know their signs, and
those of four main columns. For each seed it prints the verdict, the game's counts and the match,
beside that of 300 medoids. `scale` times larger tables.
"""

import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import vsexplore as vs
from benchmarks import lenders
from benchmarks.harness import Clock, Figures, measure, share_cores
from benchmarks.scale import resized
from vsexplore.models.reference import Logistic, fit_reference

CASES = [
    f"{table}:{model}:{radius}:{5 if (model, radius) == ('logistic', 0.15) else 1}"
    for radius in (0.15, 0.3)
    for table in ("hmeq", "heloc")
    for model in ("logistic", "lightgbm", "scorecard")
]
OPEN_COLUMNS = {
    "hmeq": {"YOJ": "up", "VALUE": "up", "DEBTINC": "down"},
    "heloc": {"NetFractionRevolvingBurden": "down", "AverageMInFile": "up", "NumInqLast6M": "down"},
}
MAIN_COLUMNS = {
    "hmeq": {"CLAGE": "up", "DELINQ": "down", "DEROG": "down", "NINQ": "down"},
    "heloc": dict.fromkeys(["ExternalRiskEstimate", "PercentTradesNeverDelq"], "up")
    | dict.fromkeys(["MSinceMostRecentInqexcl7days", "NumSatisfactoryTrades"], "up"),
}


def case(table: str, fit: str) -> tuple[Any, pd.DataFrame, vs.FeatureSpace, dict[str, str]]:
    """A model, its table and feature space, and the signs that are common knowledge."""
    X, defaults = lenders.table_of(table)
    model, opened = lenders.wrapped(getattr(lenders, fit), X, defaults), OPEN_COLUMNS[table]
    space = vs.FeatureSpace(
        mutable=list(opened),
        steps={name: float(X[name][X[name] >= 0].std()) for name in opened},
        special=lenders.space_of(table, X).special,
    )
    return model, X, space, opened | MAIN_COLUMNS[table]


def figures(result: vs.Result) -> dict[str, float]:
    summary = result.summary
    return {
        "verdict": lenders.VERDICTS.index(result.verdict),
        "rows": summary["n_judged"],
        "match": summary["match"]["mean"],
        **{key: summary["tempted"][key] for key in ("added", "upper", "without", "ceiling")},
        "passing_radius": (summary["would_pass"] or {}).get("radius", np.nan),
    }


def medoids(table: str, fit: str, clock: Clock) -> Figures:
    model, X, space, _ = case(table, fit)
    with clock:
        options = {"budget": 1000, "levels": [0], "gaming": False}
        result = vs.explore(model, X, space=vs.FeatureSpace(special=space.special), **options)
    return {"match": result.summary["match"]["mean"]}


def designed(table: str, fit: str, radius: float, seed: int, clock: Clock) -> Figures:
    model, X, space, signs = case(table, fit)
    known = {"space": space, "applicants": vs.Applicants(signs=signs)}
    with clock:
        return figures(vs.explore(model, X, radius, seed=seed, strategy="designed", **known))


def at_scale(n_rows: int, clock: Clock) -> Figures:
    """A logistic model of Give Me Some Credit, repeated with noise."""
    model, X = fit_reference(Logistic(), resized(100_000, 10))[0], resized(n_rows, 10).X
    signs = {"x4": "up", "x3": "down"}  # income, and the debt ratio
    known = {
        "space": vs.FeatureSpace(mutable=list(signs)),
        "applicants": vs.Applicants(signs=signs),
    }
    with clock:
        return figures(vs.explore(model, X, 0.15, strategy="designed", **known))


def show(label: str, found: Figures) -> None:
    verdict = [lenders.VERDICTS[int(found.pop("verdict"))]] if "verdict" in found else []
    values = (f"{name} {np.round(value, 3):g}" for name, value in found.items())
    print(label, ", ".join([*verdict, *values]), flush=True)


def main() -> None:
    share_cores()
    for name in sys.argv[1:] or (*CASES, "scale"):
        if name == "scale":
            for n_rows in (100_000, 1_000_000, 5_000_000):
                show(f"{n_rows:,} rows:", measure(partial(at_scale, n_rows)))
            continue
        table, fit, radius, *n_seeds = name.split(":")
        show(f"{table}, {fit}, 300 medoids:", measure(partial(medoids, table, fit)))
        for seed in range(int(n_seeds[0]) if n_seeds else 1):
            found = measure(partial(designed, table, fit, float(radius), seed))
            show(f"{table}, {fit}, radius {radius}, seed {seed}:", found)


if __name__ == "__main__":
    main()
