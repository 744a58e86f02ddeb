"""Finding the table among the titles and blank rows of a sheet or a text file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import (
    ANY_NUMBER,
    MISSING,
    NUMBER_LIKE,
    PADDING,
    Column,
    plain_text,
    trimmed,
)
from vsexplore.tables.limits import check_size

Record = tuple[int, list[str]]  # a line number, from 1, and that line's cells

SAMPLE_RECORDS = 200
_BLOCK_CELLS = 20_000
_TITLE_LINES = 10
_NO_NAME = re.compile(r"Unnamed: \d+")  # what pandas calls a column without a name


@dataclass(frozen=True)
class Grid:
    """The text under a header. `line_of(row)` counts only the rows that are not blank."""

    source: str
    header: Record
    columns: Sequence[pa.ChunkedArray]
    line_of: Callable[[int], int]

    def place(self, row: int) -> str:
        return f"{self.source}, line {self.line_of(row):,}"


def is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip(PADDING)


def numbers_for_names(names: Sequence[str]) -> list[str]:
    """The names that suggest a row of data. An array's 0, 1, 2 do not."""
    numbers = [name for name in names if re.fullmatch(ANY_NUMBER, name, re.ASCII)]
    counting = numbers == [str(position) for position in range(len(numbers))]
    return [] if counting and len(numbers) >= min(2, sum(map(bool, names))) else numbers


def find_header(records: Iterable[Record], header_line: int | None, source: str) -> Record:
    """The first record that names every column in use, except perhaps an index."""
    if header_line is not None:
        line, cells = next((record for record in records if record[0] >= header_line), (0, []))
        if line != header_line:
            raise VsexploreError(f"header_line is {header_line}, but {source} has no names there.")
        return line, cells

    sample = []
    for line, cells in islice(records, SAMPLE_RECORDS):
        check_size(source, columns=sum(map(bool, cells)))
        sample.append((line, cells))
    if not sample:
        raise VsexploreError(f"{source} is empty. Export the table again.")
    filled = [{i for i, cell in enumerate(cells) if cell.strip(PADDING)} for _, cells in sample]
    # A column is in use if a fair share of rows fill it, so that one stray cell does not count.
    counts = Counter(position for row in filled for position in row)
    in_use = sorted(i for i, count in counts.items() if count > len(sample) // 4)
    needed = set(in_use[1:] or in_use)
    # A nearly full line is no title. Passing over it could turn a row of data into the header.
    nearly = max(3, 0.75 * len(in_use))
    found = next((i for i, row in enumerate(filled) if needed <= row or len(row) >= nearly), 0)
    later = _later_names([[cell.strip(PADDING) for cell in cells] for _, cells in sample], found)
    if later is not None and needed <= filled[later]:
        if filled[later] - set(in_use[:1]) == filled[found] - set(in_use[:1]):
            (first, above), (second, below) = sample[found], sample[later]
            raise VsexploreError(
                f"{source} could have its column names on line {first} ({listing(above, 3)}) or on "
                f"line {second} ({listing(below, 3)}). If line {first} is a title, give "
                f"header_line={second}. Otherwise delete or correct line {second}, or give "
                f"header_line={first} if it is data."
            )
        found = later
    line, cells = sample[found]
    if numbers := numbers_for_names([cell.strip(PADDING) for cell in cells]):
        raise VsexploreError(
            f"{source} has no line that names every column: line {line} is the first full one, "
            f"and it holds the numbers {listing(numbers, 3)}. Name every column and check the "
            f"separator, or give header_line={line} if these are the names."
        )
    return line, cells


def _later_names(rows: list[list[str]], first: int) -> int | None:
    """The last of the next few rows that is unlike the data, as names under a wide title are."""
    for position in reversed(range(first + 1, min(first + _TITLE_LINES, len(rows) - 1))):
        names, below = rows[position], rows[position + 1 :]
        if any(NUMBER_LIKE.fullmatch(name) or re.fullmatch(MISSING, name) for name in names):
            continue
        over_numbers = over_categories = 0
        for i, name in enumerate(names):
            cells = [row[i] for row in below if len(row) > i and row[i]]
            if name in cells:
                break
            n_numbers = sum(bool(NUMBER_LIKE.fullmatch(cell)) for cell in cells)
            over_numbers += bool(name) and n_numbers > len(cells) / 2
            over_categories += bool(name) and 0 < len(set(cells)) <= len(cells) / 5
        else:
            # Under a row of data, one word among numbers is only a flawed cell.
            is_data = position > first + 1 and any(map(NUMBER_LIKE.fullmatch, rows[position - 1]))
            if over_numbers > (1 if is_data else 0) or over_categories > 1:
                return position
    return None


def columns_of(
    records: Iterable[Record], width: int, source: str, least: int = 0
) -> list[pa.ChunkedArray]:
    """Records of `least` cells or more as `width` columns, a block at a time to bound memory."""
    blocks: list[list[pa.Array]] = []
    remaining, rows = iter(records), 0
    while True:
        # One flat list: a list for each row would keep the garbage collector busy.
        flat: list[str] = []
        line = 0
        for line, cells in islice(remaining, 1 + _BLOCK_CELLS // width):
            if len(cells) == width and cells[0].strip(PADDING):
                flat += cells
            elif not is_blank(cells):
                flat += _fitted(cells, least, width, f"{source}, line {line:,}")
        if not line:
            return [pa.chunked_array([b[i] for b in blocks], pa.string()) for i in range(width)]
        rows += len(flat) // width
        check_size(source, rows=rows)
        block = pa.array(flat, pa.string())
        blocks.append([block.take(np.arange(i, len(flat), width)) for i in range(width)])


def _fitted(cells: list[str], least: int, width: int, place: str) -> list[str]:
    if len(cells) < least:
        raise VsexploreError(
            f"{place} has {len(cells)} of {least} values: {listing(cells, 4)}. "
            "Complete the line, or delete it if it is not data."
        )
    if not is_blank(cells[width:]):
        raise VsexploreError(
            f"{place} has {listing(cells[width:], 3)} past the last named column. Name that "
            "column, or put quotes round values that hold the separator."
        )
    return (cells + [""] * width)[:width]


def named_columns(grid: Grid) -> list[Column]:
    """The grid without padding, blank rows and blank columns. An index is first, and named ''."""
    columns = [trimmed(cells) for cells in grid.columns]
    blank = reduce(pc.and_, (cells.is_null() for cells in columns))
    if pc.all(blank, min_count=0).as_py():
        raise VsexploreError(f"{grid.source} has column names but no rows. Export the table again.")
    if pc.any(blank).as_py():
        columns = [cells.filter(pc.invert(blank)) for cells in columns]

    kept: list[Column] = []
    for position, (cell, cells) in enumerate(zip(grid.header[1], columns, strict=True), 1):
        name = plain_text(cell.strip(PADDING))
        name = "" if _NO_NAME.fullmatch(name) else name
        if not name and cells.null_count == len(cells):
            continue
        if not name and kept:
            raise VsexploreError(
                f"{grid.source}, line {grid.header[0]} gives column {position} no name. Name or "
                "delete that column, or give header_line if the names are on another line."
            )
        kept.append(Column(name, cells, grid.place))
    check_distinct([column.name for column in kept], grid.source)
    return kept


def check_distinct(names: Sequence[str], source: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise VsexploreError(
            f"{source} has more than one column named {listing(repeated)}. Rename or delete the "
            "extra ones, or give header_line if the names are on another line."
        )
