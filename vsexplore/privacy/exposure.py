"""Whether a row gives a person away.

A row *agrees* with an applicant on a column if their value rounds to the one that is published.
Agreement proves nothing where chance would give it, as it does for a blend on its coarse columns.
So each is set against the number of applicants who would agree as well by chance. Columns go
together, so that number is worked out both from the whole table and from the row's neighbours.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, binom

from vsexplore._runtime import over_columns
from vsexplore.data.amounts import among
from vsexplore.data.encoding import Numeric
from vsexplore.privacy.people import People
from vsexplore.privacy.precision import FLOAT32_ERROR, are_on_grid, grid_of

REAL, SINGLED_OUT, RARE_VALUE = "a real person's row", "singles someone out", "a rare value"

_SUSPECT = 0.1  # chance agreements that the table may be expected to hold, on some of the columns
_FALSE_ALARMS = 0.003  # of lists that agree with applicants only by chance
_SEARCHED_COLUMNS, _POOL_ROWS, _SUSPECTS = 6, 3000, 3
_SAMPLE_ROWS = 20_000
_NEIGHBOURS = 20  # on each side of an amount, by which its density is judged
_NEAREST_ROWS, _NEAREST_PEOPLE = 120, 40  # from whom chance near a row is worked out


class Exposure(NamedTuple):
    """How one row could give a person away."""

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
    """The share that the density around the amount would give. It is tiny for an exact amount."""
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class _Column:
    """A published column of the table, sorted. Gaps stand last, as infinity."""

    ascending: np.ndarray
    order: np.ndarray
    codes: tuple[float, ...] | None
    """None for categories."""

    @cached_property
    def amounts(self) -> np.ndarray:
        # Without codes no copy is needed, and a long table's would take much memory.
        return self.ascending if self.codes == () else self.amounts_in(self.ascending)

    @cached_property
    def is_category(self) -> bool:
        """A yes/no answer is one too."""
        return self.codes is None or int(np.count_nonzero(np.diff(self.amounts))) <= 1

    @cached_property
    def grid(self) -> float:
        return grid_of(self.amounts[:: -(-len(self.amounts) // _SAMPLE_ROWS) or 1])

    def amounts_in(self, values: np.ndarray) -> np.ndarray:
        return values[np.isfinite(values) & ~among(values, self.codes or ())]

    def grids(self, cells: np.ndarray) -> np.ndarray:
        """The precision of each cell of a list. It is that of the list's whole column, except for
        a cell that is written more finely, as a pasted one may be."""
        amounts = self.amounts_in(cells)
        usual = grid_of(amounts, self.grid)
        grids = np.full(len(cells), usual)
        if usual > self.grid:
            for amount in amounts[~are_on_grid(amounts, usual)]:
                grids[cells == amount] = grid_of(np.array([amount]), self.grid)
        return grids

    def is_label(self, value: float) -> bool:
        return self.is_category or math.isinf(value) or value in (self.codes or ())

    def rows_between(self, low: float, high: float) -> np.ndarray:
        first, end = self.ascending.searchsorted(low), self.ascending.searchsorted(high, "right")
        return self.order[first:end]

    def agreement(self, value: float, grid: float) -> _Agreement:
        reach = 0.0 if self.is_label(value) else grid / 2 + FLOAT32_ERROR * abs(value) * (grid < 1)
        low, high = value - reach, value + reach
        rows = self.rows_between(low, high)
        if reach == 0:
            return _Agreement(rows, len(rows) / len(self.ascending), low, high)
        place = self.amounts.searchsorted(value)
        around = self.amounts[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]
        width = max(max(around[-1], value) - min(around[0], value), grid)
        return _Agreement(rows, len(around) / len(self.ascending) * grid / width, low, high)


@dataclass(frozen=True, eq=False)
class Examiner:
    people: People
    _rarities: dict[tuple[int, float], bool] = field(default_factory=dict, init=False)

    def prepare(self) -> None:
        """Sorts the table's columns now, which takes seconds on a long table."""
        _ = self._columns

    def exposures(self, rows: pd.DataFrame, wanted: np.ndarray | None = None) -> list[Exposure]:
        """The exposure of each row of a list, or of those at the positions `wanted`. The whole
        list shows the precision of each column."""
        encoding = self.people.population.encoding.visible
        cells = _with_gaps_last(encoding.values(rows), self._places)
        columns = zip(self._columns, cells.T, strict=True)
        grids = np.column_stack([column.grids(own) for column, own in columns])
        wanted = np.arange(len(rows)) if wanted is None else wanted
        points = self.people.population.encoding.points(rows)
        return [self._exposure(cells[row], grids[row], points[row]) for row in wanted]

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
        """The places of the published columns. A derived one tells no more than its inputs."""
        encoding = self.people.population.encoding
        return [encoding.places[x] for x in encoding.published if x not in encoding.formulas]

    @cached_property
    def _table(self) -> np.ndarray:
        return _with_gaps_last(self.people.values, self._places)

    @cached_property
    def _columns(self) -> list[_Column]:
        features = [self.people.population.encoding.features[place] for place in self._places]
        table = self._table

        def column(axis: int) -> _Column:
            values, feature = table[:, axis], features[axis]
            codes = feature.codes if isinstance(feature, Numeric) else None
            return _Column(np.sort(values), np.argsort(values).astype(np.int32), codes)

        return over_columns(column, range(len(features)), len(table))

    def _exposure(self, cells: np.ndarray, grids: np.ndarray, point: np.ndarray) -> Exposure:
        parts = zip(self._columns, cells.tolist(), grids.tolist(), strict=True)
        agreements = [column.agreement(value, grid) for column, value, grid in parts]
        match = _Match(self._table, agreements)
        if len(whole := match.sharing(np.arange(len(cells)))) and self.people.are_few(whole):
            is_exact = (self._table[whole] == cells).all(axis=1).any()
            if is_exact or match.on_all(whole, self._neighbours(point, whole[0])) < 1:
                return Exposure(REAL, np.inf)
        if any(map(self._is_rare, range(len(cells)), cells.tolist())):
            return Exposure(RARE_VALUE, np.inf)
        by_chance = np.inf
        for suspect, own in match.suspects():
            # Neighbours are slow to find, and can only raise the figure.
            if match.least_likely(own)[0] >= min(by_chance, _SUSPECT):
                continue
            expected, columns = match.least_likely(own, self._neighbours(point, suspect))
            if expected < min(by_chance, _SUSPECT) and self.people.are_few(match.sharing(columns)):
                by_chance = expected
        return Exposure("", by_chance)

    def _neighbours(self, point: np.ndarray, suspect: int) -> np.ndarray:
        """The values of the people nearest a published row, other than the suspect."""
        nearest = self.people.neighbours.of_one(point, _NEAREST_ROWS)
        rows = np.append(suspect, nearest[nearest != suspect])
        return self._table[self.people.distinct(rows, _NEAREST_PEOPLE)[1:]]

    def _is_rare(self, axis: int, value: float) -> bool:
        """Whether this is a category, a code or a gap that too few people have."""
        column = self._columns[axis]
        if not column.is_label(value):
            return False
        if (axis, value) not in self._rarities:
            rows = np.sort(column.agreement(value, 0).rows)
            self._rarities[axis, value] = self.people.are_few(rows)
        return self._rarities[axis, value]


class _Match:
    """One published row, set against the applicants who agree with it best."""

    def __init__(self, table: np.ndarray, agreements: list[_Agreement]) -> None:
        self._n_rows, self._pool = len(table), _pool(agreements)
        self._counts = np.array([len(each.rows) for each in agreements])
        self._smooth_shares = np.clip([each.smooth_share for each in agreements], 1e-12, 1)
        self._low, self._high = np.array([(each.low, each.high) for each in agreements]).T
        self._agrees = self._agree(table.T.take(self._pool, axis=1).T).T

    def sharing(self, columns: np.ndarray) -> np.ndarray:
        """The table's rows that agree on all these columns."""
        return self._pool[self._agrees[columns].all(axis=0)]

    def suspects(self) -> list[tuple[int, np.ndarray]]:
        """The applicants who agree best, each with the columns on which they do."""
        scores = np.log(self._shares(1)) @ self._agrees
        best = []
        for _ in range(min(_SUSPECTS, len(scores))):
            best.append(scores.argmin())
            scores[best[-1]] = np.inf
        return [(self._pool[each], np.flatnonzero(self._agrees[:, each])) for each in best]

    def on_all(self, own_rows: np.ndarray, neighbours: np.ndarray) -> float:
        """How many other applicants would agree by chance on every column."""
        nearby = len(neighbours) * self._shares_among(neighbours).prod()
        return float(max(self._n_rows * self._shares(len(own_rows)).prod(), nearby))

    def least_likely(
        self, columns: np.ndarray, neighbours: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        """How many applicants would agree by chance on the most telling of these columns, and
        which those are. It allows for all the other ways to choose as many columns."""
        rarest = columns[np.argsort(self._shares(1)[columns], kind="stable")]
        expected = self._n_rows * self._shares(len(self.sharing(columns)))[rarest].cumprod()
        if neighbours is not None:
            nearby = len(neighbours) * self._shares_among(neighbours)[rarest].cumprod()
            expected = np.maximum(expected, nearby)
        expected *= binom(len(self._counts), np.arange(len(columns)) + 1)
        return float(expected.min()), rarest[: expected.argmin() + 1]

    def _agree(self, values: np.ndarray) -> np.ndarray:
        return (values >= self._low) & (values <= self._high)

    def _shares(self, n_own_rows: int) -> np.ndarray:
        """For each column, the share of applicants who agree, apart from the rows in question."""
        others = (self._counts - n_own_rows) / self._n_rows
        return np.maximum(others, self._smooth_shares)

    def _shares_among(self, neighbours: np.ndarray) -> np.ndarray:
        """For each column, the share of these who agree. For an amount it is no less than the
        nearer half of them would give, if they were spread evenly."""
        if len(neighbours) == 0:
            return np.zeros(len(self._counts))
        shares, is_amount = self._agree(neighbours).mean(axis=0), self._low < self._high
        low, high = self._low[is_amount], self._high[is_amount]
        gaps = np.sort(np.abs(neighbours[:, is_amount] - (low + high) / 2), axis=0)
        reach = (high - low) / 2
        smooth = reach / np.maximum(gaps[len(gaps) // 2], reach) / 2
        shares[is_amount] = np.maximum(shares[is_amount], smooth)
        return shares


def _pool(agreements: list[_Agreement]) -> np.ndarray:
    """The applicants who agree on one of the rarest cells. Whoever agrees on most is among them."""
    rarest = sorted((each.rows for each in agreements if len(each.rows)), key=len)
    sizes = np.cumsum([len(rows) for rows in rarest[:_SEARCHED_COLUMNS]])
    searched = rarest[: max(2, int(np.count_nonzero(sizes <= _POOL_ROWS)))]
    pool = np.sort(np.concatenate([np.empty(0, np.int32), *searched]))
    return pool[np.diff(pool, prepend=-1) > 0]


def _with_gaps_last(values: np.ndarray, places: list[int]) -> np.ndarray:
    """A copy of these columns, with infinity for each gap."""
    columns = values.T.take(places, axis=0)
    columns[np.isnan(columns)] = np.inf
    return columns.T
