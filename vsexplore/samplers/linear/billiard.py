"""The billiard walk (Gryazina & Polyak 2014).

A chain takes a random direction, follows it for a random length, and is mirrored at each wall. A
path that bounces too often is not taken. So is its reverse, which keeps the distribution uniform.
"""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from vsexplore.samplers.linear.batched_billiard import follow_paths
from vsexplore.samplers.linear.rounded_cone import RoundedCone

_PATH = 2.5  # a path's usual length, in units of the rounded cone's radius
_VECTOR = 16
_MOST_COSINES = 5000  # for so many facets, they take 200 MB


def billiard_walk(
    rounded: RoundedCone,
    start: Tensor,
    n_draws: int,
    spacing: float,
    generator: torch.Generator,
    *,
    in_torch: bool = False,
) -> Tensor:
    """From `start` (chains, d) to draws (chains, n_draws, d) that lie about `spacing` apart on a
    path. On a CPU a compiled kernel follows the paths, unless torch is asked for."""
    chains, dims = start.shape
    n_paths = max(1, round(spacing / (_PATH * math.sqrt(dims))))

    def velocities() -> Tensor:
        """A velocity is kept up for one unit of time, so it gives the direction and the length.
        The lengths vary, or paths in a symmetric cone would come back to where they were."""
        directions = start.new_empty(n_paths, chains, dims).normal_(generator=generator)
        lengths = start.new_empty(n_paths, chains, 1).uniform_(0.2, 1.8, generator=generator)
        return directions * (lengths * spacing / (n_paths * math.sqrt(dims)))

    plans = (velocities() for _ in range(n_draws))
    if in_torch or not start.is_cpu:
        n_walls = len(rounded.facets) + (0 if rounded.curved is None else len(rounded.curved.rows))
        ends = follow_paths(rounded, start, torch.cat([*plans]), _most_bounces(n_walls, dims))
        return ends[n_paths - 1 :: n_paths].transpose(0, 1).float().contiguous()
    return _compiled(rounded, start, plans)


def _compiled(rounded: RoundedCone, start: Tensor, plans: Iterable[Tensor]) -> Tensor:
    from vsexplore._kernels.billiard import Walls, billiard_chains

    dims, facets, curved = start.shape[1], rounded.facets.double(), rounded.curved
    facets = facets / facets.norm(dim=1, keepdim=True)
    # Blank facets are never met. They fill the last vector, so that no loop has a slow tail.
    facets = torch.cat([facets, facets.new_zeros(-len(facets) % _VECTOR, dims)])
    cosines = facets @ facets.T if len(facets) <= _MOST_COSINES else 0 * facets.T[:1]
    rows, spans = (facets[:0], facets[:0]) if curved is None else (curved.rows, curved.spans**2)
    walls = Walls(*map(_array, (facets.T, cosines, rounded.curvature, rounded.axes.T, rows, spans)))
    most_bounces = _most_bounces(len(facets) + len(rows), dims)
    room = np.empty((5, dims)), np.empty((2, len(facets)))

    positions, draws = _array(start).copy(), []
    for velocities in plans:
        billiard_chains(walls, positions, _array(velocities), most_bounces, *room)
        draws.append(positions.astype(np.float32))
    return torch.from_numpy(np.stack(draws, axis=1))


def _most_bounces(n_walls: int, dims: int) -> int:
    """Far more than a path needs once the cone is round."""
    return 20 * (n_walls + dims)


def _array(values: Tensor) -> np.ndarray:
    return np.ascontiguousarray(values.numpy(), dtype=np.float64)
