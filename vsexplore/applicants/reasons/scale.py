"""The scale on which shortfalls are measured: points or log-odds, wherever the model has them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_expit, ndtri_exp

from vsexplore.adapters.base import margins_from
from vsexplore.adapters.wrapping.odds import SATURATED, LogOdds
from vsexplore.adapters.wrapping.wrapped import Wrapped
from vsexplore.applicants.reasons.factors import Factors
from vsexplore.binding.population import Population
from vsexplore.core import Examples, Model

Score = Callable[[np.ndarray], np.ndarray]

_TRIED_ROWS, _LEAST_ROWS = 200, 20
_ROUGH = 7.0  # Beyond these log-odds, a float32 probability has too few digits left to give them.
_TOLERANCE = 1e-3  # of a typical score


@dataclass(frozen=True, eq=False)
class Scale:
    score: Score
    """Of profiles, as `Encoding.values` has them. Knock-outs play no part in it."""
    base: np.ndarray
    """(features,): the profile nearest the cut-off, where a probability is far from 0 and 1."""
    typical: float
    """How far a score usually is from that of `base`."""
    is_sum: bool
    """Whether the score is a sum of one term for each factor."""
    saturates: bool
    """Whether it comes from a smooth probability, and so stops moving where that is 0 or 1."""

    @classmethod
    def of(
        cls, model: Model, population: Population, people: Examples, factors: Factors
    ) -> "Scale":
        """The first of the log-odds, their probit and the margin that is a sum, or else the first.
        `model` is the score alone, and `people` have its margins."""
        encoding = population.encoding

        def on_profiles(read: Callable[[pd.DataFrame], np.ndarray]) -> Score:
            return lambda values: read(population.typed_rows(values, encoding))

        values, some = encoding.values(people.rows), slice(0, None, -(-len(people) // _TRIED_ROWS))
        base = values[np.abs(people.margins).argmin()]
        alone = factors.altered(base, values[some]).reshape(-1, len(base))
        tried = np.vstack([values[some], alone])
        scores = [on_profiles(lambda rows: margins_from(model, rows).clip(-1e100, 1e100))]
        is_exact, saturates = [np.ones(len(tried), dtype=bool)], False
        if odds := _log_odds(model, people.rows.iloc[some], people.margins[some]):
            log_odds = on_profiles(odds)
            saturates = not (odds.is_raw or odds.model.adapter.facts.has_trees)
            scores[:0] = [
                _unsaturated(log_odds, values, population) if saturates else log_odds,
                lambda at: ndtri_exp(log_expit(log_odds(at))),
            ]
            # A factor that saturates on its own, as a rule inside a function does, has no average.
            has_averages = not (np.abs(scores[0](alone)) == SATURATED).any()
            is_exact[:0] = [odds.is_raw | (has_averages & (np.abs(log_odds(tried)) < _ROUGH))] * 2
        is_sum = (_is_sum(f(tried), x, len(factors)) for f, x in zip(scores, is_exact, strict=True))
        summed = next((score for score, passes in zip(scores, is_sum, strict=True) if passes), None)
        score = summed or scores[0]
        typical = np.abs(score(values[some]) - score(base[None]))
        typical = float(np.median(typical[typical > 0])) if typical.any() else 1.0
        return cls(score, base, typical, summed is not None, saturates)


def _log_odds(model: Model, rows: pd.DataFrame, margins: np.ndarray) -> LogOdds | None:
    """The most exact that put these rows in the order of their margins."""
    for odds in LogOdds.each_of(model) if isinstance(model, Wrapped) else ():
        found = odds(rows)
        if (np.diff(found[np.lexsort((found, margins))]) >= -_TOLERANCE * found.std()).all():
            return odds
    return None


def _unsaturated(log_odds: Score, values: np.ndarray, population: Population) -> Score:
    """The log-odds, with their own line in place of the rough ones if they are linear."""

    def design(at: np.ndarray) -> np.ndarray:
        return np.column_stack([population.encoding.prior.encode(at), np.ones(len(at))])

    known = log_odds(values)
    points, known = design(values[np.abs(known) < _ROUGH]), known[np.abs(known) < _ROUGH]
    if len(known) < points.shape[1] + _LEAST_ROWS:
        return log_odds
    weights = np.linalg.lstsq(points, known, rcond=None)[0]
    if np.abs(points @ weights - known).max() > _TOLERANCE * known.std():
        return log_odds

    def score(at: np.ndarray) -> np.ndarray:
        found, line = log_odds(at), design(at) @ weights
        return np.where((np.abs(found) > _ROUGH) & (np.sign(found) * line > _ROUGH), line, found)

    return score


def _is_sum(scores: np.ndarray, is_exact: np.ndarray, n_factors: int) -> bool:
    """`scores` are of some rows, and then for each row of the base with each of its factors, and
    with none."""
    n_rows = len(scores) // (n_factors + 2)
    alone = scores[n_rows:].reshape(n_rows, -1)
    judged = is_exact[:n_rows] & is_exact[n_rows:].reshape(n_rows, -1).all(axis=1)
    whole, parts = (scores[:n_rows] - alone[:, -1])[judged], (alone - alone[:, -1:])[judged]
    if judged.sum() < min(_LEAST_ROWS, n_rows):
        return False
    return bool(np.abs(parts.sum(axis=1) - whole).max() < _TOLERANCE * np.abs(whole).mean())
