"""A release, a set of draws that fit it, and the leak that those draws show."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from vsexplore._cache import Arrays
from vsexplore.applicants.kinds import ApplicantKind
from vsexplore.applicants.liars import Liars
from vsexplore.certainty.metrics import METRICS
from vsexplore.certainty.odds import Odds
from vsexplore.core import Diagnostics, Moves, Sampler
from vsexplore.distancing.criteria import Criterion

BASELINE = "baseline"
"""The purpose of the samples for random removal."""


def read_only(values: Any) -> np.ndarray:
    """A copy that cannot be edited. Being a view, it cannot be made writable either."""
    copy = np.array(values)
    copy.flags.writeable = False
    return copy.view()


def stored(diagnostics: Diagnostics, *, too_few: bool = False) -> Arrays:
    """As the cache takes them."""
    problem = diagnostics.problem or ("There were too few draws." if too_few else "")
    values = asdict(diagnostics) | {"problem": problem}
    return {name: np.array(x) for name, x in values.items() if x is not None}


def diagnostics_from(arrays: Arrays) -> Diagnostics:
    names = [field.name for field in fields(Diagnostics)]
    return Diagnostics(**{name: arrays[name].item() for name in names if name in arrays})


@dataclass(frozen=True, eq=False)
class Release:
    kept: np.ndarray
    """A mask of the candidates that are published."""
    omitted_pct: float
    alpha: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "kept", read_only(self.kept))

    @classmethod
    def of(cls, kept: Any, alpha: float | None = None) -> "Release":
        """The release of a mask."""
        omitted = np.logical_not(kept)
        return cls(kept, 100 * float(omitted.mean()) if len(kept) else 0.0, alpha)

    def __len__(self) -> int:
        return int(self.kept.sum())


@dataclass(frozen=True, eq=False)
class Sample:
    """The recipe for one set of draws. The purpose seeds them, so sets for different purposes are
    independent."""

    release: Release
    sampler: Sampler
    purpose: str
    effort: float = 1
    applicant: ApplicantKind | None = None
    """Whose version space it is, if it is that of one applicant alone."""


@dataclass(frozen=True, eq=False)
class BestLies:
    """Each liar's best lie, and what it gains them. Without draws there are no odds."""

    liars: Liars
    lies: np.ndarray  # (liars, features)
    odds: Odds | None
    diagnostics: Diagnostics


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """The certainty of some moves under one sample. Without moves or draws, it is NaN."""

    sample: Sample
    role: str
    """Its part in the search, as the table of diagnostics names it."""
    moves: Moves
    criterion: Criterion
    diagnostics: Diagnostics
    best: BestLies | None
    """None for table pairs."""
    table: np.ndarray  # (radii, metrics, 3): value, lower, upper
    by_repeat: np.ndarray  # (repeats, radii, metrics)
    agreement: np.ndarray  # (radii, 2)
    worst: np.ndarray  # indices of moves
    worst_table: np.ndarray  # (worst, 3)
    worst_rho: np.ndarray  # (worst, 2): the chance of acceptance without the lie, and with it
    values: np.ndarray  # the certainties that occur
    tally: np.ndarray  # (radii, values): how many moves have each

    @property
    def release(self) -> Release:
        return self.sample.release

    @property
    def certainty(self) -> np.ndarray:
        """Its value, lower and upper bound, by the criterion's metric."""
        return self.table[-1, METRICS.index(self.criterion.metric)]

    @property
    def value(self) -> float:
        return float(self.certainty[0])

    @property
    def lower(self) -> float:
        return float(self.certainty[1])

    @property
    def upper(self) -> float:
        return float(self.certainty[2])

    @property
    def within(self) -> bool:
        """Whether the leak is shown to be at most kappa."""
        return not self.diagnostics.problem and self.upper <= self.criterion.kappa

    @property
    def beyond(self) -> bool:
        """Whether the leak is shown to be above kappa."""
        return not self.diagnostics.problem and self.lower > self.criterion.kappa


Trials = tuple[Estimate, ...]
