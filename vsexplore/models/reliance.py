"""How much a model relies on each column: its permutation importance."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from vsexplore.adapters.base import margins_from
from vsexplore.adapters.scores import Scores
from vsexplore.core import Examples, Model
from vsexplore.data.encoding import Encoding
from vsexplore.errors import VsexploreError

_ROWS = 2000
_STAND_IN_ROWS = 20_000
_EVEN_SHARE = 0.02


def reliance(model: Model, table: Examples, encoding: Encoding) -> np.ndarray:
    """A share for each column that has coordinates. A small even part keeps all above 0.

    The seed is fixed, as this is a fact about the model.
    """
    rng = np.random.default_rng(0)
    sample = table[rng.permutation(len(table))[:_ROWS]]
    names = [feature.name for feature in encoding.features if feature.width]
    try:
        if isinstance(model, Scores):
            raise VsexploreError("Exported scores cannot be asked about new rows.")
        changes = _changes(lambda rows: margins_from(model, rows), sample.rows, names, rng)
    except VsexploreError:  # also from a model that fails on mixed rows
        stand_in = _stand_in(table[rng.permutation(len(table))[:_STAND_IN_ROWS]], encoding)
        changes = _changes(stand_in, sample.rows, names, rng)
    shares = changes / changes.sum() if changes.any() else 1 / len(names)
    return (1 - _EVEN_SHARE) * shares + np.full(len(names), _EVEN_SHARE / len(names))


def _changes(
    score: Callable[[pd.DataFrame], np.ndarray],
    rows: pd.DataFrame,
    names: list,
    rng: np.random.Generator,
) -> np.ndarray:
    """The mean squared change in a row's rank when each column is shuffled.

    Under the forest prior a column's weight is its share of that change in the score. Ranks keep
    the score's scale out of it, and the -999 of a knock-out rule.
    """
    scores = score(rows)
    ordered = np.sort(scores)

    def rank(values: np.ndarray) -> np.ndarray:
        return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2

    changes = []
    for name in names:
        shuffled = rows.copy()
        shuffled[name] = rows[name].iloc[rng.permutation(len(rows))].set_axis(rows.index)
        moved = score(shuffled)
        changes.append(np.square(rank(moved) - rank(scores))[~np.isnan(moved)].sum())
    return np.array(changes)


def _stand_in(table: Examples, encoding: Encoding) -> Callable[[pd.DataFrame], np.ndarray]:
    """Boosted trees that imitate the ranks of the table's margins."""
    from scipy.stats import rankdata
    from sklearn.ensemble import HistGradientBoostingRegressor

    trees = HistGradientBoostingRegressor(
        min_samples_leaf=int(np.clip(len(table) // 50, 1, 20)), early_stopping=False, random_state=0
    )
    trees.fit(table.points, rankdata(table.margins))
    return lambda rows: trees.predict(encoding.points(rows))
