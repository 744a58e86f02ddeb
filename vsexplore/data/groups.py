"""The groups of people by which effects are reported."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.data.frames import require_columns
from vsexplore.errors import VsexploreError

MAX_GROUPS = 30
EVERYONE = ("all", "everyone")


def group_names(groups: Any, table: pd.DataFrame) -> list[Hashable]:
    """The table's columns that `groups` names; none if it holds the labels itself."""
    names = [groups] if isinstance(groups, str | int) else groups
    if not isinstance(names, list | tuple):
        return []
    holds_labels = len(names) == len(table) and not set(names) <= set(table.columns)
    return [] if holds_labels else require_columns(table, names, "groups")


def group_table(groups: Any, table: pd.DataFrame) -> pd.DataFrame | None:
    """A categorical column for each way of grouping the table's rows."""
    if groups is None or (isinstance(groups, list | tuple) and not groups):
        return None
    if names := group_names(groups, table):
        frame = table[names]
    elif isinstance(groups, pd.DataFrame | Mapping) or np.ndim(groups) == 2:
        frame = pd.DataFrame(groups)
    else:
        frame = pd.Series(groups).to_frame(getattr(groups, "name", None) or "group")
    reordered = frame.index.is_unique and table.index.isin(frame.index).all()
    if isinstance(groups, pd.Series | pd.DataFrame) and reordered:
        frame = frame.loc[table.index]
    if len(frame) != len(table):
        raise VsexploreError(
            f"groups has {len(frame):,} labels, but the table has {len(table):,} rows. "
            "Give a label for each row, or the names of columns."
        )
    return pd.DataFrame({str(name): _as_groups(frame[name]) for name in frame})


def _as_groups(column: pd.Series) -> pd.Categorical:
    if column.nunique() > MAX_GROUPS and pd.api.types.is_numeric_dtype(column):
        column = pd.qcut(column.astype(float), 4, duplicates="drop")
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
