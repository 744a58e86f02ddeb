"""A model known only by a column of exported scores."""

import operator
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from vsexplore._checks import check_choice, check_number
from vsexplore.adapters.base import Adapter
from vsexplore.core import signed
from vsexplore.data.encoding import numbers_of
from vsexplore.tables.frames import require_columns

SIDES = {
    "below": operator.lt,
    "at_or_below": operator.le,
    "above": operator.gt,
    "at_or_above": operator.ge,
}


@dataclass(frozen=True)
class Scores(Adapter):
    """Decisions read from a column of the table, which is then neither a feature nor published.

    Args:
        column: the column of scores.
        cutoff: where the decision changes.
        favourable: `"below"`, `"at_or_below"`, `"above"` or `"at_or_above"` the cut-off.
    """

    column: Hashable
    _: KW_ONLY
    cutoff: float
    favourable: str

    def __post_init__(self) -> None:
        check_number("cutoff", self.cutoff)
        check_choice("favourable", self.favourable, SIDES)

    def margin(self, X: pd.DataFrame) -> np.ndarray:
        column = X[require_columns(X, [self.column], "The scores model")[0]]
        scores = numbers_of(column)
        # A float32 score that was exported as 0.08 is on a cut-off of 0.08.
        single = str(column.dtype).lower() == "float32"
        cutoff = float(np.float32(self.cutoff)) if single else self.cutoff
        return signed(scores - cutoff, SIDES[self.favourable](scores, cutoff))

    def __str__(self) -> str:
        side = self.favourable.replace("_", " ")
        return f"exported scores: favourable where {self.column} is {side} {self.cutoff:g}"
