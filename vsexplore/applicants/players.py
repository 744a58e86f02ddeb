"""Refused applicants who choose a lie without knowing whether it will work."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vsexplore._rows import distinct_rows
from vsexplore.applicants.liars import Liars
from vsexplore.applicants.personal import Chance, PersonalSearch
from vsexplore.certainty.neighbours import close_pairs
from vsexplore.certainty.votes import RhoAfterRefusal
from vsexplore.models.classes import LinearClass

_MAX_OPTIONS = 200_000
_CLIMBED = 300

Outcome = tuple[np.ndarray, np.ndarray]
"""The table rows of those who lie, and whether each is then accepted."""


def by_points(score: Callable[[np.ndarray], np.ndarray]) -> Chance:
    """A score on which all applicants agree."""
    return lambda who, points: score(points)


@dataclass(frozen=True, eq=False)
class _Along:
    """How far each point lies along one direction (dims,), or each applicant's own."""

    direction: np.ndarray

    def __call__(self, who: np.ndarray, points: np.ndarray) -> np.ndarray:
        if self.direction.ndim == 1:
            return points @ self.direction
        return np.einsum("ij,ij->i", points, self.direction[who])


class Inventors:
    """Applicants who may report any profile within the rules."""

    def __init__(self, liars: Liars, rows: np.ndarray) -> None:
        self._rules, self._population, self.rows = liars.rules, liars.population, rows
        self._start = liars.rules.encoding.values(liars.population.table.rows.iloc[rows])
        self.could_flip = rows[liars.of_row[rows] >= 0]
        self._is_bent = liars.rules.is_followed.any()

    def lie(
        self, chance: Chance, rough: Chance, hurdle: float, rng: np.random.Generator
    ) -> Outcome:
        """Each searches by `rough`, and lies if `chance` then rises by more than the hurdle."""
        search, encode = (
            PersonalSearch(self._rules, self._start, rough),
            self._rules.encoding.encode,
        )
        search.aim_together(rng)
        if hurdle:  # only those who come near it can gain from a better lie
            search.climb(search.leaders(_CLIMBED), 1 / 2)
        elif self._is_bent or not isinstance(self._population.model_class, LinearClass):
            # Only in a straight space does one slope serve all.
            search.climb(search.everyone, 1 / 2)
        made, lies = (
            np.flatnonzero(search.gains > (hurdle if chance is rough else hurdle / 2)),
            search.best,
        )
        if chance is not rough and len(made):
            gains = chance(made, encode(lies[made])) - chance(made, encode(self._start[made]))
            made = made[gains > hurdle]
        return self.rows[made], self._population.accepts(lies[made])

    def head(self, direction: np.ndarray, rng: np.random.Generator) -> Outcome:
        """Everyone goes as far as they can along these coordinates, or their own row of them."""
        if self._is_bent:
            along = _Along(direction)
            return self.lie(along, along, 0.0, rng)
        return self._along(direction[..., self._rules.axes] * np.ones((len(self.rows), 1)))

    def guess(self, rng: np.random.Generator) -> Outcome:
        """Any way at all, but along each stated direction."""
        directions = self._rules.directions
        slopes = rng.standard_normal((len(self.rows), len(directions)))
        return self._along(np.where(directions, directions * np.abs(slopes), slopes))

    def _along(self, slopes: np.ndarray) -> Outcome:
        lies = self._rules.furthest(self._start, self._start, slopes)
        made = self._rules.allow(self._start, lies)
        return self.rows[made], self._population.accepts(lies[made])


class Copiers:
    """Applicants who may report another row of the table."""

    def __init__(self, liars: Liars, rows: np.ndarray) -> None:
        population, radius = liars.population, liars.rules.radius
        self._table, encoding = population.table, population.encoding
        points = self._table.points
        targets, size = distinct_rows(points)[0], 32
        while True:
            size *= 2
            mover, place = close_pairs(points, population.cells, rows[:size], targets, radius)
            if size >= len(rows) or len(mover) >= _MAX_OPTIONS:
                break
        self.rows, start, end = rows[:size], rows[mover], targets[place]
        values = encoding.values(self._table.rows)
        differs = (points[start] != points[end]).any(axis=1)
        allowed = differs & encoding.obeys(values[start], values[end])
        self._mover, self._start, self._end = mover[allowed], start[allowed], end[allowed]
        self.could_flip = np.unique(self._start[self._table.favourable[self._end]])

    def lie(
        self, chance: Chance, rough: Chance, hurdle: float, rng: np.random.Generator
    ) -> Outcome:
        who, rows = np.tile(self._mover, 2), np.concatenate([self._start, self._end])
        # A row is scored once for all applicants, unless each has a view of their own.
        is_own = isinstance(chance, _Along) and chance.direction.ndim > 1
        keys = rows + len(self._table) * who * (is_own or isinstance(chance, RhoAfterRefusal))
        _, first, same = np.unique(keys, return_index=True, return_inverse=True)
        scores = chance(who[first], self._table.points[rows[first]]) if len(rows) else np.empty(0)
        before, after = scores[same].reshape(2, -1)
        order = np.lexsort((rng.random(len(after)), before - after, self._mover))  # ties at random
        best = order[np.diff(self._mover[order], prepend=-1) > 0]
        made = best[(after - before)[best] > hurdle]
        return self._start[made], self._table.favourable[self._end[made]]

    def head(self, direction: np.ndarray, rng: np.random.Generator) -> Outcome:
        along = _Along(direction)
        return self.lie(along, along, 0.0, rng)

    def guess(self, rng: np.random.Generator) -> Outcome:
        indifferent = by_points(lambda points: np.zeros(len(points)))
        return self.lie(indifferent, indifferent, -np.inf, rng)
