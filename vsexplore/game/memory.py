"""Asking a model about each profile only once. Different attackers often tell the same lie."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from threading import Lock

import numpy as np
import pandas as pd

from vsexplore.binding.population import Population

_LEAST_SLOTS, _MOST_SLOTS = 1 << 10, 1 << 22  # A slot takes 24 bytes.


class _Table:
    """Rows' marks, and an answer for each. That is NaN until it is known."""

    def __init__(self, n_slots: int) -> None:
        self.marks = np.zeros((n_slots, 2), dtype=np.uint64)
        self.answers = np.full(n_slots, np.nan)
        self.n_taken = 0
        """No fewer than the slots in use."""


class Memory:
    """An answer for each question and row of numbers. When it is full, it starts afresh."""

    def __init__(self) -> None:
        self._tables: dict[object, _Table] = {}
        self._lock = Lock()

    def answers(
        self, question: object, keys: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """One for each row of `keys`. `ask` is given the positions of the rows that are new."""
        from vsexplore._kernels.slots import marks_of, slots_of

        marks = marks_of(keys)
        with self._lock:
            table = self._with_room(question, len(marks))
            slots = slots_of(marks, table.marks)
            unknown = np.flatnonzero(np.isnan(table.answers[slots]))
            table.n_taken += len(unknown)
        if len(unknown):
            new = unknown[~pd.Index(slots[unknown]).duplicated()]
            table.answers[slots[new]] = ask(new)
        return table.answers[slots]

    def _with_room(self, question: object, n_rows: int) -> _Table:
        """The question's table, which so many more rows leave at least half empty."""
        from vsexplore._kernels.slots import slots_of

        old = self._tables.get(question) or _Table(0)
        if 2 * (old.n_taken + n_rows) < len(old.answers):
            return old
        if sum(len(table.answers) for table in self._tables.values()) > _MOST_SLOTS:
            self._tables, old = {}, _Table(0)
        known = np.flatnonzero(~np.isnan(old.answers))
        new = self._tables[question] = _Table(max(_LEAST_SLOTS, 4 * (len(known) + n_rows)))
        new.answers[slots_of(old.marks[known], new.marks)] = old.answers[known]
        new.n_taken = len(known)
        return new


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
