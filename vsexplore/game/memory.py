"""Asking a model about each profile only once. Different attackers often tell the same lie."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from itertools import repeat

import numpy as np

from vsexplore.binding.population import Population

_MOST_BYTES = 1 << 27
_BYTES_OF_AN_ENTRY = 120  # beside those of its key


class Memory:
    """An answer for each row of numbers. When it is full, it starts afresh."""

    def __init__(self) -> None:
        self._answers: dict[bytes, float] = {}

    def answers(self, keys: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """One for each row of `keys`. `ask` is given the positions of the rows that are new."""
        size = keys.itemsize * keys.shape[1]
        names = np.ascontiguousarray(keys).view(f"V{size}").ravel().tolist()
        found = np.fromiter(map(self._answers.get, names, repeat(np.nan)), float, len(names))
        if unknown := np.flatnonzero(np.isnan(found)).tolist():
            places = {names[place]: place for place in unknown}
            new = dict(zip(places, ask(np.array(list(places.values()))).tolist(), strict=True))
            found[unknown] = [new[names[place]] for place in unknown]
            if len(self._answers) * (size + _BYTES_OF_AN_ENTRY) > _MOST_BYTES:
                self._answers = {}
            self._answers.update(new)
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class _Remembering(Population):
    _memory: Memory = field(default_factory=Memory, init=False)
    is_linear = False

    def margins_at(self, values: np.ndarray) -> np.ndarray:
        ask = super().margins_at
        return self._memory.answers(values, lambda new: ask(values[new]))


def remembering(population: Population) -> Population:
    """The same population, but its model's margins are remembered, unless that is no quicker."""
    if population.is_linear:
        return population
    return _Remembering(**{x.name: getattr(population, x.name) for x in fields(population)})
