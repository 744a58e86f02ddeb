"""The columns that a model was fitted on, whatever wraps it."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.models.calling import blaming_the_model, outputs
from vsexplore.models.structure import (
    held_by,
    is_booster,
    library_of,
    name_of,
    paths_of,
    transformed,
)
from vsexplore.tables.frames import find_column, is_unnamed

# What each library calls an array's columns.
_MADE_UP = {"lightgbm": r"Column_\d+", "catboost": r"\d+", "interpret": r"feature_\d+"}
_PROBED_ROWS = 500


def own_names(step: Any) -> list[Hashable] | None:
    """The columns that one step was fitted on, in order, if it knows their names."""
    library = library_of(step)
    if is_booster(step):
        names = step.feature_name() if library == "lightgbm" else step.feature_names
    elif library == "catboost":
        names = step.feature_names_
    elif library == "optbinning":
        names = getattr(getattr(step, "binning_process_", step), "variable_names", None)
    else:
        names = getattr(step, "feature_names_in_", None)
    made_up = _MADE_UP.get(library)
    if names is None or (made_up and all(re.fullmatch(made_up, str(name)) for name in names)):
        return None
    return np.asarray(names, dtype=object).tolist()


def fitted_names(estimator: Any) -> list[Hashable] | None:
    """The columns that the first step was fitted on. Wrappers only repeat them, or lose them."""
    known = [names for path in paths_of(estimator) if (names := own_names(path[0]))]
    if not known:
        recorded = list(getattr(estimator, "__dict__", {}).get("feature_names_in_", []))
        made_up = all(re.fullmatch("|".join(_MADE_UP.values()), name) for name in recorded)
        return None if made_up else recorded
    # LightGBM changes spaces in names, so another member's spelling is better.
    return max(known, key=lambda names: sum(" " in str(name) for name in names))


def used_names(estimator: Any) -> list[Hashable] | None:
    """`fitted_names` less those that a pipeline drops."""
    names, firsts = fitted_names(estimator), [path[0] for path in paths_of(estimator)]
    if names is None or not all(hasattr(first, "transformers_") for first in firsts):
        return names
    used = {
        place for first in firsts for _, _, places in branches(first, names) for place in places
    }
    return [name for place, name in enumerate(names) if place in used]


def branches(step: Any, names: Sequence[Hashable]) -> Iterator[tuple[str, Any, list[int]]]:
    """A `ColumnTransformer`'s parts that are not dropped: name, transformer, input positions."""
    places = pd.Series(range(len(names)), index=own_names(step) or list(names))
    for name, transformer, selector in step.transformers_:
        if isinstance(selector, slice):
            by_name = isinstance(selector.start, str) or isinstance(selector.stop, str)
        else:
            selector = np.atleast_1d(np.asarray(selector))
            by_name = selector.dtype.kind not in "biu"
        chosen = (places.loc if by_name else places.iloc)[selector].tolist()
        if chosen and not (isinstance(transformer, str) and transformer == "drop"):
            yield name, transformer, chosen


def hides_names(estimator: Any) -> bool:
    """Whether a pipeline's first step, or a user's own wrapper, records nothing of its input."""
    first, *rest = paths_of(estimator)[0]
    if fitted_names(estimator):
        return False
    return bool(names_held_by(first)) or (bool(rest) and not hasattr(first, "n_features_in_"))


def names_held_by(step: Any) -> list[Hashable] | None:
    held = held_by(step)
    return None if held is None else fitted_names(held)


def takes(estimator: Any, data: Any) -> bool:
    try:
        outputs(estimator, data.copy(), "predict")
    except VsexploreError:
        return False
    return True


def columns_behind(estimator: Any, table: pd.DataFrame) -> tuple[Hashable, ...] | None:
    """The table's columns in the order that a pipeline needs, where it `hides_names`.

    A later step's names tell, if the steps before it give back those very columns. So does a
    pipeline to which the order makes no difference.
    """
    if is_unnamed(table) or not hides_names(estimator):
        return None
    rows, path = table.iloc[:: -(-len(table) // _PROBED_ROWS)], paths_of(estimator)[0]
    if (held := names_held_by(path[0])) and all(find_column(rows, n) is not None for n in held):
        return tuple(held)
    place, names = next(((i, n) for i, s in enumerate(path) if (n := own_names(s))), (0, []))
    found = {column: name for name in names if (column := find_column(rows, name)) is not None}
    orders = (list(found), [*found, *(column for column in rows if column not in found)])
    # The model's spelling of the names first; LightGBM's is not that of its table.
    for order, spelling in product(orders if names else (), (found, {})):
        given = rows[order].rename(columns=spelling)
        if _gives(path[:place], names, given) and _keeps_names(path[:place], given):
            return tuple(given)
    if _ignores_order(estimator, rows):
        return tuple(rows)
    raise VsexploreError(
        f"The order of the columns that the model ({name_of(estimator)}) takes cannot be known: "
        f"its first step, {type(path[0]).__name__}, does not record them. Give them as "
        f"columns=[...], in the order of fitting. The table has {listing(table.columns, 30)}."
    )


def _front(steps: list[Any], rows: pd.DataFrame) -> pd.DataFrame | None:
    try:
        with blaming_the_model(steps[0], rows):
            data = transformed(steps, rows.copy())
    except VsexploreError:
        return None
    return data if isinstance(data, pd.DataFrame) else None


def _gives(steps: list[Any], names: list[Hashable], rows: pd.DataFrame) -> bool:
    data = _front(steps, rows)
    return data is not None and [find_column(data, name) for name in names] == list(data)


def _keeps_names(steps: list[Any], rows: pd.DataFrame) -> bool:
    """Whether the output follows the input's order, or its values do not depend on that order.

    If neither, the steps read columns by position and name them afresh.
    """
    data = _front(steps, rows)
    for order in _reorderings(rows):
        other = _front(steps, rows[order])
        if data is None or other is None:
            return False
        if list(other) != order and not other.reindex(columns=data.columns).equals(data):
            return False
    return True


def _ignores_order(estimator: Any, rows: pd.DataFrame) -> bool:
    method = next(
        m for m in ("predict_proba", "decision_function", "predict") if hasattr(estimator, m)
    )
    try:
        first, *others = (
            outputs(estimator, rows[order], method) for order in (list(rows), *_reorderings(rows))
        )
    except VsexploreError:
        return False
    return all(np.array_equal(first, other) for other in others)


def _reorderings(rows: pd.DataFrame) -> list[list[Hashable]]:
    names = list(rows)
    return [names[::-1], names[1:] + names[:1]]
