"""What would pass where a release does not. Advice is measured, but it is no verdict."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from vsexplore._progress import stage
from vsexplore.certainty.bounds import risk_of_attempt
from vsexplore.certainty.search import bisect
from vsexplore.distancing.estimates import Estimate, Release
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.strategy import Search
from vsexplore.distancing.verifier import bounds

_RADII_TRIED = 20
_BOUND_WIDENING = 1.5  # so that what is advised also passes a rerun on other draws


def what_would_pass(estimator: LeakEstimator, search: Search) -> Estimate | None:
    """The worst estimate of a higher level that passes, or else of the largest radius that does."""
    if search.finding.verdict != "unsafe":
        return None
    full = estimator.pairs.radius
    radii = [float(f"{full * n / _RADII_TRIED:.2g}") for n in range(_RADII_TRIED - 1, 0, -1)]
    n_tries = len(search.higher_levels).bit_length() + len(radii).bit_length()
    with stage("Finding what would pass", n_tries) as advance:

        def judge(release: Release, radius: float) -> list[Estimate] | None:
            estimates = _passing_estimates(estimator, release, radius)
            advance()
            return estimates

        found = _first_passing(search.higher_levels, partial(judge, radius=full))
        found = found or _first_passing(radii, partial(judge, search.finding.release))
    return max(found, key=lambda estimate: estimate.upper, default=None)


def _first_passing(
    options: Sequence[Any], judge: Callable[[Any], list[Estimate] | None]
) -> list[Estimate]:
    judged = cache(lambda place: judge(options[place]))
    first = bisect(lambda place: judged(place) is not None, len(options)) if options else None
    return [] if first is None else judged(first) or []


def _passing_estimates(
    estimator: LeakEstimator, release: Release, radius: float
) -> list[Estimate] | None:
    """None if the release fails, and an empty list if there is nothing to measure."""
    estimates = []
    for each in bounds(estimator, release, "advice {}", risk_of_attempt(1), radius=radius):
        bound = each.value + _BOUND_WIDENING * (each.upper - each.value)
        if not (each.within and bound <= each.criterion.kappa):
            return None
        estimates.append(each)
    return estimates
