"""The percentile rule: the levels of margin-distancing, and the first that is safe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vsexplore._progress import stage
from vsexplore._runtime import child_seed, in_parallel
from vsexplore.certainty.search import bisect
from vsexplore.core import Examples
from vsexplore.explain.margin import keep_furthest, margin_ranks
from vsexplore.release.estimates import Estimate, Release, Sample
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.verifier import Finding, Verifier

LEVEL_ROLE = "sweep"
"""What saved runs and seeds call the estimate at a level."""
_BASELINE_EFFORT = 0.25


@dataclass(frozen=True, kw_only=True)
class Percentile:
    levels: Sequence[float]
    alpha: Sequence[float] | None
    bisection: bool
    baseline: bool

    def search(self, candidates: Examples, estimator: LeakEstimator, verifier: Verifier) -> Finding:
        releases = self._releases(candidates, estimator.population.table)
        levels, measured = range(len(releases)), {}

        def is_promising(level: int) -> bool:
            sample = Sample(releases[level], estimator.sampler, LEVEL_ROLE, estimator.repeats)
            measured[level] = estimator.measure(sample, repeats=estimator.repeats)
            return verifier.is_promising(measured[level])

        first: int | None = 0
        if self.bisection:
            with stage("Bisecting the levels"):
                first = bisect(is_promising, len(levels))
        else:
            with stage("Measuring each level", len(levels)) as advance:
                in_parallel(lambda level: (is_promising(level), advance()), levels)
        hopeful = filter(is_promising, () if first is None else levels[first:])
        findings = (verifier.verify(releases[level]) for level in hopeful)
        safe = next((finding for finding in findings if finding.is_safe), None)
        visited = [measured[level] for level in sorted(measured)]
        return replace(
            safe or _best_failure(visited, verifier, is_whole=len(visited) == len(levels)),
            levels=visited,
            is_scan=not self.bisection,
            baseline=_at_random(visited, estimator) if self.baseline else (),
            details={"strategy": "margin"},
        )

    def _releases(self, candidates: Examples, table: Examples) -> list[Release]:
        """The release at each level, the largest first."""
        if self.alpha is not None:
            releases = [Release.of(np.abs(candidates.margins) > cut, cut) for cut in self.alpha]
            by_size = {len(release): release for release in reversed(releases)}
            return list(by_size.values())[::-1]
        ranks = margin_ranks(candidates.points, candidates.margins, table.points, table.favourable)
        return [
            Release(keep_furthest(candidates.favourable, ranks, pct), pct) for pct in self.levels
        ]


def _best_failure(visited: Sequence[Estimate], verifier: Verifier, *, is_whole: bool) -> Finding:
    def last_word(estimate: Estimate) -> Estimate:
        """Any estimate that rules the level out; else the latest."""
        own = [estimate, *(each for _, each in verifier.record if each.release is estimate.release)]
        return next((each for each in own if each.beyond), own[-1])

    estimates = list(map(last_word, visited))
    undecided = [estimate for estimate in estimates if not estimate.beyond]
    best = min(reversed(undecided or estimates), key=lambda x: np.nan_to_num(x.upper, nan=np.inf))
    verdict = "unsafe" if is_whole and not undecided else "inconclusive"
    return Finding(verdict, best.release, [best])


def _at_random(visited: Sequence[Estimate], estimator: LeakEstimator) -> list[Estimate]:
    """The levels again, withholding as many rows of each class, chosen at random."""
    favourable = estimator.candidates.favourable
    rng = np.random.default_rng(child_seed(estimator.runtime.seed, "baseline"))
    order, effort = rng.permutation(len(favourable)), _BASELINE_EFFORT * estimator.repeats

    def measure(estimate: Estimate) -> Estimate:
        release, kept = estimate.release, np.zeros(len(order), dtype=bool)
        for side in (favourable, ~favourable):
            kept[order[side[order]][: release.kept[side].sum()]] = True
        if not np.array_equal(kept, release.kept):
            release = Release(kept, release.omitted_pct)
            estimate = estimator.measure(Sample(release, estimator.sampler, "baseline", effort))
        advance()
        return estimate

    with stage("Measuring random removal", len(visited)) as advance:
        return in_parallel(measure, visited)
