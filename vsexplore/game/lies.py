"""The lies that players choose by a score of their own, without asking the real model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from vsexplore.applicants.one_column import OneColumnLie, one_column_lies
from vsexplore.applicants.personal import Chance, PersonalSearch
from vsexplore.applicants.rules import Rules
from vsexplore.data.features import differs

_COORDINATES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Lie:
    """What each player reports. Whoever sees nothing to gain reports the truth."""

    name: str
    values: np.ndarray  # (players, features)
    points: np.ndarray  # (players, dims)
    is_told: np.ndarray  # (players,) bool


@dataclass(frozen=True, eq=False)
class Reach:
    """The players' true profiles, and all that they can report instead."""

    rules: Rules
    start: np.ndarray  # (players, features)

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def truths(self) -> np.ndarray:
        """(players, dims)."""
        return self.rules.encoding.encode(self.start)

    @cached_property
    def options(self) -> list[OneColumnLie]:
        return list(one_column_lies(self.rules, self.start))

    @cached_property
    def has_jumps(self) -> bool:
        """Whether some column's smallest change goes beyond the radius."""
        return not all(option.is_near.all() for option in self.options)

    def along(self, name: str, weights: np.ndarray) -> list[Lie]:
        """The best lies by a linear score: one for all (dims,), or each player's own."""
        own = np.broadcast_to(weights[..., self._axes], (len(self), len(self._axes)))
        shifts = self._shifts
        terms = shifts.data * own[np.repeat(self._who, np.diff(shifts.indptr)), shifts.indices]
        gains = sparse.csr_array((terms, shifts.indices, shifts.indptr), shifts.shape).sum(axis=1)
        return self._best(name, lambda who, points: np.einsum("ij,ij->i", points, own[who]), gains)

    def by_score(self, name: str, score: Chance) -> list[Lie]:
        """The best lies by any score, of those in one column and along the slope they show."""

        def narrow_score(who: np.ndarray, narrow: np.ndarray) -> np.ndarray:
            points = self.truths[who]
            points[:, self._axes] = narrow
            return score(who, points)

        gains = -score(np.arange(len(self)), self.truths)[self._who]
        # A player's lies are scored side by side, since some scores first work on their truth.
        order = np.argsort(self._who, kind="stable")
        size = max(1, _COORDINATES_AT_ONCE // self.truths.shape[1])
        for some in (order[first : first + size] for first in range(0, len(order), size)):
            who = self._who[some]
            moved = self.truths[who][:, self._axes] + self._shifts[some].toarray()
            gains[some] += narrow_score(who, moved)
        return self._best(name, narrow_score, gains)

    def in_one_column(self, weights: np.ndarray, most: int) -> Iterator[Lie]:
        """For the columns in which a linear score gains most, the best lie in that column alone."""
        encoding, worth = self.rules.encoding, {option.place: 0.0 for option in self.options}
        gains = self._by_option(self._shifts @ weights[self._axes])
        for option, gain in zip(self.options, gains, strict=True):
            worth[option.place] += gain.clip(min=0).sum()
        for place in sorted(worth, key=lambda place: -worth[place])[:most]:
            if worth[place] > 0:
                own = [
                    (x.place == place) * gain for x, gain in zip(self.options, gains, strict=True)
                ]
                name = f"in {encoding.label(encoding.columns[place])} alone"
                yield self._lie(name, self._best_option(own))

    @cached_property
    def _axes(self) -> np.ndarray:
        """The coordinates of the columns that the narrowed rules have."""
        places, encoding = self.rules.narrowed[0], self.rules.encoding
        return np.flatnonzero(encoding.covering({encoding.columns[place] for place in places}))

    @cached_property
    def _who(self) -> np.ndarray:
        """The players who have each option, one option after another."""
        return np.concatenate([np.empty(0, np.intp), *(option.who for option in self.options)])

    @cached_property
    def _shifts(self) -> sparse.csr_array:
        """For each of `_who`, how far that option moves their point along `_axes`."""
        (places, narrow), truths = self.rules.narrowed, self.truths[:, self._axes]
        moves = (
            narrow.encoding.encode(option.profiles(self.start)[:, places]) - truths[option.who]
            for option in self.options
        )
        return sparse.vstack([sparse.csr_array(x) for x in chain([truths[:0]], moves)], "csr")

    def _by_option(self, gains: np.ndarray) -> list[np.ndarray]:
        return np.split(gains, np.cumsum([len(x.who) for x in self.options], dtype=int))[:-1]

    def _best(self, name: str, score: Chance, all_gains: np.ndarray) -> list[Lie]:
        """The best within the radius, and the best of all if a smallest change can beat that. Such
        a change is large, so a score that is a little off prefers one that does nothing. `score`
        takes a point's `_axes` alone."""
        (places, narrow), gains = self.rules.narrowed, self._by_option(all_gains)
        near = [gain * option.is_near for option, gain in zip(self.options, gains, strict=True)]
        search = PersonalSearch(narrow, self.start[:, places], score)
        search.copy_rows(search.everyone, self._best_option(near))
        search.aim(search.everyone, self._slopes(gains))
        within = self._lie(f"{name}, within the radius" if self.has_jumps else name, search.best)
        if not self.has_jumps:
            return [within]
        search.copy_rows(search.everyone, self._best_option(gains))
        return [self._lie(name, search.best), *([within] if within.is_told.any() else ())]

    def _best_option(self, gains: list[np.ndarray]) -> np.ndarray:
        """Each player's profile under the narrowed rules, with the option that gains most."""
        best, most = np.full(len(self), -1), np.zeros(len(self))
        for number, (option, gain) in enumerate(zip(self.options, gains, strict=True)):
            better = gain > most[option.who]
            who = option.who[better]
            best[who], most[who] = number, gain[better]
        places = self.rules.narrowed[0]
        values = self.start[:, places]
        for number, option in enumerate(self.options):
            chosen, changed = best[option.who] == number, np.searchsorted(places, option.changed)
            values[option.who[chosen, None], changed] = option.values[chosen]
        return values

    def _slopes(self, gains: list[np.ndarray]) -> np.ndarray:
        """(players, amounts): for each amount, the steeper of its rises upwards and downwards."""
        slopes = np.zeros((len(self), len(self.rules.places)))
        for option, gain in zip(self.options, gains, strict=True):
            if option.steps is not None:
                column = slopes[:, list(self.rules.places).index(option.place)]
                steeper = gain / np.abs(option.steps) > np.abs(column[option.who])
                column[option.who[steeper]] = (gain / option.steps)[steeper]
        return slopes

    def _lie(self, name: str, narrow_values: np.ndarray) -> Lie:
        (places, narrow), values, points = (
            self.rules.narrowed,
            self.start.copy(),
            self.truths.copy(),
        )
        is_told = np.asarray(differs(narrow_values, values[:, places]).any(axis=1))
        values[:, places] = narrow_values
        points[:, self._axes] = narrow.encoding.encode(narrow_values)
        return Lie(name, values, points, is_told)
