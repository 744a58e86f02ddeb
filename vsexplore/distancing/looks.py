"""Quick looks at a release, which guide a search.

Giving up on a release cannot make a false `safe`, so a look spends none of the verifier's risk.
"""

import math

from vsexplore._progress import stage
from vsexplore.core import Traits
from vsexplore.distancing.estimates import Estimate, Release, Sample, Trials
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.history import History
from vsexplore.distancing.verifier import Finding, Verifier

_PILOT = "pilot"


def is_promising(estimate: Estimate) -> bool:
    """Whether a verdict's narrower bound would pass, going by a search's estimate."""
    sample = estimate.sample
    effort = sample.effort if sample.purpose == _PILOT else min(sample.effort, 1)
    more = Traits.of(sample.sampler).verdict_effort / effort
    bound = estimate.value + (estimate.upper - estimate.value) / math.sqrt(more)
    return not estimate.diagnostics.problem and bound <= estimate.criterion.kappa


def trial_estimate(estimator: LeakEstimator, release: Release) -> Estimate:
    """The leak by table pairs or by invented lies, whichever is worse."""
    judges = estimator.judges
    pairs = estimator.of_pairs(Sample(release, judges.sampler, "trial"), "trial")
    if pairs.beyond or len(estimator.liars.given(release.kept)) == 0:
        return pairs
    judge = judges.of_lies[-1]
    effort = 1 if judge is judges.sampler else Traits.of(judge).pilot_effort
    lies = estimator.of_lies(Sample(release, judge, "trial", effort), "trial")
    return pairs if len(pairs.moves) and lies.within and not pairs.upper < lies.upper else lies


def pilot_of_pairs(estimator: LeakEstimator, release: Release) -> Estimate:
    return estimator.of_pairs(_few_draws(estimator, release), _PILOT)


def pilot_of_lies(estimator: LeakEstimator, release: Release) -> Estimate | None:
    """None if nobody is in reach."""
    if len(estimator.liars.given(release.kept)) == 0:
        return None
    with stage(f"Searching for lies against {len(release):,} rows"):
        return estimator.of_lies(_few_draws(estimator, release), "lies pilot")


def worse_pilot(estimator: LeakEstimator, release: Release) -> Estimate | None:
    """The worse of the pilots of both kinds of lie; None if there is neither kind."""
    found = [pilot_of_lies(estimator, release)]
    if len(estimator.pairs):
        found.append(pilot_of_pairs(estimator, release))
    return max(filter(None, found), key=lambda x: (not is_promising(x), x.value), default=None)


def look_at_lies(
    estimator: LeakEstimator, release: Release, trials: Trials
) -> tuple[Estimate | None, Trials]:
    """The pilot of the release's invented lies, and the trials, which then hold it once."""
    if known := History.of(release, trials).rough_lies:
        return known, trials
    lies = pilot_of_lies(estimator, release)
    return lies, trials if lies is None else (*trials, lies)


def try_release(
    estimator: LeakEstimator, verifier: Verifier, release: Release, trials: Trials
) -> tuple[Finding, Trials]:
    """The finding on a release, and the trials with those that it took. The verifier is asked only
    if the pilots pass."""
    if estimator.judges.checker is not None and len(estimator.pairs):
        with stage(f"Taking a quick look at {len(release):,} rows"):
            pairs = pilot_of_pairs(estimator, release)
        trials = (*trials, pairs)
        if not pairs.value <= pairs.criterion.kappa:
            return _given_up(pairs), trials
    lies, trials = look_at_lies(estimator, release, trials)
    if lies is not None and not is_promising(lies):
        return _given_up(lies), trials
    finding = verifier.confirm(release)
    return finding, trials + finding.estimates


def _few_draws(estimator: LeakEstimator, release: Release) -> Sample:
    sampler = estimator.judges.of_pilots
    return Sample(release, sampler, _PILOT, Traits.of(sampler).pilot_effort)


def _given_up(pilot: Estimate) -> Finding:
    return Finding("unsafe" if pilot.beyond else "inconclusive", pilot.release, (pilot,))
