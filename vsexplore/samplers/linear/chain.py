"""One quick chain of linear models, for an applicant who has a version space of their own.

A standard normal vector has a uniform direction. Given its weights, its bias is a standard normal
between two limits, so each draw gives a chance of acceptance in place of a vote.
"""

import numpy as np
from scipy.special import ndtr

from vsexplore.core import Chances, Evidence
from vsexplore.samplers.orthant import Orthant, Path

_LEAST_SINGULAR_VALUE = 1e-10


class LinearChain:
    def __init__(self, walls: np.ndarray, evidence: Evidence, rng: np.random.Generator) -> None:
        """`walls` are unit rows, with a last column for the bias if there is one."""
        self._evidence, self._rng = evidence, rng
        left, values, self._axes = np.linalg.svd(walls, full_matrices=len(walls) < walls.shape[1])
        rank = int((values > _LEAST_SINGULAR_VALUE).sum())
        self._from_scores = left[:, :rank] / values[:rank]
        self._path = Path(Orthant(walls @ self._axes[:rank].T), rng)

    def view(self, points: np.ndarray) -> np.ndarray:
        return points

    def advance(self, n_draws: int) -> Chances | None:
        if (scores := self._path.advance(n_draws)) is None:
            return None
        held, known = scores @ self._from_scores, self._evidence
        free = self._rng.standard_normal((n_draws, len(self._axes) - held.shape[1]))
        weights = (np.hstack([held, free]) @ self._axes).T[: known.points.shape[1]]
        if len(weights) == len(self._axes):
            return lambda points: points @ weights >= 0
        # A point is accepted by this share of all biases, which are the highest.
        shares = ndtr(known.points @ weights)
        least = shares[~known.favourable].max(axis=0, initial=0)
        room = (shares[known.favourable].min(axis=0, initial=1) - least).clip(min=1e-300)
        return lambda points: (ndtr(points @ weights) - least).clip(0, room) / room
