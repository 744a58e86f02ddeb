"""The Sampler protocol: from what applicants know to models that they could believe in."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import torch

from vsexplore._runtime import CPU
from vsexplore.models.classes import ModelClass


@dataclass(frozen=True)
class Balls:
    """Regions known to carry one label throughout."""

    centres: np.ndarray  # (balls, dims)
    radii: np.ndarray  # (balls,)
    favourable: np.ndarray  # (balls,) bool
    free: np.ndarray  # (balls, dims) bool: the coordinates that each ball spans


@dataclass(frozen=True)
class Evidence:
    """Labelled points in the feature space: the released rows first, then any that they imply.

    There may be none, or only one class.
    """

    points: np.ndarray  # (rows, dims) float64
    favourable: np.ndarray  # (rows,) bool
    names: Sequence[Hashable] = ()
    """The table's labels for the leading, released rows, for messages."""
    n_tolerated: int = 0
    """How many trailing rows a retrained model may fit only to within `tolerance`."""
    tolerance: float = 0.0
    balls: Balls | None = None
    """Whole regions, for samplers that can honour them. `points` holds a sample of each."""


@dataclass(frozen=True)
class Problem:
    """One version space to sample."""

    evidence: Evidence
    model_class: ModelClass
    probes: np.ndarray
    """(pairs, 2, dims): a few hundred boundary pairs, refused then accepted, for diagnostics."""
    effort: float = 1.0
    """Multiplies the sampler's number of draws: below 1 for a pilot, above 1 for a verdict."""
    device: torch.device = CPU


@dataclass(frozen=True)
class Diagnostics:
    """How far a set of draws can be trusted."""

    n_draws: int
    ess: float
    """Effective sample size: what the bounds count. At most `n_draws`."""
    rhat: float | None = None
    """Split R-hat of Markov chains; None for independent draws."""
    fit_rate: float = 1.0
    """The share of the models tried that fitted the evidence."""
    problem: str = ""
    """Empty if the draws pass; else a sentence or two with the cause and what to change."""


@dataclass(frozen=True)
class Draws:
    """Models from a version space. Draws of one chain lie next to each other."""

    accepts: Callable[[np.ndarray], np.ndarray]
    """Points (n, dims) to votes (n, n_draws), bool. Callers pass a few thousand at a time."""
    diagnostics: Diagnostics


@runtime_checkable
class Sampler(Protocol):
    """Draws models that fit the evidence. A frozen dataclass, whose fields are its settings."""

    def prior(self, model_class: ModelClass) -> str:
        """The prior in words, for the verdict. Raises `VsexploreError` for an unsupported class."""
        ...

    def sample(self, problem: Problem, seed: int) -> Draws: ...
