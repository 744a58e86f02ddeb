"""What has been measured of one release."""

from dataclasses import dataclass, field

from vsexplore.distancing.estimates import Estimate, Release

SECOND_EFFORT = 4
"""For a verdict that is tried again: four times the draws halve the bounds' width."""
_NEARLY = 0.6  # of a bound's width: about what is left of it on four times the draws


@dataclass(eq=False)
class ReleaseState:
    release: Release
    taken: list[Estimate] = field(default_factory=list)
    """Every estimate, in order."""
    rough_lies: Estimate | None = None
    """The quick look at its invented lies."""
    judged: list[Estimate] = field(default_factory=list)
    """The estimates that verdicts on it took."""

    @property
    def deciding(self) -> Estimate:
        """The estimate that rules it out most clearly; else the latest that does not pass."""
        failing = [each for each in self.taken if not each.within] or self.taken
        beyond = [each for each in self.taken if each.beyond]
        return max(beyond, key=lambda each: each.lower, default=failing[-1])

    @property
    def is_open(self) -> bool:
        """Whether it has had no verdict, and nothing rules it out."""
        return not (self.judged or self.deciding.beyond)

    @property
    def is_nearly_settled(self) -> bool:
        """Whether narrower bounds would settle a verdict that was left open."""
        if not self.judged:  # as when nobody is in reach, and nothing was measured
            return False
        last = self.deciding
        if last not in self.judged or last.beyond or last.within or last.diagnostics.problem:
            return False
        low, high = (last.value + _NEARLY * (end - last.value) for end in (last.lower, last.upper))
        return not low <= last.criterion.kappa <= high
