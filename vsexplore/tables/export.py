"""CSV files that are exact, and safe to open in a spreadsheet."""

import re
from collections.abc import Iterable
from numbers import Number
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from vsexplore._files import write_atomically
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import (
    FORMULA_LIKE,
    PADDING,
    VALUE_LIKE,
    Column,
    is_escaped,
    typed_columns,
)
from vsexplore.tables.delimited import SEPARATORS
from vsexplore.tables.frames import index_levels
from vsexplore.tables.layout import numbers_for_names

_NEEDS_QUOTES = re.compile(f'[{SEPARATORS}"\r\n]')


def write_csv(frame: pd.DataFrame, path: str | Path, *, index: bool = False) -> None:
    """Write a table atomically, with every digit of its floats.

    Text that a spreadsheet would run as a formula, or that `read_table` would take for something
    else, gets an apostrophe in front, which `read_table` takes off again.
    """
    write_atomically(Path(path), csv_text(frame, index=index))


def csv_text(frame: pd.DataFrame, *, index: bool = False) -> str:
    columns = list(frame.items())
    if index:
        columns = [(level.name, level.to_series()) for level in index_levels(frame)] + columns
    names = ["" if name is None else str(name) for name, _ in columns]
    header = [_field(name, protect_values=bool(numbers_for_names(names))) for name in names]
    rows = zip(*(_fields(values) for _, values in columns), strict=True)
    text = "".join(",".join(row) + "\n" for row in (header, *rows))
    # Excel needs the byte-order mark to show accents.
    return text if text.isascii() else "\ufeff" + text


def _fields(column: pd.Series) -> list[str]:
    values = column.tolist()  # Python's own floats, whose text is exact
    distinct = {value for value in values if isinstance(value, str)}
    protect = bool(distinct) and not _reads_back(values)
    fields = {text: _field(text, protect_values=protect) for text in distinct}

    def field(value: object) -> str:
        if isinstance(value, str):
            return fields[value]
        if isinstance(value, Number | np.bool_):
            return str(value)
        return _field(str(value), protect_values=False)

    return ["" if gap else field(v) for v, gap in zip(values, column.isna(), strict=True)]


def _reads_back(values: Iterable[object]) -> bool:
    """Whether the text among these values comes back looking the same, without help."""
    cells = [value.rstrip(PADDING) or None if isinstance(value, str) else None for value in values]
    if not any(text and VALUE_LIKE.fullmatch(text) for text in set(cells)):
        return True
    column = Column("", pa.chunked_array([cells], pa.string()), str)
    try:
        (read,), doubts = typed_columns([column])
    except VsexploreError:
        return False
    same = [None if pd.isna(value) else str(value) for value in read] == cells
    return same and read.dtype.kind != "f" and not doubts


def _field(text: str, *, protect_values: bool) -> str:
    seen = text.rstrip(PADDING)  # what the reader will see
    misleading = protect_values and VALUE_LIKE.fullmatch(seen)
    if FORMULA_LIKE.fullmatch(seen) or is_escaped(seen) or misleading:
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
