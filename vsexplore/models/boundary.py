"""The score and the threshold at which an estimator's own `predict` changes its decision."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit

from vsexplore.models.calling import outputs
from vsexplore.models.rule import lead
from vsexplore.models.structure import THRESHOLDS, library_of, steps_of

_SCORES = ("predict_proba", "decision_function")
# Their `predict` is a threshold on their score, and so need not be asked a second time.
_PLAIN = ("lightgbm", "xgboost", "catboost", "interpret", "optbinning")
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Boundary:
    """`predict` gives the favourable label where its score by `method` is above `level`.

    Among more than two labels, that score is half the lead over the best other one, plus a half
    for probabilities.
    """

    method: str | None
    side: int
    level: float
    confirmed: bool = False
    """The score alone gives the decisions, but for rows within rounding of the level."""

    @classmethod
    def of(cls, estimator: Any, classes: Sequence[Hashable], favourable: Hashable) -> "Boundary":
        side, decider = classes.index(favourable), _decider(estimator)
        methods = [method for method in _SCORES if hasattr(estimator, method)]
        threshold, positive = None, None
        if type(decider).__name__ in THRESHOLDS:
            if decider.response_method != "auto":
                methods = [decider.response_method]
            threshold = getattr(decider, "best_threshold_", getattr(decider, "threshold", None))
            scorer = getattr(decider, "_curve_scorer", None)
            positive = decider.pos_label if scorer is None else scorer._get_pos_label()
        elif type(decider).__name__ in ("SVC", "NuSVC"):
            methods = ["decision_function"]  # their probabilities are a later fit, and disagree
        elif library_of(decider) == "catboost" and len(classes) == 2:
            threshold = decider.get_probability_threshold()
        method = methods[0] if methods else None
        middle = 0.5 if method == "predict_proba" else 0.0
        if not isinstance(threshold, Real):
            return cls(method, side, middle)
        is_ours = (classes[1] if positive is None else positive) == favourable
        return cls(method, side, float(threshold) if is_ours else 2 * middle - float(threshold))

    @property
    def probability(self) -> float:
        """The level as P(favourable), with a decision function taken for a logit."""
        return self.level if self.method == "predict_proba" else float(expit(self.level))

    def gaps(self, estimator: Any, data: Any) -> np.ndarray:
        """Each row's score less the level."""
        if self.method is None:
            return np.ones(len(data))
        scores = outputs(estimator, data, self.method).astype(np.float64)
        if scores.ndim == 1:
            return (scores if self.side == 1 else -scores) - self.level
        if self.method == "predict_proba" and scores.shape[1] == 2:
            return scores[:, self.side] - self.level
        return lead(scores, self.side) / 2

    def unsure(self, gaps: np.ndarray) -> np.ndarray:
        """The rows on which `predict` must be asked."""
        return ~(np.abs(gaps) > _ROUNDING) | (not self.confirmed)

    def checked(self, estimator: Any, data: Any, accepted: np.ndarray) -> "Boundary":
        """Against the table's decisions. They show the level of a rule that is not on record."""
        if self.method is None:
            return self
        gaps = self.gaps(estimator, data)
        clear = np.abs(gaps) > _ROUNDING
        if np.array_equal(gaps[clear] > 0, accepted[clear]):
            own = {type(e).__module__.partition(".")[0] for e in (estimator, _decider(estimator))}
            plain = library_of(steps_of(estimator)[-1]) in _PLAIN
            return replace(self, confirmed=plain and own <= {*_PLAIN, "sklearn", "imblearn"})
        if accepted.any() and not accepted.all():
            low, high = gaps[~accepted].max(), gaps[accepted].min()
            if low < high:
                return replace(self, level=self.level + float(low + high) / 2)
        return self


def _decider(estimator: Any) -> Any:
    """The outermost part whose `predict` is its own."""
    if type(estimator).__name__ == "FrozenEstimator":
        return _decider(estimator.estimator)
    if type(estimator).__name__ in THRESHOLDS:
        return estimator
    if hasattr(estimator, "best_estimator_"):
        return _decider(estimator.best_estimator_)
    return _decider(estimator.steps[-1][1]) if hasattr(estimator, "named_steps") else estimator
