"""Invented lies: each refused applicant's best among all that the model would accept."""

from dataclasses import dataclass, replace
from functools import cached_property

import joblib
import numpy as np

from vsexplore._progress import stage
from vsexplore._rows import distinct_rows, rows_among
from vsexplore._runtime import child_seed
from vsexplore.applicants.reach import flipping_lies
from vsexplore.applicants.rules import Rules
from vsexplore.applicants.search import EachAlone, LieSearch, Score
from vsexplore.binding.population import Population
from vsexplore.certainty.neighbours import close_pairs
from vsexplore.certainty.votes import Rho
from vsexplore.core import Examples, Moves

_MOST_SCANNED = 20_000
_MOST_COPIES = 20_000
_MUTATED = 24
_CLIMB_SHARES = (1 / 2, 1 / 4)


@dataclass(frozen=True, eq=False, kw_only=True)
class Liars:
    """The distinct refused profiles that are in reach, whether in the table or published."""

    population: Population
    rules: Rules
    invent: bool
    """Whether any profile can be a lie. If not, only lies to or from a published row count."""
    start: np.ndarray  # (liars, features)
    labels: np.ndarray  # (liars,)
    of_row: np.ndarray  # (table rows,): the liar with that profile, or -1
    flips: np.ndarray  # (liars, features): one accepted lie each
    copied_by: np.ndarray  # (copies,): the liar who can report each of `copied_rows`
    copied_rows: np.ndarray  # (copies, features): accepted rows within reach of a liar

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def digest(self) -> str:
        """A hash of the liars, their rules and their margins. It does not identify the model."""
        population, encoding = self.population, self.rules.encoding
        margins = (population.table.margins, population.margins_at(self.flips))
        rules = (encoding.features, encoding.immutable, encoding.restricted, self.rules.radius)
        lies = (self.start, self.flips, self.copied_by, self.copied_rows, self.invent)
        return str(joblib.hash((margins, rules, lies)))

    def best_lies(self, rho: Score, n_climbed: int, seed: int) -> np.ndarray:
        """The accepted lie that gains each liar most. `rho` takes points.

        All try the cheap candidates, and the `n_climbed` who gain most search further.
        """
        population, rng = self.population, np.random.default_rng(seed)
        score, quicker = population.by_values(rho), each_alone(rho, self.rules)
        search = LieSearch(self.rules, self.start, score, population.accepts, self.flips, quicker)
        search.offer(self.copied_by, self.copied_rows, known=True)
        if self.invent:
            search.aim(np.arange(len(self)), mean_slopes(search, self.start, rng))
            search.try_one_column(search.leaders(max(n_climbed, _MOST_SCANNED)))
            for share in _CLIMB_SHARES:
                search.climb(search.leaders(n_climbed), share)
            search.mutate(search.leaders(_MUTATED), rng)
        return search.lies

    def moves(self, lies: np.ndarray) -> Moves:
        """One move for each applicant, so a profile that several share has several."""
        n, values = len(self), np.concatenate([self.start, lies])
        shared = np.bincount(self.of_row[self.of_row >= 0], minlength=n).clip(min=1)
        refused = np.arange(n, dtype=np.int32).repeat(shared)
        return Moves(
            radii=(self.rules.radius,),
            counts=(len(refused),),
            rows=np.full(2 * n, -1),
            points=self.rules.encoding.encode(values),
            favourable=np.arange(2 * n) >= n,
            first_radius=np.zeros(2 * n, dtype=np.intp),
            refused=refused,
            accepted=refused + np.int32(n),
            values=values,
        )

    def within(self, radius: float, seed: int) -> "Liars":
        """Those still in reach at this radius. It serves advice only, so many are subsampled."""
        order = np.random.default_rng(child_seed(seed, "advice")).permutation(len(self))
        some, rules = self._only(order < _MOST_SCANNED), Rules(self.rules.encoding, radius)
        if radius == self.rules.radius:
            return some
        near = rules.allow(some.start[some.copied_by], some.copied_rows)
        return replace(
            some, rules=rules, copied_by=some.copied_by[near], copied_rows=some.copied_rows[near]
        )._in_reach(seed)

    def _in_reach(self, seed: int) -> "Liars":
        flips, found = self.start.copy(), np.zeros(len(self), dtype=bool)
        if self.invent and len(self):
            rng = np.random.default_rng(child_seed(seed, "reach"))
            flips, found = flipping_lies(self.population, self.rules, self.start, rng)
        only_copy = ~found[self.copied_by]
        flips[self.copied_by[only_copy]] = self.copied_rows[only_copy]
        found[self.copied_by] = True
        return replace(self, flips=flips)._only(found)

    def _only(self, kept: np.ndarray) -> "Liars":
        number = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return replace(
            self,
            start=self.start[kept],
            labels=self.labels[kept],
            of_row=number[self.of_row],
            flips=self.flips[kept],
            copied_by=number[self.copied_by[kept[self.copied_by]]],
            copied_rows=self.copied_rows[kept[self.copied_by]],
        )


def could_flip(liars: Liars, pairs: Moves) -> np.ndarray:
    """A mask of the table: the refused applicants for whom an accepted lie was found."""
    in_reach, table = liars.of_row >= 0, liars.population.table
    if liars.invent:
        return in_reach
    return in_reach | rows_among(table.points, pairs.points[~pairs.favourable])


def each_alone(score: Score, rules: Rules) -> EachAlone | None:
    """A quicker score for lies that change one column, if the draws are linear models."""
    if not isinstance(score, Rho) or score.draws.weights is None:
        return None
    return lambda profiles, amounts: score.shifted(
        rules.encoding.encode(profiles), rules.axes, rules.shifts(profiles, amounts)
    )


def mean_slopes(search: LieSearch, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The direction in which the score rises for most people."""
    return search.slopes_at(start[rng.permutation(len(start))[:128]], 1).mean(axis=0)


def find_liars(
    population: Population, candidates: Examples, pairs: Moves, seed: int, *, invent: bool
) -> Liars:
    """Rows that may be published count too: refused ones as applicants, accepted ones as lies."""
    encoding, n_rows = population.encoding, len(population.table)
    everyone = population.table + candidates + population.published
    with stage("Finding who is in reach of a lie"):
        values, rules = encoding.values(everyone.rows), Rules(encoding, pairs.radius)
        first, profile = distinct_rows(everyone.points)
        refused = first[~everyone.favourable[first]]
        listed = np.arange(n_rows, len(everyone))
        is_new = first[profile] >= n_rows

        # Lies from one table row to another are judged as pairs, so a few suffice as starts here.
        found = [_some_of(pairs) if invent else np.empty((2, 0), int)]
        cells = encoding.cells(everyone.rows)
        for left, right in (
            (refused, listed[everyone.favourable[listed] & (invent | is_new[listed])]),
            (refused[refused >= n_rows], first[everyone.favourable[first]]),
        ):
            if len(left) and len(right):
                i, j = close_pairs(everyone.points, cells, left, right, pairs.radius)
                found.append(np.stack([left[i], right[j]]))
        copied_by, copied_rows = np.hstack(found)
        allowed = encoding.obeys(values[copied_by], values[copied_rows])

        liar = np.full(len(everyone), -1)
        liar[refused] = np.arange(len(refused))
        return Liars(
            population=population,
            rules=rules,
            invent=invent,
            start=values[refused],
            labels=np.array([str(label) for label in everyone.rows.index[refused]], dtype=object),
            of_row=liar[first[profile[:n_rows]]],
            flips=values[refused],
            copied_by=liar[copied_by[allowed]],
            copied_rows=values[copied_rows[allowed]],
        )._in_reach(seed)


def _some_of(pairs: Moves) -> np.ndarray:
    """(2, some): table positions of a spread of the pairs, and of one for each refused row."""
    partner = np.full(len(pairs.points), -1)
    for start in range(0, len(pairs), 1 << 20):
        span = slice(start, start + (1 << 20))
        partner[pairs.refused[span]] = pairs.accepted[span]
    refused, spread = np.flatnonzero(partner >= 0), pairs.spread(_MOST_COPIES)
    ends = [[refused, partner[refused]], [pairs.refused[spread], pairs.accepted[spread]]]
    return pairs.rows[np.hstack(ends)]
