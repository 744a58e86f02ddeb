"""What would pass where a release does not. Advice is measured, but it is no verdict."""

from vsexplore._progress import stage
from vsexplore.certainty.bounds import risk_of_attempt
from vsexplore.certainty.search import bisect
from vsexplore.release.estimates import Estimate, Release
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.verifier import Finding, verdict_estimates

_RADII_TRIED = 20
_ROOM_FOR_LUCK = 1.5  # times a bound's width, so that a rerun on other draws passes too


def what_would_pass(finding: Finding, estimator: LeakEstimator) -> Estimate | None:
    """The worst estimate of a higher level that passes, or else of the largest radius that does."""
    if finding.verdict != "unsafe":
        return None
    full = estimator.moves.radius
    radii = [float(f"{full * n / _RADII_TRIED:.2g}") for n in range(_RADII_TRIED - 1, 0, -1)]
    at_radius: dict[int, list[Estimate] | None] = {}

    def passes(place: int) -> bool:
        if place not in at_radius:
            at_radius[place] = _if_passing(estimator, finding.release, radii[place])
        return at_radius[place] is not None

    with stage("Finding what would pass"):
        by_level = (_if_passing(estimator, release) for release in finding.beyond_levels)
        found = next(filter(None, by_level), None)
        if not found and (place := bisect(passes, len(radii))) is not None:
            found = at_radius[place]
    return max(found or (), key=lambda estimate: estimate.upper, default=None)


def _if_passing(
    estimator: LeakEstimator, release: Release, radius: float | None = None
) -> list[Estimate] | None:
    """Empty where there is nothing to measure."""
    estimates = []
    for _, each in verdict_estimates(estimator, release, "advice {}", risk_of_attempt(1), radius):
        bound = each.value + _ROOM_FOR_LUCK * (each.upper - each.value)
        if not (each.within and bound <= each.criterion.kappa):
            return None
        estimates.append(each)
    return estimates
