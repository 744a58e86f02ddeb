"""What pandas leaves in the tables that it reads from SAS and Stata files."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from pandas.io.stata import StataMissingValue

from vsexplore.errors import VsexploreError

_TRANSPORT_ZERO = 16.0**-65  # what `read_sas` makes of a 0 in a transport file
_DECODED = "vsexplore decoded"  # a key in a DataFrame's attrs


def without_remnants(table: pd.DataFrame) -> pd.DataFrame:
    """The table with true zeros, text for bytes, and gaps for Stata's missing values.

    It is the same object if it has none of these.
    """
    mended = table
    for place, (name, column) in enumerate(table.items()):
        if (plain := _plain(column)) is not column:
            mended = table.copy() if mended is table else mended
            mended.isetitem(place, plain.array)
            if holds_bytes(column):
                mended.attrs.setdefault(_DECODED, []).append(str(name))
    return mended


def came_as_bytes(table: pd.DataFrame, name: Hashable) -> bool:
    return str(name) in table.attrs.get(_DECODED, ())


def check_no_bytes(table: pd.DataFrame, columns: Iterable[Hashable]) -> None:
    for name in columns:
        if holds_bytes(table[name]):
            raise VsexploreError(
                f"The column {name!r} holds bytes that are not UTF-8 text. Read the file with its "
                "encoding, such as encoding='cp1252'."
            )


def _plain(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        is_zero = column.to_numpy(np.float64, na_value=np.nan) == _TRANSPORT_ZERO
        return column.mask(is_zero, 0.0) if is_zero.any() else column
    if holds_bytes(column):
        try:
            return column.map(_decoded, na_action="ignore")
        except UnicodeDecodeError:  # which does no harm unless the column is a feature
            return column
    if column.dtype == object and infer_dtype(column) in ("mixed", "mixed-integer"):
        is_missing = np.array([isinstance(cell, StataMissingValue) for cell in column])
        return column.mask(is_missing).infer_objects() if is_missing.any() else column
    return column


def holds_bytes(column: pd.Series) -> bool:
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return infer_dtype(column.cat.categories if is_category else column) == "bytes"


def _decoded(cell: bytes) -> Any:
    return cell.decode().rstrip() or np.nan
