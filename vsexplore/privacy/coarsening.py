"""Figures about the table that no one person moves visibly, and groups that are never a few."""

import numpy as np
import pandas as pd

from vsexplore.data.amounts import among
from vsexplore.data.encoding import Numeric
from vsexplore.privacy.people import ENOUGH_PEOPLE, People

POOLED = "(smaller groups)"
_SPREAD_DIGITS = 2


def usual_amounts(feature: Numeric, column: np.ndarray) -> np.ndarray:
    """A column's amounts in order, with the few at either end drawn in to the next. They are
    counted by rows, and then as different amounts, since one person can have many rows."""
    amounts = feature.amounts_in(column)
    if len(amounts) < 3:
        return amounts[:0]
    amounts, few = np.sort(amounts), _few_of(len(amounts))
    distinct = amounts[np.append(True, amounts[1:] > amounts[:-1])]
    amounts = amounts.clip(amounts[few], amounts[-few - 1])
    if len(distinct) < 3:
        return amounts
    few = _few_of(len(distinct))
    low, high = distinct[few], distinct[-few - 1]
    # An amount that a crowd has, such as 0, stays as it is.
    crowded = np.quantile(amounts, [0.05, 0.95])
    return amounts.clip(min(low, crowded[0]), max(high, crowded[1]))


def _few_of(count: int) -> int:
    return min(ENOUGH_PEOPLE, max(1, count // 10))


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
    each category is a shared one, and each change keeps two digits."""
    encoding = people.population.encoding
    start, end = encoding.values(before), encoding.values(after)
    for place, feature in enumerate(encoding.features):
        if feature.width == 0:
            continue
        if not isinstance(feature, Numeric):
            for side in (start, end):
                side[:, place] = _shared(side[:, place], people.values[:, place], people)
            continue
        usual = usual_amounts(feature, people.values[:, place])
        own, claimed = start[:, place].copy(), end[:, place].copy()
        was_amount, is_amount = (~among(x, feature.codes) for x in (own, claimed))
        start[was_amount, place] = round_amounts(own[was_amount], usual, feature)
        end[is_amount, place] = round_amounts(claimed[is_amount], usual, feature)
        moved = was_amount & is_amount
        shifts = [float(f"{shift:.2g}") for shift in (claimed - own)[moved]]
        end[moved, place] = start[moved, place] + shifts
    return encoding.rows(start), encoding.rows(end)


def _shared(categories: np.ndarray, column: np.ndarray, people: People) -> np.ndarray:
    """These categories, with the commonest in place of any that few people have."""
    rare = [x for x in np.unique(categories) if people.are_few(np.flatnonzero(column == x))]
    return np.where(np.isin(categories, rare), np.bincount(column.astype(int)).argmax(), categories)


def round_amounts(amounts: np.ndarray, usual: np.ndarray, feature: Numeric) -> np.ndarray:
    """Round amounts near these, within the usual ones. They go by the spread's first digit."""
    low, high = (usual.min(), usual.max()) if len(usual) else (0, 0)
    if low == high:
        return np.full(len(amounts), low)
    grid = max(10 ** np.floor(np.log10(usual.std())), feature.whole)
    return grid * np.round(amounts.clip(low, high) / grid) + 0.0  # Adding 0 turns -0 into 0.


def pooled_groups(groups: pd.DataFrame, people: People) -> pd.DataFrame:
    """The groups, with those of too few people merged. The next smallest joins them if they are
    still too few."""

    def pooled(column: pd.Series) -> pd.Series:
        sizes = column.value_counts(ascending=True)
        few = [x for x in sizes.index if people.are_few(np.flatnonzero(column == x))]
        if people.are_few(np.flatnonzero(column.isin(few))):
            few += [x for x in sizes.index if x not in few][:1]
        merged = column.cat.add_categories(POOLED).mask(column.isin(few), POOLED)
        return merged.cat.remove_unused_categories()

    return pd.DataFrame({name: pooled(column) for name, column in groups.items()})
