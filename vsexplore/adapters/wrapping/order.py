"""The order of a model's columns, where its first step does not record them."""

from collections.abc import Hashable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.adapters.base import Adapter, transformed
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import find_column, is_unnamed, thinned

_PROBED_ROWS = 500


def hides_names(adapter: Adapter) -> bool:
    """Whether a pipeline's first step, or a user's own wrapper, records nothing of its input."""
    first, *rest = adapter.paths[0]
    holds_names = first.held is not None and bool(first.held.facts.columns)
    is_silent_step = bool(rest) and first.facts.n_inputs is None
    return adapter.facts.columns is None and (holds_names or is_silent_step)


def columns_behind(adapter: Adapter, table: pd.DataFrame) -> tuple[Hashable, ...] | None:
    """The table's columns in the order that a model needs, where it `hides_names`.

    A later step's names tell, if the steps before it give back those very columns. So does a
    pipeline to which the order makes no difference.
    """
    if is_unnamed(table) or not hides_names(adapter):
        return None
    rows, path = thinned(table, _PROBED_ROWS), adapter.paths[0]
    held = path[0].held and path[0].held.facts.columns
    if held and all(find_column(rows, name) is not None for name in held):
        return (*held, *_read_beside(held, adapter, rows))
    place = next((place for place, step in enumerate(path) if step.facts.columns), 0)
    front, names = path[:place], path[place].facts.columns or []
    found = {column: name for name in names if (column := find_column(rows, name)) is not None}
    orders = (list(found), [*found, *(column for column in rows if column not in found)])
    # The model's spelling of the names comes first, though a library may have changed it.
    for order, spelling in product(orders if names else (), (found, {})):
        given = rows[order].rename(columns=spelling)
        if _gives_back(front, given, names):
            return tuple(given)
    if order_matters(adapter, rows) is False:
        return tuple(rows)
    raise VsexploreError(
        f"The order of the columns that the model ({adapter.facts.name}) takes cannot be known: "
        f"its first step, {path[0].facts.name}, does not record them. Give them as "
        f"columns=[...], in the order of fitting. The table has {listing(table.columns, 30)}."
    )


def _read_beside(held: list[Hashable], adapter: Adapter, rows: pd.DataFrame) -> list[Hashable]:
    """The columns that a user's wrapper reads by name beside its model's, such as a segment."""
    rows = rows.rename(columns={find_column(rows, name): name for name in held})
    if not (others := [name for name in rows if name not in held]):
        return []

    def scores(further: list[Hashable]) -> np.ndarray | None:
        """None if it fails with these, or if their place matters."""
        orders = ([*held, *further], [*further, *held])
        after, before = (finest_scores(adapter, rows[order]) for order in orders)
        return after if are_alike(after, before) else None

    def are_alike(first: np.ndarray | None, second: np.ndarray | None) -> bool:
        return first is not None and second is not None and _agree(first, second)

    alone, whole = scores([]), scores(others)
    if are_alike(alone, whole):
        return []
    if whole is not None:
        return [x for x in others if not are_alike(scores([y for y in others if y != x]), whole)]
    # It takes no column that it does not need, so each is tried alone.
    return [x for x in others if (own := scores([x])) is not None and not are_alike(own, alone)]


def order_matters(adapter: Adapter, rows: pd.DataFrame) -> bool | None:
    """Whether another order of the columns changes the answer. None if the model refuses one."""
    rows = thinned(rows, _PROBED_ROWS)
    found = (finest_scores(adapter, rows[order]) for order in _orders(rows))
    answers = [answer for answer in found if answer is not None]
    if len(answers) < len(_orders(rows)):
        return None
    return not all(_agree(answers[0], other) for other in answers)


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Another order may lie otherwise in memory, and some processors then round sums otherwise."""
    if first.dtype.kind == second.dtype.kind == "f" and first.shape == second.shape:
        return np.allclose(first, second, rtol=1e-9, atol=1e-12)
    return np.array_equal(first, second)


def finest_scores(adapter: Adapter, data: Any) -> np.ndarray | None:
    """None if the model fails on the data."""
    try:
        return adapter.outputs(data.copy(), next(iter(adapter.facts.methods), ""))
    except VsexploreError:
        return None


def _gives_back(steps: list[Adapter], rows: pd.DataFrame, names: list[Hashable]) -> bool:
    """Whether the steps give these columns, and do not just read by position and name afresh.

    Their output must then follow the input's order, or have values that do not depend on it.
    """
    try:
        data, *others = (transformed(steps, rows[order].copy()) for order in _orders(rows))
    except VsexploreError:
        return False
    if not all(isinstance(each, pd.DataFrame) for each in (data, *others)):
        return False
    return [find_column(data, name) for name in names] == list(data) and all(
        list(other) == order or other.reindex(columns=data.columns).equals(data)
        for other, order in zip(others, _orders(rows)[1:], strict=True)
    )


def _orders(rows: pd.DataFrame) -> list[list[Hashable]]:
    names = list(rows)
    return [names, names[::-1], names[1:] + names[:1]]
