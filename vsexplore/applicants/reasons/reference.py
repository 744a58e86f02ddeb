"""The reference profile, below which a column falls short."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from vsexplore._checks import listing
from vsexplore._rows import distinct_rows
from vsexplore.adapters.wrapping.wrapped import Wrapped
from vsexplore.applicants.reasons.factors import column_sets
from vsexplore.binding.population import Population
from vsexplore.binding.respelling import respelled
from vsexplore.core import Examples
from vsexplore.data.encoding import Numeric, category_key
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import require_columns

Score = Callable[[np.ndarray], np.ndarray]

_JUST_PASSING = 0.1  # of the accepted
_MOST_AVERAGED = 20_000
_TRIED_FOR_SUMS = 50
_MOST_BINS = 12


def reference_profile(
    population: Population, reference: str | Mapping[Hashable, Any]
) -> np.ndarray:
    """(features,), as `Encoding.values` has them.

    Where the score is a sum over the columns, each takes the value whose points are nearest the
    average. Otherwise it takes its mean amount, or its commonest category.
    """
    if not isinstance(reference, str):
        return _given(population, reference)
    encoding, people = population.encoding, _averaged_over(population, reference)
    values = encoding.values(people.rows)
    base = values[np.abs(people.margins).argmin()]  # there a probability is far from 0 and 1
    score, profile = _additive_score(population, values, base), base.copy()
    for names in column_sets(encoding):
        places = [encoding.places[name] for name in names]
        first, kinds = distinct_rows(
            np.hstack([people.points[:, encoding.blocks[x]] for x in names])
        )
        options, counts = values[first][:, places], np.bincount(kinds)
        feature = encoding.features[places[0]]
        is_amount = np.zeros(len(options), dtype=bool)
        if isinstance(feature, Numeric) and len(places) == 1:
            is_amount[:] = ~feature.flags(options[:, 0]).any(axis=1)
        if score is None and is_amount.any():
            assert isinstance(feature, Numeric)
            mean = np.average(options[is_amount, 0], weights=counts[is_amount])
            profile[places] = _nearest_amount(feature, mean)
        elif score is None:
            profile[places] = options[counts.argmax()]
        else:
            tried = np.tile(base, (len(options), 1))
            tried[:, places] = options
            points = score(tried)
            is_smooth = population.is_linear or _is_a_slope(
                options[is_amount, 0], points[is_amount]
            )
            on_a_line = is_amount & is_smooth
            profile[places] = _with_average_points(options, points, counts, on_a_line)
    return profile


def _averaged_over(population: Population, reference: str) -> Examples:
    people = population.table
    if reference == "passing":
        if not people.favourable.any():
            raise VsexploreError("Nobody in the table passes. Use reference='all', or give a row.")
        highest = np.quantile(people.margins[people.favourable], _JUST_PASSING, method="higher")
        people = people[people.favourable & (people.margins <= highest)]
    # The seed is fixed, as the reference is a fact about the table.
    return people[np.sort(np.random.default_rng(0).permutation(len(people))[:_MOST_AVERAGED])]


def _additive_score(population: Population, values: np.ndarray, base: np.ndarray) -> Score | None:
    """The margin or the log-odds, if that is a sum of one term for each set of columns."""
    model, encoding = population.model, population.encoding
    if not population.can_be_asked:
        return None
    scores: list[Score] = [population.margins_at]
    if isinstance(model, Wrapped):
        level = model.required_probability
        scores.append(lambda at: logit((population.margins_at(at) + level).clip(1e-15, 1 - 1e-15)))
    some = values[:: -(-len(values) // _TRIED_FOR_SUMS)]
    sets = np.array([[x in names for x in encoding.columns] for names in column_sets(encoding)])
    alone = np.where(sets[:, None], some, base).reshape(-1, len(base))
    for score in scores:
        origin = score(base[None])
        whole, parts = score(some) - origin, (score(alone) - origin).reshape(len(sets), -1)
        # A few probabilities may be too near 0 or 1 to give their log-odds.
        if np.quantile(np.abs(parts.sum(axis=0) - whole), 0.9) < 1e-4 * np.abs(whole).mean():
            return score
    return None


def _nearest_amount(feature: Numeric, amount: float) -> float:
    if feature.allowed:
        return min(feature.allowed, key=lambda allowed: abs(allowed - amount))
    return round(amount) if feature.whole else amount


def _is_a_slope(amounts: np.ndarray, points: np.ndarray) -> bool:
    """Whether points always rise or always fall, over more amounts than a scorecard has bins."""
    steps = np.sign(np.diff(points[np.argsort(amounts)]))
    return len(steps) > _MOST_BINS and abs(steps.sum()) == len(steps)


def _with_average_points(
    options: np.ndarray, points: np.ndarray, counts: np.ndarray, on_a_line: np.ndarray
) -> np.ndarray:
    """Between the options that are `on_a_line`, some amount may have exactly the average."""
    average = np.average(points, weights=counts)
    if on_a_line.any() and points[on_a_line].min() < average < points[on_a_line].max():
        order = np.flatnonzero(on_a_line)[np.argsort(points[on_a_line])]
        return np.interp([average], points[order], options[order, 0])
    gaps = np.abs(points - average)
    nearest = np.flatnonzero(np.abs(points - points[gaps.argmin()]) <= 1e-9 * gaps.max())
    # The middle of a bin, since its edge would tell applicants where the bin ends.
    return options[nearest[np.argsort(options[nearest, 0])[(len(nearest) - 1) // 2]]]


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
