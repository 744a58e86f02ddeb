"""The contracts between a study and its parts."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from vsexplore._runtime import CPU
from vsexplore.core.evidence import Evidence


@runtime_checkable
class Model(Protocol):
    def margin(self, X: pd.DataFrame) -> np.ndarray:
        """A score for each row, in original units: 0 and above is favourable."""
        ...


class ModelClass(Protocol):
    """The models that applicants think possible. `str` describes them."""

    sampler: ClassVar[str]
    """The name of its default sampler."""
    check: ClassVar[str | None]
    """The name of an exact sampler for it, if there is one."""


@runtime_checkable
class Explainer(Protocol):
    """Chooses example rows. A frozen dataclass, whose fields are its settings."""

    def select(
        self, X: ArrayLike, seed: int = 0, *, device: str | torch.device = "cpu"
    ) -> np.ndarray:
        """Positions of distinct rows of `X` (rows, columns), which is taken as it is, unscaled."""
        ...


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
    chains: Sequence[int] = ()
    """How many draws each Markov chain gave, so that mixing can be checked on the worst lies."""
    weights: np.ndarray | None = None
    """Of linear models (dims + 1, n_draws), the bias last. They only speed the search for lies."""
    accepts_after: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    """For draws that are right about each point alone, but not about two together. From true
    profiles and their lies, both (n, dims), to votes on the lies that go with `accepts`' votes on
    the true profiles."""
    scores: Callable[[np.ndarray], np.ndarray] | None = None
    """As `accepts`, but each model's score, which is 0 or more where it accepts."""
    module: Callable[[int], torch.nn.Module] | None = None
    """One draw as a module of its own, from a tensor of points to their scores."""

    def scored(self, points: np.ndarray) -> np.ndarray:
        """The scores (n, n_draws) at these points. Draws that only vote give 1 and -1."""
        if self.weights is not None:
            return points @ self.weights[:-1] + self.weights[-1]
        return self.scores(points) if self.scores else np.where(self.accepts(points), 1.0, -1.0)

    def on_points_times(self, stretch: np.ndarray) -> "Draws":
        """The same models, for points whose coordinates must first be multiplied by `stretch`.
        The modules stay as they are."""
        after, scores, scale = self.accepts_after, self.scores, np.append(stretch, 1)[:, None]
        return replace(
            self,
            accepts=lambda points: self.accepts(points * stretch),
            weights=None if self.weights is None else self.weights * scale,
            accepts_after=after and (lambda truths, lies: after(truths * stretch, lies * stretch)),
            scores=scores and (lambda points: scores(points * stretch)),
        )


@runtime_checkable
class Sampler(Protocol):
    """Draws models that fit the evidence. It may also have any member of `Traits`."""

    def prior(self, model_class: ModelClass) -> str:
        """The prior in words, for the verdict. Raises `VsexploreError` for an unsupported class."""
        ...

    def sample(self, problem: Problem, seed: int) -> Draws: ...


@dataclass(frozen=True)
class Traits:
    """A sampler's optional members, and what is assumed without them."""

    name: str
    exact: bool = False
    """Its draws follow a prior restricted to the version space. It then needs no check, and the
    draws that fit further labels are a sample too, as the targeted search requires."""
    pilot_effort: float = 1
    verdict_effort: float = 2
    cheap: bool = False
    """It can afford the many samples that the targeted search's swaps take."""
    honours: Collection[str] = ("points", "balls", "region")
    """The kinds of evidence beyond the published rows that it can fit. A sampler that also fits
    `Evidence.comparisons` adds `"comparisons"`."""
    keep_misfits: bool = False
    """Some of its draws miss a label. They can understate a leak by any amount, so without a
    check no release is within kappa."""

    @classmethod
    def of(cls, sampler: object) -> "Traits":
        stated = {f.name: getattr(sampler, f.name) for f in fields(cls) if hasattr(sampler, f.name)}
        return cls(**{"name": type(sampler).__name__, **stated})
