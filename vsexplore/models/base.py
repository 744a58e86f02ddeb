"""The Model protocol."""

from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd


@runtime_checkable
class Model(Protocol):
    def margin(self, X: pd.DataFrame) -> np.ndarray:
        """A score for each row, in original units: 0 and above is favourable."""
        ...


def signed(distance: np.ndarray, favourable: np.ndarray) -> np.ndarray:
    """Margins that carry these very decisions, even for rows on the cut-off."""
    size = np.abs(np.asarray(distance, dtype=np.float64))
    return np.where(favourable, size, -np.maximum(size, np.finfo(np.float64).tiny))
