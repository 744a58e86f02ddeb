"""Numbers with a unit, such as $49,380, 49k or 12.5%."""

import re
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from vsexplore.tables.dates import MONTH_NAME

# These patterns are read both by Python and by Arrow's RE2.
_SIGN = "[$¢£¥\u20a0-\u20bf]"
CURRENCY = (
    rf"(?:[A-Z]{{0,2}}{_SIGN}|(?:[kK]r|S?Fr|Rs|Rp|Ft|Kč|zł|lei)\.?|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR"
    "|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN|ZAR|SGD|HKD|KRW|AED|NGN|KES|IDR"
    "|PHP|ILS|MYR|THB|VND|TWD|SAR|QAR|EGP|PKR|BDT|LKR|ARS|CLP|UAH|BGN|ISK|RSD|GHS|KZT)"
)
MARKS = "[-+\u2212()<>=≤≥~% \xa0\u202f]"
_PARTS = (
    f"^(?P<before>{MARKS}*{CURRENCY}?{MARKS}*)"
    "(?P<digits>[.,]?\\d(?:[\\d.,' \xa0\u2009\u202f\u2019]*\\d)?)(?P<after>\\D*)$"
)
_MONEY = re.compile(rf"k?{CURRENCY}?k?|{CURRENCY}{CURRENCY}")
_WORD = re.compile(r"[^\W\d_]+[./]?[^\W\d_]*")
# Is 5m five million, five metres or five months?
_MAGNITUDE = re.compile(
    r"m|mm|mn|mio|mln|mrd|b|bn|[mb]illions?|thousands?|tsd|[kmt](eur|usd|chf|kr)|lakhs?|cr", re.I
)
_BAND = re.compile(r"[<>≤≥]|\d\D*\+|\d[^\deE]*([-\u2013]| to )\D*\d|\d(st|nd|rd|th)\b")
_FEW_VALUES = 12


@dataclass(frozen=True)
class Amounts:
    """A column's cells, each taken apart. `numbers` is null where a cell holds no amount."""

    numbers: pa.ChunkedArray
    units: pa.ChunkedArray
    unit: str
    """The commonest."""

    @property
    def is_money(self) -> bool:
        return bool(self.unit and _MONEY.fullmatch(self.unit))

    @property
    def is_measure(self) -> bool:
        """35 years is one. With few values, 36 months may as well be a model's category."""
        is_word = _WORD.fullmatch(self.unit) and not _MAGNITUDE.fullmatch(self.unit.rstrip("."))
        return bool(is_word) and pc.count_distinct(self.numbers).as_py() > _FEW_VALUES

    @property
    def exponent(self) -> int:
        """The power of ten that a k stands for."""
        return 3 if self.is_money and not re.fullmatch(f"{CURRENCY}+", self.unit) else 0


def are_bands(cells: pa.ChunkedArray) -> bool:
    """<25, 25-40, 40+ and 1st are categories as they stand. One band may be a single value."""
    distinct = cells.unique().drop_null()
    if len(distinct) > _FEW_VALUES:
        return False
    n_bands = sum(bool(_BAND.search(cell)) for cell in distinct.to_pylist())
    return n_bands >= max(2, len(distinct) - 1)


def amounts_in(cells: pa.ChunkedArray, number: str) -> Amounts:
    """`number` is the pattern of a bare number. Of unknown units, only a prevailing one counts."""
    parts = pc.extract_regex(cells, _PARTS)
    before, digits, after = (pc.struct_field(parts, i) for i in range(3))
    bare = pc.match_substring_regex(digits, f"^(?:{number})$")
    surround = pc.if_else(bare, pc.binary_join_element_wise(before, after, "0"), None)
    counts = pc.value_counts(surround.drop_null())
    meanings = [_sign_and_unit(each) for each in counts.field("values").to_pylist()]
    tally: Counter[str] = Counter()
    for (_, unit), count in zip(meanings, counts.field("counts").to_pylist(), strict=True):
        tally[unit] += count
    usual = max(tally, key=tally.__getitem__, default="")
    prevails = tally[usual] > (len(cells) - cells.null_count) / 2

    is_month = re.fullmatch(rf"\W?{MONTH_NAME}", usual, re.IGNORECASE)

    def is_unit(unit: str) -> bool:
        known = re.fullmatch(f"(?:{MARKS}|{CURRENCY}|k)*|.*{_SIGN}.*", unit)
        return bool(known) or (unit == usual and prevails and not is_month)

    which = pc.index_in(surround, counts.field("values"))
    signs = pa.array([sign if is_unit(unit) else None for sign, unit in meanings], pa.string())
    units = pa.array([unit for _, unit in meanings], pa.string())
    numbers = pc.binary_join_element_wise(pc.take(signs, which), digits, "")
    return Amounts(numbers, pc.take(units, which), usual)


def _sign_and_unit(surround: str) -> tuple[str, str]:
    """From what stands round a number, with 0 in its place: `-$0` and `($0)` give - and $."""
    surround = re.sub(r"\s|(?<=[^\W\d])\.", "", surround).replace("\u2212", "-")
    surround = re.sub(r"(?<=0)K(?![^\W\d])", "k", surround)
    if re.search(CURRENCY, surround):
        surround = re.sub(r"\((.*0.*)\)", r"-\1", surround)  # as accountants write a debt
    before, _, after = surround.partition("0")
    sign = "-" if "-" in before else ""
    return sign, re.sub("[-+]", "", before, count=1) + after
