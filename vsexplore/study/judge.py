"""Confirming a release on draws that played no part in choosing it."""

import math
from dataclasses import dataclass, field

from vsexplore.certainty.bounds import RISK, risk_of_attempt
from vsexplore.samplers.base import Sampler
from vsexplore.samplers.polytope import Polytope
from vsexplore.samplers.posterior import Posterior
from vsexplore.study.gauge import Gauge, Reading, Release
from vsexplore.study.progress import stage

_PILOT_EFFORT = 0.2


def verdict_effort(sampler: Sampler) -> float:
    """How many times a sweep's draws a verdict takes: more, where they are cheap."""
    if isinstance(sampler, Polytope):
        return 4
    return 1 if isinstance(sampler, Posterior) else 2


@dataclass
class Judge:
    """Holds the whole run's chance of a false `safe` to `RISK`, however many releases it tries."""

    gauge: Gauge
    sampler: Sampler
    checker: Sampler | None
    repeats: int = 1
    attempts: int = 0
    record: list[tuple[str, Reading]] = field(default_factory=list)
    """Every reading taken, with its role."""

    @property
    def kappa(self) -> float:
        return self.gauge.options.kappa

    def is_promising(self, reading: Reading) -> bool:
        """Whether a verdict's narrower bound would pass, going by a sweep's reading."""
        width = (reading.upper - reading.value) / math.sqrt(verdict_effort(self.sampler))
        return not reading.diagnostics.problem and reading.value + width <= self.kappa

    def pilot(self, release: Release) -> Reading:
        """A rough reading by the sampler that has the last word."""
        sampler = self.checker or self.sampler
        effort = _PILOT_EFFORT if isinstance(sampler, Posterior) else 1
        return self.gauge.measure(release, sampler, "pilot", effort=effort)

    def confirm(self, release: Release) -> list[Reading] | None:
        """The readings that prove a release safe; None if it fails."""
        with stage(f"Confirming a release of {len(release):,} rows"):
            # Giving up early cannot make a false `safe`, so a pilot spends none of the risk.
            if self.checker is not None:
                self.record.append(("pilot", pilot := self.pilot(release)))
                if not pilot.value <= self.kappa:
                    return None
            self.attempts += 1
            readings = []
            for role, sampler in self._panel():
                purpose, risk = f"{role} {self.attempts}", risk_of_attempt(self.attempts)
                readings.append(self._take(role, release, sampler, purpose, risk))
                if not readings[-1].within(self.kappa):
                    return None
            return readings

    def audit(self, release: Release) -> list[Reading]:
        """Readings of a release that was chosen elsewhere, so one attempt takes all the risk."""
        readings: list[Reading] = []
        with stage(f"Judging a release of {len(release):,} rows"):
            for role, sampler in self._panel():
                if not any(reading.beyond(self.kappa) for reading in readings):
                    readings.append(self._take(role, release, sampler, f"audit {role}", RISK))
        return readings

    def _panel(self) -> list[tuple[str, Sampler]]:
        return [("verdict", self.sampler), *([("check", self.checker)] if self.checker else [])]

    def _take(
        self, role: str, release: Release, sampler: Sampler, purpose: str, risk: float
    ) -> Reading:
        effort = verdict_effort(sampler) * (self.repeats if role == "verdict" else 1)
        reading = self.gauge.measure(release, sampler, purpose, effort=effort, risk=risk)
        self.record.append((role, reading))
        return reading
