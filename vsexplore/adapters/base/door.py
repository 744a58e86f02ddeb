"""The one door to users' code: their models, the steps inside them, and their clones."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._warnings import restoring_filters
from vsexplore.core import Model
from vsexplore.errors import VsexploreError, cause_of

_lock = RLock()


@contextmanager
def users_code(name: str, data: Any) -> Iterator[None]:
    """Lets in one thread at a time, and turns any failure into an error that names the model."""
    try:
        with _lock, restoring_filters():
            warnings.filterwarnings("ignore", "X (does not have valid|has) feature names")
            yield
    except VsexploreError:
        raise
    except Exception as error:  # a user's model may raise anything
        is_frame = isinstance(data, pd.DataFrame)
        given = f"the columns {listing(data.columns)}" if is_frame else f"{data.shape[1]} columns"
        raise VsexploreError(
            f"The model ({name}) failed on the table, given {given}. {cause_of(error)}. Give it "
            "the values that it gets in production. Name its columns under features, or in their "
            "order as columns=[...]."
        ) from error


def margins_from(model: Model, rows: pd.DataFrame) -> np.ndarray:
    with users_code(type(model).__name__, rows):
        margins = np.asarray(model.margin(rows), dtype=np.float64)
    if margins.shape != (len(rows),):
        raise VsexploreError(f"margin must give one score a row, not an array of {margins.shape}.")
    return margins
