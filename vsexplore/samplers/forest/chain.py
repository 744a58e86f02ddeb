"""One quick chain of forests, for an applicant who has a version space of their own.

Given a draw of the evidence, a point's score is normal, so each draw gives a chance of acceptance
in place of a vote.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from vsexplore.core import Chances
from vsexplore.samplers.forest.process import Kernel
from vsexplore.samplers.orthant import LEAST_VARIANCE, CholeskyOrthant, Path


@dataclass(frozen=True, eq=False)
class ForestChain:
    kernel: Kernel
    known: np.ndarray  # (points, columns): those whose scores fix all of the evidence
    whitening: np.ndarray  # (points, rank), from covariances to loadings
    orthant: CholeskyOrthant
    path: Path

    def view(self, points: np.ndarray) -> np.ndarray:
        return self.kernel.ranks(points)

    def advance(self, n_draws: int) -> Chances | None:
        if (scores := self.path.advance(n_draws)) is None:
            return None
        latent = self.orthant.whitened(scores[:, self.orthant.pivots]).T

        def chances(ranks: np.ndarray) -> np.ndarray:
            loadings = self.kernel(ranks, self.known) @ self.whitening
            variance = 1 - np.square(loadings).sum(axis=1, keepdims=True)
            return ndtr(loadings / np.sqrt(variance.clip(min=LEAST_VARIANCE)) @ latent)

        return chances
