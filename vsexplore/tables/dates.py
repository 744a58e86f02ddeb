"""Telling that a column holds dates or times. Which day each means does not matter."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

_DAY = r"(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th|er)?"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_TWO_DIGIT_MONTH = r"(?:0[1-9]|1[0-2])"
_YEAR = r"(?:19|20)\d\d"
_ANY_YEAR = rf"(?:{_YEAR}|'?\d\d)"
_WORD = r"[^\W\d_]{3,}"  # beside a day and a whole year, a month in any language
MONTH_NAME = (
    "(?:jan|ene|gen|f[eé][bv]|m[aä]r|mrz|mrt|a[pbv]r|ma[yijg]|mei|ju[nli]|giu|lug|aug|ao[uû]|ago"
    "|se[pt]|o[ckut]t|nov|d[eéi][czs])(?:r?uary?|ch|il|[eiytz]|ust|t?[eo]m?b(?:er|re)|[vr]ier)?"
)
_GAP = r"(?:[-/., ]+(?:de |of )?)"
_TIME = r"\d\d?[:h]\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)? ?(?:[a-z]{1,4} ?)?(?:[-+][\d:]+)?"
_COMPACT = rf"{_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:t?\d{{6}}z?)?"
_DATES = (
    rf"{_DAY}(?P<gap>[-/.]) ?{_DAY}(?P=gap) ?{_ANY_YEAR}\.?",
    rf"{_ANY_YEAR}{_GAP}(?:{_MONTH}|{MONTH_NAME}){_GAP}{_DAY}\.?",
    rf"(?:{_DAY}{_GAP}?{_WORD}|{_WORD}{_GAP}{_DAY}|{_DAY} {_DAY}){_GAP}?{_YEAR}",
    rf"(?:{_DAY}{_GAP}?{MONTH_NAME}|{MONTH_NAME}{_GAP}{_DAY})(?:{_GAP}?{_ANY_YEAR})?\.?",
    rf"{MONTH_NAME}{_GAP}?{_ANY_YEAR}",
    rf"{_MONTH}[-/.]{_YEAR}|{_YEAR}[-/.m](?:{_MONTH}|{MONTH_NAME})",
    rf"{_YEAR}[- ]?(?:q[1-4]|w\d\d?)|q[1-4][-/ ]?{_ANY_YEAR}",
    rf"{_YEAR} ?[年년] ?{_MONTH} ?[月월](?: ?{_DAY} ?[日일])?",
    rf"{MONTH_NAME} +{_DAY} {_TIME} {_YEAR}",
    rf"{_TWO_DIGIT_MONTH}/\d\d|[0-3]\d/{_TWO_DIGIT_MONTH}",
    _COMPACT,
    _TIME,
)
_DATE = re.compile(
    rf"(?:{_WORD}\.?,? )?(?:{'|'.join(_DATES)})(?:(?:t|,? +(?:at |- )?|:){_TIME})?", re.IGNORECASE
)
# Not paid_to_date, nor months_since_due_date or last_update.
_NAMED_A_DATE = re.compile(
    r"^(?!.*\b(to|since|from|until|before|after) )"
    r".*(^date\b|(?<!up)(?<!li)(?<!di)(?<!man)date$|datum\b|\b(fecha|datetime|timestamp|dob)\b)"
)
_DATE_WORDS = re.compile(
    r"(?<!to )\bdate\b|datum\b|\b(fecha|dt|ts|datetime|timestamp|dob|yyyymm)\b|ed (at|on)$"
    r"|^(appl\w+ |origination )?(day|month|period|time)$"
    r"|^(created|updated|applied|opened|submitted)$"
)
# Spreadsheets' days, yyyymm, and seconds, milliseconds, microseconds or nanoseconds since 1970.
_SERIALS = [
    (7_000, 60_000),
    (190_001, 210_012),
    *((6e8 * 1000**i, 3e9 * 1000**i) for i in range(4)),
]
_SAMPLE_ROWS = 1000


def holds_dates(column: pd.Series, words: str) -> bool:
    """Whether it holds dates. A plain number is one only if the `words` of its name say so."""
    values = column.dropna()
    values = values.iloc[:: max(1, len(values) // _SAMPLE_ROWS)]
    if values.empty:
        return False
    kind = infer_dtype(values.astype(object))
    if kind in ("date", "datetime", "datetime64", "time", "period"):
        return True
    if _NAMED_A_DATE.search(words) and _may_be_dates(values):
        return True
    if not is_numeric_dtype(values):
        # By distinct values too, as most rows may say "not yet".
        is_date = values.map(lambda cell: bool(_DATE.fullmatch(str(cell).strip()))).to_numpy(bool)
        return bool(max(is_date.mean(), is_date[~values.map(str).duplicated()].mean()) > 0.5)
    numbers = values.to_numpy(np.float64)
    if all(re.fullmatch(_COMPACT, f"{number:.15g}") for number in numbers):
        return True
    low, high = numbers.min(), numbers.max()
    is_serial = any(start <= low and high <= end for start, end in _SERIALS)
    return is_serial and bool(_DATE_WORDS.search(words))


def _may_be_dates(values: pd.Series) -> bool:
    """Whether the values could be dates, in any spelling at all."""
    if is_numeric_dtype(values):
        numbers = values.to_numpy(np.float64)
        return bool((numbers >= 1000).mean() > 0.5 and (numbers % 1 == 0).all())
    spellings = values.astype(object).map(str).drop_duplicates().str.lower()
    return bool(spellings.str.fullmatch(rf".*\d\D*\d.*|{MONTH_NAME}").mean() > 0.5)
