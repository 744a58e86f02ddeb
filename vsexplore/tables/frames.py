"""Users' tables as DataFrames, and their columns as people spell them."""

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_integer_dtype

from vsexplore._checks import listing, off_torch, suggestion
from vsexplore.errors import VsexploreError
from vsexplore.tables.limits import MAX_COLUMNS, check_size
from vsexplore.tables.remnants import without_remnants
from vsexplore.tables.spelling import loose


def as_frame(
    table: Any, name: str = "X", columns: Sequence[Hashable] | None = None
) -> pd.DataFrame:
    """A table under its own names, or an array under `columns` (by default, their numbers)."""
    if isinstance(table, pd.DataFrame):
        frame = table
    elif has_names(table):
        frame = _from_named(table, name)
    else:
        frame = _from_array(table, name, columns)
    check_size(name, rows=len(frame), columns=frame.shape[1])
    if frame.columns.has_duplicates:
        repeated = listing(frame.columns[frame.columns.duplicated()].unique())
        raise VsexploreError(f"{name} has more than one column named {repeated}. Rename them.")
    return without_remnants(frame)


def has_names(table: Any) -> bool:
    """Whether this is a table that names its columns: pandas', polars', Arrow's and the like."""
    if isinstance(table, np.ndarray):
        return table.dtype.names is not None
    is_arrow = hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype")  # no Series
    return isinstance(table, pd.DataFrame) or (is_arrow and not isinstance(table, pa.ChunkedArray))


def from_arrow(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas()
    # Databases export money as decimals, which pandas would hold as objects.
    money = [field.name for field in table.schema if pa.types.is_decimal(field.type)]
    return frame.astype({name: "float64" for name in money if name in frame})


def _from_named(table: Any, name: str) -> pd.DataFrame:
    try:
        return pd.DataFrame(table) if isinstance(table, np.ndarray) else from_arrow(pa.table(table))
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise VsexploreError(
            f"{name} cannot be read as a table ({error}). Pass it as a pandas DataFrame."
        ) from error


def _from_array(table: Any, name: str, columns: Sequence[Hashable] | None) -> pd.DataFrame:
    wanted = f"{name} must be a DataFrame or an array shaped (rows, columns)"
    try:
        array = np.asarray(
            off_torch(table), dtype=object if isinstance(table, list | tuple) else None
        )
    except (TypeError, ValueError, RuntimeError) as error:
        raise VsexploreError(f"{wanted} ({error}).") from error
    if array.ndim == 1 and array.size == 0 and columns is not None:
        array = np.empty((0, len(columns)))
    if array.ndim != 2:
        found = f"shaped {array.shape}" if array.ndim else f"a {type(table).__name__}"
        raise VsexploreError(f"{wanted}, not {found}. To read a file, use vs.read_table(path).")
    if columns is not None and array.shape[1] != len(columns):
        raise VsexploreError(
            f"{name} has {array.shape[1]} columns, but needs these {len(columns)}, in this order: "
            f"{listing(columns)}."
        )
    return pd.DataFrame(array, columns=columns).infer_objects()


def is_unnamed(frame: pd.DataFrame) -> bool:
    """Whether the columns are only numbered, as those of an array are."""
    return is_integer_dtype(frame.columns)


def index_levels(frame: pd.DataFrame) -> list[pd.Index]:
    return [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]


def index_columns(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """What an index holds beyond plain row numbers, and beyond the frame's columns."""
    return {
        f"label {place}" if each.name is None else str(each.name): each.to_numpy()
        for place, each in enumerate(index_levels(frame), 1)
        if each.name not in frame and (each.name is not None or not is_integer_dtype(each))
    }


def categories_of(column: pd.Series) -> list[Any]:
    """The categories that a column declares, or else the values that it holds."""
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    return list(column.cat.categories if is_declared else column.dropna().unique())


def thinned(rows: Any, most: int) -> Any:
    """At most this many of a frame's or a column's rows, evenly spread."""
    return rows.iloc[:: -(-len(rows) // most) or 1]


def recombined(rows: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """New rows, each of whose values comes from a random row of its own."""
    picks = (column.iloc[rng.integers(len(rows), size=count)] for _, column in rows.items())
    return pd.concat([column.reset_index(drop=True) for column in picks], axis=1)


def in_dtype(values: np.ndarray, dtype: Any) -> Any:
    """Amounts in a table's own dtype, unless that cannot hold them."""
    known = values[~np.isnan(values)]
    if dtype.kind in "iu":
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        has_gaps = len(known) < len(values) and isinstance(dtype, np.dtype)
        if (
            has_gaps
            or ((known != np.floor(known)) | (known < limits.min) | (known > limits.max)).any()
        ):
            return values
    return pd.Series(values).astype(dtype)


@lru_cache(maxsize=2 * MAX_COLUMNS)
def _loosely(name: Hashable) -> Hashable:
    # Some libraries store a name with underscores for its spaces.
    return loose(re.sub(r"\s", "_", str(name).strip()))


def find_column(frame: pd.DataFrame, name: Hashable) -> Hashable | None:
    """The column with this name, whatever its letter case and stray spaces."""
    if name in frame.columns:
        return name
    alike = [column for column in frame.columns if _loosely(column) == _loosely(name)]
    if len(alike) > 1:
        raise VsexploreError(
            f"{name!r} could mean any of the columns {listing(alike)}. Rename them."
        )
    return alike[0] if alike else None


def require_columns(
    frame: pd.DataFrame, names: Iterable[Hashable], wanted_by: str, table: str = "the table"
) -> list[Hashable]:
    """The frame's own spelling of each name."""
    found = {name: find_column(frame, name) for name in names}
    missing = [name for name, column in found.items() if column is None]
    if missing:
        raise VsexploreError(
            f"{wanted_by} needs the column {listing(missing)}, which {table} lacks. It has "
            f"{listing(frame.columns, 30)}.{suggestion(missing[0], frame.columns)}"
        )
    return list(found.values())


def as_numbers(frame: pd.DataFrame, wanted_by: str) -> np.ndarray:
    """The frame as a float64 array, with NaN for missing values."""
    try:
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        text = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
        raise VsexploreError(
            f"{wanted_by} takes numbers only, but the column {listing(text)} holds something else. "
            "Convert it, or name the features without it."
        ) from error
