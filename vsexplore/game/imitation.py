"""A model that imitates exported scores, so that somebody can say which lies work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from vsexplore.adapters.scores import Scores
from vsexplore.binding.population import Population
from vsexplore.data.encoding import Encoding

_NEAR_SHARE, _LEAST_AGREEMENT, _LEAST_REFUSED = 0.1, 0.95, 0.99
_LEAST_NEAR, _MOST_ROWS, _FOLDS = 30, 20_000, 5


@dataclass(frozen=True, eq=False)
class Imitation:
    encoding: Encoding
    predict: Callable[[np.ndarray], np.ndarray]
    name: str
    agreement: float
    """The share of held-out rows near the cut-off that it decides as the scores do."""

    def margin(self, X: pd.DataFrame) -> np.ndarray:
        return self.predict(self.encoding.points(X))


def imitation_of(population: Population, rng: np.random.Generator) -> Imitation | None:
    """The first that is faithful near the cut-off, on rows that it was not fitted to."""
    from sklearn.model_selection import cross_val_predict

    everyone = population.table[rng.permutation(len(population.table))[:_MOST_ROWS]]
    table = everyone[np.isfinite(everyone.margins)]
    if np.bincount(table.favourable, minlength=2).min() < _LEAST_NEAR:
        return None
    stretch = population.encoding.stretch
    for name, regressor in _regressors(population, table.margins):
        held_out = cross_val_predict(regressor, table.points * stretch, table.margins, cv=_FOLDS)
        if (agreement := _agreement(table.margins, held_out)) >= _LEAST_AGREEMENT:
            predict = regressor.fit(table.points * stretch, table.margins).predict
            # A player whom it accepts as they are would win with or without a release.
            refused = everyone.points[~everyone.favourable] * stretch
            if np.mean(predict(refused) < 0) >= _LEAST_REFUSED:
                return Imitation(population.encoding.prior, predict, name, agreement)
    return None


def _agreement(margins: np.ndarray, imitated: np.ndarray) -> float:
    """The least share that is decided alike, among each decision's rows near the cut-off. Scores
    can tie, so the rows that the imitation puts near it count too."""
    shares = []
    for side, nearness in product((margins >= 0, margins < 0), (margins, imitated)):
        rows = np.flatnonzero(side)
        count = max(round(_NEAR_SHARE * len(rows)), _LEAST_NEAR)
        near = rows[np.argsort(np.abs(nearness[rows]), kind="stable")[:count]]
        shares.append(np.mean((imitated[near] >= 0) == (margins[near] >= 0)))
    return float(min(shares))


def _regressors(population: Population, margins: np.ndarray) -> Iterator[tuple[str, Any]]:
    """From points to margins: a line and a sum of steps, in the scores and in their log-odds."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import LinearRegression

    scores = population.model
    assert isinstance(scores, Scores)
    # The chance of the side that is favourable is the margin plus its chance at the cut-off.
    level = scores.cutoff if scores.favourable.endswith("above") else 1 - scores.cutoff
    are_chances = 0 < level < 1 and bool((np.abs(margins + level - 0.5) <= 0.5).all())
    steps = HistGradientBoostingRegressor(
        learning_rate=0.5,
        max_iter=200,
        interaction_cst="no_interactions",
        min_samples_leaf=2,
        max_leaf_nodes=8,
        early_stopping=False,
    )
    for name, regressor in (("a linear model", LinearRegression()), ("a scorecard", steps)):
        if are_chances:
            yield (
                name,
                TransformedTargetRegressor(
                    regressor,
                    func=lambda margin: logit((margin + level).clip(1e-9, 1 - 1e-9)),
                    inverse_func=lambda log_odds: expit(log_odds) - level,
                    check_inverse=False,
                ),
            )
        yield name, regressor
