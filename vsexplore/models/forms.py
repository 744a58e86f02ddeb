"""Confirming, by asking it, that a model is linear or a scorecard."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from vsexplore.adapters.base import Adapter, knock_outs_of, transformed
from vsexplore.adapters.wrapping.wrapped import Wrapped, adapter_of
from vsexplore.core import Model
from vsexplore.data.encoding import Encoding
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import recombined

_SWAPS = 4
_LEAST_PAIRS = 20


def is_linear(model: Model, rows: pd.DataFrame, encoding: Encoding) -> bool:
    """Whether each linear last step sees only linear functions of the points."""
    if knock_outs_of(model):
        return False
    if len(rows) < 10 * encoding.dims:  # any score fits a line through few rows
        more = recombined(rows, 10 * encoding.dims, np.random.default_rng(0))
        rows = pd.concat([rows, more], ignore_index=True)
    scores = _scores_inside(model, rows, with_trees=False)
    points = encoding.points(rows)

    def fits(score: np.ndarray) -> bool:
        known = np.isfinite(score)
        design = np.column_stack([points - points.mean(axis=0), np.ones(len(points))])[known]
        residual = score[known] - design @ np.linalg.lstsq(design, score[known], rcond=None)[0]
        return known.any() and np.abs(residual).max() <= 1e-4 * np.abs(score[known]).max()

    return bool(scores) and all(map(fits, scores))


def log_odds(model: Model, rows: pd.DataFrame) -> np.ndarray:
    """The mean log-odds inside a linear model, of either class. NaN where they cannot be told."""
    scores = _scores_inside(model, rows, with_trees=False)
    return np.mean(scores, axis=0) if scores else np.full(len(rows), np.nan)


def is_scorecard(model: Model, rows: pd.DataFrame) -> bool:
    """Whether the score is a sum of one term a column.

    The sum of two rows' scores then stays the same when they swap some of their values.
    """
    if (form := adapter_of(model).facts.form) in ("scorecard", "tree"):
        return form == "scorecard"
    rng = np.random.default_rng(0)
    first, second = (rows.iloc[rng.integers(len(rows), size=200)] for _ in range(2))
    first, second = first.reset_index(drop=True), second.reset_index(drop=True)
    mixed = [first, second]
    for _ in range(_SWAPS):
        swapped = pd.DataFrame(rng.random(first.shape) < 0.5, columns=first.columns)
        mixed += [first.mask(swapped, second), second.mask(swapped, first)]
    scores = _scores_inside(model, pd.concat(mixed, ignore_index=True), with_trees=True)
    sums = [score.reshape(1 + _SWAPS, 2, -1).sum(axis=1) for score in scores]
    sums = [x[:, np.isfinite(x).all(axis=0)] for x in sums]
    return bool(sums) and all(
        x.shape[1] >= _LEAST_PAIRS and np.ptp(x, axis=0).max() <= 1e-4 * np.abs(x).max()
        for x in sums
    )


def _scores_inside(model: Model, rows: pd.DataFrame, *, with_trees: bool) -> list[np.ndarray]:
    """The log-odds of each classifier inside, if all are linear in what they get, or else those of
    a whole model of trees. Empty for any other model, and for one that fails on these rows."""
    if not isinstance(model, Wrapped) or len(model.classes) > 2 or model.output == "label":
        return []
    adapter, scores = model.adapter, []
    try:
        data = model.input(rows)
        if with_trees and adapter.facts.has_trees:
            scores = [_log_odds(adapter, data, "predict_proba", model.output)]
        for *front, last in adapter.paths if adapter.facts.form == "linear" else ():
            inputs = transformed(front, data.copy())
            if (layers := last.layers(inputs)) is not None and layers.activation is not None:
                return []
            scores.append(_log_odds(last, inputs, "decision_function", model.output))
    except VsexploreError:
        return []
    return scores


def _log_odds(adapter: Adapter, data: Any, preferred: str, output: str) -> np.ndarray:
    """NaN where a probability is too near 0 or 1 to tell them."""
    fallback = "predict_proba" if adapter.facts.gives_labels else ""
    method = preferred if preferred in adapter.facts.methods else fallback
    scores = adapter.outputs(data, method).astype(np.float64).reshape(data.shape[0], -1)
    # Some converters give raw scores in place of probabilities.
    is_chance = scores.min() >= 0 if method == "predict_proba" else output == "probability"
    if is_chance and method != "decision_function":
        scores = np.where((scores > 1e-3) & (scores < 1 - 1e-3), logit(scores), np.nan)
    return scores[:, -1] - (scores[:, 0] if scores.shape[1] == 2 else 0)
