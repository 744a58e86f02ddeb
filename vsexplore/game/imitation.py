"""A model that imitates exported scores, so that somebody can say which lies work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from vsexplore.adapters.scores import Scores
from vsexplore.binding.population import Population
from vsexplore.data.encoding import Encoding

NEAR_SHARE, LEAST_AGREEMENT = 0.1, 0.97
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

    table = population.table[rng.permutation(len(population.table))[:_MOST_ROWS]]
    table = table[np.isfinite(table.margins)]
    if len(table) < 2 * _LEAST_NEAR:
        return None
    points, n_near = table.points * population.encoding.stretch, round(NEAR_SHARE * len(table))
    near = np.argsort(np.abs(table.margins), kind="stable")[: max(n_near, _LEAST_NEAR)]
    for name, regressor in _regressors(population, table.margins):
        held_out = cross_val_predict(regressor, points, table.margins, cv=_FOLDS)
        agreement = float(np.mean((held_out[near] >= 0) == table.favourable[near]))
        if agreement >= LEAST_AGREEMENT:
            predict = regressor.fit(points, table.margins).predict
            return Imitation(population.encoding.prior, predict, name, agreement)
    return None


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
