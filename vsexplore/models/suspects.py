"""Spotting columns that are no features, where the model cannot say which it reads.

Such a column would be published, and would hide boundary pairs. Naming it in the feature space
(`declared`) says that it is a feature after all.
"""

import re
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError

_IDENTIFIER_WORDS = re.compile(
    r"\b(id|uuid|guid|key|ref|ssn|iban|index|unnamed|(no|nr|number)$"
    r"|(customer|client|applicant|application|account|loan|user|row) ?(id|no|nr|number)?$)\b"
)
_SCORE_WORDS = re.compile(r"score|prob|logit|odds|rating|rank|risk|points|pred|\bpd\b")
_SAMPLE_ROWS = 5000


def _words(name: Hashable) -> str:
    """`CustomerNumber` and `customer_number` as `customer number`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", str(name)).strip().lower()


def refuse_identifiers(
    table: pd.DataFrame,
    columns: Sequence[Hashable],
    declared: Collection[Hashable],
    *,
    by_values: bool,
) -> None:
    """Goes by name, and with `by_values` also takes a column that numbers the rows."""

    def is_suspect(name: Hashable) -> bool:
        column = table[name]
        if _IDENTIFIER_WORDS.search(_words(name)):
            return column.is_unique or column.nunique() > max(20, len(column) / 10)
        numbered = (
            by_values and len(columns) > 1 and len(column) >= 100 and is_integer_dtype(column)
        )
        return numbered and column.is_unique and column.max() - column.min() < 2 * len(column)

    if suspects := [name for name in columns if name not in declared and is_suspect(name)]:
        raise VsexploreError(
            f"The column {listing(suspects)} looks like an identifier: as a feature it would be "
            "published, and would hide boundary pairs. List it under identifiers (on the command "
            f"line, space.identifiers=[{suspects[0]}]), or give it a step if it is a feature."
        )


def refuse_copied_scores(
    table: pd.DataFrame,
    scores: Hashable,
    columns: Sequence[Hashable],
    declared: Collection[Hashable],
) -> None:
    """A column that ranks the rows as the scores do is a copy, unless it is all that they use."""
    numeric = [name for name in (scores, *columns) if is_numeric_dtype(table[name])]
    sample = table[numeric].iloc[:: -(-len(table) // _SAMPLE_ROWS)]
    if scores not in numeric or len(sample) < 30:
        return
    likeness = sample.astype(np.float64).corr("spearman")[scores].drop(scores).abs()
    for name in likeness.index[likeness > 0.99]:
        others_matter = (likeness[likeness <= 0.99] > max(0.2, 4 / np.sqrt(len(sample)))).any()
        if name not in declared and (others_matter or _SCORE_WORDS.search(_words(name))):
            raise VsexploreError(
                f"The column {name!r} follows the scores in {scores!r}, so publishing it would "
                "give the model away. List it under identifiers, or give it a step if it is a "
                "feature."
            )
