"""Hamiltonian Monte Carlo for a Gaussian prior between soft walls (Neal 2011).

The chains follow the prior times `exp(-wall energy / softness**2)`. That factor is 1 on the version
space, so the states that fit every label follow the restricted prior exactly, however the walls are
tuned. The prior's part of the motion is integrated exactly (Shahbaba et al. 2014), and states along
a trajectory count too, each after a Metropolis test of its own (Nishimura & Dunson 2020).
"""

import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor

from vsexplore._runtime import torch_generator
from vsexplore.samplers.walls import Contact, Walls

_DURATION = 2.0  # of a trajectory; the prior alone forgets its start in pi / 2
_WARM_DURATION = 1.0
_STOPS = 16  # states recorded along a trajectory
_MAX_STEPS = 512  # in a trajectory
_MAX_STEP = 0.5
_MIN_SOFTNESS = 1e-4
_TARGET_ACCEPTANCE = 0.7
_TARGET_FIT_RATE = 0.15
_TUNING_ROUNDS = 24
_ROUNDING = 1e-6  # a smaller clearance might change sign in another order of summation


@dataclass(frozen=True)
class Visit:
    """The states that one trajectory of each chain recorded."""

    states: Tensor  # (chains, stops, n_parameters)
    inside: Tensor  # (chains, stops) bool: clear of the walls that push
    acceptance: float


class Chains:
    """A group of chains that share their tuning and their random numbers."""

    def __init__(self, walls: Walls, n_chains: int, seed: int) -> None:
        device = walls.points.device
        self._generator = torch_generator(seed, device)
        self._jitter = random.Random(seed)
        self._precision = walls.architecture.fan_in().to(device)
        self._variance = self._precision.reciprocal()
        self._spread = self._variance.sqrt()
        self.n_chains = n_chains
        self.position = self._prior_draws()
        self._walls = self._pushing = walls.levelled(self.position)
        self._softness = 0.5
        self._stride = 0.5  # the step as a share of the softness
        self.n_steps = 0
        self.n_recorded = 0
        self.n_fitted = 0

    def warm_up(self, max_steps: int) -> bool:
        """Harden the walls until the chains enter the version space, then tune. Says if they did."""
        if not self._anneal(max_steps):
            return False
        binding = torch.zeros(len(self._walls), dtype=torch.bool, device=self.position.device)
        for done in range(_TUNING_ROUNDS):
            if self.n_steps >= max_steps:
                break
            visit = self._travel(_WARM_DURATION)
            clearance, rows = self._walls.nearest(visit.states.flatten(0, 1))
            binding[rows] = True
            if done >= _TUNING_ROUNDS // 3:
                self._pushing = self._walls.only(binding)
            gain = 1 / (1 + done / 4)
            fit_rate = float(visit.inside.float().mean())
            self._adapt_stride(visit.acceptance * 1.0, gain)
            self._adapt_softness(fit_rate, gain)
        return True

    def advance(self) -> list[Tensor]:
        """One trajectory with frozen tuning: each chain's states that fit every label."""
        visit = self._travel(_DURATION)
        fits = visit.inside.clone()
        if fits.any():
            fits[visit.inside] = self._walls.nearest(visit.states[fits])[0] > _ROUNDING
        self.n_recorded += fits.numel()
        self.n_fitted += int(fits.sum())
        return list(visit.states[fits].split(fits.sum(1).tolist()))

    def _anneal(self, max_steps: int) -> bool:
        while self.n_steps < max_steps:
            visit = self._travel(_WARM_DURATION)
            self._walls = self._pushing = self._walls.levelled(self.position)
            self._adapt_stride(visit.acceptance, 1.0)
            if visit.inside.float().mean() >= _TARGET_FIT_RATE / 4:
                return True
            if self._softness <= _MIN_SOFTNESS:
                break
            if visit.acceptance > _TARGET_ACCEPTANCE / 2:
                self._softness *= 0.75
        return False

    def _adapt_stride(self, acceptance: float, gain: float) -> None:
        stride = self._stride * math.exp(gain * (acceptance - _TARGET_ACCEPTANCE))
        self._stride = min(stride, _MAX_STEP / self._softness)

    def _adapt_softness(self, fit_rate: float, gain: float) -> None:
        # The log of the fit rate is about proportional to the softness.
        ratio = math.log(_TARGET_FIT_RATE) / math.log(min(max(fit_rate, 0.01), 0.5))
        self._softness = min(max(self._softness * ratio ** (gain / 2), _MIN_SOFTNESS), 1.0)

    def _prior_draws(self) -> Tensor:
        shape = (self.n_chains, len(self._spread))
        return (
            torch.randn(shape, generator=self._generator, device=self._spread.device) * self._spread
        )

    def _travel(self, duration: float) -> Visit:
        """Move every chain along one trajectory."""
        step = min(self._stride * self._softness, _MAX_STEP) * self._jitter.uniform(0.7, 1.2)
        n_steps = min(math.ceil(duration * self._jitter.uniform(0.7, 1.3) / step), _MAX_STEPS)
        between = math.ceil(n_steps / _STOPS)
        n_stops = round(n_steps / between)
        self.n_steps += n_stops * between

        states, velocities, violations = self._integrate(step, n_stops, between)
        energy = (states.square() + velocities.square_()) @ self._precision
        energy = (energy + violations.square().sum(2) / self._softness**2) / 2
        chance = (energy[:, :1] - energy[:, 1:]).clamp_max(0).exp().nan_to_num(0.0)
        luck = torch.rand(chance.shape, generator=self._generator, device=chance.device)
        # A rejected stop is replaced by stop 0, the start.
        stops = torch.arange(1, n_stops + 1, device=chance.device) * (luck < chance)
        chains = torch.arange(self.n_chains, device=chance.device).unsqueeze(1)
        states = states[chains, stops]
        self.position = states[:, -1]
        inside = (violations == 0).all(2)[chains, stops]
        return Visit(states, inside, float(chance[:, -1].mean()))

    def _integrate(self, step: float, n_stops: int, between: int) -> tuple[Tensor, Tensor, Tensor]:
        """Positions, velocities and violations (chains, 1 + n_stops, ...), from a fresh velocity."""
        position, velocity = self.position.clone(), self._prior_draws()
        contact = Contact(self._pushing, position)
        # With these lengths in place of step and step / 2, leapfrog rotates a Gaussian exactly.
        drift, half_pull = math.sin(step), math.tan(step / 2)
        half_push = step / 2 / self._softness**2

        def kick(gradient: Tensor, halves: int) -> None:
            velocity.add_(position, alpha=-halves * half_pull)
            velocity.addcmul_(gradient, self._variance, value=-halves * half_push)

        violations, gradient = contact.push()
        record = [(position.clone(), velocity.clone(), violations)]
        for _ in range(n_stops):
            for done in range(between):
                kick(gradient, 2 if done else 1)
                position.add_(velocity, alpha=drift)
                violations, gradient = contact.push()
            kick(gradient, 1)
            record.append((position.clone(), velocity.clone(), violations))
        states, velocities, violations = (torch.stack(x, 1) for x in zip(*record, strict=True))
        return states, velocities, violations
