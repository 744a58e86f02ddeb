"""A points table's cells as text, from a file or from what a library returns.

The reader of applicants does not serve here: it makes numbers of bins, and it drops an index and
the lines above the headings, which may hold a segment or points.
"""

import csv
import io
import os
import zipfile
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import PADDING, plain_text
from vsexplore.tables.delimited import find_separator
from vsexplore.tables.frames import as_frame, index_levels
from vsexplore.tables.layout import Record, is_blank
from vsexplore.tables.limits import check_size
from vsexplore.tables.reading import Form, read_for_study
from vsexplore.tables.spelling import as_text
from vsexplore.tables.unpack import as_utf8, unpacked
from vsexplore.tables.workbook import opened_sheet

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
    return Cells(_as_lines(pd.DataFrame(columns, dtype=object).T, "row"))


def _from_file(path: Path, sheet: str | None) -> Cells:
    content = unpacked(path)
    if zipfile.is_zipfile(io.BytesIO(content)):
        with opened_sheet(content, path, None if sheet is None else str(sheet), ".") as found:
            return Cells(_file_lines(found.records(), path))
    if sheet is not None:
        raise VsexploreError(f"{path} is not an Excel workbook, so leave out sheet={sheet!r}.")
    if content.startswith(b"PAR1\x15"):
        return cells_of(read_for_study(path, Form()), None)
    content = as_utf8(content, path)
    separator, text = find_separator(content), io.StringIO(content.decode(), newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    filled = ((reader.line_num, cells) for cells in reader if not is_blank(cells))
    try:
        return Cells(_file_lines(filled, path), separator == ",")
    except csv.Error as error:
        raise VsexploreError(
            f"{path} has a stray quote or an overlong value by line {reader.line_num:,} ({error}). "
            "Correct it."
        ) from error


def _file_lines(records: Iterable[Record], path: Path) -> pd.DataFrame:
    lines = dict(islice(records, MAX_ROWS + 2))
    width = max(map(len, lines.values()), default=0)
    check_size(str(path), columns=width)
    padded = [[*cells, *[None] * (width - len(cells))] for cells in lines.values()]
    return _as_lines(pd.DataFrame(padded, list(lines), dtype=object), "line")


def _as_lines(cells: pd.DataFrame, unit: str) -> pd.DataFrame:
    """The cells as text, without the lines and the columns that are empty."""
    if len(cells) > MAX_ROWS + 1:
        raise VsexploreError(
            f"The points table has more than {MAX_ROWS:,} rows, which is the limit. Merge its "
            "bins, or give the model as a function."
        )
    lines = cells.map(_text).set_axis([f"{unit} {n}" for n in cells.index])
    return lines.loc[(lines != "").any(axis=1), (lines != "").any(axis=0)]


def _text(cell: Any) -> str:
    if np.ndim(cell):  # optbinning's categories
        return str(list(map(str, cell)))
    return "" if pd.isna(cell) else plain_text(as_text(cell).strip(PADDING))
