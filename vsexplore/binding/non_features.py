"""Spotting columns that are no features, where the model cannot say which it reads.

Such a column would be published, and would hide boundary pairs.
"""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype, is_numeric_dtype, is_string_dtype

from vsexplore.tables.dates import holds_dates

_OWNER = "(customer|client|applicant|application|account|loan|user|row)"
_IDENTIFIER_WORDS = re.compile(
    rf"\b(id|uuid|guid|ssn|iban|unnamed|({_OWNER} ?)?(no|nr|number)$|{_OWNER}id$)\b"
)
# These name an identifier in one table and a feature in the next: loan, key_rate, price_index.
_EITHER_WORDS = re.compile(rf"\b(key|ref|index|{_OWNER}$)\b")
_SCORE_WORDS = re.compile(r"score|prob|logit|odds|rating|rank|risk|points|pred|\bpd\b")
_LONG_NUMBER = 100_000
_SAMPLE_ROWS = 5000


def words_of(name: Hashable) -> str:
    """`CustomerNumber` and `customer_number` as `customer number`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", str(name)).strip().lower()


def has_identifiers_name(name: Hashable) -> bool:
    return bool(_IDENTIFIER_WORDS.search(words_of(name)))


def like_dates(table: pd.DataFrame, columns: Sequence[Hashable]) -> list[Hashable]:
    return [name for name in columns if holds_dates(table[name], words_of(name))]


def like_identifiers(
    table: pd.DataFrame, columns: Sequence[Hashable], scores: Hashable | None = None
) -> tuple[list[Hashable], list[Hashable]]:
    """The columns that name or number the rows, and those that may.

    A name only raises the question, and the values decide. Beside a column of `scores`, one that
    numbers the rows needs no such name.
    """

    def is_one(name: Hashable) -> bool | None:
        column, words = table[name], words_of(name)
        if column.dtype == object:
            column = column.map(str, na_action="ignore")  # a cell may hold a list
        if is_float_dtype(column) and (column.dropna() % 1).any():
            return False
        is_named, n_values = has_identifiers_name(name), column.nunique()
        if not (is_named or _EITHER_WORDS.search(words)):
            if scores is None or len(columns) < 2 or len(column) < 100:
                return False
            if not is_integer_dtype(column):
                return column.is_unique and is_string_dtype(column)
            if column.is_unique and _numbers_rows(column):
                return True
            if n_values < 0.98 * len(column) or column.min() < _LONG_NUMBER:
                return False
        elif not (column.is_unique or n_values > max(20, len(column) / 10)):
            return False
        elif not is_numeric_dtype(column) or _numbers_rows(column):
            return True
        elif is_named:
            return not (n_values < len(column) / 2 and _are_amounts(column))
        matters = scores is not None and bear_on(table, scores, [name])
        return False if matters or _are_amounts(column) else None

    found = {name: is_one(name) for name in columns}
    return [name for name in found if found[name]], [name for name in found if found[name] is None]


def _numbers_rows(column: pd.Series) -> bool:
    values = column.dropna().astype(float)
    return bool(values.is_unique and values.max() - values.min() < 2 * len(values))


def _are_amounts(column: pd.Series) -> bool:
    """Whole numbers that are round or negative, or heap up round a middle as no serials do."""
    values = column.dropna().to_numpy(np.float64)
    if (values < 0).mean() > 0.05 or (not column.is_unique and (values % 10 == 0).mean() > 0.5):
        return True
    # Serial numbers are spread evenly, or come in batches with gaps between them.
    counts, _ = np.histogram(values, 8, tuple(np.quantile(values, [0.01, 0.99])))
    rises = np.diff(counts) / np.sqrt(counts[1:] + counts[:-1] + 1)
    peak = counts.argmax()
    has_one_peak = (rises[:peak] > -3).all() and (rises[peak:] < 3).all()
    return bool(has_one_peak and counts.max() > 3 * counts.min() + 10 and counts.min() > 0)


def _noise(table: pd.DataFrame) -> float:
    """The rank correlation that a column with no bearing on the scores stays under."""
    return max(0.2, 4 / np.sqrt(min(len(table), _SAMPLE_ROWS)))


def _likeness(table: pd.DataFrame, scores: Hashable, columns: Sequence[Hashable]) -> pd.Series:
    numeric = [name for name in (scores, *columns) if is_numeric_dtype(table[name])]
    sample = table[numeric].iloc[:: -(-len(table) // _SAMPLE_ROWS)]
    if scores not in numeric or len(sample) < 30:
        return pd.Series(dtype=float)
    return sample.astype(np.float64).corr("spearman")[scores].drop(scores).abs()


def like_scores(
    table: pd.DataFrame, scores: Hashable, columns: Sequence[Hashable]
) -> list[Hashable]:
    """A column that ranks the rows as the scores do is a copy, unless it is all that they use."""
    likeness = _likeness(table, scores, columns)
    others_matter = (likeness[likeness <= 0.99] > _noise(table)).any()
    alike = likeness.index[likeness > 0.99]
    return [name for name in alike if others_matter or _SCORE_WORDS.search(words_of(name))]


def bear_on(table: pd.DataFrame, scores: Hashable, columns: Sequence[Hashable]) -> bool:
    """Whether any of these columns goes with the scores."""
    return bool(_likeness(table, scores, columns).gt(_noise(table)).any())
