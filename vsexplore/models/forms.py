"""The form of a wrapped model's decision boundary: linear, a scorecard, or trees."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import logit

from vsexplore.data.encoding import Encoding
from vsexplore.errors import VsexploreError
from vsexplore.models.calling import blaming_the_model, outputs
from vsexplore.models.onnx import OnnxFunction
from vsexplore.models.structure import (
    held_by,
    is_booster,
    is_linear_booster,
    library_of,
    network_layers,
    paths_of,
    transformed,
)
from vsexplore.models.wrapped import Wrapped

_SWAPS = 4
_LEAST_PAIRS = 20


def is_single_tree(model: Wrapped) -> bool:
    paths = paths_of(model.estimator)
    return len(paths) == 1 and hasattr(paths[0][-1], "tree_")


def has_trees(model: Wrapped) -> bool:
    return any(_is_trees(path[-1]) for path in paths_of(model.estimator))


def _is_trees(final: Any) -> bool:
    if isinstance(final, OnnxFunction):
        return any(name.startswith("TreeEnsemble") for name in final.operations)
    if library_of(final) in ("lightgbm", "xgboost", "catboost") or hasattr(final, "tree_"):
        return not is_linear_booster(final)
    members = getattr(final, "estimators_", [] if held_by(final) is None else [held_by(final)])
    members = members.ravel() if isinstance(members, np.ndarray) else members
    return type(final).__name__.startswith("HistGradientBoosting") or any(
        _is_trees(path[-1]) for member in members[:1] for path in paths_of(member)
    )


def is_linear(model: Wrapped, rows: pd.DataFrame, encoding: Encoding) -> bool:
    """Whether each linear last step sees only linear functions of the points."""
    rows = _enough(rows, encoding)
    try:
        scores = _linear_scores(model, rows)
    except VsexploreError:  # it may balk at recombined rows
        return False
    points = encoding.points(rows)

    def fits(score: np.ndarray) -> bool:
        known = np.isfinite(score)
        design = np.column_stack([points - points.mean(axis=0), np.ones(len(points))])[known]
        residual = score[known] - design @ np.linalg.lstsq(design, score[known], rcond=None)[0]
        return known.any() and np.abs(residual).max() <= 1e-4 * np.abs(score[known]).max()

    return bool(scores) and all(map(fits, scores))


def is_scorecard(model: Wrapped, rows: pd.DataFrame) -> bool:
    """Whether the score is a sum of one term a column. An EBM counts as one despite its pairs.

    The sum of two rows' scores then stays the same when they swap some of their values.
    """
    finals = [path[-1] for path in paths_of(model.estimator)]
    if all(
        hasattr(final, "term_features_") or hasattr(final, "binning_process_") for final in finals
    ):
        return True
    rng = np.random.default_rng(0)
    first, second = (rows.iloc[rng.integers(len(rows), size=200)] for _ in range(2))
    first, second = first.reset_index(drop=True), second.reset_index(drop=True)
    mixed = [first, second]
    for _ in range(_SWAPS):
        swapped = pd.DataFrame(rng.random(first.shape) < 0.5, columns=first.columns)
        mixed += [first.mask(swapped, second), second.mask(swapped, first)]
    try:
        scores_of = _own_log_odds if has_trees(model) else _linear_scores
        scores = scores_of(model, pd.concat(mixed, ignore_index=True))
    except VsexploreError:
        return False
    sums = [score.reshape(1 + _SWAPS, 2, -1).sum(axis=1) for score in scores]
    sums = [x[:, np.isfinite(x).all(axis=0)] for x in sums]
    return bool(sums) and all(
        x.shape[1] >= _LEAST_PAIRS and np.ptp(x, axis=0).max() <= 1e-4 * np.abs(x).max()
        for x in sums
    )


def _enough(rows: pd.DataFrame, encoding: Encoding) -> pd.DataFrame:
    """Any score fits a line through few rows, so a short table's values are recombined."""
    if len(rows) >= 10 * encoding.dims:
        return rows
    rng = np.random.default_rng(0)
    picks = {
        name: rows[name].iloc[rng.integers(len(rows), size=10 * encoding.dims)] for name in rows
    }
    mixed = pd.DataFrame({name: column.reset_index(drop=True) for name, column in picks.items()})
    return pd.concat([rows, mixed], ignore_index=True)


def _linear_scores(model: Wrapped, rows: pd.DataFrame) -> list[np.ndarray]:
    """The score of each classifier inside, if all are linear in what they get; else none.

    NaN where a probability is too near 0 or 1 to tell its log-odds.
    """
    estimator, data = model.estimator, model.input(rows)
    if len(model.classes) > 2:
        return []
    if isinstance(estimator, OnnxFunction):
        if not estimator.operations & {"LinearClassifier", "Gemm", "MatMul"}:
            return []
        if not hasattr(estimator, "predict_proba"):
            return [_log_odds(outputs(estimator, data), model.output)]
        scores = outputs(estimator, data, "predict_proba")
        return [_log_odds(scores, "probability" if scores.min() >= 0 else "logit")]
    if isinstance(estimator, torch.nn.Module):
        with blaming_the_model(estimator, data):
            layers = network_layers(estimator, data)
        bends = (layers is not None and layers.activation is not None) or model.output == "label"
        return [] if bends else [_log_odds(outputs(estimator, data), model.output)]
    paths = paths_of(estimator)
    if all(is_linear_booster(path[-1]) for path in paths):
        return _own_log_odds(model, rows)
    if not all(hasattr(p[-1], "decision_function") and hasattr(p[-1], "coef_") for p in paths):
        return []
    with blaming_the_model(estimator, data):
        inputs = [transformed(path[:-1], data.copy()) for path in paths]
    return [outputs(p[-1], x, "decision_function") for p, x in zip(paths, inputs, strict=True)]


def _own_log_odds(model: Wrapped, rows: pd.DataFrame) -> list[np.ndarray]:
    """Those of the whole model, if it has two labels and gives more than a label."""
    estimator, data = model.estimator, model.input(rows)
    if len(model.classes) > 2:
        return []
    if hasattr(estimator, "predict_proba"):
        return [_log_odds(outputs(estimator, data, "predict_proba"), "probability")]
    gives_scores = is_booster(estimator) and model.output != "label"
    return [_log_odds(outputs(estimator, data), model.output)] if gives_scores else []


def _log_odds(values: np.ndarray, output: str) -> np.ndarray:
    scores = values.astype(np.float64).reshape(len(values), -1)
    if output == "probability":
        scores = np.where((scores > 1e-3) & (scores < 1 - 1e-3), logit(scores), np.nan)
    return scores[:, -1] - (scores[:, 0] if scores.shape[1] == 2 else 0)
