"""The score and the threshold at which an estimator's own `predict` changes its decision."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from vsexplore.adapters.base import Adapter, ModelFacts
from vsexplore.adapters.wrapping.rule import lead

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Boundary:
    """`predict` gives the favourable label where its score by `method` is above `level`.

    Among more than two labels, that score is half the lead over the best other one, plus a half
    for probabilities.
    """

    method: str
    side: int
    level: float
    confirmed: bool = False
    """The score alone gives the decisions, but for rows within rounding of the level."""

    @classmethod
    def of(cls, facts: ModelFacts, favourable: Hashable) -> "Boundary":
        labels, method = facts.labels or [], facts.decides_by or facts.methods[0]
        side, middle = labels.index(favourable), 0.5 if method == "predict_proba" else 0.0
        if facts.threshold is None:
            return cls(method, side, middle)
        is_ours = (labels[1] if facts.positive is None else facts.positive) == favourable
        return cls(method, side, facts.threshold if is_ours else 2 * middle - facts.threshold)

    @property
    def probability(self) -> float:
        """The level as P(favourable), with a decision function taken for a logit."""
        return self.level if self.method == "predict_proba" else float(expit(self.level))

    def gaps(self, adapter: Adapter, data: Any) -> np.ndarray:
        """Each row's score less the level."""
        if self.method == "predict":
            return np.ones(len(data))
        scores = adapter.outputs(data, self.method).astype(np.float64)
        if scores.ndim == 1:
            return (scores if self.side == 1 else -scores) - self.level
        if self.method == "predict_proba" and scores.shape[1] == 2:
            return scores[:, self.side] - self.level
        return lead(scores, self.side) / 2

    def unsure(self, gaps: np.ndarray) -> np.ndarray:
        """The rows on which `predict` must be asked."""
        return ~(np.abs(gaps) > _ROUNDING) | (not self.confirmed)

    def checked(self, adapter: Adapter, data: Any, accepted: np.ndarray) -> "Boundary":
        """The boundary as the table's decisions show it, also for a rule that is not on record."""
        if self.method == "predict":
            return self
        gaps = self.gaps(adapter, data)
        clear = np.abs(gaps) > _ROUNDING
        if np.array_equal(gaps[clear] > 0, accepted[clear]):
            return replace(self, confirmed=adapter.facts.only_cuts)
        if accepted.any() and not accepted.all():
            low, high = gaps[~accepted].max(), gaps[accepted].min()
            if low < high:
                return replace(self, level=self.level + float(low + high) / 2)
        return self
