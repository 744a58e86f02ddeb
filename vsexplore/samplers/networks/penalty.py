"""A smooth penalty on the networks that miss a label."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from vsexplore.samplers.networks.architecture import Architecture

_NUDGE = 1e-2


@dataclass(frozen=True)
class LabelPenalty:
    """One term for each row. A network's clearance of a row is positive if it fits the label.

    The energy is half the sum of the squares of the negative clearances, so it is zero throughout
    the version space. Networks are shaped (networks, n_parameters).
    """

    architecture: Architecture
    points: Tensor  # (rows, dims)
    scale: Tensor  # (rows,): turns a score into a clearance; negative for a refused row

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def variance(self) -> Tensor:
        """(n_parameters,): of each parameter under the prior."""
        return self.architecture.fan_in().to(self.points).reciprocal()

    def prior_draws(self, count: int, generator: torch.Generator) -> Tensor:
        normal = self.points.new_empty(count, len(self.variance)).normal_(generator=generator)
        return normal * self.variance.sqrt()

    def only(self, rows: Tensor) -> "LabelPenalty":
        return LabelPenalty(self.architecture, self.points[rows], self.scale[rows])

    def clearances(self, networks: Tensor) -> Tensor:
        """(networks, rows)."""
        tile = 2**18 if networks.is_cpu else 2**26
        size = max(1, tile // (len(self) * max(self.architecture.widths)))
        scores = [self.architecture.scores(chunk, self.points) for chunk in networks.split(size)]
        return torch.cat(scores) * self.scale

    def push(self, networks: Tensor) -> tuple[Tensor, Tensor]:
        """Each network's energy, and its gradient."""
        layers = self.architecture.layers(networks)
        outputs = self.architecture.forward(layers, self.points)
        violations = (outputs[-1].squeeze(2) * self.scale).clamp_max(0)
        slopes = (violations * self.scale).unsqueeze(2)
        return violations.square().sum(1) / 2, self.architecture.backward(layers, outputs, slopes)

    def levelled(self, networks: Tensor, generator: torch.Generator) -> "LabelPenalty":
        """The same penalty, with clearance in prior standard deviations near these networks.

        Every term is then as stiff as the next, however far out its row lies.
        """
        nudged = networks + _NUDGE * self.prior_draws(len(networks), generator)
        change = self.clearances(nudged) - self.clearances(networks)
        speed = change.square().mean(0).sqrt() / _NUDGE
        return LabelPenalty(self.architecture, self.points, self.scale / speed)
