"""What a finding rests on, and what stands in the way of "within kappa"."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vsexplore.distancing.estimates import Estimate
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.verifier import Finding, Verifier


@dataclass(frozen=True, eq=False)
class Grounds:
    estimator: LeakEstimator
    finding: Finding

    @cached_property
    def deciding(self) -> Estimate | None:
        """The clearest leak; else the last estimate that does not pass; else the highest."""
        estimates = self.finding.estimates
        failed = [each for each in estimates if not each.within]
        if leaks := [each for each in failed if each.beyond]:
            return max(leaks, key=lambda each: each.lower)
        return failed[-1] if failed else max(estimates, key=lambda x: x.upper, default=None)

    @cached_property
    def without(self) -> Estimate | None:
        """A rough figure with no new row, where a release fails and applicants knew something
        before it."""
        estimator, applicant = self.estimator, self.estimator.applicant
        knew_something = (
            len(estimator.population.published) or applicant.is_returning or len(applicant.signs)
        )
        has_failed = self.deciding is not None and not self.deciding.within
        if not (has_failed and knew_something):
            return None
        # A verifier of its own keeps this look out of the run's record.
        found = Verifier(estimator).look(estimator.nothing)
        return found if found is not None and np.isfinite(found.value) else None

    @property
    def n_unsearched(self) -> int:
        """The applicants who count as certain because hardly any draw refuses them."""
        best = self.deciding and self.deciding.best
        return int(best.odds.unsearched.sum()) if best and best.odds is not None else 0

    @property
    def obstacle(self) -> str | None:
        """None if the release is within kappa. docs/runs.md says what each one means."""
        deciding = self.deciding
        if self.finding.is_safe:
            return None
        if deciding is None:
            return "no lies"
        if deciding.diagnostics.problem or np.isnan(deciding.value):
            return "draws"
        if deciding.within:
            return "doubt" if self.estimator.doubts else "unconfirmed"
        if self.without is not None and self.without.beyond:
            return "known already"
        if not deciding.beyond:
            return "undecided"
        return "leak" if self.finding.verdict == "unsafe" else "bisection"
