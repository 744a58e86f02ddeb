"""Calling a user's estimator, module or function, so that its failures name their cause."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from vsexplore._checks import listing, off_torch
from vsexplore.errors import VsexploreError
from vsexplore.models.structure import (
    evaluating,
    is_booster,
    is_linear_booster,
    library_of,
    name_of,
)

MISSING_CODE = "vsexplore_missing"
"""The attribute under which an XGBoost booster keeps the number that stands for missing."""
_ROWS_PER_CALL = 65_536


def outputs(estimator: Any, data: Any, method: str = "") -> np.ndarray:
    """What an estimator's `method`, a booster, a module or a function gives for prepared rows."""
    with blaming_the_model(estimator, data):
        if isinstance(estimator, torch.nn.Module):
            with evaluating(estimator) as call:
                starts = range(0, len(data), _ROWS_PER_CALL)
                parts = [torch.atleast_1d(call(data[i : i + _ROWS_PER_CALL])) for i in starts]
            return np.asarray(off_torch(torch.cat(parts)))
        return np.asarray(off_torch(_function(estimator, method)(data)))


def _function(estimator: Any, method: str) -> Callable[[Any], Any]:
    if not is_booster(estimator):
        return getattr(estimator, method) if method else estimator
    if library_of(estimator) == "xgboost":
        missing = float(estimator.attr(MISSING_CODE) or "nan")
        if is_linear_booster(estimator):  # it cannot predict in place
            from xgboost import DMatrix

            return lambda data: estimator.predict(DMatrix(data, missing=missing))
        return partial(estimator.inplace_predict, missing=missing)
    return estimator.predict


@contextmanager
def blaming_the_model(estimator: Any, data: Any) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X (does not have valid|has) feature names")
            yield
    except VsexploreError:
        raise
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
