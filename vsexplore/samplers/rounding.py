"""Warm-up: find the planes that shape a cone, and coordinates in which it is round."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vsexplore.samplers.billiard import billiard_walk
from vsexplore.samplers.body import Body
from vsexplore.samplers.constraints import Cone
from vsexplore.samplers.interior import find_centre

_MAX_ROUNDS = 40
_FLAT_ROUNDS = 4  # then curved constraints become walls themselves, which are slower than planes
_ROUND_ENOUGH = 2.0  # the most that a last round may change the length of an axis
_TIGHT_ENOUGH = 0.85  # the share of the body that must lie in the cone


@dataclass(frozen=True)
class WarmStart:
    body: Body
    """Holds all of the cone within the unit ball, and little else."""
    points: Tensor
    """(chains, d) in the body's coordinates, close to uniform."""
    inside: float
    """About what share of the body lies in the cone."""


def warm_up(cone: Cone, chains: int, generator: torch.Generator) -> WarmStart:
    """Walk, add the planes that the chains crossed, round by their covariance, and repeat."""
    centre, axes, planes = find_centre(cone)
    dims = len(centre)
    distance = planes @ centre / (planes @ axes).norm(dim=1)
    planes = planes[distance.argsort()[: 3 * dims]]
    centre = centre * dims / (dims + 1)
    points = centre.expand(chains, dims)
    body = Body.of(planes, 2 * axes)
    n_draws = max(4, -(-16 * dims // chains))
    is_wall = torch.zeros_like(cone.rows[:, 0], dtype=torch.bool)
    for done in range(_MAX_ROUNDS):
        draws = billiard_walk(body, body.from_weights(points), n_draws, dims**0.5, generator)
        weights = body.to_weights(draws.flatten(0, 1))
        weights = torch.where(weights.isfinite(), weights, centre)
        outside = (~cone.contains(weights)).nonzero()[:, 0]
        if len(outside):
            share, crossed = cone.first_exit(centre, weights[outside])
            new = _one_of_each(crossed)
            planes = torch.cat([planes, cone.planes(crossed[new], weights[outside[new]])])
            if done >= _FLAT_ROUNDS:
                is_wall[crossed[crossed >= cone.n_flat]] = True
            depth = torch.empty_like(share).uniform_(generator=generator) ** (1 / dims)
            weights[outside] = torch.lerp(centre, weights[outside], (share * depth)[:, None])

        centre, points = weights.mean(0), weights[n_draws - 1 :: n_draws]
        offsets = body.from_weights(weights - centre).double()
        variances, directions = torch.linalg.eigh(offsets.T @ offsets / len(offsets))
        spread = variances.clamp_min(1e-4).sqrt()
        curved = cone.only(is_wall) if is_wall.any() else None
        body = Body.of(planes, body.axes @ (directions * spread), curved)
        inside = 1 - len(outside) / len(weights)
        is_round = spread.min() > 1 / _ROUND_ENOUGH and spread.max() < _ROUND_ENOUGH
        if done > 0 and is_round and inside > _TIGHT_ENOUGH:
            break
    return WarmStart(body, body.from_weights(points), inside)


def _one_of_each(values: Tensor) -> Tensor:
    """The position of the first of each distinct value."""
    ordered, order = values.sort(stable=True)
    return order[ordered.diff(prepend=ordered[:1] - 1) != 0]
