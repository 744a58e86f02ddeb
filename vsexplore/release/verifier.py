"""Confirming a release on draws that played no part in choosing it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vsexplore._progress import stage
from vsexplore.certainty.bounds import RISK, risk_of_attempt
from vsexplore.core import Sampler, Traits
from vsexplore.errors import VsexploreError
from vsexplore.release.estimates import Estimate, Release, Sample
from vsexplore.release.estimator import LeakEstimator


@dataclass(frozen=True, eq=False)
class Finding:
    """A verdict on a release. Only a verifier can make a safe one."""

    verdict: str
    release: Release
    estimates: Sequence[Estimate]
    """What the verdict rests on."""
    levels: Sequence[Estimate] = ()
    is_scan: bool = False
    """Whether the search set out to measure every level."""
    baseline: Sequence[Estimate] = ()
    details: dict[str, Any] = field(default_factory=dict)
    """Further entries for the summary."""

    @property
    def is_safe(self) -> bool:
        return self.verdict == "safe"

    @property
    def curve(self) -> Sequence[Estimate]:
        return self.levels or self.estimates[:1]


@dataclass(eq=False)
class Verifier:
    """Holds the whole run's chance of a false `safe` to `RISK`, however many releases it tries."""

    estimator: LeakEstimator
    checker: Sampler | None
    attempts: int = 0
    record: list[tuple[str, Estimate]] = field(default_factory=list)
    """Every estimate taken, with its role."""
    _confirmed: list[Release] = field(default_factory=list)

    def is_promising(self, estimate: Estimate) -> bool:
        """Whether a verdict's narrower bound would pass, going by a search's estimate."""
        effort = Traits.of(estimate.sample.sampler).verdict_effort
        bound = estimate.value + (estimate.upper - estimate.value) / math.sqrt(effort)
        return not estimate.diagnostics.problem and bound <= estimate.criterion.kappa

    def pilot(self, release: Release) -> Estimate:
        """A rough estimate by the sampler that has the last word."""
        sampler = self.checker or self.estimator.sampler
        effort = Traits.of(sampler).pilot_effort
        return self.estimator.measure(Sample(release, sampler, "pilot", effort))

    def verify(self, kept: Any) -> Finding:
        """Judge the candidates in the mask `kept`. Each attempt gets less of the risk."""
        release = Release.of(kept)
        with stage(f"Confirming a release of {len(release):,} rows"):
            # Giving up early cannot make a false `safe`, so a pilot spends none of the risk.
            if self.checker is not None:
                self.record.append(("pilot", pilot := self.pilot(release)))
                if not pilot.value <= pilot.criterion.kappa:
                    return Finding("unsafe" if pilot.beyond else "inconclusive", release, [pilot])
            self.attempts += 1
            return self._judge(release, f"{{}} {self.attempts}", risk_of_attempt(self.attempts))

    def _audit(self) -> Finding:
        """Judge all the candidates together. That is no choice, so it takes all of the risk."""
        release = Release.of(np.ones(len(self.estimator.candidates), dtype=bool))
        with stage(f"Judging a release of {len(release):,} rows"):
            return self._judge(release, "audit {}", RISK, thorough=True)

    def endorsed(self, finding: object) -> Finding:
        """A strategy's finding, which is safe only if it was confirmed and nothing is in doubt."""
        if not isinstance(finding, Finding) or (
            finding.is_safe and finding.release not in self._confirmed
        ):
            raise VsexploreError("A strategy's search must return a result of verifier.verify.")
        in_doubt = finding.is_safe and self.estimator.population.doubts
        return replace(finding, verdict="inconclusive") if in_doubt else finding

    def _judge(
        self, release: Release, purpose: str, risk: float, *, thorough: bool = False
    ) -> Finding:
        """Stops at the first bound that fails or, if `thorough`, that shows a leak."""
        panel = [("verdict", self.estimator.sampler, self.estimator.repeats)]
        panel += [("check", self.checker, 1)] if self.checker else []
        estimates = []
        for role, sampler, repeats in panel:
            effort = Traits.of(sampler).verdict_effort * repeats
            sample = Sample(release, sampler, purpose.format(role), effort)
            estimates.append(estimate := self.estimator.measure(sample, risk=risk))
            self.record.append((role, estimate))
            if estimate.beyond:
                return Finding("unsafe", release, estimates)
            if not (estimate.within or thorough):
                break
        if not all(estimate.within for estimate in estimates):
            return Finding("inconclusive", release, estimates)
        self._confirmed.append(release)
        return Finding("safe", release, estimates)
