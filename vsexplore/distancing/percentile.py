"""The percentile rule: the levels of margin-distancing, and the first that is safe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from vsexplore._progress import stage
from vsexplore._runtime import child_seed, in_parallel, prefetching
from vsexplore.certainty.search import bisect
from vsexplore.core import Examples
from vsexplore.distancing.estimates import BASELINE, Estimate, Release, Sample
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.state import SECOND_EFFORT, ReleaseState
from vsexplore.distancing.verifier import Finding, Verifier
from vsexplore.explain.margin import beyond_cut_offs, keep_furthest, margin_ranks

LEVEL_ROLE = "sweep"
"""What saved runs and seeds call the estimate at a level."""
_BASELINE_EFFORT = 0.25
_MOST_LEVELS_REJUDGED = 2
_MOST_PAIRS_REJUDGED = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Percentile:
    levels: Sequence[float]
    alpha: Sequence[float] | None
    bisection: bool
    baseline: bool

    def search(self, candidates: Examples, estimator: LeakEstimator, verifier: Verifier) -> Finding:
        releases, beyond = self._releases(candidates, estimator.population.table)
        levels = range(len(releases))
        measured: dict[int, Estimate] = {}

        def pairs_pass(level: int) -> bool:
            if level not in measured:
                sample = Sample(releases[level], estimator.sampler, LEVEL_ROLE, estimator.repeats)
                measured[level] = estimator.measure(sample, repeats=estimator.repeats)
                verifier.state(releases[level]).taken.append(measured[level])
            pairs = measured[level]
            return verifier.is_promising(pairs) if len(pairs.moves) else len(estimator.liars) > 0

        def all_pass(level: int) -> bool:
            if not pairs_pass(level):
                return False
            lies = verifier.look_at_lies(releases[level])
            return lies is None or verifier.is_promising(lies)

        first: int | None = 0
        if self.bisection:
            first = bisect(all_pass, len(levels))
        else:
            with stage("Measuring each level", len(levels)) as advance:
                in_parallel(lambda level: (pairs_pass(level), advance()), levels)
        remaining = () if first is None else levels[first:]
        safe, n_hopeful = (
            None,
            len(remaining) if self.bisection else sum(map(pairs_pass, remaining)),
        )
        at_random = partial(_at_random, estimator)
        with (
            prefetching(at_random, list(measured.values()) if self.baseline else ()),
            stage("Trying the levels in turn", n_hopeful) as advance,
        ):
            for level in filter(pairs_pass, remaining):
                if (finding := verifier.verify(releases[level])).is_safe:
                    safe = finding
                    break
                advance()
        visited = [measured[level] for level in sorted(measured)]
        states = [verifier.state(each.release) for each in visited]
        if safe is None and len(estimator.liars):
            retries = chain(
                _verdicts_on_open_levels(states, verifier),
                _verdicts_on_more_draws(states, verifier),
            )
            safe = next((each for each in retries if each.is_safe), None)
        return replace(
            safe or _best_failure(states, verifier, saw_every_level=len(visited) == len(levels)),
            levels=visited,
            is_scan=not self.bisection,
            baseline=_random_removal(visited, estimator) if self.baseline else (),
            beyond_levels=beyond,
            details={"strategy": "margin"},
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


def _verdicts_on_open_levels(
    states: Sequence[ReleaseState], verifier: Verifier
) -> Iterator[Finding]:
    """Verdicts on the levels that rough estimates leave open."""
    for state in states:
        if state.is_open and (lies := verifier.look_at_lies(state.release)):
            pairs = state.taken[0]
            if not (lies.beyond or lies.diagnostics.problem or pairs.diagnostics.problem):
                yield verifier.verify(state.release, pilots=False)


def _verdicts_on_more_draws(
    states: Sequence[ReleaseState], verifier: Verifier
) -> Iterator[Finding]:
    """Verdicts on more draws, for the levels that narrower bounds would settle."""
    if len(verifier.estimator.moves) <= _MOST_PAIRS_REJUDGED:
        for state in [each for each in states if each.is_nearly_settled][:_MOST_LEVELS_REJUDGED]:
            yield verifier.verify(state.release, pilots=False, effort=SECOND_EFFORT)


def _best_failure(
    states: Sequence[ReleaseState], verifier: Verifier, *, saw_every_level: bool
) -> Finding:
    """The level that came nearest to passing. Measuring its lies may show that another did."""
    while True:
        estimates = [state.deciding for state in states]
        undecided = [estimate for estimate in estimates if not estimate.beyond]
        best = min(
            reversed(undecided or estimates), key=lambda x: np.nan_to_num(x.upper, nan=np.inf)
        )
        if verifier.state(best.release).rough_lies or not verifier.look_at_lies(best.release):
            verdict = "unsafe" if saw_every_level and not undecided else "inconclusive"
            return Finding(verdict, best.release, [best] if len(best.moves) else [])


def _random_removal(visited: Sequence[Estimate], estimator: LeakEstimator) -> list[Estimate]:
    """The levels again, withholding as many rows of each class, chosen at random."""

    def measure(level: Estimate) -> Estimate:
        estimate = _at_random(estimator, level)
        advance()
        return estimate

    with stage("Measuring random removal", len(visited)) as advance:
        return in_parallel(measure, visited)


def _at_random(estimator: LeakEstimator, level: Estimate) -> Estimate:
    favourable, release = estimator.candidates.favourable, level.release
    rng = np.random.default_rng(child_seed(estimator.runtime.seed, "baseline"))
    order, kept = rng.permutation(len(favourable)), np.zeros(len(favourable), dtype=bool)
    for side in (favourable, ~favourable):
        kept[order[side[order]][: release.kept[side].sum()]] = True
    if np.array_equal(kept, release.kept):
        return level
    at_random, effort = Release(kept, release.omitted_pct), _BASELINE_EFFORT * estimator.repeats
    return estimator.measure(Sample(at_random, estimator.sampler, BASELINE, effort))
