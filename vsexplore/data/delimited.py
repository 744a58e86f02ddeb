"""CSV and its relatives. Arrow reads a regular file; `csv` reads the rest, and names bad lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from vsexplore._checks import listing
from vsexplore.data.cells import PADDING
from vsexplore.data.layout import SAMPLE_RECORDS, Grid, Record, columns_of, find_header, is_blank
from vsexplore.data.limits import check_size
from vsexplore.errors import VsexploreError

SEPARATORS = "\t;|,"  # the comma is last, since it also turns up inside numbers and names
_SAMPLE_BYTES = 1 << 18
_DECLARATION = re.compile(rb'"?sep=([ -~\t])"?[\r\n]', re.IGNORECASE)


def find_separator(content: bytes) -> str:
    """The one declared for Excel, or else the one that splits most lines into equal parts."""
    if declared := _DECLARATION.match(content):
        return declared[1].decode()

    # Whole lines only, and few of them if they are very long.
    line_end = re.compile(rb"[\r\n]").search(content, _SAMPLE_BYTES)
    start = content[: line_end.end()] if line_end else content

    def regularity(separator: str) -> tuple[int, int]:
        sample: list[list[str]] = []
        with suppress(VsexploreError):  # a wrong separator upsets the quotes
            for _, cells in islice(_records(start, separator, ""), SAMPLE_RECORDS):
                sample.append(cells)
        widths = Counter(map(len, sample))
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 1))
        cut_quotes = sum(cell.count('"') % 2 for cells in sample for cell in cells)
        return (rows if width > 1 else 0), -cut_quotes

    scores = {separator: regularity(separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] else ","


def text_grid(content: bytes, separator: str, header_line: int | None, source: str) -> Grid:
    """The cells of UTF-8 `content`."""
    header = find_header(_records(content, separator, source), header_line, source)
    line, names = header
    check_size(source, columns=sum(map(bool, names)))

    def body() -> Iterator[Record]:
        return (record for record in _records(content, separator, source) if record[0] > line)

    columns = _regular_columns(content, separator, header, source)
    if columns is None:
        columns = columns_of(_complete(body(), names, source), len(names), source)
    return Grid(source, header, columns, lambda row: next(islice(body(), row, None))[0])


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _records(content: bytes, separator: str, source: str) -> Iterator[Record]:
    """The records that are not blank, each with its first line."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for text in _lines(content):
            taken.append(text)
            yield text

    line, declared = 1, bool(_DECLARATION.match(content))
    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(taken) > 1:  # a stray quote would swallow the lines after it
                next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
            if not is_blank(cells) and not (declared and line == 1):
                yield line, cells
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise VsexploreError(
            f"{source}, line {line:,} has a quote that is not closed, or an overlong value: "
            f"{taken[0].strip()[:60]!r}. Close or delete the quote."
        ) from error


def _complete(records: Iterable[Record], names: list[str], source: str) -> Iterator[Record]:
    width = max(position for position, name in enumerate(names, 1) if name.strip(PADDING))
    for line, cells in records:
        if len(cells) < width:
            raise VsexploreError(
                f"{source}, line {line:,} has {len(cells)} of {width} values: {listing(cells, 4)}. "
                "Complete the line, or delete it if it is not data."
            )
        yield line, cells


def _regular_columns(
    content: bytes, separator: str, header: Record, source: str
) -> list[pa.ChunkedArray] | None:
    """None unless each record is one line with as many values as the header."""
    line, names = header
    quoted = b'"' in content
    if quoted and (f'{separator} "'.encode() in content or re.search(rb'  "|[\r\n] "', content)):
        return None  # Arrow would take a quote after a space for text
    if re.search("[\r\n]", "".join(names)):
        return None
    start = sum(len(text.encode()) for text in islice(_lines(content), line))
    keys = [str(position) for position in range(len(names))]
    batches, rows = [], 0
    try:
        reader = pyarrow.csv.open_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pyarrow.csv.ReadOptions(column_names=keys, block_size=1 << 23, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
        for batch in reader:
            filled = reduce(pc.or_, (pc.not_equal(cells, "") for cells in batch.columns))
            rows += pc.sum(filled, min_count=0).as_py()
            check_size(source, rows=rows)
            batches.append(batch)
        columns = pa.Table.from_batches(batches).columns
    except ValueError:  # ragged lines, or none
        return None
    # A line break in a value may be a stray quote that has swallowed other lines.
    wrapped = quoted and any(
        pc.any(pc.match_substring(cells, end)).as_py() for cells in columns for end in "\r\n"
    )
    return None if wrapped else columns
