"""Asking a model about each profile only once. Different attackers often tell the same lie."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from itertools import repeat

import numpy as np

from vsexplore.binding.population import Population

_MOST_BYTES = 1 << 27
_BYTES_OF_AN_ENTRY = 120  # beside those of its key


class Memory:
    """An answer for each question and row of numbers. When it is full, it starts afresh."""

    def __init__(self) -> None:
        self._answers: dict[object, dict[bytes, float]] = {}
        self._n_bytes = 0

    def answers(
        self, question: object, keys: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """One for each row of `keys`. `ask` is given the positions of the rows that are new."""
        size, known = keys.itemsize * keys.shape[1], self._answers.get(question, {})
        names = np.ascontiguousarray(keys).view(f"V{size}").ravel().tolist()
        found = np.fromiter(map(known.get, names, repeat(np.nan)), float, len(names))
        if unknown := np.flatnonzero(np.isnan(found)).tolist():
            places = {names[place]: place for place in unknown}
            new = dict(zip(places, ask(np.array(list(places.values()))).tolist(), strict=True))
            found[unknown] = [new[names[place]] for place in unknown]
            if self._n_bytes > _MOST_BYTES:
                self._answers, self._n_bytes = {}, 0
            self._answers.setdefault(question, {}).update(new)
            self._n_bytes += len(new) * (size + _BYTES_OF_AN_ENTRY)
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class _Remembering(Population):
    _memory: Memory = field(default_factory=Memory, init=False)
    is_linear = False

    def margins_at(self, values: np.ndarray) -> np.ndarray:
        ask = super().margins_at
        return self._memory.answers("margin", values, lambda new: ask(values[new]))


def remembering(population: Population) -> Population:
    """The same population, but its model's margins are remembered, unless that is no quicker."""
    if population.is_linear:
        return population
    return _Remembering(**{x.name: getattr(population, x.name) for x in fields(population)})
