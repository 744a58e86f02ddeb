"""Whether a row gives a person away.

A row *agrees* with an applicant on a column if their value rounds to the one that is published.
Agreement proves nothing where chance would give it, as it does for a blend on its coarse columns.
So each is set against the number of applicants who would agree as well by chance.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, binom

from vsexplore.data.amounts import among
from vsexplore.data.encoding import Numeric
from vsexplore.privacy.people import People
from vsexplore.privacy.precision import grid_of

REAL, SINGLED_OUT, RARE_VALUE = "a real person's row", "singles someone out", "a rare value"

_SUSPECT = 0.1  # chance agreements that the table may be expected to hold, on some of the columns
_FALSE_ALARMS = 0.003  # of lists that agree with applicants only by chance
_SEARCHED_COLUMNS, _POOL_ROWS, _SUSPECTS = 6, 3000, 3
_SAMPLE_ROWS = 20_000
_NEIGHBOURS = 20  # on each side of an amount, by which its density is judged


class Exposure(NamedTuple):
    """Of one row."""

    finding: str
    """`REAL`, `RARE_VALUE`, or empty."""
    by_chance: float
    """How often chance would agree with someone as well as the row does on its telling columns."""

    @property
    def is_suspect(self) -> bool:
        """A list without such rows has no finding, whichever of them it keeps."""
        return bool(self.finding) or self.by_chance < _SUSPECT


class _Agreement(NamedTuple):
    """The applicants who agree with one published cell."""

    rows: np.ndarray
    smooth_share: float
    """The share that the density around the amount would give. A lone exact amount has a tiny one."""
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class _Column:
    """A published column of the table, sorted. Gaps stand last, as infinity."""

    values: np.ndarray
    codes: tuple[float, ...] | None
    """None for categories."""

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(self.values, kind="stable")

    @cached_property
    def ascending(self) -> np.ndarray:
        return self.values[self.order]

    @cached_property
    def amounts(self) -> np.ndarray:
        return self.amounts_in(self.ascending)

    @cached_property
    def is_category(self) -> bool:
        """A yes/no answer is one too."""
        return self.codes is None or len(np.unique(self.amounts)) <= 2

    @cached_property
    def grid(self) -> float:
        return grid_of(self.amounts[:: -(-len(self.amounts) // _SAMPLE_ROWS) or 1])

    def amounts_in(self, values: np.ndarray) -> np.ndarray:
        return values[np.isfinite(values) & ~among(values, self.codes or ())]

    def is_label(self, value: float) -> bool:
        return self.is_category or np.isinf(value) or value in (self.codes or ())

    def agreement(self, value: float, grid: float) -> _Agreement:
        reach = 0.0 if self.is_label(value) else grid / 2 + 1e-7 * abs(value) * (grid < 1)
        low, high = value - reach, value + reach
        rows = self.order[
            self.ascending.searchsorted(low) : self.ascending.searchsorted(high, "right")
        ]
        if reach == 0:
            return _Agreement(rows, len(rows) / len(self.values), low, high)
        place = self.amounts.searchsorted(value)
        around = self.amounts[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]
        width = max(np.ptp(np.append(around, value)), grid)
        return _Agreement(rows, len(around) / len(self.values) * grid / width, low, high)


@dataclass(frozen=True, eq=False)
class Examiner:
    people: People

    def exposures(self, rows: pd.DataFrame, wanted: np.ndarray | None = None) -> list[Exposure]:
        """Of a list's rows, or of those at the positions `wanted`. The whole list shows the
        precision of each column."""
        encoding = self.people.population.encoding.visible
        cells = _with_gaps_last(encoding.values(rows)[:, self._places])
        grids = [
            grid_of(column.amounts_in(own), column.grid)
            for column, own in zip(self._columns, cells.T, strict=True)
        ]
        return [self._exposure(row, grids) for row in (cells if wanted is None else cells[wanted])]

    def findings(self, rows: pd.DataFrame) -> np.ndarray:
        """For each row, how it gives someone away, or an empty text. One row must agree with
        someone beyond all chance. Where many agree, less is enough."""
        exposures = self.exposures(rows)
        found = np.array([each.finding for each in exposures], dtype=object)
        by_chance = np.array([each.by_chance for each in exposures])
        ascending, count = np.sort(by_chance), np.arange(1, len(rows) + 1)
        so_many = betainc(count, len(rows) - count + 1, ascending.clip(max=1))
        telling = ascending[(ascending < _SUSPECT) & (so_many < _FALSE_ALARMS)]
        found[(by_chance <= telling.max(initial=-1)) & (found == "")] = SINGLED_OUT
        return found

    @cached_property
    def _places(self) -> list[int]:
        """Of the published columns. A derived one tells no more than its inputs."""
        encoding = self.people.population.encoding
        return [encoding.places[x] for x in encoding.published if x not in encoding.formulas]

    @cached_property
    def _table(self) -> np.ndarray:
        return _with_gaps_last(self.people.values[:, self._places])

    @cached_property
    def _columns(self) -> list[_Column]:
        features = [self.people.population.encoding.features[place] for place in self._places]
        return [
            _Column(values, feature.codes if isinstance(feature, Numeric) else None)
            for feature, values in zip(features, self._table.T, strict=True)
        ]

    def _exposure(self, cells: np.ndarray, grids: list[float]) -> Exposure:
        parts = list(zip(self._columns, cells, grids, strict=True))
        agreements = [column.agreement(value, grid) for column, value, grid in parts]
        if len(pool := _pool(agreements)) == 0:
            return Exposure("", np.inf)
        low, high = np.array([(each.low, each.high) for each in agreements]).T
        agrees = (self._table[pool] >= low) & (self._table[pool] <= high)

        def shares(n_own_rows: int) -> np.ndarray:
            """Of the applicants who agree on each column, other than those in question."""
            others = np.array([len(each.rows) for each in agreements]) - n_own_rows
            smooth = [each.smooth_share for each in agreements]
            return np.maximum(others / len(self._table), smooth).clip(1e-12, 1)

        whole = pool[agrees.all(axis=1)]
        is_exact = (self._table[whole] == cells).all(axis=1).any()
        is_unlikely = len(self._table) * shares(len(whole)).prod() < 1
        if (is_exact or is_unlikely) and self.people.are_few(whole):
            return Exposure(REAL, np.inf)
        labels = (
            x
            for x, (column, value, _) in zip(agreements, parts, strict=True)
            if column.is_label(value)
        )
        if any(self.people.are_few(label.rows) for label in labels):
            return Exposure(RARE_VALUE, np.inf)

        by_chance = np.inf
        for suspect in np.argsort(agrees @ np.log(shares(1)), kind="stable")[:_SUSPECTS]:
            own = np.flatnonzero(agrees[suspect])
            rarest = own[np.argsort(shares(1)[own], kind="stable")]
            rates = shares(agrees[:, own].all(axis=1).sum())[rarest]
            expected = (
                len(self._table) * binom(len(cells), np.arange(len(own)) + 1) * rates.cumprod()
            )
            sharing = pool[agrees[:, rarest[: expected.argmin() + 1]].all(axis=1)]
            if expected.min() < min(by_chance, _SUSPECT) and self.people.are_few(sharing):
                by_chance = float(expected.min())
        return Exposure("", by_chance)


def _pool(agreements: list[_Agreement]) -> np.ndarray:
    """The applicants who agree on one of the rarest cells. Whoever agrees on most is among them."""
    rarest = sorted((each.rows for each in agreements if len(each.rows)), key=len)
    sizes = np.cumsum([len(rows) for rows in rarest[:_SEARCHED_COLUMNS]])
    count = max(2, int(np.count_nonzero(sizes <= _POOL_ROWS)))
    return np.unique(np.concatenate([np.empty(0, np.intp), *rarest[:count]]))


def _with_gaps_last(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.inf, values)
