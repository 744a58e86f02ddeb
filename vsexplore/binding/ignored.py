"""The columns that a model is given but never reads.

Counted as features, they would hide boundary pairs and blur the prior, so a release would look
safer than it is.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.special import logit

from vsexplore.core import Model
from vsexplore.data.encoding import Encoding, Numeric, numbers_of
from vsexplore.errors import VsexploreError
from vsexplore.models.linear import LinearModel
from vsexplore.models.scores import Scores
from vsexplore.tables.frames import find_column

_FIRST_ROWS = 64
_RECOMBINED_ROWS = 4000


def ignored_columns(model: Model, table: pd.DataFrame, encoding: Encoding) -> list[Hashable]:
    if isinstance(model, LinearModel) and model.bias is None:
        return []  # the paper's theory turns the axes so that all weights but one are 0
    rows = table[encoding.columns]
    if isinstance(model, Scores):
        ignored = _absent_from_scores(
            numbers_of(table[find_column(table, model.column)]), rows, encoding
        )
    else:
        ignored = _unread(model, rows, encoding)
    return ignored if len(ignored) < rows.shape[1] else []


def _unread(model: Model, rows: pd.DataFrame, encoding: Encoding) -> list[Hashable]:
    """No margin moves when the column is shuffled or set to an extreme, in any row of the table
    or in new mixtures of its values. The seed is fixed, as this is a fact about the model."""
    rng = np.random.default_rng(0)
    mixed = pd.DataFrame(
        {
            name: rows[name].array.take(rng.integers(len(rows), size=_RECOMBINED_ROWS))
            for name in rows
        }
    )
    left = [feature for feature in encoding.features if rows[feature.name].nunique(False) > 1]
    try:
        for probes in (rows.iloc[:_FIRST_ROWS], mixed, rows):
            margins = model.margin(probes) if left else np.empty(0)
            for feature in list(left):
                column, changed = rows[feature.name], probes.copy()
                places = [rng.integers(len(rows), size=len(probes)), np.zeros(len(probes), int)]
                if isinstance(feature, Numeric):
                    places += [
                        np.full(len(probes), at) for at in (column.argmin(), column.argmax())
                    ]
                for place in places:
                    changed[feature.name] = column.array.take(place)
                    if not np.array_equal(model.margin(changed), margins, equal_nan=True):
                        left = [each for each in left if each is not feature]
                        break
    except VsexploreError:  # a model that balks at a change reads the column
        return []
    return [feature.name for feature in left]


def _absent_from_scores(
    scores: np.ndarray, rows: pd.DataFrame, encoding: Encoding
) -> list[Hashable]:
    """Only a score that is linear, or whose log-odds are, shows which columns play no part."""
    sample = slice(None, None, -(-len(rows) // 20_000))
    scores, points = scores[sample], encoding.prior.points(rows.iloc[sample])
    for target in (scores, logit(scores)):
        known = np.isfinite(target)
        if known.sum() < max(0.9 * len(target), 10 * encoding.dims):
            continue
        target, design = target[known] - target[known].mean(), points[known] - points[known].mean(0)
        weights = np.linalg.lstsq(design, target, rcond=None)[0]
        noise = max((target - design @ weights).std(), 1e-9 * target.std())
        if noise < 1e-2 * target.std():  # no more than the rounding of an export
            return [
                name
                for name, block in encoding.blocks.items()
                if (design[:, block] @ weights[block]).std() < noise / 2 and design[:, block].any()
            ]
    return []
