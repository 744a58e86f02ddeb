"""What the text of a cell means: a number, a truth value, a code, or nothing.

A column is typed as a whole. One that could be read in two ways is never guessed at.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from vsexplore.errors import VsexploreError
from vsexplore.tables.amounts import CURRENCY, MARKS, Amounts, amounts_in, are_bands

PADDING = " \t\r\n\x00\x1a\xa0\u2007\u202f\u200b\u3000\ufeff"
_MINUS = "\u2212"
_GROUPERS = " '\xa0\u2009\u202f\u2019"


def _number_pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_GROUPERS}]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    plain = rf"(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    fraction = rf"(?:[{decimal}]\d+)?"
    return rf"[-+{_MINUS}]?(?:{plain}|(?:{grouped}|{indian}){fraction}|(?i:inf|infinity))"


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
ANY_NUMBER = "|".join(_NUMBER.values())
AMBIGUOUS_NUMBER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
MISSING_WORDS = ("NA", "N/A", "#N/A", "#NA", "<NA>", "NaN", "nan", "-nan", "null", "NULL", "None")
MISSING = f"(?i:{'|'.join(MISSING_WORDS)})"
_TRUTH = "(?i:true|false)"
# A number with marks round it: $5, 5%, (5) or 5-. Left as text, it would pass for a category.
_UNIT_MARK = f"(?:{MARKS}|{CURRENCY})"
_NUMERIC = rf"{_UNIT_MARK}*(?:{ANY_NUMBER}) ?[kK]?{_UNIT_MARK}*"
NUMBER_LIKE = re.compile(_NUMERIC, re.ASCII)
PERCENT_EXPONENTS = {"fraction": -2, "points": 0}

# Text that a spreadsheet would run, or that would not be read back as text. An apostrophe before
# it says "this is text". Apostrophes count too, so that adding one can always be undone.
_FORMULA = f"[-=+@\uff1d\uff0b\uff0d\uff20{PADDING}]"
FORMULA_LIKE = re.compile(rf"'*{_FORMULA}.*", re.DOTALL)
VALUE_LIKE = re.compile(rf"'*(?:{_NUMERIC}|{MISSING}|{_TRUTH})", re.ASCII)


@dataclass(frozen=True)
class Column:
    """Trimmed cells, null where empty. `place(row)` names a row's file and line for messages."""

    name: str
    cells: pa.ChunkedArray
    place: Callable[[int], str]

    def cite(self, mask: pa.ChunkedArray) -> str:
        """Where the first marked cell is, and what it holds."""
        row = pc.index(mask, True).as_py()
        return f"{self.place(row)}, column {self.name!r} has {self.cells[row].as_py()!r}"


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim(cells, PADDING)
    empty = pc.equal(cells, "")
    return pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells


def is_escaped(cell: str) -> bool:
    rest = cell[1:]
    return cell.startswith("'") and bool(FORMULA_LIKE.fullmatch(rest) or VALUE_LIKE.fullmatch(rest))


def plain_text(cell: str) -> str:
    """Without a protecting apostrophe, and with accents composed as keyboards type them."""
    return unicodedata.normalize("NFC", cell[1:] if is_escaped(cell) else cell)


def matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


class Doubt(NamedTuple):
    """Why a column of numbers stays text, and the remedy."""

    message: str
    is_flaw: bool = False
    """A cell holds no number at all, as against one whose unit is unclear."""


def typed_columns(
    columns: Sequence[Column],
    *,
    text: Collection[str] = (),
    decimal: str | None = None,
    percent: str | None = None,
    point_is_usual: bool = True,
) -> tuple[list[Any], dict[str, Doubt]]:
    """Each column as an array of its type, and by name the doubts about those left as text.

    Columns that can be read with only one decimal mark settle it for the rest. Failing that,
    `point_is_usual` lets 1.234 be a little over one.
    """
    found = [None if column.name in text else _numbers_in(column, decimal) for column in columns]
    numbers = [each for each in found if isinstance(each, _Numbers)]
    mark = decimal or _decimal_mark(numbers, point_is_usual)
    values, doubts = [], {}
    for column, each in zip(columns, found, strict=True):
        read = _as_numbers(each, mark or ".") if isinstance(each, _Numbers) else each
        if isinstance(read, Amounts):
            read = _as_amounts(column, read, decimal, mark, percent)
        if isinstance(read, Doubt):
            remedy = f" If the column holds categories, give text=[{column.name!r}]."
            doubts[column.name], read = read._replace(message=read.message + remedy), None
        keep_text = column.name in text
        values.append(_as_words(column.cells, keep_text=keep_text) if read is None else read)
    return values, doubts


@dataclass(frozen=True)
class _Numbers:
    column: Column
    marks: set[str]  # the decimal marks under which every cell is a number
    values: pa.ChunkedArray | None  # already known if the cells are plain enough for Arrow


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    # The first cells usually settle it, which spares a pass over a long column.
    return all(
        pc.all(matches(part, pattern), min_count=0).as_py() for part in (cells[:1000], cells)
    )


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        cells[:1000].cast(kind)  # fails early, since Arrow goes on past a bad cell
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _contains(cells: pa.ChunkedArray, character: str) -> bool:
    return any(pc.any(pc.match_substring(part, character)).as_py() for part in (cells[:99], cells))


def _are_words(cells: pa.ChunkedArray) -> bool:
    """Settles the usual column of text without a pattern's pass over every cell."""
    return not any(
        pc.any(matches(part.unique(), r"(?s:.*\d.*)|.?(?i:inf|infinity)")).as_py()
        for part in (cells[:1000], cells)
    )


def _are_codes(cells: pa.ChunkedArray) -> bool:
    """Whole numbers that would lose something as numbers: a leading zero, or digits."""
    if _contains(cells[:1000], "."):
        return False
    length = pc.binary_length(cells)
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(length, 1))
    doubtful = cells.filter(pc.or_(padded, pc.greater(length, 18)))
    found = pc.any(matches(doubtful, r"0\d+|\d{19,}")).as_py()
    return bool(found) and not pc.any(matches(cells, r"-?\d*[.,]\d+|-\d+")).as_py()


def _numbers_in(column: Column, decimal: str | None) -> _Numbers | Amounts | Doubt | None:
    """None for a column of text."""
    cells = column.cells
    if _are_codes(cells):
        return None
    if not cells.null_count and pc.all(pc.ascii_is_decimal(cells)).as_py():
        return _Numbers(column, {".", ","}, cells.cast(pa.int64()))
    floats = _cast(cells, pa.float64())
    if floats is None:
        if _are_words(cells):
            return None
        cells = pc.if_else(matches(cells, MISSING), None, cells)
        if cells.null_count == len(cells):
            return None  # only words such as NA, which may well be codes
        column, floats = replace(column, cells=cells), _cast(cells, pa.float64())
    if floats is not None:
        either = not _contains(cells, ".") or _all_match(cells, _NUMBER[","])
        if either or decimal != ",":
            return _Numbers(column, {".", ","} if either else {"."}, floats)

    fits = {mark: matches(cells, _NUMBER[mark]) for mark in decimal or ".,"}
    if marks := {mark for mark, fit in fits.items() if pc.all(fit).as_py()}:
        return _Numbers(column, marks, None)
    return _amounts_in(column, fits)


def _amounts_in(column: Column, fits: dict[str, pa.ChunkedArray]) -> Amounts | Doubt | None:
    cells = column.cells
    if pc.any(matches(cells, rf"'+(?:{_FORMULA}(?s:.*)|{_NUMERIC})")).as_py():
        return None  # marked as text
    if are_bands(cells):
        return None
    amounts = amounts_in(cells, ANY_NUMBER)
    numeric = pc.or_(amounts.numbers.is_valid(), matches(cells, ANY_NUMBER))
    if pc.sum(numeric).as_py() < (len(cells) - cells.null_count) / 2:
        return None
    n_units = pc.count_distinct(pc.fill_null(amounts.units, "").filter(numeric)).as_py()
    n_amounts = pc.count_distinct(cells.filter(numeric)).as_py()
    if amounts.unit and n_units == n_amounts and pc.count_distinct(cells).as_py() > 1:
        return None  # no two values share a unit, so they are names, such as 1_own or 401k
    best = max(fits, key=lambda mark: pc.sum(fits[mark]).as_py())
    other_unit = pc.fill_null(pc.not_equal(amounts.units, amounts.unit), True)
    odd = pc.and_(other_unit, cells.is_valid()) if amounts.unit else pc.invert(fits[best])
    if not pc.any(odd).as_py():
        return amounts
    wanted = f"an amount in {amounts.unit!r}, like the others," if amounts.unit else ""
    return Doubt(
        f"{column.cite(odd)}, where {wanted or f'a plain number such as -1234{best}5'} is "
        "expected. Correct it, empty it if it is unknown, or delete the line if it is not data.",
        is_flaw=not amounts.unit and not pc.any(pc.not_equal(amounts.units, "")).as_py(),
    )


def _as_amounts(
    column: Column, amounts: Amounts, decimal: str | None, usual: str | None, percent: str | None
) -> Any:
    """Numbers or a doubt. `usual` is the decimal mark that the file's plain numbers show."""
    cells, exponent = amounts.numbers, amounts.exponent
    where = column.cite(cells.is_valid())
    if amounts.unit == "%" and percent is None:
        return Doubt(
            f"{where}. Say how the model takes 12.5%: read the table with percent='fraction' for "
            "0.125, or percent='points' for 12.5 (on the command line, data.percent=fraction)."
        )
    if amounts.unit == "%":
        exponent = PERCENT_EXPONENTS[str(percent)]
    elif not (amounts.is_money or amounts.is_measure):
        return Doubt(f"{where}, whose unit is unclear. Write the column as plain numbers.")
    marks = [mark for mark in decimal or ".," if _all_match(cells, _NUMBER[mark])]
    if len(marks) == 2:
        # 49.000 kr is hardly 49 kr, whichever mark the other columns have.
        used = [mark for mark in marks if _contains(cells, mark)]
        settled = usual and not (amounts.is_money and usual in used)
        marks = [usual or "."] if settled or not used else []
    if not marks:
        return Doubt(
            f"{column.cite(pc.match_substring_regex(cells, '[.,]'))}, whose mark could be for "
            "decimals or thousands. Use one decimal mark in the column, and give it: decimal='.' "
            "or decimal=','."
        )
    if not exponent:
        return _as_numbers(_Numbers(replace(column, cells=cells), set(marks), None), marks[0])
    # Shifted as text, since 12.3 / 100 is not the float 0.123.
    shifted = pc.binary_join_element_wise(_bare(cells, marks[0]), f"e{exponent}", "")
    floats = shifted.cast(pa.float64())
    whole = _cast(floats, pa.int64()) if exponent > 0 and not floats.null_count else None
    return (floats if whole is None else whole).to_numpy()


def _decimal_mark(numbers: Sequence[_Numbers], point_is_usual: bool) -> str | None:
    witness = {mark: found.column for found in numbers for mark in ".," if found.marks == {mark}}
    if len(witness) == 2:
        point = witness["."].cite(pc.invert(matches(witness["."].cells, _NUMBER[","])))
        comma = witness[","].cite(pc.invert(matches(witness[","].cells, _NUMBER["."])))
        raise VsexploreError(
            f"{point}, but {comma}. Use one decimal mark throughout, or name the column that "
            "holds categories in text=[...]."
        )
    if witness:
        return next(iter(witness))
    for found in numbers:
        for mark in "," if point_is_usual else ",.":
            if _contains(found.column.cells, mark):
                where = found.column.cite(pc.match_substring(found.column.cells, mark))
                raise VsexploreError(
                    f"{where}, in which {mark!r} could mark decimals or thousands. "
                    "Give the file's decimal mark: decimal='.' or decimal=','."
                )
    return None


def _bare(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    thousands = "," if decimal == "." else "."
    cells = pc.replace_substring_regex(cells, rf"^\+|[{thousands}{_GROUPERS}]", "")
    return pc.replace_substring(pc.replace_substring(cells, ",", "."), _MINUS, "-")


def _as_numbers(found: _Numbers, decimal: str) -> Any:
    cells, parsed = found.column.cells, found.values
    if parsed is not None and parsed.type == pa.int64():
        return parsed.to_numpy()
    if parsed is None or (decimal == "," and _contains(cells, ".")):
        cells = _bare(cells, decimal)
        parsed = cells.cast(pa.float64())
    whole = _cast(cells, pa.int64())
    if whole is not None and not whole.null_count:
        return whole.to_numpy()
    values = parsed.to_numpy()
    if whole is not None and (np.abs(values) >= 2**53).any():  # floats would round these
        return pd.array(whole.to_pylist(), dtype="Int64")
    return values


def _as_words(cells: pa.ChunkedArray, *, keep_text: bool) -> Any:
    is_truth = not keep_text and _all_match(cells, f"{_TRUTH}|{MISSING}")
    if is_truth and pc.any(known := matches(cells, _TRUTH)).as_py():
        truth = pc.if_else(known, pc.equal(pc.ascii_lower(cells), "true"), None)
        return pd.array(truth.to_pylist(), "boolean") if truth.null_count else truth.to_numpy()
    unusual = pc.or_(pc.starts_with(cells, "'"), pc.invert(pc.string_is_ascii(cells)))
    if pc.any(unusual).as_py():
        distinct = cells.unique().drop_null()
        plain = pa.array([plain_text(cell) for cell in distinct.to_pylist()], pa.string())
        cells = pa.chunked_array([plain]).take(pc.index_in(cells, distinct))
    return cells.to_pandas().array
