"""A Gaussian prior over networks, restricted to those that fit every label."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from vsexplore._checks import check_count
from vsexplore._runtime import child_seed, in_parallel, single_threaded, torch_generator
from vsexplore.errors import VsexploreError
from vsexplore.models.classes import ModelClass, NetworkClass
from vsexplore.samplers.base import Diagnostics, Draws, Problem
from vsexplore.samplers.diagnostics import MAX_RHAT, mixing
from vsexplore.samplers.hmc import Chains
from vsexplore.samplers.networks import Architecture
from vsexplore.samplers.walls import Walls

_CHAINS_PER_GROUP = 16
_DRAWS_PER_EFFECTIVE = 4
_MIN_VARIANCE = 0.02  # below this, an indicator's R-hat and effective sample size are noise


@dataclass(frozen=True)
class Posterior:
    """Draws networks from a Gaussian prior restricted to those that fit every label exactly.

    Every weight and bias of a layer is N(0, 1 / fan-in) under the prior.

    Args:
        n_samples: the effective sample size to reach.
        max_steps: the most gradient steps that a chain may take for that many, warm-up included.
    """

    n_samples: int = 1000
    _: KW_ONLY
    max_steps: int = 200_000

    exact: ClassVar[bool] = True
    """The draws follow a restricted prior, so filtering them by further labels gives another."""

    def __post_init__(self) -> None:
        check_count("n_samples", self.n_samples)
        check_count("max_steps", self.max_steps)

    def prior(self, model_class: ModelClass) -> str:
        _check_network(model_class)
        return "independent Gaussian weights and biases, with mean 0 and variance 1 / fan-in"

    def sample(self, problem: Problem, seed: int) -> Draws:
        evidence, device = problem.evidence, problem.device
        architecture = Architecture.of(
            _check_network(problem.model_class), evidence.points.shape[1]
        )
        wanted = math.ceil(self.n_samples * problem.effort)
        if len(evidence.points) == 0:
            shape = (wanted, architecture.n_parameters)
            noise = torch.randn(shape, generator=torch_generator(seed, device), device=device)
            networks = noise * architecture.fan_in().to(device).rsqrt()
            return Draws(partial(architecture.accepts, networks), Diagnostics(wanted, wanted))

        points = torch.tensor(evidence.points, dtype=torch.float32, device=device)
        signs = torch.tensor(
            np.where(evidence.favourable, 1, -1), dtype=points.dtype, device=device
        )
        walls = Walls(architecture, points, signs)
        max_steps = math.ceil(self.max_steps * max(problem.effort, 0.25))
        networks, diagnostics = _sample(walls, problem, wanted, max_steps, seed)
        return Draws(partial(architecture.accepts, networks), diagnostics)


class _Group:
    """A group of chains, with an evenly thinned record of the networks that they found."""

    def __init__(self, walls: Walls, seed: int, max_steps: int, capacity: int) -> None:
        with single_threaded(), torch.inference_mode():
            self.chains = Chains(walls, _CHAINS_PER_GROUP, seed)
            self.entered = self.chains.warm_up(max_steps // 2)
        self.found = [self.chains.position[:0]] * _CHAINS_PER_GROUP
        self._max_steps, self._capacity = max_steps, capacity
        self._counts = [0] * _CHAINS_PER_GROUP
        self._every = 1

    @property
    def spent(self) -> bool:
        return self.chains.n_steps >= self._max_steps

    def extend(self, n_trajectories: int) -> None:
        pieces = [[found] for found in self.found]
        with single_threaded(), torch.inference_mode():
            for _ in range(n_trajectories):
                if self.spent:
                    break
                for chain, states in enumerate(self.chains.advance()):
                    pieces[chain].append(states[-self._counts[chain] % self._every :: self._every])
                    self._counts[chain] += len(states)
        self.found = [torch.cat(piece) for piece in pieces]


def _sample(
    walls: Walls, problem: Problem, wanted: int, max_steps: int, seed: int
) -> tuple[Tensor, Diagnostics]:
    """Networks (draws, n_parameters), chain after chain, and how well they mixed."""
    pilot = problem.effort < 1
    seeds = [child_seed(seed, "chains", group) for group in range(1 if pilot else 2)]
    most = _DRAWS_PER_EFFECTIVE * (wanted if pilot else max(wanted, 1000))
    groups = in_parallel(lambda own: _Group(walls, own, max_steps, most), seeds)
    groups = [group for group in groups if group.entered]
    nothing = walls.points.new_empty((0, walls.architecture.n_parameters))
    if not groups:
        return nothing, Diagnostics(0, 0.0, fit_rate=0.0, problem=_NONE_FOUND)

    done, planned = 0, max(8, math.ceil(1.5 * wanted / (len(groups) * _CHAINS_PER_GROUP)))
    while True:
        in_parallel(partial(_Group.extend, n_trajectories=planned - done), groups)
        networks, counts = _thin([found for group in groups for found in group.found], most)
        rhat, ess = _mixing(walls, networks, counts, problem.probes)
        shortfall = max(wanted / max(ess, 1), 0 if pilot else (rhat - 1) / (MAX_RHAT - 1))
        if shortfall <= 1 or all(group.spent for group in groups):
            break
        done, planned = planned, math.ceil(planned * min(1.15 * shortfall, 3))

    if len(networks) == 0:
        return nothing, Diagnostics(0, 0.0, fit_rate=0.0, problem=_NONE_FOUND)
    fit_rate = sum(g.chains.n_fitted for g in groups) / sum(g.chains.n_recorded for g in groups)
    trouble = (
        f"The posterior's chains used up their steps with an effective sample size of {ess:,.0f} "
        f"({wanted:,} wanted) and an R-hat of {rhat:.3f} (at most {MAX_RHAT} wanted). "
        "Raise the sampler's max_steps, or release fewer rows near the boundary."
    )
    return networks, Diagnostics(len(networks), ess, rhat, fit_rate, trouble * (shortfall > 1))


_NONE_FOUND = (
    "The posterior sampler found no network that fits every label. Check for close rows with "
    "opposite labels, as augmentation can add, assume a wider network, or raise max_steps."
)


def _check_network(model_class: ModelClass) -> NetworkClass:
    if not isinstance(model_class, NetworkClass):
        raise VsexploreError(
            f"The posterior sampler draws neural networks, not {model_class}. Use the polytope "
            "sampler for a linear model, or a retraining sampler for any other."
        )
    return model_class


def _thin(chains: list[Tensor], most: int) -> tuple[Tensor, list[int]]:
    """At most `most` evenly spaced draws of all the chains, and how many each chain gave."""
    lengths = [len(chain) for chain in chains]
    total = sum(lengths)
    size = min(most, total)
    chosen = (2 * np.arange(size) + 1) * total // max(2 * size, 1)
    counts = np.diff(np.searchsorted(chosen, np.cumsum(lengths)), prepend=0)
    return torch.cat(chains)[torch.from_numpy(chosen)], counts.tolist()


def _mixing(
    walls: Walls, networks: Tensor, counts: list[int], probes: np.ndarray
) -> tuple[float, float]:
    """R-hat and effective sample size of the votes at the probes, and of the pairs' differences."""
    if max(counts) < 4:
        return math.inf, min(len(networks), 1.0)
    points = probes.reshape(-1, walls.points.shape[1])
    votes = torch.from_numpy(walls.architecture.accepts(networks, points)).float()
    watched = torch.cat([votes, votes[1::2] - votes[::2]])
    watched = watched[(watched - watched.mean(1, keepdim=True)).square().mean(1) >= _MIN_VARIANCE]
    if len(watched) == 0:
        scores = walls.architecture.scores(networks, walls.points[:32]).T.cpu()
        watched = (scores > scores.median(1, keepdim=True).values).float()

    # Chains found different numbers of networks, so each is spread over the longest one's slots.
    kept = torch.zeros((len(counts), max(counts)), dtype=torch.bool)
    for chain, count in enumerate(counts):
        kept[chain, torch.arange(count) * max(counts) // max(count, 1)] = True
    values = watched.new_zeros((*kept.shape, len(watched)))
    values[kept] = watched.T
    return mixing(values, kept)
