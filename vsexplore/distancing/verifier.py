"""Confirming a release on draws that played no part in choosing it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from vsexplore._progress import stage
from vsexplore.applicants.liars import Liars
from vsexplore.certainty.bounds import risk_of_attempt
from vsexplore.core import Traits
from vsexplore.distancing.estimates import Estimate, Release, Sample
from vsexplore.distancing.estimator import LeakEstimator


@dataclass(frozen=True, eq=False)
class Finding:
    """Whether a release is within kappa, which `verdict` calls "safe". The run's own verdict is
    the game's."""

    verdict: str
    release: Release
    estimates: tuple[Estimate, ...]
    """What the verdict rests on."""

    @classmethod
    def from_bounds(cls, release: Release, estimates: tuple[Estimate, ...]) -> "Finding":
        if any(estimate.beyond for estimate in estimates):
            return cls("unsafe", release, estimates)
        passes = estimates and all(estimate.within for estimate in estimates)
        return cls("safe" if passes else "inconclusive", release, estimates)

    @property
    def is_safe(self) -> bool:
        return self.verdict == "safe"

    @property
    def deciding(self) -> Estimate | None:
        """The clearest leak; else the last estimate that does not pass; else the highest."""
        failed = [each for each in self.estimates if not each.within]
        if leaks := [each for each in failed if each.beyond]:
            return max(leaks, key=lambda each: each.lower)
        return failed[-1] if failed else max(self.estimates, key=lambda x: x.upper, default=None)


class Verifier:
    """Holds the whole run's chance of a false `safe` to `RISK`, however many releases it tries.

    A safe release passes every bound. If it leaks, the bound on that leak must be wrong, so each
    bound of one attempt may take all of that attempt's risk.
    """

    def __init__(self, estimator: LeakEstimator) -> None:
        self._estimator, self._attempts = estimator, 0

    @property
    def next_risk(self) -> float:
        return risk_of_attempt(self._attempts + 1)

    def confirm(self, release: Release, *, effort: float = 1, in_full: bool = False) -> Finding:
        """The finding on fresh draws, whose number `effort` multiplies. It stops at the first bound
        that does not pass, or `in_full`, only at one that shows a leak."""
        risk, estimates = self.next_risk, []
        self._attempts += 1
        purpose = f"{{}} {self._attempts}"
        with stage(f"Confirming a release of {len(release):,} rows"):
            for estimate in bounds(self._estimator, release, purpose, risk, effort):
                estimates.append(estimate)
                if estimate.beyond or not (estimate.within or in_full):
                    break
        return Finding.from_bounds(release, tuple(estimates))


def bounds(
    estimator: LeakEstimator,
    release: Release,
    purpose: str,
    risk: float,
    effort: float = 1,
    radius: float | None = None,
) -> Iterator[Estimate]:
    """All the estimates that a verdict rests on, at the study's radius or at a smaller one. Each
    sampler's role fills the `{}` of `purpose`."""
    judges = estimator.judges
    pairs = estimator.pairs if radius is None else estimator.pairs.within(radius)

    @cache
    def liars() -> Liars:
        everyone, seed = estimator.liars, estimator.spaces.seed
        return (everyone if radius is None else everyone.within(radius, seed)).given(release.kept)

    samplers = [("verdict", judges.sampler, judges.repeats)]
    samplers += [("check", judges.checker, 1)] if judges.checker else []
    for role, sampler, repeats in samplers:
        total_effort = Traits.of(sampler).verdict_effort * repeats * effort
        sample = Sample(release, sampler, purpose.format(role), total_effort)
        if len(pairs):
            yield estimator.of_pairs(sample, role, pairs, risk=risk)
        if any(sampler is judge for judge in judges.of_lies) and len(liars()):
            yield estimator.of_lies(sample, "lies", liars(), risk=risk)
