"""Wide cones, whose walls are few for their dimension.

A standard normal vector has a uniform direction, also when it is held to a cone. Its scores on
the walls are then a Gaussian on an orthant, where a bounce costs the same in any dimension.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.samplers.linear.constraints import Cone
from vsexplore.samplers.orthant import MIXED_TURNS, Orthant

_LEAST_DIMS = 40
_MOST_WALLS_PER_DIM = 8
_MOST_WALLS = 5000  # their covariance takes 200 MB
_LEAST_SINGULAR_VALUE = 1e-10  # a direction that no wall feels more than this is free
_BOUNCES = 20  # a path may take this many for each wall and dimension; it needs about a half


@dataclass(frozen=True, eq=False)
class WideCone:
    """A cone in coordinates of which the first span its walls, and the others are free."""

    orthant: Orthant
    axes: Tensor  # (d, d) float64, orthonormal rows
    from_scores: Tensor  # (walls, rank) float64: from the walls' scores to the first coordinates

    @classmethod
    def of(cls, cone: Cone) -> "WideCone | None":
        """None where the billiard walk is quicker, or is needed for curved walls or a GPU."""
        dims = cone.rows.shape[1]
        if dims < _LEAST_DIMS or len(cone.spans) or not cone.rows.is_cpu:
            return None

        walls = cone.rows.unique(dim=0)
        if len(walls) > min(_MOST_WALLS_PER_DIM * dims, _MOST_WALLS):
            return None
        left, values, axes = torch.linalg.svd(walls, full_matrices=len(walls) < dims)
        rank = int((values > _LEAST_SINGULAR_VALUE).sum())
        return cls(Orthant((walls @ axes[:rank].T).numpy()), axes, left[:, :rank] / values[:rank])

    def walk(
        self, chains: int, length: int, spacing: int, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor] | None:
        """Draws that lie `spacing` steps apart: their weights (chains, length, d), and their
        coordinates in the walls' span. None if the cone is too thin to cross, or empty."""
        (walls, rank), dims = self.from_scores.shape, len(self.axes)
        most_bounces = _BOUNCES * (walls + dims)
        try:
            scores = self.orthant.sample(chains, length, rng, MIXED_TURNS * spacing, most_bounces)
        except EmptyVersionSpaceError:
            return None
        if scores is None:
            return None
        held = torch.from_numpy(scores) @ self.from_scores
        free = torch.from_numpy(rng.standard_normal((chains, length, dims - rank)))
        return torch.cat([held, free], -1) @ self.axes, held
