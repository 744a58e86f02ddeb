"""A linear score fitted to decisions and comparisons, which may contradict one another."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from vsexplore.core import Comparisons, Evidence
from vsexplore.game.crowd import Crowd


@dataclass(frozen=True, eq=False)
class LinearFit:
    """A logistic regression on the crowd's standard coordinates, with the bias last."""

    crowd: Crowd
    mean: np.ndarray  # (dims + 1,)
    walls: np.ndarray  # (facts, dims + 1): the score of each should be positive
    variance: float
    """Of each weight, under the prior."""

    @classmethod
    def of(
        cls, crowd: Crowd, evidence: Evidence, signs: Comparisons | None, variance: float
    ) -> "LinearFit":
        sides = np.where(evidence.favourable, 1.0, -1.0)[:, None]
        walls = [sides * lifted(crowd, evidence.points)]
        if evidence.comparisons:
            walls.append(comparison_walls(crowd, evidence.comparisons))
        if signs:  # All the comparisons of a sign say the same of a linear score.
            walls.append(np.unique(comparison_walls(crowd, signs).round(6), axis=0))
        stacked = np.vstack(walls)
        return cls(crowd, _likeliest(stacked, variance), stacked, variance)

    @property
    def weights(self) -> np.ndarray:
        """(dims,): on a point's own coordinates."""
        return self.mean[:-1] * self.crowd.to_standard

    @property
    def covariance(self) -> np.ndarray:
        """Of `mean`, by Laplace's approximation."""
        chances = expit(self.walls @ self.mean)
        curvature = (self.walls.T * chances * (1 - chances)) @ self.walls
        return np.linalg.inv(curvature + np.eye(len(self.mean)) / self.variance)


def _likeliest(walls: np.ndarray, variance: float) -> np.ndarray:
    """The weights, as scikit-learn finds them. Its checks take longer than so small a fit."""

    def mean_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = walls @ weights
        loss = weights @ weights / (2 * variance) - log_expit(scores).sum()
        return loss / len(walls), (weights / variance - expit(-scores) @ walls) / len(walls)

    start = np.zeros(walls.shape[1])
    if len(walls) == 0:
        return start
    # An unfinished fit still points the way.
    options = {"maxiter": 200, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}
    return minimize(mean_loss, start, method="L-BFGS-B", jac=True, options=options).x


def lifted(crowd: Crowd, points: np.ndarray) -> np.ndarray:
    """Standard coordinates, and a 1 for the bias."""
    return np.column_stack([crowd.standard(points), np.ones(len(points))])


def comparison_walls(crowd: Crowd, compared: Comparisons) -> np.ndarray:
    """(comparisons, dims + 1), each of length 1 or 0."""
    gaps = np.pad((compared.above - compared.below) * crowd.to_standard, [(0, 0), (0, 1)])
    return gaps / np.linalg.norm(gaps, axis=1, keepdims=True).clip(min=1e-12)
