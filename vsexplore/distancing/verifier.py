"""Confirming a release on draws that played no part in choosing it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd

from vsexplore._progress import stage
from vsexplore.applicants.liars import Liars
from vsexplore.certainty.bounds import RISK, risk_of_attempt
from vsexplore.core import Moves, Traits
from vsexplore.distancing.estimates import Estimate, Release, Sample
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.state import ReleaseState
from vsexplore.errors import VsexploreError

_PILOT = "pilot"


@dataclass(frozen=True, eq=False)
class Finding:
    """Whether a release is within kappa, which `verdict` calls "safe". Only a verifier can find
    that it is. The run's own verdict is the game's."""

    verdict: str
    release: Release
    estimates: Sequence[Estimate]
    """What the verdict rests on."""
    levels: Sequence[Estimate] = ()
    is_scan: bool = False
    """Whether the search set out to measure every level."""
    baseline: Sequence[Estimate] = ()
    beyond_levels: Sequence[Release] = ()
    """Smaller releases than any tried, for advice."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further entries for the summary. They never replace its own."""

    @property
    def is_safe(self) -> bool:
        return self.verdict == "safe"


@dataclass(frozen=True, eq=False)
class Verifier:
    """Holds the whole run's chance of a false `safe` to `RISK`, however many releases it tries.

    A safe release passes every bound. If it leaks, the bound on that leak must be wrong, so each
    bound of one attempt may take all of that attempt's risk.
    """

    estimator: LeakEstimator
    record: list[tuple[str, Estimate]] = field(default_factory=list)
    """Every estimate taken, with its role."""
    _states: dict[Release, ReleaseState] = field(default_factory=dict, init=False)
    _attempted: list[Release] = field(default_factory=list, init=False)
    _confirmed: dict[Release, tuple[Estimate, ...]] = field(default_factory=dict, init=False)
    _digests: set[str] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        self._check_unedited()

    @property
    def attempts(self) -> int:
        return len(self._attempted)

    @property
    def n_tried(self) -> int:
        """How many releases the search has measured."""
        return len(self._states)

    def state(self, release: Release) -> ReleaseState:
        return self._states.setdefault(release, ReleaseState(release))

    def is_promising(self, estimate: Estimate) -> bool:
        """Whether a verdict's narrower bound would pass, going by a search's estimate."""
        sample = estimate.sample
        effort = sample.effort if sample.purpose == _PILOT else min(sample.effort, 1)
        more = Traits.of(sample.sampler).verdict_effort / effort
        bound = estimate.value + (estimate.upper - estimate.value) / math.sqrt(more)
        return not estimate.diagnostics.problem and bound <= estimate.criterion.kappa

    def pilot(self, release: Release) -> Sample:
        """A few draws by the check, or by the main sampler if there is none."""
        sampler = self.estimator.checker or self.estimator.sampler
        return Sample(release, sampler, _PILOT, Traits.of(sampler).pilot_effort)

    def look_at_lies(self, release: Release) -> Estimate | None:
        """A rough estimate of the invented lies; None if nobody is in reach."""
        state = self.state(release)
        if state.rough_lies is None and len(self.estimator.liars.given(release.kept)):
            with stage(f"Searching for lies against {len(release):,} rows"):
                lies = self.estimator.measure_lies(self.pilot(release))
                state.rough_lies = self._taken("lies pilot", lies)
        return state.rough_lies

    def look(self, release: Release) -> Estimate | None:
        """The worse of rough estimates of both kinds of lie; None if there is neither."""
        found = [self.look_at_lies(release)]
        if len(self.estimator.moves):
            found.append(self._taken("pilot", self.estimator.measure(self.pilot(release))))
        return max(
            filter(None, found), key=lambda x: (not self.is_promising(x), x.value), default=None
        )

    def verify(self, kept: Any, *, pilots: bool = True, effort: float = 1) -> Finding:
        """Judge the candidates in the mask `kept`. Each attempt gets less of the risk.

        Giving up early cannot make a false `safe`, so `pilots` spend none of it. `effort`
        multiplies the number of draws.
        """
        self._check_unedited()
        release = Release.of(kept)
        if pilots and (failed := self._failed_pilot(release)):
            return Finding("unsafe" if failed.beyond else "inconclusive", release, [failed])
        self._attempted.append(release)
        risk, estimates = risk_of_attempt(self.attempts), []
        with stage(f"Confirming a release of {len(release):,} rows"):
            for estimate in self._bounds(release, f"{{}} {self.attempts}", risk, effort):
                estimates.append(estimate)
                if estimate.beyond or (pilots and not estimate.within):
                    break
        return self._finding(release, estimates)

    def _audit(self) -> Finding:
        """The finding on all the candidates. There is no other release, so it takes all risk."""
        release = Release.of(np.ones(len(self.estimator.candidates), dtype=bool))
        with stage(f"Measuring the certainty of lies against {len(release):,} rows"):
            return self._finding(release, list(self._bounds(release, "audit {}", RISK)))

    def endorsed(self, finding: object) -> Finding:
        """A strategy's finding, which is safe only if it was confirmed and nothing is in doubt."""
        self._check_unedited()
        if isinstance(finding, Finding) and finding.verdict in ("unsafe", "inconclusive"):
            return finding
        if not (isinstance(finding, Finding) and finding.release in self._confirmed):
            raise VsexploreError("A strategy's search must return a result of verifier.verify.")
        verdict = "inconclusive" if self.estimator.doubts else "safe"
        return replace(finding, verdict=verdict, estimates=self._confirmed[finding.release])

    def _check_unedited(self) -> None:
        """A strategy can reach the study's rows through the estimator, and must leave them be."""
        estimator, population = self.estimator, self.estimator.population
        rows = estimator.candidates.rows
        arrays = [pd.util.hash_pandas_object(rows).to_numpy(), rows.columns.to_numpy(str)]
        liars = estimator.liars
        arrays += [estimator.moves.points, liars.start, liars.truths, liars.flips, liars.of_row]
        for examples in (estimator.candidates, population.published, population.table):
            arrays += [examples.points, examples.margins]
        self._digests.add(str(joblib.hash(arrays)))
        if len(self._digests) > 1:
            raise VsexploreError("The strategy edited the study's rows. Let it work on a copy.")

    def _failed_pilot(self, release: Release) -> Estimate | None:
        if self.estimator.checker is not None and len(self.estimator.moves):
            with stage(f"Taking a quick look at {len(release):,} rows"):
                pairs = self._taken("pilot", self.estimator.measure(self.pilot(release)))
            if not pairs.value <= pairs.criterion.kappa:
                return pairs
        lies = self.look_at_lies(release)
        return None if lies is None or self.is_promising(lies) else lies

    def _bounds(
        self, release: Release, purpose: str, risk: float, effort: float = 1
    ) -> Iterator[Estimate]:
        estimator = self.estimator
        for role, estimate in verdict_estimates(
            estimator, release, estimator.moves, lambda: estimator.liars, purpose, risk, effort
        ):
            self.state(release).judged.append(estimate)
            yield self._taken(role, estimate)

    def _taken(self, role: str, estimate: Estimate) -> Estimate:
        self.record.append((role, estimate))
        self.state(estimate.release).taken.append(estimate)
        return estimate

    def _finding(self, release: Release, estimates: Sequence[Estimate]) -> Finding:
        if any(estimate.beyond for estimate in estimates):
            return Finding("unsafe", release, estimates)
        if not (estimates and all(estimate.within for estimate in estimates)):
            return Finding("inconclusive", release, estimates)
        self._confirmed[release] = tuple(estimates)
        return Finding("safe", release, estimates)


def verdict_estimates(
    estimator: LeakEstimator,
    release: Release,
    pairs: Moves,
    find_liars: Callable[[], Liars],
    purpose: str,
    risk: float,
    effort: float = 1,
) -> Iterator[tuple[str, Estimate]]:
    """All that a verdict rests on, each with its role, which also fills the `{}` of `purpose`."""
    liars = cache(lambda: find_liars().given(release.kept))
    samplers = [("verdict", estimator.sampler, estimator.repeats)]
    samplers += [("check", estimator.checker, 1)] if estimator.checker else []
    for role, sampler, repeats in samplers:
        total_effort = Traits.of(sampler).verdict_effort * repeats * effort
        sample = Sample(release, sampler, purpose.format(role), total_effort)
        if len(pairs):
            yield role, estimator.measure(sample, pairs, risk=risk)
        if any(sampler is judge for judge in estimator.lie_judges) and len(liars()):
            yield "lies", estimator.measure_lies(sample, liars(), risk=risk)
