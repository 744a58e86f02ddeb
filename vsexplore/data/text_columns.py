"""Numbers that are held as text. As categories they would all be a step apart, and hide pairs."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_numeric_dtype

from vsexplore._checks import listing
from vsexplore.data.cells import Column, trimmed, typed_columns
from vsexplore.errors import VsexploreError

_READING = "vsexplore"  # the key in a DataFrame's attrs
_SAMPLE_ROWS = 5000
_MOST_CODES = 20


def is_text(column: pd.Series) -> bool:
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if is_category else column
    return infer_dtype(values, skipna=True) in ("string", "mixed", "mixed-integer")


def with_reading(
    table: pd.DataFrame, text: Sequence[str], doubts: Mapping[str, str]
) -> pd.DataFrame:
    """The table, marked with the columns that were asked for as text, and the reader's doubts."""
    if text or doubts:
        table.attrs[_READING] = {"text": list(text), "doubts": dict(doubts)}
    return table


def check_no_numbers_as_text(table: pd.DataFrame, columns: Iterable[Hashable]) -> None:
    """Judges by the values, since pandas drops a table's marks in a merge."""
    reading = table.attrs.get(_READING, {"text": [], "doubts": {}})
    for name in columns:
        column = table[name]
        is_asked = name in reading["text"] or isinstance(column.dtype, pd.CategoricalDtype)
        if not is_asked and is_text(column) and (doubt := _doubt_about(column)):
            raise VsexploreError(
                f"{reading['doubts'].get(name, doubt)} Or list it under categorical, or under "
                "identifiers if the model does not use it."
            )


def _doubt_about(column: pd.Series) -> str | None:
    sample = column.dropna()
    sample = sample.iloc[:: max(1, len(sample) // _SAMPLE_ROWS)]
    cells = trimmed(pa.chunked_array([list(map(str, sample))], pa.string()))
    advice = (
        f"The column {column.name!r} holds numbers as text, such as {listing(sample.unique(), 3)}. "
        "Convert it, or read the table with vs.read_table, whose option percent says what 12.5% "
        "means."
    )
    try:
        (values,), doubts = typed_columns([Column(str(column.name), cells, str)])
    except VsexploreError:
        return advice
    if doubts or not is_numeric_dtype(values) or values.dtype.kind == "b":
        return advice if doubts else None
    # A few whole numbers that someone made text are codes.
    are_codes = sample.nunique() <= _MOST_CODES and sample.astype(str).str.fullmatch(r" *-?\d+ *").all()
    return None if are_codes else advice
