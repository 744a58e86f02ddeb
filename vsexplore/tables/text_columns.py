"""Numbers that are held as text. As categories they would all be a step apart, and hide pairs."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import MISSING, Column, trimmed, typed_columns
from vsexplore.tables.frames import thinned

_READING = "vsexplore"  # the key in a DataFrame's attrs
_SAMPLE_ROWS = 5000
_MOST_CODES = 20
_ANY_AMOUNT = (
    r"\D{0,4}[1-9]\d{0,2}([.,]\d{3})+\D*|-?[1-9]\d*([.,]\d+)? [^\d ]+"  # in any mix of units
)
# Behind letters that may be a currency, such as R49000. Codes are seldom round, and have no cents.
_LETTERED_AMOUNT = r"[^\W\d]{1,4}\.? ?[1-9](\d+00|[\d,. ]{2,}[.,]\d\d)"


def is_text(column: pd.Series) -> bool:
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if is_category else column
    return infer_dtype(values, skipna=True) in ("string", "mixed", "mixed-integer")


def with_reading(
    table: pd.DataFrame,
    text: Sequence[str],
    doubts: Mapping[str, str],
    codes: Mapping[str, Mapping[float, str]] | None = None,
    gaps: Mapping[str, list[float]] | None = None,
) -> pd.DataFrame:
    """The table, marked with the columns that were asked for as text, the reader's doubts, the
    codes that the file names, and those that became gaps."""
    # Parquet keeps the marks as JSON, which has no numbers for keys.
    pairs = {name: sorted(map(list, own.items())) for name, own in (codes or {}).items() if own}
    if text or doubts or pairs or gaps:
        marks = {"text": list(text), "doubts": dict(doubts), "codes": pairs}
        table.attrs[_READING] = marks | {"gaps": dict(gaps or {})}
    return table


def named_codes(table: pd.DataFrame) -> dict[Hashable, dict[float, str]]:
    """By column, the codes that the table's file names, with their names."""
    marked = table.attrs.get(_READING, {}).get("codes", {})
    return {name: dict(pairs) for name, pairs in marked.items() if name in table}


def check_not_made_a_gap(table: pd.DataFrame, name: Hashable, code: object, whose: str) -> None:
    """Refuses a rule or a bin for a code that the reader has turned into a gap."""
    if code in table.attrs.get(_READING, {}).get("gaps", {}).get(name, ()):
        raise VsexploreError(
            f"{whose} names the code {code:g} of {name!r}, but the file declares that to be "
            f"missing, so it was read as a gap. Read the file with codes=[{name!r}] "
            "(data.codes on the command line)."
        )


def check_no_numbers_as_text(table: pd.DataFrame, columns: Iterable[Hashable]) -> None:
    for doubt in numbers_as_text(table, columns).values():
        raise VsexploreError(
            f"{doubt} Or list it under categorical. If the model does not read it, name the "
            "features without it, or list it under identifiers."
        )


def numbers_as_text(table: pd.DataFrame, columns: Iterable[Hashable]) -> dict[Hashable, str]:
    """Each such column that nobody asked for, with its cause and remedy."""
    reading = table.attrs.get(_READING, {"text": [], "doubts": {}})
    found = {}
    for name in columns:
        column = table[name]
        is_asked = name in reading["text"] or isinstance(column.dtype, pd.CategoricalDtype)
        if is_asked or not is_text(column):
            continue
        if name in reading["doubts"]:
            found[name] = reading["doubts"][name]
        elif _holds_numbers(column):  # pandas drops a table's marks in a merge
            found[name] = (
                f"The column {name!r} holds numbers as text ({listing(column.unique(), 3)}). "
                "Convert it to numbers. From a CSV file vs.read_table does so, and its option "
                "percent says what 12.5% means."
            )
    return found


def _holds_numbers(column: pd.Series) -> bool:
    rows = column.dropna().astype(str)
    distinct = rows.drop_duplicates()
    # Among many values each counts once, as most rows may hold a dash. Among few, none is missed.
    has_many = len(distinct) > _MOST_CODES
    some = (
        [thinned(distinct, _SAMPLE_ROWS)] if has_many else [thinned(rows, _SAMPLE_ROWS), distinct]
    )
    sample = pd.concat(some).str.strip()
    if has_many and sample.str.fullmatch(_ANY_AMOUNT).mean() > 0.5:
        return True
    if len(distinct) > 2 and sample.str.fullmatch(_LETTERED_AMOUNT).mean() > 0.5:
        return True
    cells = trimmed(pa.chunked_array([sample.tolist()], pa.string()))
    try:
        (values,), doubts = typed_columns([Column(str(column.name), cells, str)])
    except VsexploreError:  # numbers, whichever the decimal mark
        return True
    # A few whole numbers that someone made text are codes.
    are_codes = not has_many and sample.str.fullmatch(rf"-?\d+|{MISSING}|").all()
    return bool(doubts) or (values.dtype.kind in "iuf" and not are_codes)
