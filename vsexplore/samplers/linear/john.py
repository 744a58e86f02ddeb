"""John's walk (Chen, Dwivedi, Wainwright & Yu 2018), all chains in one tensor.

A Metropolis walk whose Gaussian proposal has the shape of an approximate John ellipsoid. It
departs from the paper in four ways, none of which changes the uniform target: the weights come
from a fixed number of fixed-point iterations; the unit ball adds its barrier's Hessian; the walk
is not lazy; and the step is far longer than the one that the paper's proof needs.
"""

import math

import torch
from torch import Tensor

from vsexplore.samplers.linear.rounded_cone import RoundedCone

_WEIGHT_ITERATIONS = 2
_RADIUS = 1.0  # proposals are N(x, _RADIUS² / d * J⁻¹)
_BUDGET = 1e10  # multiply-adds a call: some seconds, yet the same draws on any machine
_STEP_OVERHEAD = 4e5  # what a step's calls into torch cost, in the same unit


def affordable_steps(rounded: RoundedCone, chains: int) -> int:
    """How many steps of each chain fit the budget."""
    count, dims = rounded.facets.shape
    return int(_BUDGET / (_STEP_OVERHEAD + chains * (count + dims) * dims**2))


def john_walk(
    rounded: RoundedCone, start: Tensor, n_draws: int, thinning: int, generator: torch.Generator
) -> Tensor:
    """From `start` (chains, d) to draws (chains, n_draws, d) that lie `thinning` steps apart."""
    metric = _Metric(rounded)
    point = start.double()
    chains, dims = point.shape
    step = _RADIUS / dims**0.5
    root, log_volume = metric.at(point)
    draws = start.new_empty(chains, n_draws, dims)
    for draw in range(n_draws):
        noises = point.new_empty(thinning, chains, dims, 1).normal_(generator=generator)
        bars = point.new_empty(thinning, chains).uniform_(generator=generator).log_()
        bars -= noises.square().sum((2, 3)) / 2
        for noise, bar in zip(noises, bars, strict=True):
            move = torch.linalg.solve_triangular(root.mT, noise, upper=True)
            proposal = point.add(move[..., 0], alpha=step)
            new_root, new_log_volume = metric.at(proposal)
            back = (new_root * move).sum(1).square().sum(1) / 2
            accept = metric.contains(proposal) & (log_volume - new_log_volume - back > bar)
            point = torch.where(accept[:, None], proposal, point)
            root = torch.where(accept[:, None, None], new_root, root)
            log_volume = torch.where(accept, new_log_volume, log_volume)
        draws[:, draw] = point
    return draws


class _Metric:
    """`J(x) = sum(weight * a aᵀ / slack²)` over the facets, plus the ball's term."""

    def __init__(self, rounded: RoundedCone) -> None:
        self.rounded = rounded
        self.facets, self.curvature = rounded.facets.double(), rounded.curvature.double()
        count, dims = self.facets.shape
        self.outer = (self.facets[:, :, None] * self.facets[:, None, :]).flatten(1)
        self.bowl = 2 * self.curvature.diag()
        self.identity = torch.ones_like(self.curvature).diag()
        self.beta = dims / (2 * max(count, 2 * dims))
        self.alpha = 1 - 1 / math.log2(1 / self.beta)

    def contains(self, points: Tensor) -> Tensor:
        inside = (points @ self.facets.T > 0).all(1) & (points.square() @ self.curvature < 1)
        if self.rounded.curved is not None:
            inside &= self.rounded.curved.contains(self.rounded.to_weights(points))
        return inside

    def at(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The Cholesky factors (chains, d, d) of `J`, and the log-volumes of its ellipsoids."""
        closeness = (points @ self.facets.T).square_().reciprocal_()
        gap = (1 - points.square() @ self.curvature).abs_()[:, None, None]
        pull = (2 * self.curvature * points)[:, None] / gap
        ball = torch.addcmul(self.bowl / gap, pull, pull.mT).flatten(1)

        def factor(scales: Tensor) -> tuple[Tensor, Tensor]:
            matrix = torch.addmm(ball, scales, self.outer).view(-1, *self.bowl.shape)
            return torch.linalg.cholesky_ex(matrix)

        weights = torch.ones_like(closeness)
        for _ in range(_WEIGHT_ITERATIONS):
            scales = weights**self.alpha * closeness
            inverse = torch.linalg.solve_triangular(factor(scales)[0], self.identity, upper=False)
            leverage = scales * ((inverse.mT @ inverse).flatten(1) @ self.outer.T)
            weights = leverage + self.beta
        root, failed = factor(weights * closeness)
        log_volume = -root.diagonal(dim1=1, dim2=2).log().sum(1)
        return root, log_volume.masked_fill_(failed != 0, torch.inf)
