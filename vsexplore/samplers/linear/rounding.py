"""Warm-up: find the planes that shape a cone, and coordinates in which it is round."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vsexplore.samplers.linear.billiard import billiard_walk
from vsexplore.samplers.linear.constraints import Cone
from vsexplore.samplers.linear.interior import find_centre
from vsexplore.samplers.linear.rounded_cone import RoundedCone

_MAX_ROUNDS = 40
_SPACING = 2.5  # path between draws, in units of the rounded cone's radius
_FLAT_ROUNDS = 4  # then curved constraints become facets themselves, which are slower than planes
_ROUND_ENOUGH = 2.0  # the most that a last round may change the length of an axis
_TIGHT_ENOUGH = 0.85  # the share of the rounded cone that must lie in the cone


@dataclass(frozen=True)
class WarmStart:
    rounded: RoundedCone
    """Holds all of the cone within the unit ball, and little else."""
    points: Tensor
    """(chains, d) in the rounded cone's coordinates, close to uniform."""
    inside: float
    """About what share of the rounded cone lies in the cone."""


def warm_up(
    cone: Cone, chains: int, generator: torch.Generator, in_torch: bool = False
) -> WarmStart:
    """Walk, add the planes that the chains crossed, round by their covariance, and repeat."""
    centre, axes, planes = find_centre(cone)
    dims = len(centre)
    distance = planes @ centre / (planes @ axes).norm(dim=1)
    planes = planes[distance.argsort()[: 3 * dims]]
    centre = centre * dims / (dims + 1)
    points = centre.expand(chains, dims)
    rounded = RoundedCone.of(planes, 2 * axes)
    n_draws, spacing = max(4, -(-16 * dims // chains)), _SPACING * dims**0.5
    is_facet = torch.zeros_like(cone.rows[:, 0], dtype=torch.bool)
    for done in range(_MAX_ROUNDS):
        start = rounded.from_weights(points)
        draws = billiard_walk(rounded, start, n_draws, spacing, generator, in_torch=in_torch)
        weights = rounded.to_weights(draws.flatten(0, 1))
        weights = torch.where(weights.isfinite(), weights, centre)
        outside = (~cone.contains(weights)).nonzero()[:, 0]
        if len(outside):
            share, crossed = cone.first_exit(centre, weights[outside])
            new = _one_of_each(crossed)
            planes = torch.cat([planes, cone.planes(crossed[new], weights[outside[new]])])
            if done >= _FLAT_ROUNDS:
                is_facet[crossed[crossed >= cone.n_flat]] = True
            depth = torch.empty_like(share).uniform_(generator=generator) ** (1 / dims)
            weights[outside] = torch.lerp(centre, weights[outside], (share * depth)[:, None])

        centre, points = weights.mean(0), weights[n_draws - 1 :: n_draws]
        offsets = rounded.from_weights(weights - centre).double()
        variances, directions = torch.linalg.eigh(offsets.T @ offsets / len(offsets))
        spread = variances.clamp_min(1e-4).sqrt()
        curved = cone.only(is_facet) if is_facet.any() else None
        rounded = RoundedCone.of(planes, rounded.axes @ (directions * spread), curved)
        inside = 1 - len(outside) / len(weights)
        is_round = spread.min() > 1 / _ROUND_ENOUGH and spread.max() < _ROUND_ENOUGH
        if done > 0 and is_round and inside > _TIGHT_ENOUGH:
            break
    return WarmStart(rounded, rounded.from_weights(points), inside)


def _one_of_each(values: Tensor) -> Tensor:
    """The position of the first of each distinct value."""
    ordered, order = values.sort(stable=True)
    return order[ordered.diff(prepend=ordered[:1] - 1) != 0]
