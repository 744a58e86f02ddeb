"""A smooth penalty on the networks that miss a label or a comparison."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from vsexplore.core import Evidence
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
    n_paired: int = 0
    """So many leading rows are comparisons, two by two, with opposite scales. The two share one
    term, whose clearance is the sum of theirs."""

    @classmethod
    def of(
        cls, architecture: Architecture, evidence: Evidence, device: torch.device
    ) -> "LabelPenalty":
        points, signs = evidence.points, np.where(evidence.favourable, 1, -1)
        if (compared := evidence.comparisons) is not None:
            pairs = np.hstack([compared.above, compared.below]).reshape(-1, points.shape[1])
            points, signs = np.vstack([pairs, points]), np.append([1, -1] * len(compared), signs)
        as_tensor = partial(torch.tensor, dtype=torch.float32, device=device)
        return cls(architecture, as_tensor(points), as_tensor(signs), 2 * len(compared or ()))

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
        """The terms of the rows in this mask."""
        paired = rows[: self.n_paired].view(-1, 2).any(1).repeat_interleave(2)
        rows = torch.cat([paired, rows[self.n_paired :]])
        return LabelPenalty(
            self.architecture, self.points[rows], self.scale[rows], int(paired.sum())
        )

    def clearances(self, networks: Tensor) -> Tensor:
        """(networks, rows)."""
        tile = 2**18 if networks.is_cpu else 2**26
        size = max(1, tile // (len(self) * max(self.architecture.widths)))
        scores = [self.architecture.scores(chunk, self.points) for chunk in networks.split(size)]
        return self._cleared(torch.cat(scores))

    def push(self, networks: Tensor) -> tuple[Tensor, Tensor]:
        """Each network's energy, and its gradient."""
        layers = self.architecture.layers(networks)
        outputs = self.architecture.forward(layers, self.points)
        violations = self._cleared(outputs[-1].squeeze(2)).clamp_max(0)
        slopes = (violations * self.scale).unsqueeze(2)
        squares = violations.square()
        squares[:, : self.n_paired : 2] = 0  # a comparison counts once
        return squares.sum(1) / 2, self.architecture.backward(layers, outputs, slopes)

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
