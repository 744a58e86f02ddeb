"""The lies that players choose by a score of their own, without asking the real model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from vsexplore.applicants.one_column import OneColumnLie, one_column_lies
from vsexplore.applicants.personal import Chance, PersonalSearch
from vsexplore.applicants.rules import Rules
from vsexplore.data.features import differs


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
        own = np.broadcast_to(weights, self.truths.shape)
        gains = [
            shift @ weights if weights.ndim == 1 else shift.multiply(own[option.who]).sum(axis=1)
            for option, shift in zip(self.options, self._shifts, strict=True)
        ]
        return self._best(name, lambda who, points: np.einsum("ij,ij->i", points, own[who]), gains)

    def by_score(self, name: str, score: Chance) -> list[Lie]:
        """The best lies by any score, of those in one column and along the slope they show."""
        before = score(np.arange(len(self)), self.truths)
        gains = [
            score(option.who, self.truths[option.who] + shift.toarray()) - before[option.who]
            for option, shift in zip(self.options, self._shifts, strict=True)
        ]
        return self._best(name, score, gains)

    def in_one_column(self, weights: np.ndarray, most: int) -> Iterator[Lie]:
        """For the columns in which a linear score gains most, the best lie in that column alone."""
        encoding, worth = self.rules.encoding, {option.place: 0.0 for option in self.options}
        gains = [shift @ weights for shift in self._shifts]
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
    def _shifts(self) -> list[sparse.csr_array]:
        """For each option, how far it moves the point of each player who has it."""
        encode = self.rules.encoding.encode
        return [
            sparse.csr_array(encode(option.profiles(self.start)) - self.truths[option.who])
            for option in self.options
        ]

    def _best(self, name: str, score: Chance, gains: list[np.ndarray]) -> list[Lie]:
        """The best within the radius, and the best of all if a smallest change can beat that. Such
        a change is large, so a score that is a little off prefers one that does nothing."""
        near = [gain * option.is_near for option, gain in zip(self.options, gains, strict=True)]
        search = PersonalSearch(self.rules, self.start, score)
        search.copy_rows(search.everyone, self._best_option(near))
        search.aim(search.everyone, self._slopes(gains))
        within = self._lie(f"{name}, within the radius" if self.has_jumps else name, search.best)
        if not self.has_jumps:
            return [within]
        search.copy_rows(search.everyone, self._best_option(gains))
        return [self._lie(name, search.best), *([within] if within.is_told.any() else ())]

    def _best_option(self, gains: list[np.ndarray]) -> np.ndarray:
        values, most = self.start.copy(), np.zeros(len(self))
        for option, gain in zip(self.options, gains, strict=True):
            better = gain > most[option.who]
            who = option.who[better]
            values[who], most[who] = option.profiles(self.start, better), gain[better]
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

    def _lie(self, name: str, values: np.ndarray) -> Lie:
        is_told = np.asarray(differs(values, self.start).any(axis=1))
        return Lie(name, values, self.rules.encoding.encode(values), is_told)
