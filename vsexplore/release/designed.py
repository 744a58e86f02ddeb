"""The designed release: the few examples that explain best, among those that pass.

A design takes rows from beyond a margin, and swaps them to raise the match. Each decision
has its own margin, and the search first finds the narrowest ones that pass. That rule is blunt, so
it then takes some rows out of the best design, and refills it from all the candidates. There each
row's leak is priced before it is added.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import ClassVar

import numpy as np

from vsexplore._progress import stage
from vsexplore._runtime import child_seed, in_parallel, prefetching
from vsexplore.certainty.search import bisect
from vsexplore.core import Examples, Traits
from vsexplore.errors import VsexploreError
from vsexplore.explain.design import LEAST_OF_EACH, Designer
from vsexplore.explain.margin import keep_furthest, margin_ranks
from vsexplore.explain.match import readers
from vsexplore.release.estimates import Estimate, Release, Sample
from vsexplore.release.estimator import LeakEstimator
from vsexplore.release.pricing import Prices
from vsexplore.release.state import SECOND_EFFORT
from vsexplore.release.verifier import Finding, Verifier

_MARGINS = (0, 20, 40, 55, 70, 82, 92)  # the percentages of a decision's rows that lie within
_COMPARED_LEVELS = (0, 50, 75, 90)
_FULL_DESIGNS = 3
_REFILLS_AT_ONCE = 2
_ROWS_REFILLED = 150  # among fewer candidates refills are cheap, and there are more rounds of them
_WIDENING = 1.5  # of a design's bound, so that an audit on other draws passes it too
_MOST_ATTEMPTS = 4
_LAST_EFFORT = 2


@dataclass(frozen=True)
class Designed:
    max_shown: int
    baseline: bool = True
    """Whether to measure some levels of margin-distancing too, for the frontier."""

    needs_exact: ClassVar[bool] = True

    def search(self, candidates: Examples, estimator: LeakEstimator, verifier: Verifier) -> Finding:
        n_accepted, n_refused = candidates.favourable.sum(), (~candidates.favourable).sum()
        if min(n_accepted, n_refused) < LEAST_OF_EACH:
            raise VsexploreError(
                f"A designed release shows {LEAST_OF_EACH} or more rows of each decision, but the "
                f"candidates hold {n_refused:,} refused and {n_accepted:,} accepted. Check the "
                "favourable label and the cut-off, or use more rows or a larger explainer."
            )
        search = _Search(verifier, self.max_shown)
        levels = [
            Release(keep_furthest(candidates.favourable, search.ranks, level), level)
            for level in (_COMPARED_LEVELS if self.baseline else ())
        ]
        levels = [release for release in levels if not estimator.is_dear(release)]
        with prefetching(verifier.prepare_look, levels), stage("Designing releases"):
            if search.find_margins():
                is_cheap = Traits.of(estimator.sampler).cheap
                for turn in range(max(2, _ROWS_REFILLED // len(candidates)) if is_cheap else 1):
                    search.refill_best(turn)
        attempts = islice(_verdicts(search.passing(), verifier), _MOST_ATTEMPTS)
        found = next((each for each in attempts if each.is_safe), None)
        if found is None:
            found = verifier.verify(search.smallest(), pilots=False, effort=_LAST_EFFORT)
            verifier.look(estimator.nothing)  # which shows how much of the leak was there before
        with stage("Measuring margin-distancing, to compare"):
            in_parallel(verifier.prepare_look, levels)
        for release in levels:
            verifier.look(release)
        designs = [release for release, _ in search.tried.values()]
        return replace(
            found, designs=designs, other_levels=levels, details={"strategy": "designed"}
        )


def _verdicts(releases: list[Release], verifier: Verifier) -> Iterator[Finding]:
    """On each in turn, and again on more draws where only the bound's width stood in the way."""
    for release in releases:
        yield verifier.verify(release)
        if verifier.state(release).is_nearly_settled:
            yield verifier.verify(release, pilots=False, effort=SECOND_EFFORT)


class _Search:
    def __init__(self, verifier: Verifier, max_shown: int) -> None:
        self._verifier, self._estimator = verifier, verifier.estimator
        population, candidates = self._estimator.population, self._estimator.candidates
        choosers, _ = readers(population, candidates, self._estimator.runtime.seed)
        self._designer, self._accepts = Designer(choosers, max_shown), candidates.favourable
        table = population.table[choosers.rows]
        self.ranks = margin_ranks(
            candidates.points, candidates.margins, table.points, table.favourable
        )
        self.tried: dict[bytes, tuple[Release, Estimate | None]] = {}

    def passing(self) -> list[Release]:
        """The designs that look safe, the best match first."""
        found = [release for release, estimate in self.tried.values() if self._is_hopeful(estimate)]
        return sorted(found, key=lambda release: -self._designer.match(release.kept))

    def find_margins(self) -> bool:
        """The same margin for both decisions, and then a narrower one for each in turn. Returns
        whether any margin is needed."""

        @cache
        def passes(refused: int, accepted: int) -> bool:
            allowed = self._beyond(_MARGINS[refused], _MARGINS[accepted])
            return self._passes(self._designer.design(allowed, self._rng("design")))

        if passes(0, 0):
            return False
        both = bisect(lambda margin: passes(margin, margin), len(_MARGINS))
        accepted = len(_MARGINS) - 1 if both is None else both
        refused = bisect(lambda margin: passes(margin, accepted), accepted + 1)
        if refused is not None:
            bisect(lambda margin: passes(refused, margin), accepted + 1)
        if not self.passing():
            self._try_full_designs()
        return True

    def refill_best(self, turn: int) -> None:
        start = next((each.kept for each in self.passing()), None)
        purposes = [f"refill {turn} {attempt}" for attempt in range(_REFILLS_AT_ONCE)]
        for kept in in_parallel(partial(self._refilled, start), purposes):
            if start is None or self._designer.match(kept) > self._designer.match(start):
                self._passes(kept)

    def smallest(self) -> Release:
        """Of the smallest designs, the one that leaks least."""
        self._passes(self._beyond(100, 100))
        return min(self.tried.values(), key=lambda x: (len(x[0]), x[1].value if x[1] else 0))[0]

    def _try_full_designs(self) -> None:
        """More rows can leak less than a few, where those few leave a wrong impression."""
        for margin in _MARGINS[-_FULL_DESIGNS:]:
            allowed = self._beyond(margin, margin)
            design = self._designer.design(allowed, self._rng("design"))
            self._passes(self._designer.filled(design, allowed, least_gain=-1))

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(child_seed(self._estimator.runtime.seed, purpose))

    def _is_hopeful(self, estimate: Estimate | None) -> bool:
        if estimate is None:
            return True
        # An audit gives a count a second try on more draws, which stands in for the widening.
        is_count = estimate.criterion.n_examined is not None
        has_room = is_count and not self._estimator.has_notices(estimate.sample)
        return self._verifier.is_promising(estimate, 1 if has_room else _WIDENING)

    def _passes(self, kept: np.ndarray) -> bool:
        if kept.tobytes() not in self.tried:
            release = Release.of(kept)
            self.tried[kept.tobytes()] = release, self._verifier.look(release)
        return self._is_hopeful(self.tried[kept.tobytes()][1])

    def _beyond(self, refused: float, accepted: float) -> np.ndarray:
        """The candidates beyond these margins, and always enough of each decision."""
        allowed = np.zeros(len(self._accepts), dtype=bool)
        for side, margin in ((~self._accepts, refused), (self._accepts, accepted)):
            furthest = np.flatnonzero(side)[np.argsort(-self.ranks[side])]
            count = max(LEAST_OF_EACH, round(len(furthest) * (1 - margin / 100)))
            allowed[furthest[:count]] = True
        return allowed

    def _refilled(self, start: np.ndarray | None, purpose: str) -> np.ndarray:
        """A design without a random third of its rows, and then with all that it can afford."""
        sampler, limit = self._estimator.sampler, self._estimator.criterion.limit
        stays = self._rng(purpose).random(len(self._accepts)) > 1 / 3
        kept = stays & (False if start is None else start)
        while True:
            sample = Sample(Release.of(kept), sampler, purpose, Traits.of(sampler).pilot_effort)
            prices = Prices(self._verifier, sample)
            while not prices.are_spent:
                costs, lacking = prices.current(), self._designer.lacking(kept)
                row = self._designer.next_row(kept, costs <= limit)
                if row is None and not lacking.any():
                    return kept
                if row is None:  # a later row may yet bring the leak down
                    row = int(np.flatnonzero(lacking)[costs[lacking].argmin()])
                prices.add(row)
                kept[row] = True
