"""The percentile rule: the levels of margin-distancing, and the first that is safe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vsexplore._progress import stage
from vsexplore._runtime import child_seed, in_parallel, prefetching
from vsexplore.applicants.publication import Publication
from vsexplore.certainty.search import bisect
from vsexplore.core import Examples
from vsexplore.distancing.estimates import BASELINE, Estimate, Release, Sample, Trials
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.history import History
from vsexplore.distancing.looks import is_promising, look_at_lies, try_release
from vsexplore.distancing.strategy import Search
from vsexplore.distancing.verifier import Finding, Verifier
from vsexplore.explain.margin import beyond_cut_offs, keep_furthest, margin_ranks

_LEVEL = "sweep"
"""What saved runs and seeds call the estimate at a level."""
_BASELINE_EFFORT = 0.25
_SECOND_EFFORT = 4  # Four times the draws halve the bounds' width.
_MOST_LEVELS_REJUDGED = 2
_MOST_PAIRS_REJUDGED = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Percentile:
    levels: Sequence[float]
    alpha: Sequence[float] | None
    bisection: bool
    baseline: bool

    def run(self, publication: Publication, estimator: LeakEstimator, verifier: Verifier) -> Search:
        releases, higher = self._releases(publication.candidates, publication.population.table)
        measured: dict[Release, Estimate] = {}

        def pairs_pass(release: Release) -> bool:
            if release not in measured:
                sampler, repeats = estimator.judges.sampler, estimator.judges.repeats
                sample = Sample(release, sampler, _LEVEL, repeats)
                measured[release] = estimator.of_pairs(sample, _LEVEL, repeats=repeats)
            if len(estimator.pairs) == 0:
                return len(estimator.liars) > 0
            return is_promising(measured[release])

        if self.bisection:
            hopeful, trials = _bisected(estimator, releases, pairs_pass)
        else:
            hopeful, trials = _scanned(releases, pairs_pass), ()
        at_random, safe = partial(_at_random, estimator, publication.candidates.favourable), None
        with (
            prefetching(at_random, list(measured.values()) if self.baseline else ()),
            stage("Trying the levels in turn", len(hopeful)) as advance,
        ):
            for release in filter(pairs_pass, hopeful):
                finding, trials = try_release(estimator, verifier, release, trials)
                if finding.is_safe:
                    safe = finding
                    break
                advance()
        levels = tuple(measured[release] for release in releases if release in measured)
        if safe is None and len(estimator.liars):
            safe, trials = _rejudged(estimator, verifier, levels, trials)
        if safe is None:
            finding, trials = _best_failure(estimator, levels, trials, len(levels) == len(releases))
        return Search(
            safe or finding,
            trials,
            strategy="margin",
            levels=levels,
            is_scan=not self.bisection,
            baseline=_random_removal(levels, at_random) if self.baseline else (),
            higher_levels=tuple(higher),
        )

    def _releases(
        self, candidates: Examples, table: Examples
    ) -> tuple[list[Release], list[Release]]:
        """The release at each level, the largest first; and those at some higher levels."""
        if self.alpha is not None:
            return [Release.of(*each) for each in beyond_cut_offs(candidates, self.alpha)], []
        ranks = margin_ranks(candidates.points, candidates.margins, table.points, table.favourable)
        higher = [float(pct) for pct in range(5, 100, 5) if pct > self.levels[-1]]
        releases = [
            Release(keep_furthest(candidates.favourable, ranks, pct), pct)
            for pct in (*self.levels, *higher)
        ]
        return releases[: len(self.levels)], releases[len(self.levels) :]


def _scanned(releases: list[Release], pairs_pass: Callable[[Release], bool]) -> list[Release]:
    """The releases whose table pairs pass."""
    with stage("Measuring each level", len(releases)) as advance:
        in_parallel(lambda release: (pairs_pass(release), advance()), releases)
    return list(filter(pairs_pass, releases))


def _bisected(
    estimator: LeakEstimator, releases: list[Release], pairs_pass: Callable[[Release], bool]
) -> tuple[list[Release], Trials]:
    """The releases from the first that looks safe onwards, and the looks that were taken."""
    trials: Trials = ()

    def all_pass(level: int) -> bool:
        nonlocal trials
        if not pairs_pass(releases[level]):
            return False
        lies, trials = look_at_lies(estimator, releases[level], trials)
        return lies is None or is_promising(lies)

    first = bisect(all_pass, len(releases))
    return [] if first is None else releases[first:], trials


def _rejudged(
    estimator: LeakEstimator, verifier: Verifier, levels: Trials, trials: Trials
) -> tuple[Finding | None, Trials]:
    """The first safe level, if any, and the trials. It gives verdicts on the levels that rough
    estimates leave open, and then on more draws for those that narrower bounds would settle."""
    for level in levels:
        if not History.of(level.release, levels + trials).is_open:
            continue
        lies, trials = look_at_lies(estimator, level.release, trials)
        if lies and not (lies.beyond or lies.diagnostics.problem or level.diagnostics.problem):
            finding = verifier.confirm(level.release, in_full=True)
            trials += finding.estimates
            if finding.is_safe:
                return finding, trials
    if len(estimator.pairs) > _MOST_PAIRS_REJUDGED:
        return None, trials
    close = [x.release for x in levels if History.of(x.release, levels + trials).is_nearly_settled]
    for release in close[:_MOST_LEVELS_REJUDGED]:
        finding = verifier.confirm(release, effort=_SECOND_EFFORT, in_full=True)
        trials += finding.estimates
        if finding.is_safe:
            return finding, trials
    return None, trials


def _best_failure(
    estimator: LeakEstimator, levels: Trials, trials: Trials, saw_every_level: bool
) -> tuple[Finding, Trials]:
    """The level that came nearest to passing, and the trials. Measuring its lies may show that
    another came nearer."""
    while True:
        estimates = [History.of(level.release, levels + trials).deciding for level in levels]
        undecided = [estimate for estimate in estimates if not estimate.beyond]
        best = min(
            reversed(undecided or estimates), key=lambda x: np.nan_to_num(x.upper, nan=np.inf)
        )
        n_trials = len(trials)
        _, trials = look_at_lies(estimator, best.release, trials)
        if len(trials) == n_trials:
            verdict = "unsafe" if saw_every_level and not undecided else "inconclusive"
            return Finding(verdict, best.release, (best,) if len(best.moves) else ()), trials


def _random_removal(levels: Trials, at_random: Callable[[Estimate], Estimate]) -> Trials:
    def measure(level: Estimate) -> Estimate:
        estimate = at_random(level)
        advance()
        return estimate

    with stage("Measuring random removal", len(levels)) as advance:
        return tuple(in_parallel(measure, levels))


def _at_random(estimator: LeakEstimator, favourable: np.ndarray, level: Estimate) -> Estimate:
    """The level again, withholding as many rows of each class, chosen at random."""
    release, judges = level.release, estimator.judges
    rng = np.random.default_rng(child_seed(estimator.spaces.seed, "baseline"))
    order, kept = rng.permutation(len(favourable)), np.zeros(len(favourable), dtype=bool)
    for side in (favourable, ~favourable):
        kept[order[side[order]][: release.kept[side].sum()]] = True
    if np.array_equal(kept, release.kept):
        return level
    at_random, effort = Release(kept, release.omitted_pct), _BASELINE_EFFORT * judges.repeats
    return estimator.of_pairs(Sample(at_random, judges.sampler, BASELINE, effort), BASELINE)
