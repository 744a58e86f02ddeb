"""The columns that a model is given but never reads.

Counted as features, they would hide boundary pairs and blur the prior, so a release would look
safer than it is.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.special import expit, logit

from vsexplore.adapters.base import knock_outs_of, margins_from
from vsexplore.adapters.linear import LinearModel
from vsexplore.adapters.scores import Scores
from vsexplore.core import Model
from vsexplore.data.encoding import Encoding, numbers_of
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import find_column, recombined

_FIRST_ROWS = 64
_RECOMBINED_ROWS = 4000
_FITTED_ROWS = 20_000


def ignored_columns(model: Model, table: pd.DataFrame, encoding: Encoding) -> list[Hashable]:
    if isinstance(model, LinearModel) and model.bias is None:
        return []  # the paper's theory turns the axes so that all weights but one are 0
    rows = table[encoding.columns]
    if isinstance(model, Scores):
        scores = numbers_of(table[find_column(table, model.column)])
        ignored = _absent_from_scores(scores, encoding.prior.points(rows), encoding)
    else:
        # A rule reads its columns even where no probe happens to fail it.
        ruled = knock_outs_of(model).inputs(rows)
        names = [name for name in rows if name not in ruled and _varies(rows[name])]
        ignored = unread_columns(model, rows, names)
    return ignored if len(ignored) < rows.shape[1] else []


def _varies(column: pd.Series) -> bool:
    return column.iloc[:_FIRST_ROWS].nunique(False) > 1 or column.nunique(False) > 1


def unread_columns(model: Model, rows: pd.DataFrame, names: list[Hashable]) -> list[Hashable]:
    """The columns that move no margin when they are shuffled or set to an extreme, in the table or
    in new mixtures of its values. This is a fact of the model, so the seed is fixed."""
    rng = np.random.default_rng(0)

    def is_unread(name: Hashable, probes: pd.DataFrame, margins: np.ndarray) -> bool:
        column, changed = rows[name], probes.copy()
        has_amounts = is_numeric_dtype(column) and column.count() > 0
        extremes = [0, column.argmin(), column.argmax()] if has_amounts else [0]
        for places in (rng.integers(len(rows), size=len(probes)), *extremes):
            changed[name] = column.iloc[np.resize(places, len(probes))].set_axis(probes.index)
            if not np.array_equal(margins_from(model, changed), margins, equal_nan=True):
                return False
        return True

    try:
        for probes in (rows.iloc[:_FIRST_ROWS], recombined(rows, _RECOMBINED_ROWS, rng), rows):
            margins = margins_from(model, probes) if names else np.empty(0)
            names = [name for name in names if is_unread(name, probes, margins)]
    except VsexploreError:  # a model that fails on a change reads the column
        return []
    return names


def _absent_from_scores(
    scores: np.ndarray, points: np.ndarray, encoding: Encoding
) -> list[Hashable]:
    """Only a score that is linear, or whose log-odds are, shows which columns play no part."""
    for target, as_score in ((scores, np.asarray), (logit(scores), expit)):
        known = np.flatnonzero(np.isfinite(target))
        if len(known) < max(0.9 * len(target), 10 * encoding.dims):
            continue
        known = known[:: -(-len(known) // _FITTED_ROWS)]
        centre, level = points[known].mean(axis=0), target[known].mean()
        design = points[known] - centre
        weights = np.linalg.lstsq(design, target[known] - level, rcond=None)[0]
        fitted, spread = points @ weights - centre @ weights + level, target[known].std()
        noise = max((target - fitted)[known].std(), 1e-9 * spread)
        # The fit must hold on every row, to an export's rounding. A knock-out rule may touch few.
        if noise < 1e-2 * spread and np.abs(as_score(fitted) - scores).max() < 0.05 * scores.std():
            return [
                name
                for name, block in encoding.blocks.items()
                if (design[:, block] @ weights[block]).std() < noise / 2 and design[:, block].any()
            ]
    return []
