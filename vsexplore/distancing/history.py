"""What a search has measured of one release."""

from collections.abc import Iterable
from dataclasses import dataclass

from vsexplore.distancing.estimates import Estimate, Release

_NEARLY = 0.6  # of a bound's width: about what is left of it on four times the draws


@dataclass(frozen=True)
class History:
    estimates: tuple[Estimate, ...]
    """In the order in which they were taken."""

    @classmethod
    def of(cls, release: Release, trials: Iterable[Estimate]) -> "History":
        return cls(tuple(each for each in trials if each.release is release))

    @property
    def rough_lies(self) -> Estimate | None:
        """The quick look at its invented lies, if one was taken."""
        return next((each for each in self.estimates if each.role == "lies pilot"), None)

    @property
    def judged(self) -> list[Estimate]:
        """The estimates that verdicts on it took."""
        return [each for each in self.estimates if each.role in ("verdict", "check", "lies")]

    @property
    def deciding(self) -> Estimate:
        """The estimate that rules it out most clearly; else the latest that does not pass; else
        the latest."""
        failing = [each for each in self.estimates if not each.within] or self.estimates
        beyond = [each for each in self.estimates if each.beyond]
        return max(beyond, key=lambda each: each.lower, default=failing[-1])

    @property
    def is_open(self) -> bool:
        """Whether it has had no verdict, and nothing rules it out."""
        return not (self.judged or self.deciding.beyond)

    @property
    def is_nearly_settled(self) -> bool:
        """Whether narrower bounds would settle a verdict that was left open."""
        last = self.deciding
        if last not in self.judged or last.beyond or last.within or last.diagnostics.problem:
            return False
        low, high = (last.value + _NEARLY * (end - last.value) for end in (last.lower, last.upper))
        return not low <= last.criterion.kappa <= high
