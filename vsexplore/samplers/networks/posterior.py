"""A Gaussian prior over networks, restricted to those that fit every label."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from operator import methodcaller
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from vsexplore._checks import check_count, check_draws, check_number
from vsexplore._runtime import child_seed, in_parallel, single_threaded, torch_generator
from vsexplore.core import Diagnostics, Draws, Evidence, ModelClass, Problem, ReasonsOf
from vsexplore.models.classes import NetworkClass, require_class
from vsexplore.models.modules import ModuleClass
from vsexplore.samplers.conflicts import sources_of
from vsexplore.samplers.diagnostics import MAX_RHAT, never_fitted, uneven_mixing, varying
from vsexplore.samplers.networks.architecture import network_of
from vsexplore.samplers.networks.hmc import Chains
from vsexplore.samplers.networks.penalty import LabelPenalty

_GROUPS = 2
_DRAWS_PER_SAMPLE = 4
_MIN_SAMPLES = 250  # R-hat needs about this many, so smaller requests get the same room and budget
_MIN_PILOT = 25
_WORK_PER_SAMPLE = 1e7  # evaluations of a network on a row
_NONE_FOUND = (
    "The posterior sampler found no network that fits every label. Look for close points with "
    "opposite labels, which augmentation can add, assume a wider network, or raise its budget."
)


@dataclass(frozen=True)
class Posterior:
    """Draws networks from a Gaussian prior restricted to those that fit every label exactly.

    Under the prior, every weight and bias of a layer is N(0, scale² / fan-in). A module's
    other parameters keep their values.

    Args:
        n_samples: the effective sample size to reach.
        budget: multiplies the work allowed before the sampler gives up and reports a problem.
        scale: multiplies the prior's standard deviations.
    """

    n_samples: int = 1000
    _: KW_ONLY
    budget: float = 1.0
    scale: float = 1.0

    exact: ClassVar[bool] = True
    name: ClassVar[str] = "posterior"
    pilot_effort: ClassVar[float] = 0.2
    verdict_effort: ClassVar[float] = 1
    honours: ClassVar[tuple[str, ...]] = ("points", "balls", "comparisons")

    def __post_init__(self) -> None:
        check_count("n_samples", self.n_samples)
        check_number("budget", self.budget, above=0)
        check_number("scale", self.scale, at_least=1e-3, at_most=1e3)

    def prior(self, model_class: ModelClass) -> str:
        if not isinstance(model_class, ModuleClass):
            require_class(model_class, NetworkClass, "neural networks")
        variance = f"{self.scale**2:g} / fan-in"
        return f"independent Gaussian weights and biases, with mean 0 and variance {variance}"

    def sample(self, problem: Problem, seed: int) -> Draws:
        evidence = problem.evidence
        self.prior(problem.model_class)
        architecture = network_of(problem)
        penalty = LabelPenalty.of(architecture, evidence, problem.device, self.scale)
        wanted = math.ceil(self.n_samples * problem.effort)
        check_draws(_DRAWS_PER_SAMPLE * wanted, architecture.n_parameters)
        if len(penalty):
            networks, diagnostics, chains = self._run_chains(penalty, problem, wanted, seed)
        else:
            networks = penalty.prior_draws(wanted, torch_generator(seed, problem.device))
            diagnostics, chains = Diagnostics(wanted, float(wanted)), []
        return Draws(
            partial(architecture.accepts, networks),
            diagnostics,
            chains,
            scores=partial(architecture.score_points, networks),
            module=lambda draw: architecture.module(networks[draw]),
        )

    def _run_chains(
        self, penalty: LabelPenalty, problem: Problem, wanted: int, seed: int
    ) -> tuple[Tensor, Diagnostics, list[int]]:
        """Networks (draws, n_parameters), chain after chain; their mixing; each chain's count."""
        pilot = problem.effort < 1
        most = _DRAWS_PER_SAMPLE * max(wanted, _MIN_PILOT if pilot else _MIN_SAMPLES)
        max_work = self.budget * _WORK_PER_SAMPLE * max(wanted, _MIN_SAMPLES) / _GROUPS
        # R-hat falls with each chain's own effective sample size: about 40 will do.
        n_chains = min(max(wanted // (40 * _GROUPS), 4), 16)
        seeds = [child_seed(seed, "chains", group) for group in range(_GROUPS)]
        groups = [_Group(Chains(penalty, n_chains, own), max_work, most) for own in seeds]
        in_parallel(_Group.warm_up, groups)

        length = max(32, math.ceil(4 * wanted / (_GROUPS * n_chains)))
        while True:
            in_parallel(methodcaller("run_to", length), groups)
            found = [chain for group in groups for chain in group.found(problem.evidence, penalty)]
            networks, counts = _thin(found, most)
            rhat, ess = _mixing(penalty, networks, counts, problem.probes)
            shortfall = max(wanted / max(ess, 0.5), 0 if pilot else (rhat - 1) / (MAX_RHAT - 1))
            if shortfall <= 1 or all(group.spent for group in groups):
                break
            length = math.ceil(length * min(1.15 * shortfall, 2))

        if len(networks) == 0:
            none_found = _none_found(problem.evidence)
            return networks, Diagnostics(0, 0.0, fit_rate=0.0, problem=none_found), []
        fit_rate = float(np.mean([group.fit_rate for group in groups]))
        trouble = "" if shortfall <= 1 else _unfinished(ess, wanted, rhat)
        trouble = trouble or never_fitted(sum(len(chain) == 0 for chain in found), len(found))
        return networks, Diagnostics(len(networks), ess, rhat, fit_rate, trouble), counts


class _Group:
    """Chains, and an evenly thinned record of their states that fit."""

    def __init__(self, chains: Chains, max_work: float, capacity: int) -> None:
        self._chains, self._max_work, self._capacity = chains, max_work, capacity
        self._entered = False
        self._length = self._n_stops = 0
        self._every = 1
        self._seen = torch.zeros_like(chains.position[:, 0], dtype=torch.long)
        # States, their chains, and their ranks among the states that those chains have seen.
        self._record = [(chains.position[:0], self._seen[:0], self._seen[:0])]

    @property
    def spent(self) -> bool:
        return not self._entered or self._chains.work >= self._max_work

    @property
    def fit_rate(self) -> float:
        return int(self._seen.sum()) / max(self._n_stops, 1)

    def warm_up(self) -> None:
        with single_threaded():
            self._entered = self._chains.warm_up(self._max_work / 2)

    def run_to(self, length: int) -> None:
        """Go on until each chain has made `length` trajectories."""
        with single_threaded():
            while self._length < length and not self.spent:
                visit = self._chains.advance()
                ranks = self._seen.unsqueeze(1) + visit.inside.cumsum(1)
                taken = (visit.inside & (ranks % self._every == 0)).nonzero(as_tuple=True)
                self._record.append((visit.states[taken], taken[0], ranks[taken]))
                self._seen = ranks[:, -1]
                self._length += 1
                self._n_stops += ranks.numel()
                if self._seen.sum() > self._capacity * self._every:
                    self._every *= 2
                    self._record = [self._gather()]

    def found(self, evidence: Evidence, penalty: LabelPenalty) -> list[Tensor]:
        """Each chain's networks that fit the evidence, after its first tenth as further warm-up."""
        states, chains, ranks = self._gather()
        votes = self._chains.architecture.accepts(states, evidence.points)
        fits = torch.from_numpy((evidence.favourable == votes.T).all(1)).to(states.device)
        if evidence.comparisons and len(states):
            compared = penalty.only(
                torch.arange(len(penalty), device=fits.device) < penalty.n_paired
            )
            # Where its units are dead a network is flat. That fits a sign, but gives no reason.
            may_tie = [not isinstance(name, ReasonsOf) for name in evidence.comparisons.names]
            gaps = compared.clearances(states)[:, ::2]
            fits &= ((gaps > 0) | (gaps == 0) & fits.new_tensor(may_tie)).all(1)
        fits &= 10 * ranks > self._seen[chains]
        return [states[fits & (chains == chain)] for chain in range(len(self._seen))]

    def _gather(self) -> tuple[Tensor, Tensor, Tensor]:
        states, chains, ranks = map(torch.cat, zip(*self._record, strict=True))
        taken = ranks % self._every == 0
        return states[taken], chains[taken], ranks[taken]


def _none_found(evidence: Evidence) -> str:
    if evidence.comparisons is None:
        return _NONE_FOUND
    known, _ = sources_of(evidence.comparisons, range(len(evidence.comparisons)))
    return f"{_NONE_FOUND} It had to fit {known} too, so check those first."


def _unfinished(ess: float, wanted: int, rhat: float) -> str:
    return (
        f"The posterior sampler used up its budget at an effective sample size of {ess:,.0f} "
        f"({wanted:,} wanted) and an R-hat of {rhat:.3f} (at most {MAX_RHAT} wanted). "
        "Raise its budget, or release fewer rows near the boundary."
    )


def _thin(chains: list[Tensor], most: int) -> tuple[Tensor, list[int]]:
    """At most `most` evenly spaced draws of all the chains, and how many each chain gave."""
    lengths = [len(chain) for chain in chains]
    total = sum(lengths)
    size = min(most, total)
    chosen = (2 * np.arange(size) + 1) * total // max(2 * size, 1)
    counts = np.diff(np.searchsorted(chosen, np.cumsum(lengths)), prepend=0)
    return torch.cat(chains)[torch.from_numpy(chosen)], counts.tolist()


def _mixing(
    penalty: LabelPenalty, networks: Tensor, counts: list[int], probes: np.ndarray
) -> tuple[float, float]:
    """R-hat and effective sample size of the votes at the probes, and of the pairs' differences."""
    if max(counts) < 4:
        return math.inf, 0.0
    points = probes.reshape(-1, probes.shape[2])
    watched = varying(penalty.architecture.accepts(networks, points))
    if len(watched) == 0:  # Votes that hardly vary say nothing of mixing, but scores do.
        scores = penalty.architecture.scores(networks, penalty.points[:32]).T.cpu()
        watched = (scores > scores.median(1, keepdim=True).values).float()
    return uneven_mixing(watched, counts)
