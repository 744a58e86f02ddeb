"""The ways in which libraries and people write a bin."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

_PLAIN = r"[-+]?(?:inf(?:inity)?|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)"
# In what people type, the mark of 1,250 or 1.250 may be for thousands, so that is no number.
_TYPED = rf"(?![-+]?[1-9]\d{{0,2}}(?:,\d{{3}}|\.\d\d0)(?!\d))(?:[-+]?\d+,\d+|{_PLAIN})"
_LOW, _HIGH = f"(?P<low>{_TYPED})", f"(?P<high>{_TYPED})"
# They match a bin without its spaces, and with x for the column's name.
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<opening>[\[(])(?P<low>{_PLAIN})[,;~](?P<high>{_PLAIN})(?P<closing>[\])])",
        rf"(?P<opening>[\[(]){_LOW}[;~]{_HIGH}(?P<closing>[\])])",
        rf"x?(?P<closing><=?){_HIGH}",
        rf"x?(?P<opening>>=?){_LOW}(?:(?:and|&|,)x?(?P<closing><=?){_HIGH})?",
        rf"{_LOW}(?P<opening><=?)x(?:(?P<closing><=?){_HIGH})?",
        rf"(?P<opening>>=?)?{_LOW}(?:-|to|~)(?P<closing><=?)?{_HIGH}",
        rf"{_LOW}(?P<opening>\+)",
    )
]
_SIGNS = str.maketrans(
    {"\u2264": "<=", "\u2265": ">=", "\u221e": "inf", "\u2212": "-", "\u2013": "-", "\u2014": "-"}
)
_INCLUDES = dict.fromkeys(("[", "]", "<=", ">=", "+"), True) | dict.fromkeys("()<>", False)
# optbinning's categories, as NumPy or pandas print an array of them.
_ARRAY = re.compile(r"(?:<\w+>\s*)?\[(.*?)\](?:\s+(?:Length|Categories).*)?", re.DOTALL)
_ITEM = re.compile(r"""(['"])(.*?)\1(?=,?\s+['"]|$)|([^\s,]+)""")
_FIXED_POINT = re.compile(r"(?:\(-inf|\[-?\d+(\.\d+)?), (?:inf|-?\d+(\.\d+)?)\)")


class Span(NamedTuple):
    low: float
    high: float
    has_low: bool | None
    has_high: bool | None
    """Whether the end belongs to the bin. None where it is not said, as in 26-35."""
    last_digit: float


def span_of(text: str, name: str) -> Span | None:
    """The amounts that a bin of the column `name` holds, if it is written as a range of them."""
    own_name = rf"(?<![\w.]){re.escape(name.casefold() or 'x')}(?![\w.])"
    text = text.casefold().translate(_SIGNS)
    text = re.sub(own_name, "x", text) if "<" in text or ">" in text else text
    text = re.sub(r"^low(?=-|to)", "-inf", re.sub("high$", "inf", "".join(text.split())))
    if not (found := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)):
        return None
    parts = {part: x for part, x in found.groupdict().items() if x is not None}
    ends = [x.replace(",", ".") for x in (parts.get("low", "-inf"), parts.get("high", "inf"))]
    has_low, has_high = (_INCLUDES.get(parts.get(end, "")) for end in ("opening", "closing"))
    return Span(float(ends[0]), float(ends[1]), has_low, has_high, last_digit_of(ends))


def last_digit_of(numbers: Sequence[str]) -> float:
    """The worth of the finest digit that is written, and 1 at most."""
    finite = [number for number in map(Decimal, numbers) if number.is_finite()]
    return 10.0 ** min([0, *(int(number.as_tuple().exponent) for number in finite)])


def items_of(text: str) -> list[str] | None:
    """The categories of a bin that is written as a list."""
    array = _ARRAY.fullmatch(text)
    return [quoted or bare for _, quoted, bare in _ITEM.findall(array[1])] if array else None


def fixed_decimals(intervals: Sequence[str]) -> int | None:
    """How many decimals one column's edges have, if they are written just as optbinning does."""
    is_alike = all(map(_FIXED_POINT.fullmatch, intervals))
    if not (is_alike and any(text.startswith("(-inf") for text in intervals)):
        return None
    counts = {len(x) for text in intervals for x in re.findall(r"\d+\.?(\d*)", text)}
    return counts.pop() if len(counts) == 1 else None
