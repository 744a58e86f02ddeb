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
        scaled, centre = examples * self.crowd.to_likeness, self.crowd.points.mean(axis=0)
        scaled -= centre * self.crowd.to_likeness
        closeness = ((points - centre) * self.crowd.to_likeness) @ scaled.T
        return examples[(closeness - np.square(scaled).sum(axis=1) / 2).argmax(axis=1)]

    def lead(self, points: np.ndarray) -> np.ndarray:
        """How much nearer an accepted example is than a refused one. Where the examples show one
        decision only, it is the nearness to the accepted, or the distance from the refused."""
        lead = np.zeros(len(points))
        for favourable in set(self.read.favourable):
            gaps = (points - self.nearest(points, favourable=favourable)) * self.crowd.to_likeness
            lead += (-1 if favourable else 1) * np.linalg.norm(gaps, axis=1)
        return lead
