"""A smooth penalty on the networks that miss a label or a comparison."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from vsexplore.core import Evidence
from vsexplore.samplers.networks.architecture import Network

_NUDGE = 1e-2


@dataclass(frozen=True)
class LabelPenalty:
    """One term for each row. A network's clearance of a row is positive if it fits the label.

    The energy is half the sum of the squares of the negative clearances, so it is zero throughout
    the version space. Networks are shaped (networks, n_parameters).
    """

    architecture: Network
    points: Tensor  # (rows, dims)
    scale: Tensor  # (rows,): turns a score into a clearance; negative for a refused row
    n_paired: int = 0
    """So many leading rows are comparisons, two by two, with opposite scales. The two share one
    term, whose clearance is the sum of theirs."""
    spread: float = 1.0
    """Multiplies the prior's standard deviations."""

    @classmethod
    def of(
        cls, architecture: Network, evidence: Evidence, device: torch.device, spread: float = 1.0
    ) -> "LabelPenalty":
        points, signs = evidence.points, np.where(evidence.favourable, 1, -1)
        if (compared := evidence.comparisons) is not None:
            pairs = np.hstack([compared.above, compared.below]).reshape(-1, points.shape[1])
            points, signs = np.vstack([pairs, points]), np.append([1, -1] * len(compared), signs)
        inputs, n_paired = architecture.inputs(points, device), 2 * len(compared or ())
        return cls(architecture, inputs, inputs.new_tensor(signs), n_paired, spread)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def variance(self) -> Tensor:
        """(n_parameters,): of each parameter under the prior."""
        return self.architecture.fan_in().to(self.points).reciprocal() * self.spread**2

    def prior_draws(self, count: int, generator: torch.Generator) -> Tensor:
        normal = self.points.new_empty(count, len(self.variance)).normal_(generator=generator)
        return normal * self.variance.sqrt()

    def only(self, rows: Tensor) -> "LabelPenalty":
        """The terms of the rows in this mask."""
        paired = rows[: self.n_paired].view(-1, 2).any(1).repeat_interleave(2)
        rows = torch.cat([paired, rows[self.n_paired :]])
        points, scale = self.points[rows], self.scale[rows]
        return replace(self, points=points, scale=scale, n_paired=int(paired.sum()))

    def clearances(self, networks: Tensor) -> Tensor:
        """(networks, rows)."""
        tile = 2**18 if networks.is_cpu else 2**26
        size = max(1, tile // (len(self) * self.architecture.width))
        scores = [self.architecture.scores(chunk, self.points) for chunk in networks.split(size)]
        return self._cleared(torch.cat(scores))

    def push(self, networks: Tensor) -> tuple[Tensor, Tensor]:
        """Each network's energy, and its gradient."""
        scores, gradient_for = self.architecture.vjp(networks, self.points)
        violations = self._cleared(scores).clamp_max(0)
        squares = violations.square()
        squares[:, : self.n_paired : 2] = 0  # a comparison counts once
        return squares.sum(1) / 2, gradient_for(violations * self.scale)

    def levelled(self, networks: Tensor, generator: torch.Generator) -> "LabelPenalty":
        """The same penalty, with clearance in prior standard deviations near these networks.

        Every term is then as stiff as the next, however far out its row lies.
        """
        nudged = networks + _NUDGE * self.prior_draws(len(networks), generator)
        change = self.clearances(nudged) - self.clearances(networks)
        speed = change.square().mean(0).sqrt() / _NUDGE
        # Where every unit is dead, the two ends of a comparison score alike.
        return replace(self, scale=self.scale / speed.where(speed > 0, 1))

    def _cleared(self, scores: Tensor) -> Tensor:
        """Scores (networks, rows) to clearances."""
        clearances = scores * self.scale
        pairs = clearances[:, : self.n_paired].unflatten(1, (self.n_paired // 2, 2))
        pairs[:] = pairs.sum(2, keepdim=True)
        return clearances
