"""Hamiltonian Monte Carlo for a Gaussian prior under a soft label penalty (Neal 2011).

The chains follow the prior times `exp(-penalty / softness**2)`. That factor is 1 on the version
space, so the states that fit every label follow the restricted prior exactly, whatever the softness
and whichever rows push. States along a trajectory count too, each after a Metropolis test of its
own (Nishimura & Dunson 2020).
"""

import math
import random
from dataclasses import dataclass

import torch
from torch import Tensor

from vsexplore._runtime import torch_generator
from vsexplore.samplers.networks.penalty import LabelPenalty
from vsexplore.samplers.networks.trajectory import Leapfrog, integrate

_DURATION = 1.0  # of a trajectory, on average; the prior alone would forget its start in pi / 2
_STOPS = 16  # states recorded along a trajectory
_MAX_STEPS = 4096  # in a trajectory
_MAX_STEP = 0.5
_MIN_SOFTNESS = 1e-4
_TARGET_ACCEPTANCE = 0.8
_TARGET_FIT_RATE = 0.25
_TUNING_ROUNDS = 32
_MAX_STALLED = 4  # rejections in a row
_MIN_WORK = 10_000  # what a trajectory costs however short it is


@dataclass(frozen=True)
class Visit:
    """The states that one trajectory of each chain recorded."""

    states: Tensor  # (chains, stops, n_parameters)
    inside: Tensor  # (chains, stops) bool: fits the rows that push
    acceptance: float

    @property
    def fit_rate(self) -> float:
        return float(self.inside.float().mean())


class Chains:
    """A group of chains that start from the prior and share their tuning."""

    def __init__(self, penalty: LabelPenalty, n_chains: int, seed: int) -> None:
        self._generator = torch_generator(seed, penalty.points.device)
        self._jitter = random.Random(seed)
        self.architecture = penalty.architecture
        self.position = penalty.prior_draws(n_chains, self._generator)
        self._stalled = torch.zeros_like(self.position[:, 0])
        self._penalty = self._pushing = penalty
        self._softness = 0.5
        self._stride = 0.5  # the step as a share of the softness
        self.work = 0
        """How many times a network was evaluated on a row."""

    def warm_up(self, max_work: float) -> bool:
        """Bring the chains into the version space and tune them. Says whether they got there."""
        if not self._anneal(max_work):
            return False
        self._tune(max_work)
        return True

    def advance(self) -> Visit:
        """Move every chain along one trajectory. The tuning stays as it is."""
        penalty, leapfrog, n_chains = self._pushing, self._plan(), len(self.position)
        self.work += n_chains * max(leapfrog.n_stops * leapfrog.between * len(penalty), _MIN_WORK)
        velocity = penalty.prior_draws(n_chains, self._generator)
        states, velocities, penalty_energy = integrate(penalty, self.position, velocity, leapfrog)

        energy = ((states.square() + velocities.square()) / penalty.variance).sum(2) / 2
        energy += penalty_energy / leapfrog.softness**2
        chance = (energy[:, :1] - energy[:, 1:]).clamp_max(0).exp().nan_to_num(0.0)
        luck = torch.rand(chance.shape, generator=self._generator, device=chance.device)
        # A rejected stop is replaced by stop 0, the start.
        stops = torch.arange(1, leapfrog.n_stops + 1, device=chance.device) * (luck < chance)
        chains = torch.arange(n_chains, device=chance.device).unsqueeze(1)
        states = states[chains, stops]
        self.position = states[:, -1]
        return Visit(states, penalty_energy[chains, stops] == 0, float(chance[:, -1].mean()))

    def _anneal(self, max_work: float) -> bool:
        """Harden the penalty until some states have none."""
        self._level()
        while self.work < max_work and self._softness > _MIN_SOFTNESS:
            visit = self._rehearse()
            self._adapt_stride(visit.acceptance, gain=1)
            if visit.fit_rate >= _TARGET_FIT_RATE / 4:
                return True
            if visit.acceptance > _TARGET_ACCEPTANCE / 2:
                self._softness *= 0.8
        return False

    def _tune(self, max_work: float) -> None:
        """Find the step, the softness, and the rows that are ever a state's tightest."""
        self._level()
        binding = torch.zeros_like(self._penalty.scale, dtype=torch.bool)
        for done in range(_TUNING_ROUNDS):
            if self.work >= max_work:
                return
            visit = self._rehearse()
            binding[self._penalty.clearances(visit.states.flatten(0, 1)).argmin(1)] = True
            if done >= _TUNING_ROUNDS // 3:
                self._pushing = self._penalty.only(binding)
            gain = 1 / (1 + done / 4)
            self._adapt_stride(visit.acceptance, gain)
            self._adapt_softness(visit.fit_rate, gain)

    def _rehearse(self) -> Visit:
        """A warm-up trajectory. A chain that the hardening penalty has pinned joins a free one."""
        before = self.position
        visit = self.advance()
        self._stalled = (self._stalled + 1) * (self.position == before).all(1)
        pinned, free = self._stalled >= _MAX_STALLED, (self._stalled == 0).nonzero().flatten()
        if pinned.any() and len(free):
            partners = free[pinned.cumsum(0) % len(free)]
            self.position = self.position.where(~pinned.unsqueeze(1), self.position[partners])
        return visit

    def _level(self) -> None:
        networks = self.position.repeat(math.ceil(256 / len(self.position)), 1)
        self._penalty = self._pushing = self._penalty.levelled(networks, self._generator)

    def _adapt_stride(self, acceptance: float, gain: float) -> None:
        stride = self._stride * math.exp(gain * (acceptance - _TARGET_ACCEPTANCE))
        self._stride = min(stride, _MAX_STEP / self._softness)

    def _adapt_softness(self, fit_rate: float, gain: float) -> None:
        # The log of the fit rate is about proportional to the softness.
        ratio = math.log(_TARGET_FIT_RATE) / math.log(min(max(fit_rate, 0.01), 0.5))
        self._softness = min(max(self._softness * ratio ** (gain / 2), _MIN_SOFTNESS), 1.0)

    def _plan(self) -> Leapfrog:
        """A random step and length, so that no chain sticks or resonates."""
        step = min(self._stride * self._softness, _MAX_STEP) * self._jitter.uniform(0.7, 1.2)
        n_steps = min(math.ceil(_DURATION * self._jitter.uniform(0.6, 1.4) / step), _MAX_STEPS)
        between = math.ceil(n_steps / _STOPS)
        return Leapfrog(step, self._softness, round(n_steps / between), between)
