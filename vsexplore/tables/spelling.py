"""The spellings that a file, a spreadsheet or a person can make of one value."""

import re
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import pandas as pd

from vsexplore.tables.cells import MISSING, PADDING, plain_text

# The comma of 1,000 may mark thousands, so that is not taken for a number.
_NUMBER = re.compile(r"(?!.?[1-9]\d{0,2},\d{3}$)[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d{1,3})?", re.ASCII)
_WIDEST_FIELD = 40


def loose(value: Any) -> Hashable:
    """Equal for all spellings of a value: `20`, `"20.0"` and `" 020"`, or `"Own"` and `"own "`."""
    text = " ".join(plain_text(_written(value).strip(PADDING)).split()).casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def means_missing(value: Any) -> bool:
    return bool(pd.isna(value) or re.fullmatch(f"{MISSING}|", _written(value).strip()))


def _written(value: Any) -> str:
    """A model that was fitted to a table from `pandas.read_sas` has bytes for its categories."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def as_text(value: Any) -> str:
    """The value as text, with 20 for 20.0: a file makes floats of whole numbers beside gaps."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def spellings(value: Any) -> set[str]:
    """The usual texts that `loose` takes for this value, to try on a model that lists none."""
    text, number = " ".join(as_text(value).split()), loose(value)
    cases = {text, text.lower(), text.upper(), text.title(), text.capitalize()}
    cases |= {text[:n].capitalize() + text[n:].capitalize() for n in range(2, min(len(text), 20))}
    found = {as_text(value), *cases, *(f"{case} " for case in cases), *(f" {c}" for c in cases)}
    if not isinstance(number, Decimal):
        return found | {text.ljust(width) for width in range(_WIDEST_FIELD + 1)}
    found |= {
        padded for places in (1, 2, 3, 4) if Decimal(padded := f"{number:.{places}f}") == number
    }
    return found | {f"{int(number):0{width}d}" for width in range(1, 11) if number == int(number)}
