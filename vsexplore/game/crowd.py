"""The population as informed applicants know it: people's figures, but nobody's decision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vsexplore.binding.population import Population
from vsexplore.data.amounts import strays
from vsexplore.data.encoding import Numeric

_MOST_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Crowd:
    """Its factors multiply a point's coordinates, which are in steps."""

    points: np.ndarray  # (rows, dims)
    approval_rate: float
    to_standard: np.ndarray
    """(dims,): gives each amount a spread of 1. Fits are made there."""
    to_likeness: np.ndarray
    """(dims,): gives the distance by which readers find their nearest example."""

    @classmethod
    def of(cls, population: Population, rng: np.random.Generator) -> "Crowd":
        table, encoding = population.table, population.encoding
        points = table.points[np.sort(rng.permutation(len(table))[:_MOST_ROWS])]
        to_standard = encoding.stretch.copy()
        for feature in encoding.features:
            if isinstance(feature, Numeric):
                axis = encoding.blocks[feature.name].start
                amounts = points[:, axis]
                amounts[strays(amounts)] = np.median(amounts)
                if np.ptp(amounts) > 0:
                    to_standard[axis] = 1 / amounts.std()
        return cls(points, float(table.favourable.mean()), to_standard, encoding.likeness)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.points.mean(axis=0)

    def standard(self, points: np.ndarray) -> np.ndarray:
        """The points centred on the crowd, and in its spreads."""
        return (points - self.centre) * self.to_standard

    def could_hold(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies within the crowd's range, widened by itself at each end."""
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        is_within = (2 * low - high <= points) & (points <= 2 * high - low)
        return (is_within | (low == high)).all(axis=1)

    def equal_weights(self, direction: np.ndarray) -> np.ndarray:
        """Of the linear score in which all columns count alike, each in its `direction`."""
        return np.sign(direction) * self.to_standard

    def cut_off(self, scores: np.ndarray) -> float:
        """The score above which as many of the crowd lie as are approved."""
        return float(np.quantile(scores, 1 - self.approval_rate))
