"""The targeted release: as many rows as fit within the limit, wherever they lie.

Draws that also fit one more row are a sample of the version space with that row published. So
one set of draws prices every withheld row at once, and rows are added back, cheapest first, until
too few draws survive and new ones are needed.

Good releases withhold rows on one side of the boundary only, and adding rows back seldom changes
which. So the search starts from the percentile rule's release, and from each class with as little
of the other as must be shown. Swaps then withhold a few more rows of the best one, and refill it.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from typing import ClassVar

import numpy as np

from vsexplore._progress import stage
from vsexplore._runtime import child_seed, in_parallel
from vsexplore.applicants.publication import Publication
from vsexplore.core import Traits
from vsexplore.distancing.estimates import Release, Sample
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.distancing.looks import is_promising, trial_estimate, try_release
from vsexplore.distancing.percentile import Percentile
from vsexplore.distancing.pricing import Prices
from vsexplore.distancing.strategy import Search
from vsexplore.distancing.verifier import Verifier
from vsexplore.explain.margin import margin_ranks

_SWAP_ROUNDS = 6
_SWAPS_PER_ROUND = 2
_MAX_ATTEMPTS = 4


@dataclass(frozen=True, eq=False)
class _Path:
    """A release, and the order in which its latest rows were added."""

    kept: np.ndarray
    added: tuple[int, ...] = ()

    def __len__(self) -> int:
        return int(self.kept.sum())

    def earlier_steps(self) -> Iterator["_Path"]:
        """Itself, then itself without its last 1, 2, 4, ... additions."""
        yield self
        undone = 0
        while undone < len(self.added):
            undone = min(max(1, 2 * undone), len(self.added))
            yield self.without(self.added[-undone:])

    def without(self, rows: Collection[int]) -> "_Path":
        kept = self.kept.copy()
        kept[list(rows)] = False
        return _Path(kept, tuple(row for row in self.added if kept[row]))


@dataclass(frozen=True)
class Targeted:
    percentile: Percentile
    min_shown: float
    """The share of each class that stays on show, unless the percentile rule keeps less."""

    needs_exact: ClassVar[bool] = True

    def run(self, publication: Publication, estimator: LeakEstimator, verifier: Verifier) -> Search:
        search = self.percentile.run(publication, estimator, verifier)
        found, favourable = search.finding, publication.candidates.favourable
        search, start = replace(search, by_margin=found), found.release.kept & found.is_safe
        if start.all() or len(estimator.pairs) + len(estimator.liars) == 0:
            return search
        floors = []
        for side in (favourable, ~favourable):
            wanted = math.ceil(Fraction(str(self.min_shown)) * int(side.sum()))
            floors.append((side, min(wanted, int(start[side].sum())) if found.is_safe else wanted))
        filler, trials = _Filler(publication, estimator, verifier.next_risk, floors), search.trials
        for path in islice(filler.wider_than(start), _MAX_ATTEMPTS):
            wider, trials = try_release(estimator, verifier, Release.of(path.kept), trials)
            if wider.is_safe:
                return replace(search, finding=wider, trials=trials, strategy="targeted")
        return replace(search, trials=trials)


@dataclass(frozen=True)
class _Filler:
    publication: Publication
    estimator: LeakEstimator
    risk: float
    """That of the next verdict."""
    floors: list[tuple[np.ndarray, int]]
    """Each class's mask, and how many of it a release must show."""

    def wider_than(self, start: np.ndarray) -> Iterator[_Path]:
        """Larger releases that look safe, the largest first."""
        to_beat, least = int(start.sum()), self._least_shown()
        with stage("Adding rows back"):
            starts = [
                _Path(kept) for kept in (start | least, *(side | least for side, _ in self.floors))
            ]
            paths = in_parallel(lambda path: self.fill(path, "fill"), starts)
        if Traits.of(self.estimator.judges.sampler).cheap:
            with stage("Swapping rows", _SWAP_ROUNDS) as advance:
                for turn in range(_SWAP_ROUNDS):
                    if best := next(self.promising(paths, to_beat), None):
                        paths += self.swaps(best, turn)
                    advance()
        return self.promising(paths, to_beat)

    def promising(self, paths: list[_Path], to_beat: int) -> Iterator[_Path]:
        """The releases along the paths that look safe on new draws, the largest first."""
        steps = {step.kept.tobytes(): step for path in paths for step in path.earlier_steps()}
        for step in sorted(steps.values(), key=len, reverse=True):
            shows_both = all(step.kept[side].sum() >= least for side, least in self.floors)
            if (
                len(step) > to_beat
                and shows_both
                and is_promising(trial_estimate(self.estimator, Release.of(step.kept)))
            ):
                yield step

    def _least_shown(self) -> np.ndarray:
        """The rows that every release shows: of each class, those furthest from the boundary."""
        candidates, table = self.publication.candidates, self.publication.population.table
        ranks = margin_ranks(candidates.points, candidates.margins, table.points, table.favourable)
        furthest, kept = np.argsort(-ranks), np.zeros(len(ranks), dtype=bool)
        for side, least in self.floors:
            kept[furthest[side[furthest]][:least]] = True
        return kept

    def fill(self, path: _Path, purpose: str) -> _Path:
        """The path, continued with all the rows that still fit."""
        estimator, kept, added = self.estimator, path.kept.copy(), list(path.added)
        while not kept.all():
            sample = Sample(Release.of(kept), estimator.judges.sampler, purpose)
            prices = Prices(self.publication, estimator, sample, self.risk)
            while (
                not prices.are_spent
                and (costs := prices.current()).min() <= estimator.criterion.kappa
            ):
                prices.add(row := int(costs.argmin()))
                kept[row] = True
                added.append(row)
            if prices.surviving > 0.5:  # so many draws leave no doubt that no other row fits
                break
        return _Path(kept, tuple(added))

    def swaps(self, path: _Path, turn: int) -> list[_Path]:
        """Refills of a release from which some rows near the boundary were taken out."""
        nearest = np.argsort(np.abs(self.publication.candidates.margins))
        spare = path.kept & ~self._least_shown()
        near = nearest[spare[nearest]][: 2 * int((~path.kept).sum()) + 4]

        def refill(attempt: int) -> _Path:
            purpose = f"swap {turn} {attempt}"
            rng = np.random.default_rng(child_seed(self.publication.runtime.seed, purpose))
            return self.fill(path.without(rng.permutation(near)[: len(near) // 2]), purpose)

        return in_parallel(refill, range(_SWAPS_PER_ROUND))
