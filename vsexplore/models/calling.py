"""Handing a table to a user's estimator, module or function in the form that it expects."""

import re
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch

from vsexplore._checks import listing, off_torch
from vsexplore.data.frames import as_numbers, is_unnamed, require_columns
from vsexplore.errors import VsexploreError
from vsexplore.models.structure import column_roles, evaluating, library_of, steps_of

_ROWS_PER_CALL = 65_536


def is_booster(estimator: Any) -> bool:
    return type(estimator).__name__ == "Booster"


def fitted_names(estimator: Any) -> list[Hashable] | None:
    """The columns that an estimator was fitted on, in order, if it knows their names."""
    if is_booster(estimator):
        lightgbm = library_of(estimator) == "lightgbm"
        names = estimator.feature_name() if lightgbm else estimator.feature_names
    else:
        names = getattr(estimator, "feature_names_in_", None)
    # LightGBM makes up names for an array's columns.
    if names is None or all(re.fullmatch(r"Column_\d+", str(name)) for name in names):
        return None
    return list(names)


def used_names(estimator: Any) -> list[Hashable] | None:
    """`fitted_names` less those that a pipeline drops."""
    names, (dropped, _) = fitted_names(estimator), column_roles(estimator)
    return None if names is None else [name for name in names if name not in dropped]


def category_names(estimator: Any) -> set[Hashable]:
    """The named columns that an estimator treats as categories."""
    names, library = fitted_names(estimator) or [], library_of(estimator)
    if library == "lightgbm":
        booster = estimator if is_booster(estimator) else estimator.booster_
        parameters = booster.params
        coded = parameters.get("categorical_column") or parameters.get("categorical_feature") or []
        return {name for i, name in enumerate(names) if i in coded}
    if library == "xgboost":
        types = (estimator if is_booster(estimator) else estimator.get_booster()).feature_types
        return {name for name, kind in zip(names, types or [], strict=False) if kind == "c"}
    return column_roles(estimator)[1]


def as_input(
    estimator: Any, rows: pd.DataFrame, columns: Sequence[Hashable] | None = None
) -> pd.DataFrame | np.ndarray:
    """The rows under the estimator's own column names and order, or as an array if it has none."""
    if columns is not None and not is_unnamed(rows):
        rows = rows[require_columns(rows, columns, "The model")]
    names, used = fitted_names(estimator), used_names(estimator)
    if names is None or used is None:
        if isinstance(estimator, torch.nn.Module):
            return as_numbers(rows, "A torch module")
        takes_frames = not hasattr(estimator, "predict") and not is_unnamed(rows)
        if takes_frames:
            return rows
        numeric = all(map(pd.api.types.is_numeric_dtype, rows.dtypes))
        return as_numbers(rows, "The model") if numeric else rows.to_numpy()
    if not (is_unnamed(rows) and rows.shape[1] == len(used)):
        rows = rows[require_columns(rows, used, "The model")]
    rows = rows.set_axis(used, axis=1).reindex(columns=names)
    if library_of(estimator) in ("lightgbm", "xgboost"):
        rows = _with_categories(estimator, rows)
    return rows


def _with_categories(estimator: Any, rows: pd.DataFrame) -> pd.DataFrame:
    """Boosters want the `category` dtype back that a file does not keep."""
    numeric_too = library_of(estimator) == "xgboost"
    if not numeric_too:
        booster = estimator if is_booster(estimator) else estimator.booster_
        numeric_too = len(booster.pandas_categorical or []) == len(category_names(estimator))
    coded = category_names(estimator) if numeric_too else set()
    plain = [
        name for name in rows if name in coded or not pd.api.types.is_numeric_dtype(rows[name])
    ]
    return rows.astype(dict.fromkeys(plain, "category"))


def outputs(estimator: Any, data: pd.DataFrame | np.ndarray, method: str = "") -> np.ndarray:
    """What an estimator's `method`, a booster, a module or a function gives for prepared rows."""
    with _blaming_the_model(estimator, data):
        if isinstance(estimator, torch.nn.Module):
            with evaluating(estimator) as call:
                starts = range(0, len(data), _ROWS_PER_CALL)
                parts = [torch.atleast_1d(call(data[i : i + _ROWS_PER_CALL])) for i in starts]
            return np.asarray(off_torch(torch.cat(parts)))
        return np.asarray(off_torch(_function(estimator, method)(data)))


def _function(estimator: Any, method: str) -> Callable[[Any], Any]:
    if is_booster(estimator):
        return (
            estimator.inplace_predict if library_of(estimator) == "xgboost" else estimator.predict
        )
    return getattr(estimator, method) if method else estimator


@contextmanager
def _blaming_the_model(estimator: Any, data: pd.DataFrame | np.ndarray) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            yield
    except Exception as error:  # a user's model may raise anything
        if isinstance(data, pd.DataFrame):
            given = f"the columns {listing(data.columns)}"
        else:
            given = f"{data.shape[1]} columns"
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise VsexploreError(
            f"The model ({name_of(estimator)}) failed on the table, given {given}. "
            f"{type(error).__name__}: {cause}. Give it the "
            "columns and values that it gets in production; list others under identifiers."
        ) from error


def name_of(estimator: Any) -> str:
    if hasattr(estimator, "__name__"):
        return f"function {estimator.__name__}"
    if is_booster(estimator):
        return f"{library_of(estimator)} booster"
    steps = steps_of(estimator)
    return type(steps[-1]).__name__ + (" pipeline" if len(steps) > 1 else "")
