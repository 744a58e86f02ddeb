"""The constraints of a linear version space, and float64 checks against all of them."""

from dataclasses import dataclass

import torch
from torch import Tensor

_BLOCK = 1 << 16  # slacks held at once: they stay in cache
_FEW = 2000  # up to this many constraints, checking all is quicker than screening them
_TINY = torch.finfo(torch.float64).tiny


def unit(vectors: Tensor) -> Tensor:
    """Vectors (..., d) scaled to length one; zero stays zero."""
    vectors = vectors / vectors.abs().amax(-1, keepdim=True).clamp_min(_TINY)  # against overflow
    return vectors / vectors.norm(dim=-1, keepdim=True).clamp_min(_TINY)


@dataclass(frozen=True)
class Cone:
    """The `w` with `rows @ w >= 0`, where each last, curved row needs `|spans * w|` in place of 0.

    Every slack is concave in `w`, so the cone is convex and lies above its tangent planes.
    """

    rows: Tensor  # (m, d) float64
    spans: Tensor  # (curved, d) float64

    @classmethod
    def polyhedral(cls, rows: Tensor) -> "Cone":
        return cls(unit(rows), rows[:0])

    @property
    def n_flat(self) -> int:
        return len(self.rows) - len(self.spans)

    def slack(self, points: Tensor) -> Tensor:
        """Points (n, d) to slacks (n, m), negative where a constraint is broken."""
        slack = points @ self.rows.T
        if len(self.spans):
            slack[:, self.n_flat :] -= (points.square() @ self.spans.square().T).sqrt_()
        return slack

    def contains(self, points: Tensor) -> Tensor:
        """Points (n, d) to (n,) bool."""
        near, _ = self._near(points)
        return torch.cat([near.slack(block).amin(1) >= 0 for block in near._blocks(points)])

    def first_exit(self, inside: Tensor, outside: Tensor) -> tuple[Tensor, Tensor]:
        """Where the segments from `inside` (d,) to the points `outside` (n, d) leave the cone.

        Returns the share of each segment that is surely inside, and the constraint that it meets.
        """
        near, positions = self._near(outside)
        room = near.slack(inside[None]).clamp_min(_TINY)
        worst = [near.slack(block).div_(room).min(1) for block in near._blocks(outside)]
        ratio, index = (torch.cat(part) for part in zip(*worst, strict=True))
        return 1 / (1 - ratio), positions[index]

    def planes(self, index: Tensor, points: Tensor) -> Tensor:
        """Unit normals (n, d) of the constraints `index`, a curved one's taken at its point."""
        normals = self.rows[index]
        curved = index >= self.n_flat
        spans = self.spans[index[curved] - self.n_flat]
        normals[curved] -= spans * unit(spans * points.expand_as(normals)[curved])
        return unit(normals)

    def only(self, chosen: Tensor) -> "Cone":
        """The wider cone of the constraints `chosen` (m,) bool."""
        return Cone(self.rows[chosen], self.spans[chosen[self.n_flat :]])

    def _near(self, points: Tensor) -> tuple["Cone", Tensor]:
        """The constraints that reach into an ellipsoid round the points, and their positions."""
        if len(self.rows) <= _FEW or len(points) <= points.shape[1]:
            return self, torch.arange(len(self.rows), device=points.device)
        directions = unit(points).nan_to_num_()
        middle = directions.mean(0)
        offsets = directions - middle
        axes = torch.linalg.eigh(offsets.T @ offsets).eigenvectors
        along = offsets @ axes
        widths = along.square().mean(0).sqrt() + 1e-15
        radius = (along / widths).norm(dim=1).max()
        reach = radius * (self.rows @ (axes * widths)).norm(dim=1)
        reach[self.n_flat :] += self.spans.amax(1) * offsets.norm(dim=1).max()
        room = self.slack(middle[None])[0] - reach
        near = room <= room.min().clamp_min(1e-12)  # never none
        return self.only(near), near.nonzero()[:, 0]

    def _blocks(self, points: Tensor) -> tuple[Tensor, ...]:
        return points.split(max(32, _BLOCK // len(self.rows)))
