"""Columns that follow from others, worked out as the table works them out."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.data.amounts import among, decimals_of, rounding_error
from vsexplore.data.formulas import Columns, Formula
from vsexplore.errors import VsexploreError

_ORDINARY = 0
_FLOAT32_ERROR = 1e-6
_AS_WRITTEN, _GAPS_AS_ZERO = "as written", "gaps as zero"


@dataclass(frozen=True)
class Derivation:
    """A *case* is a combination of gaps and codes among the inputs, and of division by zero."""

    name: Hashable
    formula: Formula
    codes: Mapping[Hashable, tuple[float, ...]]
    """Of the numeric inputs and of the column itself, with NaN for a gap."""
    cases: Mapping[int, str | float] = field(default_factory=dict)
    """What the table does in each: one of the two ways to use the formula, or a fixed value."""
    decimals: int | None = None
    """To which the table rounds the result, if it does."""
    has_own_gaps: bool = False
    """Whether some rows have a gap or a code here that their inputs do not explain."""

    def __call__(self, columns: Columns) -> np.ndarray:
        """Infinite where neither the formula nor the table says what the value is."""
        cases, ways = self._ways(columns)
        is_gap_allowed = np.isnan(self.codes[self.name]).any()
        values = np.full(len(cases), np.nan if is_gap_allowed else np.inf)
        for case in pd.unique(cases):
            rows, way = cases == case, self.cases.get(case, _AS_WRITTEN if not case else None)
            if isinstance(way, str):
                found = np.where(np.isfinite(ways[way][rows]), ways[way][rows], values[rows])
                values[rows] = found if self.decimals is None else found.round(self.decimals)
            elif way is not None:
                values[rows] = way
        return values

    def own_gaps(self, columns: Columns) -> np.ndarray:
        """The rows with a gap or a code that their inputs do not explain. A lie leaves it there."""
        own = columns[self.name]
        return among(own, self.codes[self.name]) & ~_close(own, self(columns), 0)

    def fitted(self, columns: Columns, labels: pd.Index) -> "Derivation":
        """Learns the table's habits, and refuses a formula with which any row disagrees."""
        own, (cases, ways) = columns[self.name], self._ways(columns)
        is_amount = ~among(own, self.codes[self.name])
        ordinary = is_amount & (cases == _ORDINARY)
        is_exact = _close(own, ways[_AS_WRITTEN], 0)[ordinary].all()
        slack = self._slack_of_inputs(columns) + rounding_error(own[is_amount])
        habits: dict[int, str | float] = {}
        for case in pd.unique(cases[cases != _ORDINARY]):
            rows = cases == case
            commonest = float(pd.Series(own[rows]).mode(dropna=False).iloc[0])
            agreeing: dict[str | float, int] = {
                commonest: int(_close(own[rows], commonest, 0).sum()),
                **{
                    way: int((_close(own, found, slack) & is_amount)[rows].sum())
                    for way, found in ways.items()
                },
            }
            habits[int(case)] = max(agreeing, key=lambda way: agreeing[way])
        decimals = None if is_exact else decimals_of(own[ordinary])
        found = replace(self, cases=habits)(columns)
        if (wrong := is_amount & ~_close(own, found, slack)).any():
            first = wrong.argmax()
            raise VsexploreError(
                f"{self.formula.title} disagrees with {wrong.sum():,} of the table's "
                f"{len(own):,} rows, by more than their rounding: {listing(labels[wrong])}. The "
                f"first has {own[first]:,.7g}, where it gives {found[first]:,.7g}. Correct the "
                "formula or those rows."
            )
        fitted = replace(self, cases=habits, decimals=decimals)
        return replace(fitted, has_own_gaps=bool(fitted.own_gaps(columns).any()))

    def _ways(self, columns: Columns) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each row's case, and its value by each way to use the formula."""
        written = self.formula.amounts(columns)
        cases, zeroed = np.zeros(len(written), dtype=np.int64), dict(columns)
        for name in self.formula.inputs:
            for code in self.codes.get(name, ()):
                has_code = among(columns[name], [code])
                cases, zeroed[name] = 3 * cases + has_code, np.where(has_code, 0, zeroed[name])
        as_zero = self.formula.amounts(zeroed) if cases.any() else written
        undefined = np.select([as_zero == np.inf, as_zero == -np.inf, np.isnan(as_zero)], [1, 2, 3])
        return 4 * cases + undefined, {_AS_WRITTEN: written, _GAPS_AS_ZERO: as_zero}

    def _slack_of_inputs(self, columns: Columns) -> np.ndarray:
        """The column may have been worked out before its inputs were rounded."""
        before = self._ways(columns)[1][_GAPS_AS_ZERO]
        slack = np.zeros(len(before))
        for name in set(self.formula.inputs) & set(self.codes):
            is_amount = ~among(columns[name], self.codes[name])
            error = rounding_error(columns[name][is_amount], unless_few=True)
            moved = [{**columns, name: columns[name] + x * is_amount} for x in (-error, error)]
            with np.errstate(invalid="ignore"):
                shifts = np.abs([self._ways(x)[1][_GAPS_AS_ZERO] - before for x in moved])
            slack += np.where(np.isfinite(shifts), shifts, 0).max(axis=0)
        return slack


def _close(own: np.ndarray, found: np.ndarray | float, slack: np.ndarray | float) -> np.ndarray:
    near = np.abs(own - found) <= slack + _FLOAT32_ERROR * np.abs(own)
    return near | (np.isnan(own) & np.isnan(found))


def in_order(formulas: Mapping[Hashable, Formula]) -> list[Hashable]:
    """The derived columns, each after those that it depends on."""
    try:
        order = TopologicalSorter({name: each.inputs for name, each in formulas.items()})
        return [name for name in order.static_order() if name in formulas]
    except CycleError as error:
        raise VsexploreError(
            f"The derived columns {listing(error.args[1][1:])} depend on themselves. Each must "
            "follow from columns that applicants state."
        ) from error


def with_inputs(names: Sequence[Hashable], formulas: Mapping[Hashable, Formula]) -> set[Hashable]:
    """These columns, and all from which they follow."""
    needed = set(names)
    for name in reversed(in_order(formulas)):
        needed |= set(formulas[name].inputs if name in needed else ())
    return needed
