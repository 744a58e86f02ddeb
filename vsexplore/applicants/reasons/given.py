"""The reasons that some rows are given, and the comparisons that applicants draw from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._rows import positions_among
from vsexplore.adapters.base import knock_outs_of, margins_from, score_alone
from vsexplore.adapters.points import PointsTable
from vsexplore.applicants.reasons.factors import Factors
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.applicants.reasons.reference import Reference
from vsexplore.applicants.reasons.stated import NO_REASON, ask_rule, read_columns
from vsexplore.binding.decisions import reason_columns
from vsexplore.binding.population import Population
from vsexplore.core import Comparisons, Evidence, Examples, Problem, ReasonsOf, Sampler, Traits
from vsexplore.errors import VsexploreError

_VALUES_AT_ONCE = 1 << 21
_ROWS_CHECKED = 30
# Shares of a typical score. Shortfalls that are closer tie, and a reason further out is wrong.
_TIE, _CLEARLY = 1e-9, 1e-5


@dataclass(frozen=True, eq=False)
class Reasoner:
    """A method of giving reasons, as it meets one model and table."""

    method: Reasons
    population: Population
    factors: Factors
    reference: Reference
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
        factors = Factors.of(population.encoding, knock_outs_of(population.model).names)
        reference = Reference.of(population, factors, method.reference)
        return cls(method, population, factors, reference, logged)

    def explain(self, rows: Examples, stated: pd.DataFrame | None = None) -> "GivenReasons":
        """The refused rows get their reasons, unless the columns `stated` hold them."""
        method, model = self.method, self.population.model
        named = np.full((len(rows), method.count), NO_REASON)
        if stated is not None:
            named = read_columns(stated, self.factors)
        is_told = ~rows.favourable | (named[:, 0] != NO_REASON)
        failed, by_score = knock_outs_of(model).excess(rows.rows) > 0, np.full(len(rows), -1.0)
        if (is_ruled := failed.any(axis=1)).any():
            by_score[is_ruled] = margins_from(score_alone(model), rows.rows[is_ruled])
        scores = self._shortfalls(rows, is_told & ~np.isnan(by_score))
        if stated is None and is_told.any():
            # A score that would have accepted is no reason for the refusal.
            refusing = np.where((by_score < 0)[:, None], scores, 0)
            of_score = self._reasons_of(rows[is_told], refusing[is_told])
            named[is_told] = _after_rules(failed[is_told], of_score)
            if not method.ordered:
                order = np.argsort(np.where(named == NO_REASON, np.inf, named), axis=1)
                named = np.take_along_axis(named, order, axis=1)
        return GivenReasons(self, rows.points, rows.rows.index, named, scores, failed)

    @property
    def typical_score(self) -> float:
        return self.reference.scale.typical if self.reference.scale else 1.0

    def _shortfalls(self, rows: Examples, is_told: np.ndarray) -> np.ndarray:
        """(rows, factors + 1). NaN where they are not known."""
        values, width = self.population.encoding.values(rows.rows), len(self.factors) + 1
        scores = np.full((len(values), width), np.nan)
        told = np.flatnonzero(is_told & self.population.can_be_asked)
        size = max(1, _VALUES_AT_ONCE // (width * values.shape[1]))
        for some in (told[first : first + size] for first in range(0, len(told), size)):
            scores[some] = self.reference.shortfalls(values[some])
        unscored = told[np.isnan(scores[told]).any(axis=1)]
        if self.method.rule is not None:
            scores[unscored] = np.nan  # The rule's reasons are then taken as they are stated.
        elif len(unscored):
            raise VsexploreError(
                f"The model has no score for rows {listing(rows.rows.index[unscored])} once a "
                "column takes its reference value. Give vs.Reasons another row as its reference, "
                "or your own rule."
            )
        return scores

    def _reasons_of(self, refused: Examples, scores: np.ndarray) -> np.ndarray:
        count, population = self.method.count, self.population
        if self.method.rule is not None:
            return ask_rule(self.method.rule, refused.rows, self.factors, count)
        if population.can_be_asked:
            largest = np.argsort(-scores[:, :-1], axis=1, kind="stable")[:, :count]
            floor = _TIE * self.typical_score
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


def _after_rules(failed: np.ndarray, named: np.ndarray) -> np.ndarray:
    """The same number of reasons for each row, with the knock-outs that it fails first."""
    named = named.copy()
    for row in np.flatnonzero(failed.any(axis=1)):
        both = dict.fromkeys([*np.flatnonzero(failed[row]), *named[row]])
        named[row] = [*both, *[NO_REASON] * named.shape[1]][: named.shape[1]]
    return named


@dataclass(frozen=True, eq=False)
class GivenReasons:
    reasoner: Reasoner
    points: np.ndarray  # (rows, dims)
    names: pd.Index
    named: np.ndarray  # (rows, count): factors, and then `NO_REASON`
    scores: np.ndarray
    """(rows, factors + 1): the real model's shortfalls, and last the row's own 0. They only
    serve to leave out ties, and whatever else is not so. NaN where they are not known."""
    failed: np.ndarray
    """(rows, knock-outs) bool: those that each row really fails."""
    may_be_stale: bool = False
    """They were published earlier, and today's model and reference do not bear them all out."""
    _by_row: dict[int, Comparisons | None] = field(default_factory=dict, init=False)

    def __getitem__(self, which: np.ndarray) -> "GivenReasons":
        parts = ("points", "names", "named", "scores", "failed")
        return replace(self, **{part: getattr(self, part)[which] for part in parts})

    @property
    def are_blank(self) -> np.ndarray:
        return self.named[:, 0] == NO_REASON

    @cached_property
    def hurdles(self) -> np.ndarray:
        """(rows, knock-outs + 1): what the reasons tell of each rule, and last of the score. It is
        -1 if the row fails that, 1 if it passes, and 0 if that is left open."""
        n_rules = self.reasoner.factors.n_rules
        fails = (self.named.clip(max=n_rules)[:, :, None] == np.arange(n_rules + 1)).any(axis=1)
        has_room = (self.named[:, -1] == NO_REASON) & ~self.are_blank
        return np.where(fails, -1, (fails[:, -1] | has_room)[:, None])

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
        told = np.flatnonzero(~self.are_blank)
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
        """For each row, whether a knock-out, or some factor's shortfall, is out of its place."""
        slack, untrue = _CLEARLY * self.reasoner.typical_score, self._misname_rules()
        for row, scores in enumerate(self.scores):
            named, ranks = self._ranks(row)
            is_behind = scores[named, None] < scores - slack
            untrue[row] |= (is_behind & (ranks[named, None] < ranks)).any()
            untrue[row] |= (scores[named] <= scores[-1]).any()
        return untrue

    def _misname_rules(self) -> np.ndarray:
        """For each row, whether it names a rule that it passes, or puts the score before one that
        it fails."""
        names_rule, names_score = self.hurdles[:, :-1] < 0, self.hurdles[:, -1:] < 0
        is_of_score = self.named >= self.reasoner.factors.n_rules
        is_late = (is_of_score.cumsum(axis=1) > 0) & ~is_of_score & (self.named != NO_REASON)
        is_wrong = np.where(names_rule, ~self.failed, self.failed & names_score)
        return is_wrong.any(axis=1) | (is_late.any(axis=1) & self._is_ordered)

    @property
    def _tie(self) -> float:
        return _TIE * self.reasoner.typical_score

    @property
    def _is_ordered(self) -> bool:
        return self.reasoner.method.ordered

    def _ranks(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The score's factors that are named; and ranks, of which a lower has no less shortfall."""
        listed, count = self.named[row][self.named[row] != NO_REASON], self.named.shape[1]
        named = listed[listed >= self.reasoner.factors.n_rules]
        ranks = np.full(self.scores.shape[1], count + 1)
        ranks[named] = np.arange(len(named)) * self._is_ordered
        # A short list says that no other factor falls short. A blank may only have been left out.
        none_fall_short = self.scores[row].max() <= self.scores[row, -1] + self._tie
        if len(listed) < count and (len(named) or (none_fall_short and not len(listed))):
            ranks[-1] = count
        return named, ranks

    def _comparisons(self, row: int) -> Comparisons | None:
        reasoner, scores, (named, ranks) = self.reasoner, self.scores[row], self._ranks(row)
        uppers = np.append(named, len(scores) - 1)
        if not (ranks[uppers, None] < ranks).any():
            return None
        reference = reasoner.reference
        points = np.where(reasoner.factors.axes, reference.point, self.points[row])
        is_distinct = np.append((points[:-1] != points[-1]).any(axis=1), True)
        is_possible = (is_distinct | (scores > self._tie))[named]
        must_be_shortfalls = reasoner.method.rule is None and not self.may_be_stale
        if must_be_shortfalls and not is_possible.all():
            label = reasoner.factors.labels[named[is_possible.argmin()]]
            raise VsexploreError(
                f"No model can give row {listing(self.names[[row]])} the reason {label!r}, as it "
                "has the reference's own value there. Correct the reason, or the reference."
            )
        is_untold = scores[uppers, None] <= scores + self._tie
        holds = (ranks[uppers, None] < ranks) & ~is_untold & is_distinct[uppers, None] & is_distinct
        upper, lower = np.nonzero(holds & ~(holds[:, uppers] @ holds))
        upper, names, terms = uppers[upper], (ReasonsOf(self.names[row]),) * len(lower), None
        if reference.terms is not None:
            weights = reference.terms.weights
            terms = replace(reference.terms, weights=weights[upper] - weights[lower])
        return Comparisons(points[upper], points[lower], names, terms)
