"""Finding the published example that is most like a point."""

from dataclasses import dataclass

import numpy as np

from vsexplore.core import Evidence
from vsexplore.game.crowd import Crowd


@dataclass(frozen=True, eq=False)
class NearestExamples:
    read: Evidence
    crowd: Crowd

    def nearest(self, points: np.ndarray, *, favourable: bool) -> np.ndarray:
        """For each point, the nearest example with this decision. There must be one."""
        examples = self.read.points[self.read.favourable == favourable]
        return examples[self._closeness(examples, self._scaled(points)).argmax(axis=0)]

    def lead(self, points: np.ndarray) -> np.ndarray:
        """How much nearer an accepted example is than a refused one. Where the examples show one
        decision only, it is the nearness to the accepted, or the distance from the refused."""
        lead, scaled = np.zeros(len(points)), self._scaled(points)
        squares = np.einsum("ij,ij->i", scaled, scaled)
        for favourable in set(self.read.favourable):
            examples = self.read.points[self.read.favourable == favourable]
            least = squares - 2 * self._closeness(examples, scaled).max(axis=0)
            lead += (-1 if favourable else 1) * np.sqrt(least.clip(min=0))
        return lead.round(9)  # A tie stays one, whatever the rounding errors.

    def _scaled(self, points: np.ndarray) -> np.ndarray:
        return (points - self.crowd.centre) * self.crowd.to_likeness

    def _closeness(self, examples: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        """(examples, points): half of each point's squared length, less its squared distance."""
        examples = self._scaled(examples)
        closeness = examples @ scaled.T
        closeness -= np.square(examples).sum(axis=1, keepdims=True) / 2
        return closeness
