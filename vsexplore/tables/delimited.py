"""CSV and its relatives, as a grid of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import dropwhile, islice

from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import PADDING
from vsexplore.tables.layout import SAMPLE_RECORDS, Grid, Record, columns_of, find_header, is_blank
from vsexplore.tables.limits import check_size

SEPARATORS = "\t;|,"  # the comma is last, since it also turns up inside numbers and names
_SAMPLE_BYTES = 1 << 18
_DECLARATION = re.compile(rb'"?sep=([ -~\t])"?[\r\n]', re.IGNORECASE)


def find_separator(content: bytes, unusual: str = "") -> str:
    """The one declared for Excel, or else the one that splits most lines into equal parts."""
    if declared := _DECLARATION.match(content):
        return declared[1].decode()

    # Whole lines only, and few of them if they are very long.
    line_end = re.compile(rb"[\r\n]").search(content, _SAMPLE_BYTES)
    start = content[: line_end.end()] if line_end else content

    def regularity(separator: str) -> tuple[int, int]:
        sample: list[list[str]] = []
        with suppress(VsexploreError):  # a wrong separator upsets the quotes
            for _, cells in islice(_filled(_records(start, separator, "")), SAMPLE_RECORDS):
                sample.append(cells)
        widths = Counter(map(len, sample))
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 1))
        cut_quotes = sum(cell.count('"') % 2 for cells in sample for cell in cells)
        return (rows if width > 1 else 0), -cut_quotes

    scores = {separator: regularity(separator) for separator in SEPARATORS + unusual}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] else ","


def text_grid(content: bytes, separator: str, header_line: int | None, source: str) -> Grid:
    """The cells of UTF-8 `content`."""
    header = find_header(_filled(_records(content, separator, source)), header_line, source)
    line, names = header
    check_size(source, columns=sum(map(bool, names)))

    def rows() -> Iterator[Record]:
        return dropwhile(lambda record: record[0] <= line, _records(content, separator, source))

    def line_of(row: int) -> int:
        return next(islice(_filled(rows()), row, None))[0]

    least = max(position for position, name in enumerate(names, 1) if name.strip(PADDING))
    return Grid(source, header, columns_of(rows(), len(names), source, least), line_of)


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if not is_blank(record[1]))


def _records(content: bytes, separator: str, source: str) -> Iterator[Record]:
    """Each record with its first line. This loop sets the reader's speed."""
    lines, again = (io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="") for _ in range(2))
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader, line, n_reread = parse(lines), 1, 0
    if _DECLARATION.match(content):
        next(reader)
        line = 2
    try:
        for cells in reader:
            last = reader.line_num
            if last > line:  # a stray quote would swallow the lines after it
                next(parse(list(islice(again, line - 1 - n_reread, last - n_reread)), strict=True))
                n_reread = last
            yield line, cells
            line = last + 1
    except csv.Error as error:
        again.seek(0)
        raise VsexploreError(
            f"{source}, line {line:,} has a quote that is not closed, or an overlong value: "
            f"{next(islice(again, line - 1, None)).strip()[:60]!r}. Close or delete the quote."
        ) from error
