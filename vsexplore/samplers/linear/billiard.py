"""The billiard walk (Gryazina & Polyak 2014).

A chain takes a random direction, follows it for a random length, and is mirrored at each wall. A
path that bounces too often is not taken. So is its reverse, which keeps the distribution uniform.
"""

import math

import numpy as np
import torch
from torch import Tensor

from vsexplore.samplers.linear.rounded_cone import RoundedCone

_PATH = 2.5  # a path's usual length, in units of the rounded cone's radius
_VECTOR = 16
_MOST_COSINES = 5000  # for so many facets, they take 200 MB


def billiard_walk(
    rounded: RoundedCone, start: Tensor, n_draws: int, spacing: float, generator: torch.Generator
) -> Tensor:
    """From `start` (chains, d) to draws (chains, n_draws, d) that lie about `spacing` apart on a
    path. The walk itself runs on the CPU, whatever the device."""
    from vsexplore._kernels.billiard import Walls, billiard_chains

    (chains, dims), facets, curved = start.shape, rounded.facets.double(), rounded.curved
    facets = facets / facets.norm(dim=1, keepdim=True)
    # Blank facets are never met. They fill the last vector, so that no loop has a slow tail.
    facets = torch.cat([facets, facets.new_zeros(-len(facets) % _VECTOR, dims)])
    cosines = facets @ facets.T if len(facets) <= _MOST_COSINES else 0 * facets.T[:1]
    rows, spans = (facets[:0], facets[:0]) if curved is None else (curved.rows, curved.spans**2)
    walls = Walls(*map(_array, (facets.T, cosines, rounded.curvature, rounded.axes.T, rows, spans)))
    most_bounces = _most_bounces(len(facets) + len(rows), dims)
    room = np.empty((5, dims)), np.empty((2, len(facets)))

    n_paths = max(1, round(spacing / (_PATH * math.sqrt(dims))))
    positions, draws = _array(start).copy(), np.empty((chains, n_draws, dims), dtype=np.float32)
    for draw in range(n_draws):
        # A velocity is kept up for one unit of time, so it gives the direction and the length.
        # The lengths vary, or paths in a symmetric cone would come back to where they were.
        velocities = start.new_empty(n_paths, chains, dims).normal_(generator=generator)
        lengths = start.new_empty(n_paths, chains, 1).uniform_(0.2, 1.8, generator=generator)
        velocities *= lengths * spacing / (n_paths * math.sqrt(dims))
        billiard_chains(walls, positions, _array(velocities), most_bounces, *room)
        draws[:, draw] = positions
    return torch.from_numpy(draws).to(start.device)


def _most_bounces(n_walls: int, dims: int) -> int:
    """Far more than a path needs once the cone is round."""
    return 20 * (n_walls + dims)


def _array(values: Tensor) -> np.ndarray:
    return np.ascontiguousarray(values.cpu().numpy(), dtype=np.float64)
