"""Telling people apart, in a table that may hold several rows for each."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype
from scipy.special import binom

from vsexplore._neighbours import Neighbours
from vsexplore._rows import distinct_rows
from vsexplore.binding.population import Population
from vsexplore.data.amounts import among
from vsexplore.data.encoding import Numeric

ENOUGH_PEOPLE = 10
"""Whatever so many people share gives none of them away."""

# An identifier with fewer values, or more rows for each, names something like a branch.
_LEAST_NAMES, _MOST_ROWS_A_NAME = 20, 100
_SAMPLE_ROWS, _ROWS_AT_ONCE, _SPARE_ROWS = 20_000, 48, 5
_NEAR = 0.03  # of a column's interquartile range
_LEAST_SHARE_NEAR = 0.6  # of the amounts, in a near repeat
_CHANCE_REPEATS = 0.1  # that so large a table may be expected to hold of a row


class _Sample(NamedTuple):
    """Some of a column's amounts, as the different ones and how many lie below each."""

    distinct: np.ndarray
    n_below: np.ndarray
    size: int

    @classmethod
    def of(cls, amounts: np.ndarray) -> "_Sample":
        distinct, counts = np.unique(amounts, return_counts=True)
        return cls(distinct, np.append(0, counts.cumsum()), len(amounts))


@dataclass(frozen=True, eq=False)
class People:
    """Two rows are one person's if they share an identifier, or if their amounts are more alike
    than chance would make any two people's. Coarse rows can be the same, and still be two people's.
    """

    population: Population

    @cached_property
    def values(self) -> np.ndarray:
        return self.population.encoding.visible.values(self.population.table.rows)

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.population.table.points)

    def distinct(self, rows: np.ndarray, most: int) -> np.ndarray:
        """The first of these rows of the table that are different people's, up to so many."""
        found: list[int] = []
        while len(rows) and len(found) < most:
            count = min(_ROWS_AT_ONCE, most - len(found) + _SPARE_ROWS)
            some, rows = rows[:count], rows[count:]
            same = self._are_the_same(found, some)
            is_new, among_some = same[: len(found)].sum(axis=0) == 0, same[len(found) :]
            for place, row in enumerate(some):
                if is_new[place]:
                    found.append(row)
                    is_new &= ~among_some[place]
        return np.array(found[:most], dtype=np.intp)

    def are_few(self, rows: np.ndarray) -> bool:
        """Whether these rows are somebody's, but not those of enough people."""
        if len(rows) > ENOUGH_PEOPLE * _MOST_ROWS_A_NAME:
            return False
        return 0 < len(self.distinct(rows, ENOUGH_PEOPLE)) < ENOUGH_PEOPLE

    @cached_property
    def _names(self) -> np.ndarray:
        """(rows, identifiers): equal for rows that share one, and -1 where it is missing."""
        names = [np.full(len(self.values), -1)]
        for _, column in self.population.identifiers.items():
            codes, uniques = pd.factorize(column)
            is_personal = len(uniques) >= max(_LEAST_NAMES, len(codes) / _MOST_ROWS_A_NAME)
            if is_personal and not is_datetime64_any_dtype(column):
                names.append(codes)
        return np.column_stack(names)

    @cached_property
    def _amounts(self) -> tuple[np.ndarray, list[_Sample], np.ndarray]:
        """The typed amounts by column, with NaN for zeros, gaps and codes, which are nobody's in
        particular. Then a sample of each, and how far apart two near amounts may be."""
        encoding = self.population.encoding.visible
        codes = {
            place: (0, *feature.codes)
            for place, feature in enumerate(encoding.features)
            if isinstance(feature, Numeric) and feature.name not in encoding.formulas
        }
        amounts = self.values.T[list(codes)]
        for column, own_codes in zip(amounts, codes.values(), strict=True):
            column[among(column, own_codes)] = np.nan
        samples = [x[:: -(-len(x) // _SAMPLE_ROWS)] for x in amounts]
        known = [x[~np.isnan(x)] if not np.isnan(x).all() else np.zeros(1) for x in samples]
        near = [_NEAR * np.subtract(*np.quantile(x, [0.75, 0.25])) for x in known]
        return amounts, list(map(_Sample.of, samples)), np.array(near)

    @cached_property
    def _own_shares(self) -> np.ndarray:
        """For each row, the share of the table that repeats its amounts, unless a crowd does."""
        amounts = self._amounts[0].T
        kinds = distinct_rows(np.where(np.isnan(amounts), 0, amounts))[1]
        n_copies = np.bincount(kinds)[kinds]
        return np.where(n_copies <= _MOST_ROWS_A_NAME, n_copies - 1, 0) / len(kinds)

    def _are_the_same(self, found: list[int], others: np.ndarray) -> np.ndarray:
        """(found + others, others) bool: whether a row and a later one are one person's."""
        rows = np.concatenate([np.array(found, dtype=np.intp), others])
        names = self._names[rows, None]
        same = ((names == self._names[others]) & (names >= 0)).any(axis=2)
        amounts, samples, near = self._amounts
        own = amounts.take(rows, axis=1)
        gaps = np.abs(own[:, :, None] - own[:, None, len(found) :])
        n_near, n_amounts = (gaps <= near[:, None, None]).sum(axis=0), (~np.isnan(own)).sum(axis=0)
        is_alike = n_near >= np.maximum(1, _LEAST_SHARE_NEAR * n_amounts[:, None])
        left, right = np.nonzero(np.triu(is_alike, 1 - len(found)))
        by_chance = len(self.values) * binom(n_amounts[left], n_near[left, right])
        amounts = own.take(left, axis=1)
        gaps = np.abs(amounts - own.take(len(found) + right, axis=1))
        # A row's own copies are no sign that other people have such amounts.
        own_shares = self._own_shares[rows[left]]
        for sample, amount, gap, reach in zip(samples, amounts, gaps, near, strict=True):
            if (is_near := gap <= reach).any():
                low, high = (amount - gap)[is_near], (amount + gap)[is_near]
                shares = _share_between(sample, low, high) - own_shares[is_near]
                by_chance[is_near] *= np.maximum(shares, 1 / sample.size)
        same[left, right] |= by_chance < _CHANCE_REPEATS
        return same


def _share_between(sample: _Sample, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    first, end = sample.distinct.searchsorted(low), sample.distinct.searchsorted(high, "right")
    return (sample.n_below[end] - sample.n_below[first]) / sample.size
