"""A points table's cells as text, from a file or from what a library returns.

The reader of applicants does not serve here: it makes numbers of bins, and it drops an index and
the lines above the headings, which may hold a segment or points.
"""

import csv
import io
import os
import zipfile
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vsexplore._checks import listing, suggestion
from vsexplore._warnings import silenced
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import PADDING, plain_text
from vsexplore.tables.delimited import find_separator
from vsexplore.tables.frames import as_frame, index_levels
from vsexplore.tables.layout import is_blank
from vsexplore.tables.limits import check_size
from vsexplore.tables.reading import Form, read_for_study
from vsexplore.tables.spelling import as_text
from vsexplore.tables.unpack import as_utf8, unpacked

MAX_ROWS = 10_000
TOAD_HEADINGS = ("name", "value", "score")


class Cells(NamedTuple):
    lines: pd.DataFrame
    """The headings are one of them. Each is labelled with its place, and an empty cell is ''."""
    point_is_usual: bool = True
    """Whether 1.200 is a little over one, which is in doubt where semicolons part the cells."""


def cells_of(table: Any, sheet: str | None) -> Cells:
    """The lines of a file, a table, scorecardpy's tables by column, or toad's dictionary."""
    if isinstance(table, str | os.PathLike):
        return _from_file(Path(os.path.expanduser(table)), sheet)  # noqa: PTH111
    if isinstance(table, Mapping) and all(isinstance(own, Mapping) for own in table.values()):
        rows = [(name, *each) for name, own in table.items() for each in own.items()]
        table = pd.DataFrame(rows, columns=list(TOAD_HEADINGS))
    elif isinstance(table, Mapping):
        table = pd.concat({key: as_frame(own, "table") for key, own in table.items()})
    frame = as_frame(table, "table").iloc[: MAX_ROWS + 1]
    index = [level for level in index_levels(frame) if level.name not in frame]
    columns = [[each.name, *each] for each in (*index, *(own for _, own in frame.items()))]
    return Cells(_as_lines(pd.DataFrame(columns, dtype=object).T, "row", first=0))


def _from_file(path: Path, sheet: str | None) -> Cells:
    content = unpacked(path)
    if zipfile.is_zipfile(io.BytesIO(content)):
        return Cells(_as_lines(_from_workbook(content, path, sheet), "line", first=1))
    if sheet is not None:
        raise VsexploreError(f"{path} is not an Excel workbook, so leave out sheet={sheet!r}.")
    if content.startswith(b"PAR1\x15"):
        return cells_of(read_for_study(path, Form()), None)
    content = as_utf8(content, path)
    separator, text = find_separator(content), io.StringIO(content.decode(), newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    filled = ((reader.line_num - 1, cells) for cells in reader if not is_blank(cells))
    try:
        lines = dict(islice(filled, MAX_ROWS + 2))
    except csv.Error as error:
        raise VsexploreError(
            f"{path} has a stray quote or an overlong value by line {reader.line_num:,} ({error}). "
            "Correct it."
        ) from error
    check_size(str(path), columns=(width := max(map(len, lines.values()), default=0)))
    padded = [[*cells, *[None] * (width - len(cells))] for cells in lines.values()]
    frame = pd.DataFrame(padded, list(lines), dtype=object)
    return Cells(_as_lines(frame, "line", first=1), separator == ",")


def _from_workbook(content: bytes, path: Path, sheet: str | None) -> pd.DataFrame:
    options: Any = {"header": None, "dtype": object, "na_filter": False, "nrows": MAX_ROWS + 2}
    try:
        with silenced():  # openpyxl warns of each style that it skips
            sheets = pd.read_excel(io.BytesIO(content), None, engine="openpyxl", **options)
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise VsexploreError(
            f"{path} is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV."
        ) from error
    in_use = [name for name, own in sheets.items() if own.shape[1] > 1] or list(sheets)
    name = in_use[0] if sheet is None and len(in_use) == 1 else str(sheet)
    if name not in sheets:
        raise VsexploreError(
            f"{path} has the sheets {listing(sheets)}. Choose one, as in sheet={in_use[0]!r}."
            + suggestion(name, sheets)
        )
    return sheets[name]


def _as_lines(cells: pd.DataFrame, unit: str, *, first: int) -> pd.DataFrame:
    """The cells as text, without the lines and the columns that are empty."""
    if len(cells) > MAX_ROWS + 1:
        raise VsexploreError(
            f"The points table has more than {MAX_ROWS:,} rows, which is the limit. Merge its "
            "bins, or give the model as a function."
        )
    lines = cells.map(_text).set_axis([f"{unit} {first + n}" for n in cells.index])
    return lines.loc[(lines != "").any(axis=1), (lines != "").any(axis=0)]


def _text(cell: Any) -> str:
    if np.ndim(cell):  # optbinning's categories
        return str(list(map(str, cell)))
    return "" if pd.isna(cell) else plain_text(as_text(cell).strip(PADDING))
