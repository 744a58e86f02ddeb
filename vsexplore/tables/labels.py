"""Value labels, which name a category in one column and a code among amounts in the next."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import plain_text
from vsexplore.tables.spelling import as_text

_FEW_NUMBERS = 20
_NINES = re.compile(r"9+[7-9]")
_MANY_NINES = re.compile(r"-?9{4,}\d")


def as_labels(column: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """Each value's label, or else the value as text. Values that share a label stay apart."""
    words = {
        x: plain_text(labels.get(x, "").strip()) or as_text(x) for x in column.dropna().unique()
    }
    counts = Counter(words.values())
    return column.map({x: w if counts[w] == 1 else f"{w} ({as_text(x)})" for x, w in words.items()})


def codes_among(column: pd.Series, labelled: Collection[Any]) -> list[float]:
    """The labelled values that are no amounts, such as -9 or 999.

    A label may also describe an amount: "none" for 0, or the two ends of a scale. Such a value
    continues the run of the others, where a code stands apart or is written as codes are.
    """
    values = np.unique(column.dropna()) if labelled else np.empty(0)
    has_label = np.isin(values, list(labelled))
    if has_label.all():
        return []
    amounts = values[~has_label]
    widest_gap = np.diff(amounts).max() if len(amounts) > 1 else 1
    runs = np.cumsum(np.diff(values, prepend=values[0]) > widest_gap)
    return [
        value
        for value, run in zip(values[has_label].tolist(), runs[has_label], strict=True)
        if run != runs[~has_label][0]
        or value < 0 <= amounts[0]
        or (_NINES if value > amounts[-1] else _MANY_NINES).fullmatch(as_text(value))
    ]


def check_no_amounts_as_categories(
    table: pd.DataFrame, columns: Iterable[Hashable], model_categories: Collection[Hashable] = ()
) -> None:
    """Refuses the `category` columns that pandas makes of any amounts that have a value label,
    even one that no row has. Nobody could tell a small lie about them.

    A model that was fitted to such a column takes it for categories too. So its word holds only
    where the numbers are few.
    """
    labelled_in_spss = table.attrs.get("variable_value_labels", ())
    for name in columns:
        if not isinstance(dtype := table[name].dtype, pd.CategoricalDtype):
            continue
        words = [x for x in dtype.categories if isinstance(x, str)]
        numbers = [x for x in dtype.categories if isinstance(x, Real)]
        # Stata's arrive as ordered categories, and SPSS's as floats.
        is_labelled = words or (len(numbers) > 2 and (dtype.ordered or name in labelled_in_spss))
        if len(numbers) > _FEW_NUMBERS:
            is_in_doubt = is_labelled or dtype.categories.dtype.kind == "f"
        else:
            is_in_doubt = is_labelled and len(numbers) > 1 and name not in model_categories
        if is_in_doubt:
            beside = f" beside the label {listing(words, 3)}" if words else ""
            raise VsexploreError(
                f"The column {name!r} holds {len(numbers):,} numbers as categories{beside}, as "
                "pandas reads amounts that have value labels. Nobody could tell a small lie about "
                "it. Read the file with vs.read_table, or with convert_categoricals=False, or "
                "convert the column to numbers. If they are no amounts, list it under categorical."
            )
