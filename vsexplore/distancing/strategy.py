"""What a search gives, and the two strategies that need no levels: an audit, and a user's own."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from vsexplore._progress import stage
from vsexplore.applicants.publication import Publication
from vsexplore.certainty.bounds import RISK
from vsexplore.core.strategy import RoughLeak, Strategy, outcome_of
from vsexplore.distancing.estimates import Estimate, Release, Trials
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.history import History
from vsexplore.distancing.looks import trial_estimate, try_release
from vsexplore.distancing.verifier import Finding, Verifier, bounds


@dataclass(frozen=True, eq=False)
class Search:
    """The release that a search ended with, and all that it measured on the way."""

    finding: Finding
    trials: Trials
    """The pilots and the verdicts, in the order in which they were taken."""
    strategy: str = ""
    """The built-in strategy that chose the release."""
    levels: Trials = ()
    is_scan: bool = False
    """Whether it set out to measure every level."""
    baseline: Trials = ()
    higher_levels: tuple[Release, ...] = ()
    """Smaller releases than any tried, for advice."""
    by_margin: Finding | None = None
    """The percentile rule's finding, where a targeted search set out from it."""

    @property
    def n_tried(self) -> int:
        """How many releases it measured, counting the one that it ended with."""
        return len({self.finding.release, *(each.release for each in self.levels + self.trials)})

    def history(self, release: Release) -> History:
        return History.of(release, self.levels + self.trials)

    def on_release(self, *, invented: bool) -> list[Estimate]:
        """The estimates of one kind that the finding rests on; else the latest of its release."""
        if own := [each for each in self.finding.estimates if each.moves.invented == invented]:
            return own
        taken = self.history(self.finding.release).estimates
        return [each for each in taken if len(each.moves) and each.moves.invented == invented][-1:]


class Searcher(Protocol):
    def run(self, publication: Publication, estimator: LeakEstimator, verifier: Verifier) -> Search:
        """The search among the publication's candidates."""
        ...


class Audit:
    """Judges all the candidates. There is no other release, so this one takes all the risk."""

    def run(self, publication: Publication, estimator: LeakEstimator, verifier: Verifier) -> Search:
        release = Release.of(np.ones(len(publication.candidates), dtype=bool))
        with stage(f"Measuring the certainty of lies against {len(release):,} rows"):
            estimates = tuple(bounds(estimator, release, "audit {}", RISK))
        return Search(Finding.from_bounds(release, estimates), estimates)


@dataclass(frozen=True)
class OwnStrategy:
    """A user's strategy, as it searches by certainty."""

    strategy: Strategy

    @property
    def needs_exact(self) -> bool:
        return getattr(self.strategy, "needs_exact", False)

    def run(self, publication: Publication, estimator: LeakEstimator, verifier: Verifier) -> Search:
        trials: Trials = ()

        def estimate(kept: Any) -> RoughLeak:
            found = trial_estimate(estimator, Release.of(kept))
            return RoughLeak(found.value, found.lower, found.upper, found.within)

        def verify(kept: Any) -> tuple[str, Finding]:
            nonlocal trials
            finding, trials = try_release(estimator, verifier, Release.of(kept), trials)
            return finding.verdict, finding

        finding = outcome_of(self.strategy, publication.candidates, estimate, verify)
        return Search(finding, trials)
