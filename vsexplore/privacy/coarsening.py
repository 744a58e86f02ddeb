"""Figures about the table that no one person moves visibly, and groups that are never a few."""

import numpy as np
import pandas as pd

from vsexplore.data.amounts import among
from vsexplore.data.encoding import Numeric
from vsexplore.privacy.people import ENOUGH_PEOPLE, People

POOLED = "(smaller groups)"
_SPREAD_DIGITS = 2


def usual_amounts(feature: Numeric, column: np.ndarray) -> np.ndarray:
    """A column's amounts, with the few at either end drawn in to the next. Those are counted as
    different amounts, since one person can have many rows."""
    amounts = column[~among(column, feature.codes)]
    distinct = np.unique(amounts)
    if len(distinct) < 3:
        return amounts
    few = min(ENOUGH_PEOPLE, max(1, len(distinct) // 10))
    low, high = distinct[few], distinct[-few - 1]
    # An amount that a crowd has, such as 0, stays as it is.
    crowded = np.quantile(amounts, [0.05, 0.95])
    return amounts.clip(min(low, crowded[0]), max(high, crowded[1]))


def public_spread(feature: Numeric, column: np.ndarray, scale: str) -> float:
    """The column's unit of distance, as the public page may state it."""
    amounts = usual_amounts(feature, column)
    if scale == "none" or len(amounts) == 0 or np.ptp(amounts) == 0:
        return 1.0
    return float(f"{np.ptp(amounts) if scale == 'minmax' else amounts.std():.{_SPREAD_DIGITS}g}")


def rounded_lies(
    people: People, before: pd.DataFrame, after: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The same lies, told on profiles that are nobody's: each true amount is a round and usual one,
    and each change keeps two digits."""
    encoding = people.population.encoding
    start, end = encoding.values(before), encoding.values(after)
    for place, feature in enumerate(encoding.features):
        usual = (
            usual_amounts(feature, people.values[:, place]) if isinstance(feature, Numeric) else ()
        )
        if not isinstance(feature, Numeric) or len(usual) == 0 or np.ptp(usual) == 0:
            continue
        grid = max(10 ** np.floor(np.log10(np.std(usual))), feature.whole)
        own, claimed = start[:, place].copy(), end[:, place].copy()
        was_amount, is_amount = (~among(x, feature.codes) for x in (own, claimed))
        rounded = grid * np.round(own.clip(np.min(usual), np.max(usual)) / grid)
        shifts = np.array([float(f"{shift:.2g}") for shift in claimed - own])
        start[:, place] = np.where(was_amount, rounded, own)
        end[:, place] = np.where(was_amount & is_amount, rounded + shifts, claimed)
    return encoding.rows(start), encoding.rows(end)


def pooled_groups(groups: pd.DataFrame, people: People) -> pd.DataFrame:
    """Groups of too few people are merged, with the next smallest if they are still too few."""

    def pooled(column: pd.Series) -> pd.Series:
        sizes = column.value_counts(ascending=True)
        few = [x for x in sizes.index if people.are_few(np.flatnonzero(column == x))]
        if people.are_few(np.flatnonzero(column.isin(few))):
            few += [x for x in sizes.index if x not in few][:1]
        merged = column.cat.add_categories(POOLED).mask(column.isin(few), POOLED)
        return merged.cat.remove_unused_categories()

    return pd.DataFrame({name: pooled(column) for name, column in groups.items()})
