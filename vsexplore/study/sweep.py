"""The percentile rule: the levels of margin-distancing, and the first that is safe."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from vsexplore._runtime import child_seed, in_parallel
from vsexplore.certainty.search import bisect
from vsexplore.explain.augmentation import Examples
from vsexplore.explain.margin import keep_furthest, margin_ranks
from vsexplore.study.gauge import Reading, Release
from vsexplore.study.judge import Judge
from vsexplore.study.options import Plan
from vsexplore.study.progress import stage

_BASELINE_EFFORT = 0.25


def level_releases(candidates: Examples, table: Examples, plan: Plan) -> list[Release]:
    """The release at each level, the largest first."""
    if plan.alpha is not None:
        releases = [Release.of(np.abs(candidates.margins) > alpha, alpha) for alpha in plan.alpha]
        by_size = {len(release): release for release in reversed(releases)}
        return list(by_size.values())[::-1]
    ranks = margin_ranks(candidates.points, candidates.margins, table.points, table.favourable)
    return [Release(keep_furthest(candidates.favourable, ranks, pct), pct) for pct in plan.levels]


@dataclass
class Sweep:
    judge: Judge
    releases: list[Release]
    readings: dict[int, Reading] = field(default_factory=dict)

    def at(self, level: int) -> Reading:
        judge = self.judge
        self.readings[level] = judge.gauge.measure(
            self.releases[level], judge.sampler, "sweep", repeats=judge.repeats
        )
        return self.readings[level]

    @property
    def visited(self) -> list[Reading]:
        return [self.readings[level] for level in sorted(self.readings)]

    def recommend(self, search: str) -> list[Reading] | None:
        """The readings that confirm the first safe level; None if there is none."""
        levels = range(len(self.releases))
        first: int | None = 0
        if search == "bisection":
            with stage("Bisecting the levels"):
                first = bisect(lambda level: self.judge.is_promising(self.at(level)), len(levels))
        else:
            with stage("Measuring each level", len(levels)) as advance:
                in_parallel(lambda level: (self.at(level), advance()), levels)
        for level in () if first is None else levels[first:]:
            if self.judge.is_promising(self.at(level)) and (
                readings := self.judge.confirm(self.releases[level])
            ):
                return readings
        return None

    def baseline(self) -> Sequence[Reading]:
        """The visited levels again, withholding as many rows of each class, chosen at random."""
        gauge = self.judge.gauge
        favourable = gauge.candidates.favourable
        order = np.random.default_rng(child_seed(gauge.options.seed, "baseline")).permutation(
            len(favourable)
        )

        def measure(reading: Reading) -> Reading:
            release, kept = reading.release, np.zeros(len(order), dtype=bool)
            for side in (favourable, ~favourable):
                kept[order[side[order]][: release.kept[side].sum()]] = True
            if not np.array_equal(kept, release.kept):
                at_random = Release(kept, release.omitted_pct)
                effort = _BASELINE_EFFORT * self.judge.repeats
                reading = gauge.measure(at_random, reading.sampler, "baseline", effort=effort)
            advance()
            return reading

        with stage("Measuring random removal", len(self.readings)) as advance:
            return in_parallel(measure, self.visited)
