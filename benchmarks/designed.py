"""Designed releases: `python -m benchmarks.designed [scale | table:model:radius[:seeds] ...]`.

Three columns are open to lies, in steps of one standard deviation. Applicants know their signs, and
those of four main columns. For each seed it prints the verdict, the game's counts and the match,
beside that of 300 medoids. `scale` times larger tables. `benchmarks.run` has the comparisons.
"""

import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import vsexplore as vs
from benchmarks import lenders
from benchmarks.harness import Clock, Comparison, Figures, measure, reference_network, share_cores
from benchmarks.release import WITH_DESIGNS, environment
from benchmarks.scale import resized
from vsexplore.api import steps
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
    return model, X, vs.FeatureSpace(**_space(table, X)), opened | MAIN_COLUMNS[table]


def _space(table: str, X: pd.DataFrame) -> dict[str, Any]:
    return {
        "mutable": list(OPEN_COLUMNS[table]),
        "steps": {name: float(X[name][X[name] >= 0].std()) for name in OPEN_COLUMNS[table]},
        "special": dict.fromkeys(X, lenders.SPECIAL_CODES) if table == "heloc" else None,
    }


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
    """A logistic model of Give Me Some Credit, repeated with noise, at radius 0.1."""
    model, X = fit_reference(Logistic(), resized(100_000, 10))[0], resized(n_rows, 10).X
    signs = {"x4": "up", "x3": "down"}  # income, and the debt ratio
    known = {
        "space": vs.FeatureSpace(mutable=list(signs)),
        "applicants": vs.Applicants(signs=signs),
    }
    _compile_kernels(model, X)
    with clock:
        return figures(vs.explore(model, X, 0.1, strategy="designed", **known))


def booster(release: str | None, clock: Clock) -> Figures:
    """HELOC with LightGBM at radius 0.15, as this release or an earlier one studies it."""
    X, defaults = lenders.table_of("heloc")
    fitted, inputs = lenders.lightgbm(X, defaults)
    signs = OPEN_COLUMNS["heloc"] | MAIN_COLUMNS["heloc"]
    study = (fitted, lenders.cutoff_of(fitted, inputs), X, 0.15, _space("heloc", X), signs)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "study.pickle").write_bytes(pickle.dumps(study))
        command = [sys.executable, "-P", Path(__file__).with_name("any_release.py"), path]
        printed = subprocess.check_output(command, cwd=folder, env=environment(release), text=True)
    seconds, cpu_seconds, verdict = printed.split()[-3:]
    clock.record(float(seconds), float(cpu_seconds))
    return {"verdict": lenders.VERDICTS.index(verdict)}


def network(n_reasons: int, clock: Clock) -> Figures:
    """The default network and table. Every column is open to lies, and six signs are known."""
    credit = vs.credit_default()
    model, X = reference_network(credit), credit.X
    slopes = X.corrwith(pd.Series(model.margin(X), X.index), method="spearman")
    signs = {name: "up" if slopes[name] > 0 else "down" for name in slopes.abs().nlargest(6).index}
    known = vs.Applicants(signs=signs, notice=vs.Reasons(n_reasons) if n_reasons else None)
    _compile_kernels(model, X)
    with clock:
        return figures(vs.explore(model, X, 0.15, strategy="designed", applicants=known))


def with_what_if(is_asked: bool, clock: Clock) -> Figures:
    """HELOC with LightGBM, with or without the games at other radii and with columns verified."""
    model, X, space, _ = case("heloc", "lightgbm")
    _compile_kernels(model, X, space)
    with patch.object(steps, "what_if", steps.what_if if is_asked else lambda *_: None):
        return designed("heloc", "lightgbm", 0.15, 0, clock)


def _compile_kernels(model: Any, X: pd.DataFrame, space: vs.FeatureSpace | None = None) -> None:
    vs.audit(model, X[:200], X[:20], budget=20, space=space, gaming=False)


def _are_safe(*sides: Figures) -> bool:
    return all(lenders.VERDICTS[int(side["verdict"])] == "safe" for side in sides)


COMPARISONS = [
    Comparison(
        "booster",
        WITH_DESIGNS,
        partial(booster, None),
        {"defaults": partial(booster, WITH_DESIGNS)},
        target=1 / 0.33,
        conditions={"both end safe": _are_safe},
        as_share=True,
        rounds=3,
    ),
    Comparison(
        "notice",
        "no notice",
        partial(network, 4),
        {"defaults": partial(network, 0)},
        target=1 / 3,
        variant="of four reasons",
        as_share=True,
    ),
    Comparison(
        "rows",
        "100,000 rows",
        partial(at_scale, 5_000_000),
        {"defaults": partial(at_scale, 100_000)},
        target=1 / 3,
        conditions={
            "both end safe": _are_safe,
            "under 6 GB": lambda ours, _: ours["peak_mb"] < 6000,
        },
        variant="5,000,000",
        as_share=True,
    ),
    Comparison(
        "what_if",
        "no other games",
        partial(with_what_if, True),
        {"defaults": partial(with_what_if, False)},
        target=1 / 1.5,
        as_share=True,
    ),
]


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
