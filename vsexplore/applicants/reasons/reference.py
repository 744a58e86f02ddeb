"""The reference, below which a factor falls short."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from vsexplore._checks import listing
from vsexplore._rows import distinct_rows
from vsexplore.adapters.base import margins_from, score_alone
from vsexplore.adapters.wrapping.odds import SATURATED
from vsexplore.applicants.reasons.factors import Factors, column_sets
from vsexplore.applicants.reasons.scale import Scale
from vsexplore.binding.population import Population
from vsexplore.binding.respelling import respelled
from vsexplore.core import Examples, Terms
from vsexplore.data.encoding import Encoding, Numeric, category_key
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import require_columns

_JUST_PASSING = 0.1  # of those who pass
_MOST_AVERAGED = 20_000
_MOST_TERMS = 16


@dataclass(frozen=True, eq=False)
class Reference:
    """Where the score is a sum, it is each factor's average points. Otherwise it is one profile."""

    factors: Factors
    point: np.ndarray
    """(dims,): the profile's, or the mean of the people's points."""
    scale: Scale | None
    """None for exported scores."""
    profile: np.ndarray | None = None
    averages: np.ndarray | None = None
    """(factors + 1,): how far each factor's average points are above those of the scale's base."""
    terms: Terms | None = None
    """For each factor, and last for none: from the score at its mean point to its mean score."""

    @classmethod
    def of(
        cls, population: Population, factors: Factors, reference: str | Mapping[Hashable, Any]
    ) -> "Reference":
        model, encoding, table = (
            score_alone(population.model),
            population.encoding,
            population.table,
        )
        if model is not population.model:
            table = replace(table, margins=margins_from(model, table.rows))
            table = table[~np.isnan(table.margins)]
        everyone = _at_most(table)
        scale = Scale.of(model, population, everyone, factors) if population.can_be_asked else None
        if isinstance(reference, str):
            people = _at_most(_just_passing(table)) if reference == "passing" else everyone
            if scale is not None and scale.is_sum:
                return cls._averaged(factors, scale, encoding, people)
            profile = _typical(encoding, people)
        else:
            profile = _given(population, reference)
        return cls(factors, encoding.encode(profile[None])[0], scale, profile)

    @classmethod
    def _averaged(
        cls, factors: Factors, scale: Scale, encoding: Encoding, people: Examples
    ) -> "Reference":
        values, mean = encoding.values(people.rows), people.points.mean(axis=0)
        base, averages = encoding.encode(scale.base[None]), np.zeros(len(factors) + 1)
        further, weights = [base[:0]], [np.empty((1, 0))] * len(averages)
        for factor in range(factors.n_rules, len(factors)):
            axes = factors.axes[factor]
            first, kinds = distinct_rows(np.ascontiguousarray(people.points[:, axes]))
            tried = np.where(factors.members[factor], values[first], scale.base)
            scores = scale.score(np.vstack([tried, scale.base]))
            points, shares = scores[:-1] - scores[-1], np.bincount(kinds) / len(kinds)
            averages[factor] = points @ shares
            options = people.points[first][:, axes]
            if not _is_a_line(options, points):
                chosen, shares = _few(options[:, 0], points, shares)
                further += [encoding.encode(tried[chosen]), np.where(axes, mean, base)]
                weights[factor] = np.append(shares, -1)[None]
        terms = Terms(np.vstack(further), sparse.csr_array(sparse.block_diag(weights)))
        return cls(factors, mean, scale, None, averages, terms if len(terms.points) else None)

    def shortfalls(self, values: np.ndarray) -> np.ndarray:
        """(rows, factors + 1): each factor's, and last a 0."""
        assert self.scale is not None
        if self.scale.is_sum:
            return self._from_the_base(values)
        assert self.profile is not None
        scores = self._scores(self.factors.altered(values, self.profile))
        found = scores - scores[:, -1:]
        if self.scale.saturates and (is_flat := scores[:, -1] <= -SATURATED).any():
            found[is_flat] = self._from_the_base(values[is_flat])
        return found

    def _from_the_base(self, values: np.ndarray) -> np.ndarray:
        """The shortfalls, with each factor's points measured while the others are the base's."""

        def points(rows: np.ndarray) -> np.ndarray:
            assert self.scale is not None
            scores = self._scores(self.factors.altered(self.scale.base, rows))
            return scores - scores[:, -1:]

        wanted = self.averages if self.profile is None else points(self.profile[None])
        return wanted - points(values)

    def _scores(self, profiles: np.ndarray) -> np.ndarray:
        assert self.scale is not None
        return self.scale.score(profiles.reshape(-1, profiles.shape[2])).reshape(profiles.shape[:2])


def _just_passing(table: Examples) -> Examples:
    if not table.favourable.any():
        raise VsexploreError("Nobody in the table passes. Use reference='all', or give a row.")
    highest = np.quantile(table.margins[table.favourable], _JUST_PASSING, method="higher")
    return table[table.favourable & (table.margins <= highest)]


def _at_most(people: Examples) -> Examples:
    """The seed is fixed, as the reference is a fact about the table."""
    return people[np.sort(np.random.default_rng(0).permutation(len(people))[:_MOST_AVERAGED])]


def _is_a_line(options: np.ndarray, points: np.ndarray) -> bool:
    """Whether points go linearly with many values of one amount, so that its mean has theirs."""
    if options.shape[1] > 1 or len(points) <= _MOST_TERMS:
        return False
    return bool(np.ptp(points) == 0 or abs(np.corrcoef(options[:, 0], points)[0, 1]) > 1 - 1e-9)


def _few(amounts: np.ndarray, points: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, ...]:
    """A few of a factor's values, with shares under which their average points stay the same."""
    if len(points) <= _MOST_TERMS:
        return np.arange(len(points)), shares
    order, quantiles = np.lexsort((amounts, points)), (np.arange(_MOST_TERMS) + 0.5) / _MOST_TERMS
    chosen = order[np.searchsorted(shares[order].cumsum(), quantiles)]
    # The best or the worst value makes up what the quantiles miss.
    missed = points @ shares - points[chosen].mean()
    extreme = order[-1 if missed > 0 else 0]
    share = np.clip(missed / (points[extreme] - points[chosen].mean() or np.inf), 0, 1)
    return np.append(chosen, extreme), np.append([(1 - share) / _MOST_TERMS] * _MOST_TERMS, share)


def _typical(encoding: Encoding, people: Examples) -> np.ndarray:
    """(features,): each column's mean amount, or its commonest category."""
    values = encoding.values(people.rows)
    profile = values[0].copy()
    for names in column_sets(encoding):
        places = [encoding.places[name] for name in names]
        feature, column = encoding.features[places[0]], values[:, places[0]]
        if (
            isinstance(feature, Numeric)
            and len(places) == 1
            and len(amounts := feature.amounts_in(column))
        ):
            profile[places] = _nearest_amount(feature, amounts.mean())
        else:
            blocks = [people.points[:, encoding.blocks[name]] for name in names]
            first, kinds = distinct_rows(np.hstack(blocks))
            profile[places] = values[first[np.bincount(kinds).argmax()], places]
    return profile


def _nearest_amount(feature: Numeric, amount: float) -> float:
    if feature.allowed:
        return min(feature.allowed, key=lambda allowed: abs(allowed - amount))
    return round(amount) if feature.whole else amount


def _given(population: Population, reference: Mapping[Hashable, Any]) -> np.ndarray:
    encoding, table = population.encoding, population.table.rows
    read = [name for names in column_sets(encoding) for name in names]
    row = pd.DataFrame([reference])
    row = row[require_columns(row, read, "The model", "the reference")].set_axis(read, axis=1)
    row, profile = respelled(row, table, "the reference"), encoding.values(table.iloc[:1])[0]
    for name in read:
        feature, value = encoding.features[encoding.places[name]], row[name].iloc[0]
        if isinstance(feature, Numeric):
            is_known = not pd.isna(value) or bool(np.isnan(feature.codes).any())
        else:
            is_known = category_key(value) in map(category_key, feature.categories)
        if not is_known:
            raise VsexploreError(
                f"The reference has {listing([value])} for {name!r}, which no row of the table "
                "has. Give it a value that occurs."
            )
        profile[encoding.places[name]] = feature.values(row[name])[0]
    return profile
