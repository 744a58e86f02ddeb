"""Blending a few applicants into one profile that could be a real application.

A value's *state* is whether it is an amount, a gap, a code or, where that matters, zero. States
go together: whoever has a delinquency has its date. So a blend first settles on a state for each
column, and then averages the applicants who are in that state.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from decimal import Decimal

import numpy as np

from vsexplore._runtime import over_columns
from vsexplore.data.amounts import FEW_VALUES, among, decimals_of
from vsexplore.data.codes import codes_among_counts
from vsexplore.data.encoding import Categorical, Encoding, Numeric
from vsexplore.errors import VsexploreError

_AMOUNT, _ZERO = 0, 1  # and then one state for each code
_RARE_SHARE = 0.02
_RARER_THAN_CHANCE = 4
_TELLING_ROWS = 5
_ROWS_A_VALUE = 10  # in a shorter table, few values are no sign that others cannot exist
_WRITTEN_DECIMALS, _FIRST_AMOUNTS = 2, 1000
_FIGURES_A_SPREAD = 30
_DRAWN_IN = 5
_ROWS_AT_ONCE = 10_000
_LEAST_AVERAGED = 4
_NEARBY = sorted(range(-8, 9), key=abs)


class _Categories:
    def __init__(self, feature: Categorical) -> None:
        self.codes = np.flatnonzero(feature.categories.isna()).tolist()
        self.zero, self.zero_matters = 0.0, False

    def typical(self, values: np.ndarray) -> float:
        return float(values[_commonest(values)])


class _Amounts:
    def __init__(self, feature: Numeric, real: np.ndarray, multiple: float | None) -> None:
        distinct, counts = np.unique(feature.amounts_in(real), return_counts=True)
        likely = [] if feature.special == {} else codes_among_counts(distinct, counts)
        self.codes = list(dict.fromkeys([*feature.codes, *(feature.special or ()), *likely]))
        self._name, is_amount = feature.name, ~among(distinct, self.codes)
        self._limits = feature.limits if feature.has_stated_limits else (-np.inf, np.inf)
        distinct, counts = distinct[is_amount], counts[is_amount]
        # "None" can also be the top of a scale, as in 100% of payments on time.
        is_topped = len(counts) > 2 and counts[-1] > max(counts[:-1].max(), counts.sum() / 10)
        self.zero = float(distinct[-1]) if is_topped else 0.0
        self.zero_matters = self.zero in distinct
        has_few = len(distinct) <= min(FEW_VALUES, counts.sum() / _ROWS_A_VALUE)
        seen = distinct.tolist() if has_few and not multiple else ()
        self._allowed = list(feature.allowed or seen)
        own = _human_multiple(distinct, feature.step)
        self._multiples = [own] if multiple is None else [multiple, *[1.0] * feature.whole]

    def typical(self, values: np.ndarray) -> float:
        """The mean, once a fifth at each end is drawn in, so that no one person's amount shows."""
        few = min(-(-len(values) // _DRAWN_IN), (len(values) - 2) // 2) if len(values) > 1 else 0
        ascending = sorted(values.tolist())
        low, high = ascending[few], ascending[-few - 1]
        drawn_in = [*[low] * few, *ascending[few : len(values) - few], *[high] * few]
        return self.rounded(low if low == high else sum(drawn_in) / len(drawn_in))

    def rounded(self, amount: float) -> float:
        """The nearest figure that may be published."""
        amount = float(min(max(amount, self._limits[0]), self._limits[1]))
        nearest = self._on_grid(amount, 0)
        if not self._allowed and self._fits(nearest) and nearest != self.zero:
            return nearest
        nearby = self._allowed or [self._on_grid(amount, shift) for shift in _NEARBY]
        if not (fit := list(filter(self._fits, nearby))):
            raise VsexploreError(
                f"No multiple of {self._multiples[0]:g} is within the limits of {self._name!r} "
                "and off its codes. Give it a finer rounding."
            )
        return min(
            fit, key=lambda x: (self.zero_matters and x == self.zero != amount, abs(x - amount))
        )

    def allows(self, amounts: np.ndarray) -> np.ndarray:
        """Of a derived column, which cannot be moved to fit."""
        within = (self._limits[0] <= amounts) & (amounts <= self._limits[1])
        return within & np.isin(amounts, self._allowed) if self._allowed else within

    def _fits(self, amount: float) -> bool:
        return self._limits[0] <= amount <= self._limits[1] and amount not in self.codes

    def _on_grid(self, amount: float, shift: int) -> float:
        for multiple in self._multiples:  # in decimal, so that three tenths is 0.3
            if abs(amount) < multiple * 1e17:  # anything finer changes no digit
                amount = float((round(amount / multiple) + shift) * Decimal(str(multiple)))
                shift = 0
        return amount


def _human_multiple(distinct: np.ndarray, step: float) -> float:
    """As these amounts are written, unless that is finer than a person would write them."""
    # Where a few of the amounts have too many decimals, there is no need to look at millions.
    decimals = None if decimals_of(distinct[:_FIRST_AMOUNTS]) is None else decimals_of(distinct)
    if decimals is None or decimals > _WRITTEN_DECIMALS:
        spread = float(np.subtract(*np.quantile(distinct, [0.75, 0.25])))
        enough = int(np.ceil(-np.log10(min(spread or step, step) / _FIGURES_A_SPREAD)))
        decimals = enough if decimals is None else min(decimals, enough)
    return float(f"1e-{max(decimals, 0)}")


class Blender:
    """`real` is the table's values, and `rounding` the multiples that the user states."""

    def __init__(
        self, encoding: Encoding, real: np.ndarray, rounding: Mapping[Hashable, float]
    ) -> None:
        self._encoding = encoding

        def column_at(place: int) -> _Amounts | _Categories:
            if isinstance(feature := encoding.features[place], Numeric):
                return _Amounts(feature, real[:, place], rounding.get(feature.name))
            return _Categories(feature)

        self._columns = over_columns(column_at, range(real.shape[1]), len(real))
        self._dummies = [[encoding.places[x] for x in group.names] for group in encoding.dummies]
        self._derived = [encoding.places[name] for name in encoding.formulas]
        sizes = np.array([2 + len(column.codes) for column in self._columns])
        self._firsts = np.cumsum(sizes) - sizes
        # Zero stays a state of its own only where it rules out a state of another column.
        is_rare = self._rare_pairings(_states(real, self._marked_values()), sizes, _TELLING_ROWS)
        for column, first in zip(self._columns, self._firsts, strict=True):
            column.zero_matters &= bool(is_rare[[first + _AMOUNT, first + _ZERO]].any())
        self._marked = self._marked_values()
        self._real, self._real_states = real, _states(real, self._marked)
        self._is_rare = self._rare_pairings(self._real_states, sizes, 0)
        self._is_numeric = np.array([isinstance(column, _Amounts) for column in self._columns])

    def blend(self, rows: np.ndarray) -> np.ndarray | None:
        """The profile of the table's rows at these positions, the nearest first, before its
        derived columns are worked out. None if they make no plausible one."""
        members, states = self._real[rows], self._real_states[rows]
        for pattern in self._patterns(states):
            profile = np.empty(members.shape[1])
            for place, column in enumerate(self._columns):
                values = members[states[:, place] == pattern[place], place]
                is_blended = pattern[place] == _AMOUNT and place not in self._derived
                profile[place] = column.typical(values) if is_blended else values[0]
            for places in self._dummies:
                category = members[:, places] @ np.arange(1, len(places) + 1)
                profile[places] = members[_commonest(category), places]
            if self._is_plausible(_states(profile[None], self._marked)[0]):
                return profile
        return None

    def finish(self, profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The profiles with their derived columns, and whether each keeps to every rule."""
        profiles, obeys = self._encoding.worked_out(profiles)
        for place in self._derived:
            column, own = self._columns[place], profiles[:, place]
            assert isinstance(column, _Amounts)
            is_amount = ~among(own, column.codes)
            obeys &= ~is_amount | column.allows(own)
            own[is_amount] = [column.rounded(amount) for amount in own[is_amount]]
        return profiles, obeys & self._encoding.is_valid(profiles)

    def _marked_values(self) -> np.ndarray:
        """(states, columns): the value that stands for each state from `_ZERO` on. Infinity fills
        the places of those that a column lacks."""
        marked = np.full((1 + max(len(x.codes) for x in self._columns), len(self._columns)), np.inf)
        for place, column in enumerate(self._columns):
            if place not in self._derived:
                zero = column.zero if column.zero_matters else np.inf
                marked[: 1 + len(column.codes), place] = [zero, *column.codes]
        return marked

    def _rare_pairings(self, states: np.ndarray, sizes: np.ndarray, least: int) -> np.ndarray:
        """(states, states): two that few rows have together, and far fewer than chance gives.
        Chance must give at `least` so many."""
        owner = np.arange(len(sizes)).repeat(sizes)
        own_state, together = np.arange(len(owner)) - self._firsts[owner], np.zeros((1, 1))
        for first in range(0, len(states), _ROWS_AT_ONCE):
            ones = (states[first : first + _ROWS_AT_ONCE, owner] == own_state).astype(np.float32)
            together = together + ones.T @ ones
        by_chance = np.outer(*[together.diagonal()] * 2) / len(states)
        is_rare = together < np.minimum(_RARE_SHARE * len(states), by_chance / _RARER_THAN_CHANCE)
        return is_rare & (by_chance >= least) & (owner[:, None] != owner)

    def _is_plausible(self, pattern: np.ndarray) -> bool:
        states = self._firsts + pattern
        return not self._is_rare[states[:, None], states].any()

    def _patterns(self, states: np.ndarray) -> Iterator[np.ndarray]:
        """Each column's commonest state; then the members' own states, the most like that first.
        An amount that hardly any members have would be their own, so it is never chosen."""
        n_amounts = (states == _AMOUNT).sum(axis=0)
        is_lone = self._is_numeric & (n_amounts < min(_LEAST_AVERAGED, len(states)))
        open_ = [
            own[own != _AMOUNT] if lone else own
            for own, lone in zip(states.T, is_lone, strict=True)
        ]
        usual = np.array([own[_commonest(own)] for own in open_])
        own = np.where(is_lone & (states == _AMOUNT), usual, states)
        ranked = own[np.argsort((own != usual).sum(axis=1), kind="stable")]
        return filter(self._is_plausible, [usual, *ranked])


def _states(values: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The state of each of these values (rows, columns), given `Blender._marked_values`."""
    states = np.full_like(values, _AMOUNT, dtype=np.int16)
    are_gaps = np.isnan(values)
    for state, own in enumerate(marked, _ZERO):
        states[(values == own) | (are_gaps & np.isnan(own))] = state
    return states


def _commonest(values: np.ndarray) -> int:
    """The position of a commonest value. Ties go to the first."""
    listed = values.tolist()
    counts = Counter(listed)
    return listed.index(max(counts, key=counts.__getitem__))
