"""Handing a table to a model in the form that it had at fitting."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.api.types import is_numeric_dtype

from vsexplore.models.categories import Found, vocabularies
from vsexplore.models.names import (
    columns_behind,
    fitted_names,
    hides_names,
    names_held_by,
    own_names,
    takes,
    used_names,
)
from vsexplore.models.structure import paths_of
from vsexplore.tables.frames import as_numbers, find_column, is_unnamed, require_columns


@dataclass(frozen=True)
class Signature:
    """All that it takes to turn rows into a model's input. It is worked out once for a table."""

    columns: tuple[Hashable, ...] | None
    """The table's columns in the model's order, where the model does not name them itself."""
    names: list[Hashable] | None
    used: list[Hashable] | None
    form: str
    """A `"frame"`, a `"numbered"` one, an `"array"`, or a torch module's `"numbers"`."""
    categories: Found

    @classmethod
    def of(
        cls, estimator: Any, rows: pd.DataFrame, columns: Sequence[Hashable] | None = None
    ) -> "Signature":
        columns = columns_behind(estimator, rows) if columns is None else tuple(columns)
        names = fitted_names(estimator)
        if isinstance(estimator, torch.nn.Module):
            return cls(columns, None, None, "numbers", {})
        reads_names = not hasattr(estimator, "predict") or hides_names(estimator)
        form = "frame" if names or (reads_names and not is_unnamed(rows)) else "array"
        plain = cls(columns, names, used_names(estimator), form, {})
        categories = vocabularies(estimator, plain._arranged(rows))
        # A frame whose columns are only numbered keeps each column's dtype.
        typed = any(known and known.as_category for known in categories.values())
        found = replace(
            plain, categories=categories, form="numbered" if typed and form == "array" else form
        )
        # Where no step knows any names, the first may have been written for arrays.
        may_need_array = form == "frame" and hides_names(estimator) and _no_names(estimator)
        if may_need_array and not takes(estimator, found(rows.iloc[:2])):
            return replace(found, form="array")
        return found

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        rows = self._spelled(rows)
        if self.form == "numbers":
            return as_numbers(rows, "A torch module")
        if self.form == "frame":
            return rows
        if self.form == "numbered":
            return rows.set_axis(range(rows.shape[1]), axis=1)
        numeric = all(map(is_numeric_dtype, rows.dtypes))
        return as_numbers(rows, "The model") if numeric else rows.to_numpy()

    def _arranged(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.columns is not None and not is_unnamed(rows):
            rows = rows[require_columns(rows, self.columns, "The model")]
            if self.names is None:
                rows = rows.set_axis(self.columns, axis=1)
        if self.names is None or self.used is None:
            return rows
        if list(rows.columns) == self.used == self.names:
            return rows
        if not (is_unnamed(rows) and rows.shape[1] == len(self.used)):
            rows = rows[require_columns(rows, self.used, "The model")]
        return rows.set_axis(self.used, axis=1).reindex(columns=self.names)

    def _spelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        # A copy, since a user's step or function may write to its input.
        rows = self._arranged(rows).copy()
        for name, known in self.categories.items():
            if known is not None:
                rows[name] = known.spell(rows[name])
        return rows


def _no_names(estimator: Any) -> bool:
    return not any(own_names(step) or names_held_by(step) for step in paths_of(estimator)[0])


def category_names(model: Any, rows: pd.DataFrame) -> list[Hashable]:
    """The columns of `rows` that a wrapped or a bare model treats as categories."""
    found = (find_column(rows, name) for name in signature_of(model, rows).categories)
    return [name for name in found if name is not None]


def signature_of(model: Any, rows: pd.DataFrame) -> Signature:
    """Of a wrapped or a bare model."""
    return (
        model.signature_for(rows) if hasattr(model, "signature_for") else Signature.of(model, rows)
    )
