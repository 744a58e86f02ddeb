"""CSV and its relatives., as a grid of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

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

    def rows() -> Iterator[Record]:
        return (record for record in _records(content, separator, source) if record[0] > line)

    columns = columns_of(_complete(rows(), names, source), len(names), source)
    return Grid(source, header, columns, lambda row: next(islice(rows(), row, None))[0])


def _records(content: bytes, separator: str, source: str) -> Iterator[Record]:
    """The records that are not blank, each with its first line."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for text in io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline=""):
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
