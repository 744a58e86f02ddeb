"""A linear model given by its weights."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_matrix, check_number, off_torch
from vsexplore.adapters.base import Adapter, Layers, ModelFacts
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import as_frame, as_numbers, is_unnamed, require_columns


class LinearModel(Adapter):
    """Favourable where `weights @ x + bias >= 0`, in original units.

    Args:
        weights: one for each column, in order; or a mapping or Series by column name.
        bias: None means that applicants know the model passes through the origin.

    >>> LinearModel([1.0, -2.0], bias=0.5).margin([[1.0, 1.0]])
    array([-0.5])
    """

    def __init__(self, weights: Any, bias: float | None = None) -> None:
        weights, bias = off_torch(weights), off_torch(bias)
        self.columns: list[Hashable] | None = None
        if isinstance(weights, Mapping | pd.Series):
            self.columns, weights = list(weights.keys()), [value for _, value in weights.items()]
        weights = (
            np.asarray(weights, dtype=object) if isinstance(weights, list | tuple) else weights
        )
        if np.ndim(weights) == 2 and len(weights) == 1:  # scikit-learn's coef_
            weights = weights[0]
        if np.ndim(weights) != 1:
            raise VsexploreError(f"weights must be one number a column, not {np.shape(weights)}.")
        self.weights = check_matrix("weights", [np.asarray(weights)])[0]
        if bias is not None and np.size(bias) == 1:  # and its intercept_
            bias = np.asarray(bias).item()
        self.bias = None if bias is None else check_number("bias", bias)

    def inspect(self) -> ModelFacts:
        n_inputs = len(self.weights)
        return ModelFacts(name="LinearModel", columns=self.columns, n_inputs=n_inputs)

    def layers(self, data: Any) -> Layers:
        return Layers([self.weights[None]], [np.array([self.bias or 0.0])], precision=0.0)

    def margin(self, X: Any) -> np.ndarray:
        rows = as_frame(X, columns=self.columns)
        wanted, given = self.columns, rows.columns.tolist()
        if wanted and wanted != given and (set(wanted) <= set(given) or not is_unnamed(rows)):
            rows = rows[require_columns(rows, wanted, "The model")]
        if rows.shape[1] != len(self.weights):
            raise VsexploreError(
                f"The model has {len(self.weights)} weights, but the table has {rows.shape[1]} "
                "feature columns. Name the weights, or name their columns under features."
            )
        # Summed column by column, so that equal rows get equal scores wherever they stand.
        values = as_numbers(rows, "A LinearModel")
        total = np.zeros(len(rows))
        for column, weight in zip(values.T, self.weights, strict=True):
            total += column * weight
        return total + (self.bias or 0.0)

    def __repr__(self) -> str:
        return f"LinearModel({len(self.weights)} weights, bias={self.bias})"
