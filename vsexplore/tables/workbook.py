"""Excel workbooks, as the same grid of text that a CSV file gives."""

import datetime
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from vsexplore._checks import listing, suggestion
from vsexplore._warnings import silenced
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import AMBIGUOUS_NUMBER
from vsexplore.tables.layout import SAMPLE_RECORDS, Grid, Record, columns_of, find_header, is_blank
from vsexplore.tables.limits import check_size


@contextmanager
def opened_sheet(
    content: bytes, path: Path, name: str | None, decimal: str | None, percent: str | None = None
) -> Iterator["Sheet"]:
    """The sheet of this name, or else the only one that holds a table."""
    try:
        with silenced():  # openpyxl warns of each style that it skips
            yield Sheet(content, name, decimal, percent, path)
    except VsexploreError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise VsexploreError(
            f"{path} is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV."
        ) from error


class Sheet:
    def __init__(
        self, content: bytes, name: str | None, decimal: str | None, percent: str | None, path: Path
    ) -> None:
        self.content, self.decimal, self.percent = content, decimal, percent
        self.sheet = _choose(self._sheets(data_only=False), name, path)
        self.source = f"{path}, sheet {self.sheet.title!r}"

    def grid(self, header_line: int | None) -> Grid:
        records = self.records()
        sample = list(islice(records, SAMPLE_RECORDS + (header_line or 0)))
        header = find_header(sample, header_line, self.source)
        check_size(self.source, columns=sum(map(bool, header[1])))
        lines: list[int] = []

        def rows() -> Iterator[Record]:
            for record in chain(sample, records):
                if record[0] > header[0]:
                    lines.append(record[0])
                    yield record

        columns = columns_of(rows(), len(header[1]), self.source)
        return Grid(self.source, header, columns, lines.__getitem__)

    def _sheets(self, *, data_only: bool) -> dict[str, Any]:
        import openpyxl

        book = openpyxl.load_workbook(io.BytesIO(self.content), read_only=True, data_only=data_only)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
        return {sheet.title: sheet for sheet in book.worksheets}

    @cached_property
    def _results(self) -> Iterator[tuple[int, Any]]:
        """The rows again, with formulas' saved results. Read only if there is a formula."""
        return enumerate(self._sheets(data_only=True)[self.sheet.title].iter_rows(), 1)

    def records(self) -> Iterator[Record]:
        """The rows that are not blank, as text."""
        for line, row in enumerate(self.sheet.iter_rows(), 1):
            if formulas := [i for i, cell in enumerate(row) if cell.data_type == "f"]:
                row = next(results for number, results in self._results if number == line)
                if any(row[i].value is None and row[i].data_type == "n" for i in formulas):
                    raise VsexploreError(
                        f"{self.source}, line {line:,} has a formula without a saved result. "
                        "Open the workbook in a spreadsheet program and save it."
                    )
            cells = [self._text(cell, line) for cell in row]
            if not is_blank(cells):
                yield line, cells

    def _text(self, cell: Any, line: int) -> str:
        value = cell.value
        if value is None:
            return ""
        # A cell that shows 12.5% holds 0.125.
        if (
            self.percent == "points"
            and type(value) in (int, float)
            and "%" in re.sub(r'".*?"|\\.', "", cell.number_format)
        ):
            value = float(Decimal(repr(value)).scaleb(2))
        if isinstance(value, float):
            return repr(value).replace(".", self.decimal or ".")
        if type(value) is int and re.fullmatch("00+", cell.number_format):  # a code shown as 007
            return str(value).zfill(len(cell.number_format))
        if isinstance(value, datetime.datetime):
            return str(value).removesuffix(" 00:00:00")
        # True numbers carry no decimal mark, so they cannot settle what a typed one means.
        if not self.decimal and re.fullmatch(AMBIGUOUS_NUMBER, str(value).strip()):
            raise VsexploreError(
                f"{self.source}, line {line:,} has the text {value!r}, whose mark could be for "
                "decimals or thousands. Store it as a number, or give decimal='.' or decimal=','."
            )
        return str(value)


def _width(sheet: Any) -> int:
    """The most values in one of a visible sheet's first rows."""
    rows = islice(sheet.values, SAMPLE_RECORDS) if sheet.sheet_state == "visible" else ()
    return max((sum(value is not None for value in row) for row in rows), default=0)


def _choose(sheets: dict[str, Any], name: str | None, path: Path) -> Any:
    if name is not None:
        if name not in sheets:
            raise VsexploreError(
                f"{path} has no sheet {name!r}, only {listing(sheets)}.{suggestion(name, sheets)}"
            )
        return sheets[name]
    widths = {title: _width(sheet) for title, sheet in sheets.items()}
    # A sheet of one column, beside a wider one, holds notes.
    least = 2 if max(widths.values()) > 1 else 1
    in_use = [title for title, width in widths.items() if width >= least]
    if len(in_use) > 1:
        raise VsexploreError(
            f"{path} has the sheets {listing(in_use)}. Choose one, as in sheet={in_use[0]!r}."
        )
    return sheets[(in_use or list(sheets))[0]]
