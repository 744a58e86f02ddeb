"""The billiard walk's paths in torch, on any device: every chain takes one bounce at a time.

Chains do not wait for each other. One that ends a path starts on its next at once.
"""

import torch
from torch import Tensor

from vsexplore.samplers.linear.rounded_cone import RoundedCone

_TINY = 1e-100
_BOUNCES_BETWEEN_LOOKS = 8  # A look at whether all have finished makes a GPU wait.


def follow_paths(
    rounded: RoundedCone, start: Tensor, velocities: Tensor, most_bounces: int
) -> Tensor:
    """Where each path ends (paths, chains, d), from `start` (chains, d). Each of `velocities`
    (paths, chains, d) is kept up for one unit of time. A path that needs more than `most_bounces`
    is not taken."""
    n_paths, n_chains, dims = velocities.shape
    facets, curvature = rounded.facets.double(), rounded.curvature.double()
    # A chain that has finished stands still, on one more path.
    plans = torch.cat([velocities, torch.zeros_like(velocities[:1])]).double().view(-1, dims)
    ends = torch.empty_like(plans)
    place = torch.arange(n_chains, device=start.device)
    origin = position = start.double()
    velocity, left = plans[place], position.new_ones(n_chains, 1)
    bounces = torch.zeros_like(left)
    while bool((place < n_paths * n_chains).any()):
        for _ in range(_BOUNCES_BETWEEN_LOOKS):
            step, normal = _next_wall(facets, curvature, position, velocity)
            if rounded.curved is not None:
                step, normal = _nearer(step, normal, *_next_curved(rounded, position, velocity))
            has_arrived = ~(step < left)
            step = torch.where(has_arrived, left, step)
            position = torch.addcmul(position, step, velocity)
            push = _dot(velocity, normal) / _dot(normal, normal)
            is_stuck = (bounces + 1 >= most_bounces) & ~has_arrived
            is_over = has_arrived | is_stuck

            position = torch.where(is_stuck, origin, position)
            origin = torch.where(is_over, position, origin)
            ends.index_copy_(0, place, position)
            place = place + n_chains * (is_over[:, 0] & (place < n_paths * n_chains))
            mirrored = torch.addcmul(velocity, push, normal, value=-2)
            velocity = torch.where(is_over, plans.index_select(0, place), mirrored)
            left = (left - step).masked_fill_(is_over, 1)
            bounces = (bounces + 1).masked_fill_(is_over, 0)
    return ends.view(-1, n_chains, dims)[:-1]


def _next_wall(
    facets: Tensor, curvature: Tensor, position: Tensor, velocity: Tensor
) -> tuple[Tensor, Tensor]:
    """The time (chains, 1) to the first facet or to the ball, and its normal (chains, d)."""
    rates = (velocity @ facets.T).div_((position @ facets.T).clamp_min_(_TINY))
    fastest, facet = rates.min(1, keepdim=True)
    to_facet = fastest.neg_().clamp_min_(_TINY).reciprocal_()
    bent, moving = position * curvature, velocity * curvature
    a, b, c = _dot(moving, velocity), _dot(bent, velocity), _dot(bent, position)
    to_ball = _first_zero(-a, -b, (1 - c).clamp_min_(_TINY))
    on_ball = torch.addcmul(bent, to_ball, moving)
    return _nearer(to_facet, facets.index_select(0, facet[:, 0]), to_ball, on_ball)


def _next_curved(rounded: RoundedCone, position: Tensor, velocity: Tensor) -> tuple[Tensor, Tensor]:
    """The same for the curved walls."""
    assert rounded.curved is not None
    rows, spans = rounded.curved.rows, rounded.curved.spans.square()
    weights, rate = rounded.to_weights(position), rounded.to_weights(velocity)
    height, climb = weights @ rows.T, rate @ rows.T
    a, b, c = (each @ spans.T for each in (rate * rate, weights * rate, weights * weights))
    room = (height.square() - c).maximum(1e-14 * c + _TINY)
    time, wall = _first_zero(climb.square() - a, height * climb - b, room).min(1, keepdim=True)
    there = torch.addcmul(weights, time, rate)
    bent = spans[wall[:, 0]] * there
    slope = rows[wall[:, 0]] - bent / _dot(bent, there).sqrt().clamp_min(_TINY)
    return time, slope @ rounded.axes


def _first_zero(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Of `a t² + 2 b t + c`, where `c > 0`. Each sign of `b` has its own stable formula."""
    root = torch.addcmul(b * b, a, c, value=-1).clamp_min_(0).sqrt_()
    is_falling = b <= 0
    above, below = torch.where(is_falling, c, b + root), torch.where(is_falling, root - b, -a)
    return above / below.clamp_min_(_TINY**2)


def _nearer(time: Tensor, normal: Tensor, other: Tensor, its: Tensor) -> tuple[Tensor, Tensor]:
    return time.minimum(other), torch.where(time <= other, normal, its)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(1, keepdim=True)
