"""Balls around the origin that avoid boxes of another label. A point is a box of no size."""

from dataclasses import dataclass

import numpy as np

from vsexplore.coverage.bounds import Anchor
from vsexplore.coverage.linear import largest_ball, non_negative_fit

MOST_DIMS = 64
"""Beyond this, confining the centres takes minutes a row, and no upper bound is sought."""


@dataclass(frozen=True)
class Obstacles:
    """Closed boxes, `low` and `high` both (boxes, dims). Sides may be infinite."""

    low: np.ndarray
    high: np.ndarray

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, chosen: np.ndarray | np.bool_) -> "Obstacles":
        return Obstacles(self.low[chosen], self.high[chosen])

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The nearest point of each box: (..., dims) to (..., boxes, dims)."""
        return np.minimum(np.maximum(points[..., None, :], self.low), self.high)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """(..., dims) to (..., boxes)."""
        gaps = self.nearest(points) - points[..., None, :]
        return np.sqrt(np.einsum("...k,...k->...", gaps, gaps))

    def anchor_at(self, centre: np.ndarray) -> Anchor:
        """The largest ball with this centre; of radius 0 if it fails to hold the origin."""
        radius = float(self.distances(centre).min()) * (1 - 1e-14)
        holds_origin = np.linalg.norm(centre) < radius * (1 - 1e-13)
        return Anchor(centre, radius) if holds_origin else Anchor(np.zeros_like(centre), 0.0)

    def grow(self, centre: np.ndarray, reach: float, steps: int = 12) -> Anchor:
        """Local search: cut off each box as seen from the centre, solve exactly, and repeat."""
        best = self.anchor_at(centre)
        for _ in range(steps):
            if not 0 < best.radius < reach:
                break
            contacts = self.nearest(best.offset)
            normals = contacts - best.offset
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            offsets = np.einsum("bk,bk->b", normals, contacts)
            if offsets.min() <= 0:
                break
            found = self.anchor_at(largest_ball(normals, offsets, reach)[0].offset)
            gain = found.radius / best.radius
            best = found if gain > 1 else best
            if gain < 1 + 1e-4:
                break
        return best


def confine_centres(witnesses: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """A box that holds the centre of every anchor, given other-label points (points, dims).

    A centre `u` is nearer to the origin than to a witness `y`, so `2 u . y <= |y|^2`. Weights that
    add those inequalities up to an axis bound the centre along it.

    Returns the box as (2, dims), low then high, or None if the witnesses leave a way out; and the
    centres (n, dims) that reach furthest along each axis, which is where to look for more.
    """
    dims = witnesses.shape[1]
    if dims > MOST_DIMS:
        return None, witnesses[-8:]
    lengths = np.linalg.norm(witnesses, axis=1)
    normals, limits = witnesses.T / lengths, lengths / 2
    axes = np.vstack([-np.eye(dims), np.eye(dims)])
    targets = np.column_stack([axes, np.zeros(2 * dims)])
    # A small penalty on the bound turns least squares into the linear programme.
    for penalty in np.array([1e-3, 1e-6]) / np.median(limits):
        system = np.vstack([normals, penalty * limits])
        weights = np.array([non_negative_fit(system, target) for target in targets])
        reached = weights @ limits
        missed = axes - weights @ normals.T
        furthest = missed / (penalty**2 * np.maximum(reached, limits.min()))[:, None]
        # Along each axis, u <= reached + slip |u|, which bounds |u| if the slips are small.
        slip = np.linalg.norm(missed, axis=1) + 1e-14 * (1 + weights.sum(axis=1))
        worst_slip = np.linalg.norm(slip.reshape(2, dims).max(axis=0))
        if worst_slip < 0.5:
            longest = np.linalg.norm(reached.reshape(2, dims).max(axis=0)) / (1 - worst_slip)
            return (reached + slip * longest).reshape(2, dims) * [[-1], [1]], furthest
        if worst_slip > 0.9:
            break
    return None, furthest
