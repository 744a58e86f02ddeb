"""Files of the statistical packages SAS, Stata and SPSS."""

import io
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from vsexplore.errors import VsexploreError, cause_of
from vsexplore.tables import limits
from vsexplore.tables.cells import PADDING
from vsexplore.tables.labels import as_labels, codes_among
from vsexplore.tables.text_columns import numbers_as_text, with_reading

_TRANSPORT_RECORD = 80  # bytes
_EXACT_WHOLE = 2**53


class Package(NamedTuple):
    title: str
    reader: str
    """The function of pyreadstat."""
    start: bytes
    """A pattern for the file's first bytes."""


_PACKAGES = (
    Package("SAS", "read_sas7bdat", rb"\0{12}\xc2\xea\x81\x60"),
    Package("SAS transport", "read_xport", rb"HEADER RECORD\*{7}LIB|\*\*COMPRESSED\*\* "),
    # Before Stata 13, a file starts with its version, its byte order and a 1.
    Package("Stata", "read_dta", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    Package("SPSS", "read_sav", rb"\$FL[23]@\(#\)"),
    Package("SPSS portable", "read_por", rb".{456,470}SPSSPORT"),
)


def package_of(content: bytes) -> Package | None:
    return next((each for each in _PACKAGES if re.match(each.start, content, re.DOTALL)), None)


def read_stored(
    content: bytes, package: Package, source: str, encoding: str | None
) -> tuple[pd.DataFrame, Any]:
    """The values as they are stored, and pyreadstat's account of the columns."""
    try:
        import pyreadstat
    except ImportError as error:
        raise VsexploreError(
            f"{source} is a {package.title} file. To read it, run in vsexplore's source folder: "
            'pip install ".[readstat]".'
        ) from error
    _check_one_whole_table(content, source)
    read = getattr(pyreadstat, package.reader)
    options: dict[str, Any] = {} if package.reader == "read_por" else {"encoding": encoding}
    if package.reader == "read_sav":
        options["user_missing"] = True
    try:
        about = read(io.BytesIO(content), metadataonly=True, **options)[1]
        limits.check_size(source, rows=about.number_rows or 0, columns=about.number_columns)
        stored, about = read(io.BytesIO(content), row_limit=limits.MAX_ROWS + 1, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as x:
        raise VsexploreError(
            f"{source} cannot be read as a {package.title} file ({cause_of(x)}). If its text is "
            "the cause, give encoding, such as 'cp1252'. Otherwise copy or export it again."
        ) from x
    limits.check_size(source, rows=len(stored))
    if stored.empty:
        raise VsexploreError(f"{source} has no rows. Export the table again.")
    return stored, about


def _check_one_whole_table(content: bytes, source: str) -> None:
    """pyreadstat would drop rows or labels without a word, or take a second table for rows."""
    is_transport = content.startswith(b"HEADER RECORD")
    if content.startswith(b"**COMPRESSED**"):
        raise VsexploreError(
            f"{source} was written by PROC CPORT, which only SAS reads. Save it as .sas7bdat."
        )
    if is_transport and content.count(b"HEADER RECORD*******MEMB") > 1:
        raise VsexploreError(f"{source} holds several tables. Export the one that you mean.")
    if (is_transport and len(content) % _TRANSPORT_RECORD) or (
        content.startswith(b"<stata_dta>") and b"</stata_dta>" not in content[-100:]
    ):
        raise VsexploreError(f"{source} is cut short or damaged. Copy or export it again.")


def interpreted(
    stored: pd.DataFrame, about: Any, text: Sequence[str], codes: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table with its gaps, categories and named codes, and the doubts about its columns.

    The columns in `text` become categories whatever they hold, and those in `codes` never do.
    """
    columns, named_codes, gaps, categories = {}, {}, {}, []
    for name, column in stored.items():
        labels = about.variable_value_labels.get(name, {})
        is_missing = _declared_missing(column, about.missing_ranges.get(name, ()))
        if name not in codes and is_missing.any() and column.dtype.kind in "if":
            gaps[name] = column[is_missing].unique().tolist()
        column = _typed(column if name in codes else column.mask(is_missing))
        has_all_labels = column.count() and column.dropna().isin(list(labels)).all()
        if name not in codes and (has_all_labels or name in text):
            column = as_labels(column, labels)
            categories.append(name)
        elif column.dtype.kind in "if":
            found = {*codes_among(column, labels), *column[is_missing].dropna()}
            named_codes[name] = {float(x): labels.get(x, "").strip() or "missing" for x in found}
            if about.readstat_variable_types[name] == "float":
                column = column.astype(np.float32)  # in which Stata's 0.1 is written as 0.1
        columns[name] = column
    table = pd.DataFrame(columns)
    doubts = {
        str(name): f"The value labels of the column {name!r} look like amounts. Give "
        f"codes=[{name!r}] for the numbers behind them, or text=[{name!r}] for categories."
        for name in numbers_as_text(table, [name for name in categories if name not in text])
    }
    return with_reading(table, text, doubts, named_codes, gaps), doubts


def _declared_missing(column: pd.Series, ranges: Sequence[dict[str, Any]]) -> pd.Series:
    """A mask of the values that an SPSS file declares to be missing."""
    is_missing = pd.Series(False, column.index)
    for each in ranges:
        is_missing |= column.between(each["lo"], each["hi"])
    return is_missing


def _typed(column: pd.Series) -> pd.Series:
    """The column as a CSV file would give it. These packages write a gap in text as blanks, and
    SAS and SPSS hold every number as a float."""
    if infer_dtype(column) == "string":
        column = column.str.strip(PADDING).str.normalize("NFC")
        return column.mask(column == "")
    column = column.infer_objects()
    is_whole = (
        column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < _EXACT_WHOLE)).all()
    )
    return column.astype(np.int64) if is_whole else column
