"""Reading tables as people really save them."""

import io
import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from vsexplore._checks import check_choice, check_count, listing, suggestion
from vsexplore.data.cells import typed_columns
from vsexplore.data.delimited import find_separator, text_grid
from vsexplore.data.layout import Grid, check_distinct, check_no_totals, named_columns
from vsexplore.data.limits import check_size
from vsexplore.data.unpack import as_utf8, unpacked
from vsexplore.data.workbook import sheet_grid
from vsexplore.errors import VsexploreError


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    text: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file, compressed or not.

    The form is worked out from the content. Where it is ambiguous, the error names the line and
    the option that settles it. An unnamed first column becomes the index.

    Args:
        sheet: The name of the sheet, in a workbook with several.
        separator: The character between values.
        decimal: The decimal mark, `"."` or `","`.
        encoding: The text encoding, such as `"cp1250"`.
        header_line: The line that holds the column names, counted from 1.
        text: Columns to keep as text, whatever they look like.
    """
    if not isinstance(path, str | os.PathLike):
        raise VsexploreError(f"path must be the path of a file, not {type(path).__name__}.")
    path = Path(os.path.expanduser(path))  # noqa: PTH111 - Path's fails on "~$book.xlsx"
    separator = _check_separator(separator)
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if header_line is not None:
        check_count("header_line", header_line)
    text = [text] if isinstance(text, str) else text
    if not isinstance(text, Sequence):
        raise VsexploreError(f"text must be a list of column names, not {text!r}.")

    content = unpacked(path)
    if zipfile.is_zipfile(io.BytesIO(content)):
        name = None if sheet is None else str(sheet)
        grid = sheet_grid(content, name, header_line, decimal, path)
        return _frame(grid, text, decimal, point_is_usual=True)
    if sheet is not None:
        raise VsexploreError(f"{path} is not an Excel workbook, so leave out sheet={sheet!r}.")
    if content.startswith(b"PAR1\x15"):  # a header such as PAR1,PAR2 is text
        return _read_parquet(content, str(path))
    content = as_utf8(content, None if encoding is None else str(encoding), path)
    separator = separator or find_separator(content)
    grid = text_grid(content, separator, header_line, str(path))
    return _frame(grid, text, decimal, point_is_usual=separator == ",")


class _IfPresent(tuple[str, ...]):
    """Column names that a file need not have."""


def read_rows_like(path: str | os.PathLike[str], table: pd.DataFrame) -> pd.DataFrame:
    """A short list of rows, whose columns hold text wherever those of the whole table do."""
    text = [str(name) for name in table if pd.api.types.is_string_dtype(table[name].dtype)]
    return read_table(path, text=_IfPresent(text))


def _check_separator(separator: object) -> str | None:
    if separator is None:
        return None
    if separator in ("tab", "\\t"):
        return "\t"
    if isinstance(separator, str) and re.fullmatch(r"[\t !#-~]", separator):
        return separator
    raise VsexploreError(f"separator must be 'tab' or a character such as ';', not {separator!r}.")


def _frame(
    grid: Grid, text: Sequence[str], decimal: str | None, *, point_is_usual: bool
) -> pd.DataFrame:
    columns = named_columns(grid)
    names = [column.name for column in columns]
    wanted = {str(name).lower() for name in text}
    unknown = sorted(wanted - {name.lower() for name in names})
    if unknown and not isinstance(text, _IfPresent):
        raise VsexploreError(
            f"text names {listing(unknown)}, but {grid.source} has the columns {listing(names)}."
            + suggestion(unknown[0], names)
        )
    kept_as_text = {name for name in names if name.lower() in wanted}
    for column in columns:
        if column.name not in kept_as_text:
            check_no_totals(column)
    values = typed_columns(
        columns, text=kept_as_text, decimal=decimal, point_is_usual=point_is_usual
    )
    frame = pd.DataFrame(dict(zip(names, values, strict=True)))
    return frame.set_index("").rename_axis(None) if "" in names else frame


def _read_parquet(content: bytes, source: str) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        names = file.schema_arrow.names
        features = [name for name in names if not name.startswith("__index_level_")]
        check_size(source, rows=file.metadata.num_rows, columns=len(features))
        check_distinct([name.strip() for name in names], source)
        table = file.read()
        frame = table.to_pandas()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise VsexploreError(
            f"{source} is a damaged Parquet file ({error}). Copy or export it again."
        ) from error
    if frame.empty:
        raise VsexploreError(f"{source} has no rows. Export the table again.")
    # Databases export money as decimals, which pandas would hold as objects.
    money = [field.name for field in table.schema if pa.types.is_decimal(field.type)]
    frame = frame.astype({name: "float64" for name in money if name in frame})
    return frame.rename(columns=lambda name: str(name).strip())
