"""The convex set in which chains walk: a cone's main planes and the unit ball, made round."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vsexplore.samplers.linear.constraints import Cone, unit


@dataclass(frozen=True)
class RoundedCone:
    """The points `y` with `facets @ y >= 0`, `curvature @ y² <= 1` and `axes @ y` in `curved`."""

    axes: Tensor  # (d, d) float64, orthogonal columns: the weights are `axes @ y`
    facets: Tensor  # (k, d) float32, unit rows
    curvature: Tensor  # (d,) float32: the unit ball
    curved: Cone | None
    """The curved constraints that planes cannot stand in for. Seldom any."""

    @classmethod
    def of(cls, planes: Tensor, axes: Tensor, curved: Cone | None = None) -> "RoundedCone":
        """The unit ball above `planes` (k, d), seen so that the ellipsoid of `axes` is a ball."""
        axes = axes @ torch.linalg.svd(axes).Vh.T
        return cls(axes, unit(planes @ axes).float(), axes.square().sum(0).float(), curved)

    def to_weights(self, points: Tensor) -> Tensor:
        return points.double() @ self.axes.T

    def from_weights(self, weights: Tensor) -> Tensor:
        return torch.linalg.solve(self.axes.T, weights, left=False).float()
