"""Lenders' models on all columns of HMEQ and HELOC: `python -m benchmarks.lenders [table ...]`.

Prints what each default study finds, and its time; what a derived column costs; and the forest's
time for a level against that of clones.

The tables are `hmeq.csv.gz` and `heloc.csv.gz`, in `$VSEXPLORE_DATA` or `../shared/data`.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import vsexplore as vs
from benchmarks.harness import ROOT, Clock, Figures, measure, share_cores

VERDICTS = ("safe", "unsafe", "inconclusive")
KAPPA_ANSWERS = (True, False, None)
SPECIAL_CODES = [-9, -8, -7]
REFUSED_SHARE = 0.3
LEVEL = 25


def table_of(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The features, and 1 for each default."""
    folder = Path(os.environ.get("VSEXPLORE_DATA") or ROOT.parent / "shared" / "data")
    table = vs.read_table(folder / f"{name}.csv.gz")
    bad = table.pop("BAD") == 1 if name == "hmeq" else table.pop("RiskPerformance") == "Bad"
    return table, bad.to_numpy(dtype=int)


def _text(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes(exclude="number"))


def _typed(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(_text(X), "category"))


def _signs(X: pd.DataFrame, y: np.ndarray) -> list[int]:
    slopes = X.select_dtypes("number").corrwith(pd.Series(y, X.index), method="spearman")
    return [int(np.sign(slopes.get(name, 0))) for name in X]


def logistic(X: pd.DataFrame, y: np.ndarray) -> tuple[Any, pd.DataFrame]:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    prepare = make_column_transformer((OneHotEncoder(), _text(X)), remainder=numbers)
    return make_pipeline(prepare, LogisticRegression(max_iter=1000)).fit(X, y), X


def lightgbm(X: pd.DataFrame, y: np.ndarray) -> tuple[Any, pd.DataFrame]:
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(n_estimators=300, monotone_constraints=_signs(X, y), verbose=-1)
    return model.set_params(n_jobs=0).fit(_typed(X), y), _typed(X)  # 0 follows OMP_NUM_THREADS


def xgboost(X: pd.DataFrame, y: np.ndarray) -> tuple[Any, pd.DataFrame]:
    from xgboost import XGBClassifier

    signs = tuple(_signs(X, y))
    model = XGBClassifier(n_estimators=300, monotone_constraints=signs, enable_categorical=True)
    return model.fit(_typed(X), y), _typed(X)


def catboost(X: pd.DataFrame, y: np.ndarray) -> tuple[Any, pd.DataFrame]:
    from catboost import CatBoostClassifier

    X = X.fillna(dict.fromkeys(_text(X), "NA"))
    model = CatBoostClassifier(300, cat_features=_text(X), silent=True, allow_writing_files=False)
    return model.fit(X, y), X


def ebm(X: pd.DataFrame, y: np.ndarray) -> tuple[Any, pd.DataFrame]:
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(outer_bags=1, n_jobs=1).fit(X, y), X


def scorecard(X: pd.DataFrame, y: np.ndarray) -> tuple[Any, pd.DataFrame]:
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    bins = BinningProcess(list(X), special_codes=SPECIAL_CODES)
    return Scorecard(bins, LogisticRegression()).fit(X, y), X


def warm_case(name: str, fit: Callable[..., Any]) -> tuple[Any, pd.DataFrame]:
    X, y = table_of(name)
    model = wrapped(fit, X, y)
    _compile_kernels(model, X, space_of(name, X))
    return model, X


def wrapped(fit: Callable[..., Any], X: pd.DataFrame, y: np.ndarray) -> Any:
    fitted, inputs = fit(X, y)
    return vs.wrap(fitted, favourable=0, cutoff=cutoff_of(fitted, inputs))


def cutoff_of(fitted: Any, inputs: pd.DataFrame) -> float:
    return float(np.quantile(fitted.predict_proba(inputs)[:, 1], 1 - REFUSED_SHARE))


def _compile_kernels(model: Any, X: pd.DataFrame, space: vs.FeatureSpace) -> None:
    vs.explore(model, X[:200], kappa=1, levels=[50], explainer=vs.KMedoids(20), space=space)


def space_of(name: str, X: pd.DataFrame) -> vs.FeatureSpace:
    return vs.FeatureSpace(special=dict.fromkeys(X, SPECIAL_CODES) if name == "heloc" else None)


def study(name: str, fit: Callable[..., Any], clock: Clock) -> Figures:
    model, X = warm_case(name, fit)
    with clock:
        summary = vs.explore(model, X, space=space_of(name, X)).summary
    return {
        "within_kappa": KAPPA_ANSWERS.index(summary["within_kappa"]),
        "rows": summary["n_judged"],
        **{key: summary["tempted"][key] for key in ("added", "ceiling")},
    }


def with_a_ratio(is_added: bool, clock: Clock) -> Figures:
    """HMEQ's default logistic study, with or without a derived loan-to-value column."""
    X, y = table_of("hmeq")
    derived = {"LTV": "LOAN / VALUE"} if is_added else {}
    X = X.assign(**{name: X.eval(formula).round(3) for name, formula in derived.items()})
    model, space = wrapped(logistic, X, y), vs.FeatureSpace(derived=derived)
    _compile_kernels(model, X, space)
    with clock:
        return {"rows": len(vs.explore(model, X, space=space).judged)}


def level(name: str, model_class: str, clock: Clock) -> Figures:
    """Times one level of the curve of table pairs."""
    model, X = warm_case(name, lightgbm)

    class OneLevel:
        def search(self, candidates: Any, estimator: Any, verifier: Any) -> Any:
            distances = np.abs(candidates.margins)
            with clock:
                estimator.estimate(distances > np.percentile(distances, LEVEL))
            return verifier.verify(np.zeros(len(candidates), dtype=bool))

    options = {"lies": "table", "check": False, "gaming": False}
    vs.explore(model, X, strategy=OneLevel(), model_class=model_class, **options)
    return {}


def main() -> None:
    share_cores()
    print("| table | model | within kappa | rows | added | ceiling | CPU seconds |")
    for name in sys.argv[1:] or ("hmeq", "heloc"):
        for fit in (logistic, lightgbm, xgboost, catboost, ebm, scorecard):
            found = measure(partial(study, name, fit))
            print(
                f"| {name} | {fit.__name__} | {KAPPA_ANSWERS[int(found['within_kappa'])]} | "
                f"{found['rows']:.0f} | {found['added']:.0f} | {found['ceiling']:.0f} | "
                f"{found['cpu_seconds']:.0f} |",
                flush=True,
            )
        if name == "hmeq":  # HELOC has no table pairs
            plain, derived = (measure(partial(with_a_ratio, x)) for x in (False, True))
            print(
                f"A ratio: {derived['cpu_seconds'] / plain['cpu_seconds']:.2f} times the CPU time"
            )
            ours, clones = (
                measure(partial(level, name, kind))["cpu_seconds"] for kind in ("trees", "clones")
            )
            print(
                f"A level of LightGBM: {ours:.2f} CPU seconds by the forest and {clones:.1f} by "
                f"clones, {clones / ours:.0f} times as fast",
                flush=True,
            )


if __name__ == "__main__":
    main()
