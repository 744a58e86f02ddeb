"""The groups of people by which effects are reported."""

from collections.abc import Hashable, Iterator, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import as_frame, has_names, require_columns

MAX_GROUPS = 30
EVERYONE = ("all", "everyone")
_WANTED = "groups must be the names of columns, or one plain label for each row"


def group_names(groups: Any, table: pd.DataFrame) -> list[Hashable]:
    """The table's columns that `groups` names; none if it holds the labels itself."""
    names = [groups] if isinstance(groups, str | int) else groups
    if isinstance(names, Set):
        return require_columns(table, sorted(names, key=str), "groups")
    if not isinstance(names, list | tuple | pd.Index):
        return []
    if not all(isinstance(name, Hashable) for name in names):
        raise VsexploreError(f"{_WANTED}, not {groups!r:.60}.")
    holds_labels = len(names) == len(table) and not set(names) <= set(table.columns)
    return [] if holds_labels else require_columns(table, names, "groups")


def group_table(groups: Any, table: pd.DataFrame) -> pd.DataFrame | None:
    """A categorical column for each way of grouping the table's rows."""
    if groups is None or (isinstance(groups, list | tuple | Set) and not groups):
        return None
    names = group_names(groups, table)
    try:
        columns = dict(table[names].items()) if names else _labels_by_name(groups)
        return pd.DataFrame(
            {str(key): _as_groups(_aligned(x, table).rename(key)) for key, x in columns.items()}
        )
    except (TypeError, ValueError) as error:
        raise VsexploreError(f"{_WANTED} ({error}).") from error


def _labels_by_name(groups: Any) -> Mapping[Hashable, Any]:
    if isinstance(groups, Mapping):
        return groups
    if isinstance(groups, pd.DataFrame):
        return dict(groups.items())
    if has_names(groups) or np.ndim(groups) == 2:
        return {name: x.array for name, x in as_frame(groups, "groups").items()}
    return {getattr(groups, "name", None) or "group": groups}


def _aligned(labels: Any, table: pd.DataFrame) -> pd.Series:
    """By index where the labels have the table's, and otherwise by position."""
    column = pd.Series(labels)
    has_index = isinstance(labels, pd.Series | Mapping) and column.index.is_unique
    if has_index and table.index.isin(column.index).all():
        column = column.loc[table.index]
    if len(column) != len(table):
        raise VsexploreError(
            f"groups has {len(column):,} labels, but the table has {len(table):,} rows. "
            "Give a label for each row, or the names of columns."
        )
    return column


def _as_groups(column: pd.Series) -> pd.Categorical:
    if column.nunique() > MAX_GROUPS and pd.api.types.is_numeric_dtype(column):
        # The outer bands are open, or their names would give two people's amounts.
        inner = np.unique(column.astype(float).quantile([0.25, 0.5, 0.75]))
        column = pd.cut(column.astype(float), [-np.inf, *inner, np.inf])
    if column.nunique() > MAX_GROUPS:
        raise VsexploreError(
            f"The group column {column.name!r} has {column.nunique():,} values "
            f"({listing(column.unique(), 3)}). Merge them into {MAX_GROUPS} or fewer."
        )
    labels = pd.Categorical(column).remove_unused_categories()
    names = pd.Index([*map(str, labels.categories), "(missing)"])
    return pd.Categorical(names[labels.codes], names.unique()).remove_unused_categories()


def memberships(groups: pd.DataFrame | None, n_rows: int) -> Iterator[tuple[str, str, np.ndarray]]:
    """Attribute, group and a mask of its rows: everyone first, then each group."""
    yield *EVERYONE, np.ones(n_rows, dtype=bool)
    for attribute, column in () if groups is None else groups.items():
        for group in column.cat.categories:
            yield str(attribute), group, (column == group).to_numpy()
