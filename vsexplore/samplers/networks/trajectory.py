"""Hamiltonian motion of networks under a Gaussian prior and a soft label penalty.

The prior's part of the motion is a rotation, and is integrated exactly (Shahbaba et al. 2014).
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from vsexplore.samplers.networks.architecture import Architecture, suits_kernels
from vsexplore.samplers.networks.penalty import LabelPenalty


@dataclass(frozen=True)
class Leapfrog:
    """A path of `n_stops * between` steps, with the penalty's energy divided by `softness**2`."""

    step: float
    softness: float
    n_stops: int
    between: int

    # With `drift` and `pull` in place of the step, leapfrog rotates a Gaussian without error.
    @property
    def drift(self) -> float:
        return math.sin(self.step)

    @property
    def pull(self) -> float:
        return 2 * math.tan(self.step / 2)

    @property
    def push(self) -> float:
        return self.step / self.softness**2


def integrate(
    penalty: LabelPenalty, position: Tensor, velocity: Tensor, leapfrog: Leapfrog
) -> tuple[Tensor, Tensor, Tensor]:
    """Follow each chain from its position and velocity, both (chains, n_parameters).

    Returns:
        Positions and velocities (chains, 1 + n_stops, n_parameters), and the penalties
        (chains, 1 + n_stops), at the start and at each stop.
    """
    if isinstance(penalty.architecture, Architecture) and suits_kernels(position):
        from vsexplore._kernels import leapfrog as compiled

        network = (penalty.architecture.widths, penalty.architecture.activation)
        blocks = compiled.in_blocks(*network, penalty.points, penalty.scale, penalty.n_paired)
        steps = (leapfrog.between, leapfrog.drift, leapfrog.pull, leapfrog.push)
        return compiled.integrate(
            blocks, penalty.variance, position, velocity, leapfrog.n_stops, steps
        )

    force = leapfrog.push * penalty.variance

    def feel(position: Tensor) -> tuple[Tensor, Tensor]:
        energy, gradient = penalty.push(position)
        return energy, gradient.mul_(force).add_(position, alpha=leapfrog.pull)

    energy, kick = feel(position)
    record = [(position, velocity, energy)]
    for _ in range(leapfrog.n_stops):
        # Between two stops, each step's last half kick and the next one's first are made as one.
        position, velocity = position.clone(), velocity.add(kick, alpha=0.5)
        for _ in range(leapfrog.between):
            energy, kick = feel(position.add_(velocity.sub_(kick), alpha=leapfrog.drift))
        velocity.sub_(kick, alpha=0.5)
        record.append((position, velocity, energy))
    positions, velocities, energies = (torch.stack(x, 1) for x in zip(*record, strict=True))
    return positions, velocities, energies
