"""Reading tables as people really save them."""

import io
import os
import re
import warnings
import zipfile
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from vsexplore._checks import check_choice, check_count, listing, suggestion
from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.tables.cells import PERCENT_EXPONENTS, Doubt, typed_columns
from vsexplore.tables.delimited import find_separator, text_grid
from vsexplore.tables.frames import find_column, from_arrow
from vsexplore.tables.layout import Grid, check_distinct, named_columns
from vsexplore.tables.limits import check_size
from vsexplore.tables.statistical import interpreted, package_of, read_stored
from vsexplore.tables.text_columns import is_text, with_reading
from vsexplore.tables.totals import check_no_totals, is_totals_label
from vsexplore.tables.unpack import as_utf8, unpacked
from vsexplore.tables.workbook import opened_sheet


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    text: Sequence[str] = (),
    percent: str | None = None,
    codes: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, SAS, Stata or SPSS file, compressed or not.

    The form is worked out from the content. Where it is ambiguous, the error names the line and
    the option that settles it. An unnamed first column becomes the index. A column whose unit is
    unclear stays text, with a warning, and stops any study that takes it for a feature.

    Args:
        sheet: The name of the sheet, in a workbook with several.
        separator: The character between values.
        decimal: The decimal mark, `"."` or `","`.
        encoding: The text encoding, such as `"cp1250"`.
        header_line: The line that holds the column names, counted from 1.
        text: Columns to keep as text, whatever they look like.
        percent: `"fraction"` reads 12.5% as 0.125, and `"points"` as 12.5.
        codes: Columns of a Stata or SPSS file to keep as they are stored, where their values would
            become labels or gaps.
    """
    form = Form(sheet, separator, decimal, encoding, header_line, text, percent, codes)
    table, doubts = _read(path, form)
    if flaws := [doubt.message for doubt in doubts if doubt.is_flaw]:
        raise VsexploreError(flaws[0])
    for doubt in doubts:
        message = f"{doubt.message} For now it is text, which a study will not take as a feature."
        warnings.warn(message, VsexploreWarning, stacklevel=2)
    return table


@dataclass
class Form:
    """The options of `read_table`, checked."""

    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    text: Sequence[str] = ()
    percent: str | None = None
    codes: Sequence[str] = ()

    def __post_init__(self) -> None:
        # A command line gives the sheet 2024, or the encoding 1252, as a number.
        self.sheet = None if self.sheet is None else str(self.sheet)
        self.encoding = None if self.encoding is None else str(self.encoding)
        self.separator = _check_separator(self.separator)
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.percent is not None:
            check_choice("percent", self.percent, PERCENT_EXPONENTS)
        if self.header_line is not None:
            check_count("header_line", self.header_line)
        self.text, self.codes = _check_names("text", self.text), _check_names("codes", self.codes)


def read_for_study(
    path: str | os.PathLike[str], form: Form, features: Sequence[Hashable] | None = None
) -> pd.DataFrame:
    """Like `read_table`, but a column in doubt is left for the study to refuse if it uses it.

    Where `features` are declared, no other column can make a row look like totals.
    """
    return _read(path, form, features=features)[0]


def read_rows_like(
    path: str | os.PathLike[str],
    table: pd.DataFrame,
    like: Form | None = None,
    own: Form | None = None,
) -> pd.DataFrame:
    """A short list of rows, whose columns hold text wherever those of the whole table do.

    The list may be a release.csv, in another form than the table's. So the table's options, `like`,
    settle only what the list leaves open, while its `own` always hold.
    """
    like, own = like or Form(), own or Form()
    text = [str(name) for name in table if is_text(table[name])]
    own = replace(own, text=[*own.text, *text], codes=[*own.codes, *like.codes])
    own = replace(own, percent=own.percent or like.percent)
    try:
        rows, doubts = _read(path, own, like)
        if not doubts:
            return rows
    except VsexploreError:
        if like.decimal is None:
            raise
    return _read(path, replace(own, decimal=own.decimal or like.decimal), like)[0]


def _read(
    path: str | os.PathLike[str],
    form: Form,
    like: Form | None = None,
    features: Sequence[Hashable] | None = None,
) -> tuple[pd.DataFrame, list[Doubt]]:
    if not isinstance(path, str | os.PathLike):
        raise VsexploreError(f"path must be the path of a file, not {type(path).__name__}.")
    path = Path(os.path.expanduser(path))  # noqa: PTH111 - Path's fails on "~$book.xlsx"
    content, separator = unpacked(path), ","
    package = package_of(content)
    if form.codes and not package and like is None:
        raise VsexploreError(f"{path} is not a Stata or SPSS file, so leave out codes.")
    if zipfile.is_zipfile(io.BytesIO(content)):
        with opened_sheet(content, path, form.sheet, form.decimal, form.percent) as sheet:
            grid = sheet.grid(form.header_line)
    elif form.sheet is not None:
        raise VsexploreError(f"{path} is not an Excel workbook, so leave out sheet={form.sheet!r}.")
    elif content.startswith(b"PAR1\x15"):  # a header such as PAR1,PAR2 is text
        table = _read_parquet(content, str(path))
        return with_reading(table, [name for name in table if _is_among(name, form.text)], {}), []
    elif package:
        stored, about = read_stored(content, package, str(path), form.encoding)
        text, codes = (_named(x, form, list(stored), str(path), like) for x in ("text", "codes"))
        table, messages = interpreted(stored, about, text, codes)
        check_no_totals(_only(features, table), lambda row: f"{path}, row {row + 1:,}")
        return table, [Doubt(message) for message in messages.values()]
    else:
        hints = like or Form()
        content = as_utf8(content, path, form.encoding, None if form.encoding else hints.encoding)
        separator = form.separator or find_separator(content, hints.separator or "")
        grid = text_grid(content, separator, form.header_line, str(path))
    columns = named_columns(grid)
    names = [column.name for column in columns]
    text = _named("text", form, names, grid.source, like)
    values, doubts = typed_columns(
        columns,
        text=text,
        decimal=form.decimal,
        percent=form.percent,
        point_is_usual=separator == ",",
    )
    table = pd.DataFrame(dict(zip(names, values, strict=True)))
    _check_no_totals(_only(features, table), text, grid)
    table = table.set_index("").rename_axis(None) if "" in names else table
    messages = {name: doubt.message for name, doubt in doubts.items()}
    return with_reading(table, text, messages), list(doubts.values())


def _named(option: str, form: Form, names: list[str], source: str, like: Form | None) -> list[str]:
    """The columns that an option names. A list of rows need not have all of its table's."""
    asked = getattr(form, option)
    if like is None and (unknown := [name for name in asked if not _is_among(name, names)]):
        raise VsexploreError(
            f"{option} names {listing(unknown)}, but {source} has the columns {listing(names)}."
            + suggestion(unknown[0], names)
        )
    return [name for name in names if _is_among(name, asked)]


def _check_names(option: str, names: Sequence[str]) -> Sequence[str]:
    if not isinstance(names, Sequence):
        raise VsexploreError(f"{option} must be a list of column names, not {names!r}.")
    return [names] if isinstance(names, str) else names


def _is_among(name: object, names: Sequence[str]) -> bool:
    return any(str(name).lower() == str(each).lower() for each in names)


def _only(features: Sequence[Hashable] | None, table: pd.DataFrame) -> pd.DataFrame:
    if features is None:
        return table
    found = [find_column(table, name) for name in features]
    return table.loc[:, table.columns.isin(found)]


def _check_separator(separator: object) -> str | None:
    if separator is None:
        return None
    if separator in ("tab", "\\t"):
        return "\t"
    if isinstance(separator, str) and re.fullmatch(r"[\t !#-~]", separator):
        return separator
    raise VsexploreError(f"separator must be 'tab' or a character such as ';', not {separator!r}.")


def _check_no_totals(table: pd.DataFrame, text: Sequence[str], grid: Grid) -> None:
    for name in table:
        if name not in text and is_totals_label(table[name]):
            raise VsexploreError(
                f"{grid.place(len(table) - 1)}, column {name!r} has {table[name].iloc[-1]!r}, so "
                f"the line looks like totals. Delete it or, if it is data, give text=[{name!r}]."
            )
    check_no_totals(table, grid.place)


def _read_parquet(content: bytes, source: str) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        names = file.schema_arrow.names
        features = [name for name in names if not name.startswith("__index_level_")]
        check_size(source, rows=file.metadata.num_rows, columns=len(features))
        check_distinct([name.strip() for name in names], source)
        frame = from_arrow(file.read())
    except (pa.ArrowException, OSError, ValueError) as error:
        raise VsexploreError(
            f"{source} is a damaged Parquet file ({error}). Copy or export it again."
        ) from error
    if frame.empty:
        raise VsexploreError(f"{source} has no rows. Export the table again.")
    return frame.rename(columns=lambda name: str(name).strip())
