"""The billiard walk (Gryazina & Polyak 2014), all chains in one tensor.

The paper draws a fresh direction after a path of random length, which takes each chain its own
number of bounces. Here every chain bounces once a step, so none idles. Now and then a bounce is
diffuse, by Lambert's cosine law, which keeps the uniform distribution just as a mirror does.
Draws are read off the paths afterwards, at equal distances.
"""

import torch
from torch import Tensor

from vsexplore.samplers.body import Body

_SHORT = 1 - 2.0**-20  # stopping just short of a wall keeps every slack positive in float32
_RUN = 2.0  # mean path between diffuse bounces, in units of the rounded body's radius
_FLIGHT = 24  # bounces between readings of the draws
_MAX_FLIGHTS = 500  # for each draw: ends the walk even if a chain is caught in a corner


def billiard_walk(
    body: Body, start: Tensor, n_draws: int, spacing: float, generator: torch.Generator
) -> Tensor:
    """From `start` (chains, d) to draws (chains, n_draws, d) that lie `spacing` apart on a path.

    The draws that a stuck chain never reached are NaN.
    """
    chains, dims = start.shape
    table = _Table(body, start, generator)
    draws = start.new_full((chains, n_draws + 1, dims), torch.nan)  # the last takes the surplus
    chain = torch.arange(chains, device=start.device)[:, None]
    n_done = torch.zeros_like(chain)
    travelled = start.new_zeros(chains, 1, dtype=torch.float64)
    for _ in range(_MAX_FLIGHTS * n_draws):
        corners, lengths = table.fly()
        marks = torch.cat([travelled, lengths.T.nan_to_num(torch.inf)], 1).cumsum(1)
        travelled = marks[:, -1:]
        n_passed = (travelled / spacing).clamp(0, n_draws).long()

        slot = n_done + torch.arange(int((n_passed - n_done).max()), device=start.device)
        due = (slot + 1).double() * spacing
        leg = torch.searchsorted(marks, due).clamp_(1, len(lengths)) - 1
        share = ((due - marks.gather(1, leg)) / lengths[leg, chain]).float()
        points = corners[leg, :, chain].lerp_(corners[leg + 1, :, chain], share[..., None])
        draws[chain, torch.where(slot < n_passed, slot, n_draws)] = points
        n_done = n_passed
        if int(n_done.min()) == n_draws:
            break
    return draws[:, :n_draws]


class _Table:
    """Balls on a billiard table. Chains run along the last axis, where torch vectorises best."""

    def __init__(self, body: Body, start: Tensor, generator: torch.Generator) -> None:
        chains, dims = start.shape
        self.body, self.generator = body, generator
        self.state = start.new_zeros(3, dims, chains)  # position, velocity, inward normal
        self.state[0] = start.T
        self.state[1].normal_(generator=generator)
        self.state[1] /= self.state[1].square().sum(0).sqrt_()
        self.mirrors_left = _FLIGHT
        self.bounces_a_run = 0.0  # from one diffuse bounce to the next; set by the first flight
        self.corners = start.new_empty(_FLIGHT + 1, dims, chains)
        self.lengths = start.new_empty(_FLIGHT, chains)
        self.legs = list(zip(self.corners[1:], self.lengths, strict=True))

    def fly(self) -> tuple[Tensor, Tensor]:
        """Make some bounces.

        Returns the corners (bounces + 1, d, chains) and the lengths (bounces, chains) of the
        paths, in buffers that the next flight overwrites. Calls into torch take most of the time,
        so the loop makes few, and allocates little.
        """
        walls, curvature = self.body.walls, self.body.curvature
        position, velocity, normal = self.state
        dims, chains = position.shape
        self.corners[0] = position
        slack = (walls @ position).clamp_min_(1e-12)
        speed = torch.empty_like(slack)
        rates = slack.new_empty(len(walls) + 1, chains)  # -1 / distance to each wall, then the ball
        wall_rates, ball_rate = rates[:-1], rates[-1]
        normals, inward = walls.T, -curvature[:, None]
        gradient = inward * position
        gap = (gradient * position).sum(0).add_(1)
        products = slack.new_empty(2, dims, chains)
        sums = slack.new_empty(2, chains)
        first, second = sums
        flat_products = products.view(2 * dims, chains)
        add_up = torch.block_diag(*torch.ones_like(curvature).expand(2, 1, dims))
        weigh = add_up * curvature.repeat(2)
        leading, trailing = self.state[:2], self.state[1:]
        short = slack.new_tensor(-_SHORT)

        for corner, length in self.legs:
            # The ball is met where second t² + 2 first t = gap.
            torch.mul(leading, velocity, out=products)
            torch.mm(weigh, flat_products, out=sums)
            root = (first * first).addcmul_(second, gap.clamp_min_(1e-12)).sqrt_()
            torch.div(second, root.sub_(first).clamp_min_(1e-20), out=ball_rate).neg_()
            torch.mm(walls, velocity, out=speed)
            torch.div(speed, slack, out=wall_rates)
            soonest = rates.amin(0)
            torch.div(short, soonest, out=length)

            corner.copy_(position.addcmul_(velocity, length))
            slack.addcmul_(speed, length)
            gap.addcmul_(torch.addcmul(first, second, length, value=0.5), length, value=-2)

            rates.eq_(soonest)  # a product with this mask is far quicker than argmin
            torch.mm(normals, wall_rates, out=normal)
            normal.addcmul_(torch.mul(inward, position, out=gradient), ball_rate)
            if self.mirrors_left == 0:
                self._diffuse()
                continue
            self.mirrors_left -= 1
            torch.mul(trailing, normal, out=products)
            torch.mm(add_up, flat_products, out=sums)
            velocity.addcmul_(normal, first.div_(second), value=-2)
        if not self.bounces_a_run:
            free_path = float(self.lengths.nanmean().nan_to_num())
            self.bounces_a_run = _RUN * dims**0.5 / max(free_path, 0.01)
            self.mirrors_left = max(0, self._next_run() - _FLIGHT)
        return self.corners, self.lengths

    def _next_run(self) -> int:
        """A varying number of mirror bounces, lest paths in a symmetric body fall into step."""
        chance = torch.rand((), generator=self.generator, device=self.lengths.device)
        return int(self.bounces_a_run * (0.5 + float(chance)))

    def _diffuse(self) -> None:
        """The cosine law: the direction of a Gaussian along the wall plus a Rayleigh off it."""
        _, velocity, normal = self.state
        normal /= normal.square().sum(0).sqrt_()
        velocity.normal_(generator=self.generator)
        away = torch.empty_like(normal[0]).uniform_(generator=self.generator)
        away.neg_().log1p_().mul_(-2).sqrt_()
        velocity.addcmul_(normal, away.sub_((velocity * normal).sum(0)))
        velocity /= velocity.square().sum(0).sqrt_()
        self.mirrors_left = self._next_run()
