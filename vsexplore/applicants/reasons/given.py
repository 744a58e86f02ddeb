"""The reasons that some rows are given, and the comparisons that applicants draw from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._rows import positions_among
from vsexplore.adapters.points import PointsTable
from vsexplore.applicants.reasons.factors import Factors
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.applicants.reasons.reference import reference_profile
from vsexplore.applicants.reasons.stated import NO_REASON, ask_rule, read_columns
from vsexplore.binding.decisions import margins_of, reason_columns
from vsexplore.binding.population import Population
from vsexplore.core import Comparisons, Evidence, Examples, Problem, ReasonsOf, Sampler, Traits
from vsexplore.data.features import differs
from vsexplore.errors import VsexploreError

_VALUES_AT_ONCE = 1 << 21
_ROWS_CHECKED = 30
# Shares of a typical margin. Scores that are closer tie, and a reason that is further out is wrong.
_TIE, _CLEARLY = 1e-11, 1e-5


@dataclass(frozen=True, eq=False)
class Reasoner:
    """A method of giving reasons, as it meets one model and table."""

    method: Reasons
    population: Population
    factors: Factors
    reference: np.ndarray
    logged: pd.DataFrame | None
    """The table's own columns of reasons, which go with exported scores."""

    @classmethod
    def of(cls, method: Reasons, population: Population, logged: pd.DataFrame | None) -> "Reasoner":
        if taken := reason_columns(population.encoding.columns):
            raise VsexploreError(f"The feature {listing(taken)} has a reason's name. Rename it.")
        segment = population.model.segment if isinstance(population.model, PointsTable) else None
        if segment and method.rule is None and isinstance(method.reference, str):
            raise VsexploreError(
                f"The points table has a card for each {segment!r}, so a factor has no one average "
                "to fall short of. Study one segment's rows and applicants at a time, or give "
                "vs.Reasons your own rule or reference row."
            )
        factors, reference = Factors.of(population.encoding), method.reference
        return cls(method, population, factors, reference_profile(population, reference), logged)

    def explain(self, rows: Examples, stated: pd.DataFrame | None = None) -> "GivenReasons":
        """The refused rows get their reasons, unless the columns `stated` hold them."""
        method, values = self.method, self.population.encoding.values(rows.rows)
        named = np.full((len(rows), method.count), NO_REASON)
        if stated is not None:
            named = read_columns(stated, self.factors)
        is_told = ~rows.favourable | (named[:, 0] != NO_REASON)
        scores = self._scores(values, is_told, rows.rows.index)
        if stated is None and is_told.any():
            named[is_told] = self._reasons_of(rows[is_told], scores[is_told])
            if not method.ordered:
                order = np.argsort(np.where(named == NO_REASON, np.inf, named), axis=1)
                named = np.take_along_axis(named, order, axis=1)
        return GivenReasons(self, values, rows.rows.index, named, scores)

    @cached_property
    def typical_margin(self) -> float:
        sizes = np.abs(self.population.table.margins)
        return float(np.median(sizes[np.isfinite(sizes)])) if np.isfinite(sizes).any() else 1.0

    def _scores(self, values: np.ndarray, is_told: np.ndarray, names: pd.Index) -> np.ndarray:
        """(rows, factors + 1), of the altered profiles. NaN where they are not known."""
        population, width = self.population, len(self.factors) + 1
        scores, told = np.full((len(values), width), np.nan), np.flatnonzero(is_told)
        size = max(1, _VALUES_AT_ONCE // (width * values.shape[1]))
        for first in range(0, len(told) if population.can_be_asked else 0, size):
            some = told[first : first + size]
            profiles = self.factors.altered(values[some], self.reference).reshape(
                len(some) * width, -1
            )
            rows = population.typed_rows(profiles, population.encoding)
            rows, whose = rows.set_axis(names[some].repeat(width)), "the reasons' altered profiles"
            scores[some] = margins_of(population.model, rows, whose).reshape(-1, width)
        return scores

    def _reasons_of(self, refused: Examples, scores: np.ndarray) -> np.ndarray:
        count, population = self.method.count, self.population
        if self.method.rule is not None:
            return ask_rule(self.method.rule, refused.rows, self.factors, count)
        if population.can_be_asked:
            largest = np.argsort(-scores[:, :-1], axis=1, kind="stable")[:, :count]
            floor = scores[:, -1:] + _TIE * self.typical_margin
            named = np.where(
                np.take_along_axis(scores, largest, axis=1) > floor, largest, NO_REASON
            )
            return np.pad(named, [(0, 0), (0, count - named.shape[1])], constant_values=NO_REASON)
        places = positions_among(refused.points, population.table.points)
        if self.logged is None or self.logged.shape[1] < count or (places < 0).any():
            raise VsexploreError(
                "Reasons cannot be worked out from exported scores, so they must be supplied. Give "
                f"the table the columns reason_1 to reason_{count}, or give vs.Reasons a rule. "
                "Profiles, and other rows that are not the table's, need a rule or such columns."
            )
        return read_columns(self.logged.iloc[places, :count], self.factors)


@dataclass(frozen=True, eq=False)
class GivenReasons:
    reasoner: Reasoner
    values: np.ndarray  # (rows, features)
    names: pd.Index
    named: np.ndarray  # (rows, count): factors, and then `NO_REASON`
    scores: np.ndarray
    """(rows, factors + 1): the real model's, at each altered profile and then at the row itself.
    They only serve to leave out ties, and whatever else is not so. NaN where they are not known."""
    may_be_stale: bool = False
    """They were published earlier, and today's model and reference do not bear them all out."""
    _by_row: dict[int, Comparisons | None] = field(default_factory=dict, init=False)

    def __getitem__(self, which: np.ndarray) -> "GivenReasons":
        parts = (self.values[which], self.names[which], self.named[which], self.scores[which])
        return GivenReasons(self.reasoner, *parts, self.may_be_stale)

    def as_written(self) -> "GivenReasons":
        """The same reasons, taken at their word wherever today's model does not bear them out."""
        scores = np.where(self.are_untrue[:, None], np.nan, self.scores)
        return replace(self, scores=scores, may_be_stale=bool(self.are_untrue.any()))

    def columns(self) -> dict[str, np.ndarray]:
        """As readers see them."""
        labels = np.array([*self.reasoner.factors.labels, ""], dtype=object)
        return {f"reason_{n}": labels[column] for n, column in enumerate(self.named.T, 1)}

    def comparisons(self, rows: Iterable[int]) -> Comparisons | None:
        """Those of these rows, less any that follow from the others."""
        rows = list(rows)
        self._by_row.update(
            {row: self._comparisons(row) for row in rows if row not in self._by_row}
        )
        return Comparisons.joined(self._by_row[row] for row in rows)

    def check_possible(self, sampler: Sampler) -> None:
        """Where the real model does not bear them out, some model of the class must."""
        if not (self.are_untrue.any() and Traits.of(sampler).cheap):
            return
        told = np.flatnonzero(self.named[:, 0] != NO_REASON)
        some = self[told[np.argsort(~self.are_untrue[told], kind="stable")][:_ROWS_CHECKED]]
        as_stated = replace(some, scores=np.full_like(some.scores, np.nan))
        population, known = self.reasoner.population, as_stated.comparisons(range(len(some.named)))
        dims, stretch = population.encoding.dims, population.encoding.stretch
        evidence = Evidence(np.empty((0, dims)), np.empty(0, bool), comparisons=known)
        probes = np.empty((0, 2, dims))
        sampler.sample(
            Problem(evidence.stretched(stretch), population.model_class, probes, 0.01), 0
        )

    @cached_property
    def are_untrue(self) -> np.ndarray:
        """For each row, whether some factor's shortfall is clearly out of its place."""
        slack, untrue = _CLEARLY * self.reasoner.typical_margin, np.zeros(len(self.named), bool)
        for row, scores in enumerate(self.scores):
            named, ranks = self._ranks(row)
            is_behind = scores[named, None] < scores - slack
            untrue[row] = (is_behind & (ranks[named, None] < ranks)).any()
            untrue[row] |= (scores[named] <= scores[-1]).any()
        return untrue

    @property
    def _tie(self) -> float:
        return _TIE * self.reasoner.typical_margin

    @property
    def _is_ordered(self) -> bool:
        return self.reasoner.method.ordered

    def _ranks(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The factors named; and of all the profiles, a lower rank scores at least as high."""
        named, count = self.named[row][self.named[row] != NO_REASON], self.named.shape[1]
        ranks = np.full(self.scores.shape[1], count + 1)
        ranks[named] = np.arange(len(named)) * self._is_ordered
        # A short list says that no other factor falls short. A blank may only have been left out.
        none_fall_short = self.scores[row].max() <= self.scores[row, -1] + self._tie
        if len(named) < count and (len(named) or none_fall_short):
            ranks[-1] = count
        return named, ranks

    def _comparisons(self, row: int) -> Comparisons | None:
        reasoner, scores, (named, ranks) = self.reasoner, self.scores[row], self._ranks(row)
        uppers = np.append(named, len(scores) - 1)
        if not (ranks[uppers, None] < ranks).any():
            return None
        profiles = reasoner.factors.altered(self.values[[row]], reasoner.reference)[0]
        is_distinct = np.append(differs(profiles[:-1], profiles[-1]).any(axis=1), True)
        must_be_shortfalls = reasoner.method.rule is None and not self.may_be_stale
        if must_be_shortfalls and not is_distinct[named].all():
            label = reasoner.factors.labels[named[is_distinct[named].argmin()]]
            raise VsexploreError(
                f"No model can give row {listing(self.names[[row]])} the reason {label!r}, as it "
                "has the reference's own value there. Correct the reason, or the reference."
            )
        is_untold = scores[uppers, None] <= scores + self._tie
        holds = (ranks[uppers, None] < ranks) & ~is_untold & is_distinct[uppers, None] & is_distinct
        upper, lower = np.nonzero(holds & ~(holds[:, uppers] @ holds))
        points, owner = reasoner.population.encoding.encode(profiles), self.names[row]
        return Comparisons(points[uppers[upper]], points[lower], (ReasonsOf(owner),) * len(lower))
