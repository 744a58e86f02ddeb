"""Spotting columns that are no features, where the model cannot say which it reads.

Such a column would be published, and would hide boundary pairs.
"""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype, is_string_dtype

_IDENTIFIER_WORDS = re.compile(
    r"\b(id|uuid|guid|key|ref|ssn|iban|index|unnamed|(no|nr|number)$"
    r"|(customer|client|applicant|application|account|loan|user|row) ?(id|no|nr|number)?$)\b"
)
_SCORE_WORDS = re.compile(r"score|prob|logit|odds|rating|rank|risk|points|pred|\bpd\b")
_SAMPLE_ROWS = 5000


def _words(name: Hashable) -> str:
    """`CustomerNumber` and `customer_number` as `customer number`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", str(name)).strip().lower()


def like_identifiers(
    table: pd.DataFrame, columns: Sequence[Hashable], *, by_values: bool
) -> list[Hashable]:
    """Goes by name, and with `by_values` also takes a column that names or numbers the rows."""

    def is_like_one(name: Hashable) -> bool:
        column = table[name]
        if _IDENTIFIER_WORDS.search(_words(name)):
            return column.is_unique or column.nunique() > max(20, len(column) / 10)
        if not (by_values and len(columns) > 1 and len(column) >= 100 and column.is_unique):
            return False
        if is_integer_dtype(column):
            return bool(column.max() - column.min() < 2 * len(column))
        return is_string_dtype(column)

    return list(filter(is_like_one, columns))


def like_scores(
    table: pd.DataFrame, scores: Hashable, columns: Sequence[Hashable]
) -> list[Hashable]:
    """A column that ranks the rows as the scores do is a copy, unless it is all that they use."""
    numeric = [name for name in (scores, *columns) if is_numeric_dtype(table[name])]
    sample = table[numeric].iloc[:: -(-len(table) // _SAMPLE_ROWS)]
    if scores not in numeric or len(sample) < 30:
        return []
    likeness = sample.astype(np.float64).corr("spearman")[scores].drop(scores).abs()
    others_matter = (likeness[likeness <= 0.99] > max(0.2, 4 / np.sqrt(len(sample)))).any()
    alike = likeness.index[likeness > 0.99]
    return [name for name in alike if others_matter or _SCORE_WORDS.search(_words(name))]
