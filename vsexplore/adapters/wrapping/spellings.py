"""Catching values that a model takes as unseen only because of how the table spells them.

A file makes 20 of "20" and trims padding, and most encoders say nothing of an unseen value. Yet
any model shows it: it answers for that value as for nonsense, and otherwise for another spelling.
"""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._warnings import silenced
from vsexplore.adapters.base import margins_from
from vsexplore.core import Model
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import find_column, thinned
from vsexplore.tables.spelling import loose, spellings

_PROBED_ROWS = 16
_COMMONEST_VALUES = 20
_NONSENSE = ("no such category", " ?")  # they sort far apart, in case the model compares text


def check_spellings(model: Model, rows: pd.DataFrame, names: Iterable[Hashable]) -> None:
    probes = thinned(rows, _PROBED_ROWS)
    for name in (name for each in names if (name := find_column(rows, each)) is not None):
        counts = thinned(rows[name], 10_000).value_counts()
        values = [x for x in counts.index[counts > 0][:_COMMONEST_VALUES] if _may_be_a_code(x)]
        unseen = _margins(model, probes, name, _NONSENSE) if values else np.empty(0)
        if len(unseen) == 0 or not _same(*unseen):
            continue
        own = _margins(model, probes, name, values, rows[name].dtype)
        lost = [x for x, margins in zip(values, own, strict=False) if _same(margins, unseen[0])]
        texts = sorted({text for value in lost for text in spellings(value)})
        numbers = [int(x) for x in map(loose, lost) if isinstance(x, Decimal) and x == int(x)]
        for tried in (texts, numbers):
            for other, margins in zip(tried, _margins(model, probes, name, tried), strict=False):
                if not _same(margins, unseen[0]):
                    value = next(value for value in lost if loose(value) == loose(other))
                    raise VsexploreError(
                        f"In the column {name!r}, the model takes {listing([value])} as a value "
                        f"that it never saw, but knows {other!r}. Give the column the spelling and "
                        f"dtype that production does: a file keeps digits as text with "
                        f"text=[{name!r}]. If these are production's, confirm it with decisions=."
                    )


def _may_be_a_code(value: Any) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and value.is_integer())


def _margins(
    model: Model, probes: pd.DataFrame, name: Hashable, values: Sequence[Any], dtype: Any = None
) -> np.ndarray:
    """(values, probes): the margins with each value in the column. Empty if the model fails."""
    rows = probes.iloc[np.tile(np.arange(len(probes)), len(values))].reset_index(drop=True)
    rows[name] = pd.Series(values, dtype=dtype).repeat(len(probes)).reset_index(drop=True)
    try:
        with silenced():
            return margins_from(model, rows).reshape(len(values), len(probes))
    except VsexploreError:
        return np.empty(0)


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    """Calls of different sizes may round differently."""
    return np.allclose(first, second, rtol=1e-5, atol=1e-6, equal_nan=True)
