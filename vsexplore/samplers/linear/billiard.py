"""The billiard walk (Gryazina & Polyak 2014), all chains in one tensor.

The paper draws a fresh direction after a path of random length, which takes each chain its own
number of bounces. Here every chain bounces once a step, so none idles, and draws are read off the
paths afterwards at equal distances. Every few bounces one is diffuse, by Lambert's cosine law,
which keeps the uniform distribution just as a mirror does. The chains take turns at that: if all
did it at once, the draws of a short run would be biased.
"""

from itertools import cycle

import torch
from torch import Tensor

from vsexplore.samplers.linear.constraints import Cone
from vsexplore.samplers.linear.rounded_cone import RoundedCone

_SHORT = 1 - 2.0**-20  # stopping just short of a facet keeps every slack positive in float32
_RUN = 1.7  # path between diffuse bounces, in units of the rounded cone's radius
_FLIGHT = 24  # bounces between readings of the draws
_MAX_FLIGHTS = 500  # for each draw: ends the walk even if a chain is caught in a corner


def billiard_walk(
    rounded: RoundedCone, start: Tensor, n_draws: int, spacing: float, generator: torch.Generator
) -> Tensor:
    """From `start` (chains, d) to draws (chains, n_draws, d) that lie `spacing` apart on a path.

    The draws that a stuck chain never reached are NaN.
    """
    chains, dims = start.shape
    table = _Table(rounded, start, _diffuse_period(rounded, start, generator), generator)
    draws = start.new_full((n_draws + 1, dims, chains), torch.nan)  # the last takes the surplus
    n_done = torch.zeros(chains, dtype=torch.long, device=start.device)
    travelled = start.new_zeros(1, chains, dtype=torch.float64)
    for _ in range(_MAX_FLIGHTS * n_draws):
        corners, lengths = table.fly(_FLIGHT)
        marks = torch.cat([travelled, lengths.nan_to_num(torch.inf)]).cumsum(0)
        travelled = marks[-1:]
        n_passed = (travelled[0] / spacing).clamp(0, n_draws).long()

        # The draws that fell due in this flight, (most of any chain, chains), and their legs.
        slot = n_done + torch.arange(int((n_passed - n_done).max()), device=start.device)[:, None]
        due = (slot + 1).double() * spacing
        leg = torch.searchsorted(marks.T.contiguous(), due.T.contiguous()).T.clamp(1, _FLIGHT) - 1
        share = ((due - marks.gather(0, leg)) / lengths.gather(0, leg)).float()
        leg = leg.contiguous()[:, None].expand(-1, dims, -1)
        points = corners.gather(0, leg).lerp_(corners[1:].gather(0, leg), share[:, None])
        slot = torch.where(slot < n_passed, slot, n_draws)
        draws.scatter_(0, slot[:, None].expand_as(leg), points)
        n_done = n_passed
        if int(n_done.min()) == n_draws:
            break
    return draws[:n_draws].permute(2, 0, 1).contiguous()


def _diffuse_period(rounded: RoundedCone, start: Tensor, generator: torch.Generator) -> int:
    """How many bounces to make for each diffuse one.

    Too many, and paths in a symmetric cone come back to where they were. Too few, and chains
    linger in sharp corners, which mirrors lead out of in about one bounce for each facet there.
    """
    chains, dims = start.shape
    _, lengths = _Table(rounded, start[:64], 1, generator).fly(3)
    free_path = max(float(lengths.nanmedian().nan_to_num()), 1e-3)
    mirrors = max(int(_RUN * dims**0.5 / free_path), min(len(rounded.facets), dims))
    return min(1 + mirrors, chains)


class _Table:
    """Balls on a billiard table. Chains run along the last axis, where torch vectorises best."""

    def __init__(
        self, rounded: RoundedCone, start: Tensor, period: int, generator: torch.Generator
    ) -> None:
        """One bounce in `period` is diffuse."""
        chains, dims = start.shape
        self.rounded, self.generator = rounded, generator
        self.state = start.new_zeros(3, dims, chains)  # position, velocity, inward normal
        self.state[0] = start.T
        velocity = self.state[1].normal_(generator=generator)
        velocity /= velocity.square().sum(0).sqrt_()
        self.sums = start.new_empty(2, chains)
        self.group_size = -(-chains // period)
        groups = (part.tensor_split(period, -1) for part in (velocity, *self.sums))
        self.turns = cycle(zip(*groups, strict=True))

    def fly(self, n_bounces: int) -> tuple[Tensor, Tensor]:
        """The corners (bounces + 1, d, chains) and lengths (bounces, chains) of the next paths.

        Calls into torch take much of the time, so the loop makes few, and allocates little.
        """
        axes, facets, curvature = self.rounded.axes, self.rounded.facets, self.rounded.curvature
        position, velocity, normal = self.state
        dims, chains = position.shape
        corners = position.new_empty(n_bounces + 1, dims, chains)
        corners[0] = position
        lengths = position.new_empty(n_bounces, chains)
        gaussians = position.new_empty(n_bounces, dims, self.group_size)
        gaussians.normal_(generator=self.generator)
        rayleighs = torch.empty_like(gaussians[:, 0]).uniform_(generator=self.generator)
        rayleighs.neg_().log1p_().mul_(-2).sqrt_()

        slack = (facets @ position).clamp_min_(1e-12)
        speed = torch.empty_like(slack)
        curved = self.rounded.curved
        n_curved = 0 if curved is None else len(curved.rows)
        rates = slack.new_empty(len(facets) + n_curved + 1, chains)  # -1 / distance to each
        facet_rates, curved_rates, ball_rate = (
            rates[: len(facets)],
            rates[len(facets) : -1],
            rates[-1],
        )
        normals, inward = facets.T, -curvature[:, None]
        gradient = inward * position
        gap = (gradient * position).sum(0).add_(1)
        products = slack.new_empty(2, dims, chains)
        first, second = sums = self.sums
        flat_products = products.view(2 * dims, chains)
        add_up = torch.block_diag(*torch.ones_like(curvature).expand(2, 1, dims))
        weigh = add_up * curvature.repeat(2)
        leading, trailing = self.state[:2], self.state[1:]
        short, half = slack.new_tensor([-_SHORT, 0.5])

        for corner, length, gaussian, rayleigh in zip(
            corners[1:], lengths, gaussians, rayleighs, strict=True
        ):
            # The ball is met where second t² + 2 first t = gap.
            torch.mul(leading, velocity, out=products)
            torch.mm(weigh, flat_products, out=sums)
            root = (first * first).addcmul_(second, gap.clamp_min_(1e-12)).sqrt_()
            torch.div(second, torch.sub(first, root, out=root).clamp_max_(-1e-20), out=ball_rate)
            torch.mm(facets, velocity, out=speed)
            torch.div(speed, slack, out=facet_rates)
            if curved is not None:
                curved_rates.copy_(_curved_rates(curved, *(axes @ leading.double())))
            soonest = rates.amin(0)
            torch.div(short, soonest, out=length)

            corner.copy_(position.addcmul_(velocity, length))
            slack.addcmul_(speed, length)
            gap.addcmul_(torch.addcmul(first, second, length, value=0.5), length, value=-2)

            rates.eq_(soonest)  # a product with this mask is far quicker than argmin
            torch.mm(normals, facet_rates, out=normal)
            normal.addcmul_(torch.mul(inward, position, out=gradient), ball_rate)
            if curved is not None:
                normal += axes.T @ _curved_normals(curved, axes @ position.double(), curved_rates)

            # The cosine law is the direction of a Gaussian along the facet plus a Rayleigh off it.
            # The group whose turn it is gets that in place of a mirror image.
            fresh, fresh_first, fresh_second = next(self.turns)
            size = fresh.shape[1]
            fresh.copy_(gaussian[:, :size])
            torch.mul(trailing, normal, out=products)
            torch.mm(add_up, flat_products, out=sums)  # velocity·normal and normal·normal
            fresh_first.addcmul_(fresh_second.sqrt(), rayleigh[:size], value=-1).mul_(half)
            velocity.addcmul_(normal, first.div_(second), value=-2)
            fresh.div_(torch.linalg.vector_norm(fresh, dim=0))
        return corners, lengths


def _curved_rates(cone: Cone, weights: Tensor, velocity: Tensor) -> Tensor:
    """-1 / distance (k, chains) to each curved facet, from `weights` along `velocity`."""
    spans = cone.spans.square()
    needed = (spans @ weights.square()).sqrt_()
    height = torch.maximum(cone.rows @ weights, needed * (1 + 1e-14) + 1e-100)
    climb = cone.rows @ velocity
    # The facet is met where a t² + 2 b t + c = 0. Each sign of b has its own stable formula.
    a = climb.square() - spans @ velocity.square()
    b = height * climb - spans @ (weights * velocity)
    c = (height - needed) * (height + needed)
    root = (b.square() - a * c).clamp_min_(0).sqrt_()
    return torch.where(b > 0, a / (b + root), (b - root) / c).clamp_min_(-1e20)


def _curved_normals(cone: Cone, weights: Tensor, hit: Tensor) -> Tensor:
    """Inward normals (d, chains) at `weights` of facets marked in `hit` (k, chains), or zero."""
    hit = hit.double()
    pull = (cone.spans.square().T @ hit) * weights
    return cone.rows.T @ hit - pull / (pull * weights).sum(0).sqrt_().clamp_min_(1e-300)
