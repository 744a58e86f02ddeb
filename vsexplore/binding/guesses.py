"""Guessing which columns are no features, where neither the user nor the model names them."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype, is_numeric_dtype, is_string_dtype

from vsexplore._checks import listing
from vsexplore.adapters.scores import Scores
from vsexplore.data.encoding import numbers_of
from vsexplore.errors import VsexploreError
from vsexplore.tables.dates import holds_dates
from vsexplore.tables.frames import find_column, thinned
from vsexplore.tables.text_columns import numbers_as_text

_OWNER = "(customer|client|applicant|application|account|loan|user|row)"
_IDENTIFIER_WORDS = re.compile(
    rf"\b(id|uuid|guid|ssn|iban|unnamed|({_OWNER} ?)?(no|nr|number)$|{_OWNER}id$)\b"
)
# These name an identifier in one table and a feature in the next: loan, key_rate, price_index.
_EITHER_WORDS = re.compile(rf"\b(key|ref|index|{_OWNER}$)\b")
_SCORE_WORDS = re.compile(r"score|prob|logit|odds|rating|rank|risk|points|pred|\bpd\b")
_REASON_WORDS = re.compile(
    r"reason|\b(why|explanation|advice|adverse|shap|factors?|drivers?)\b|contribution"
)
_LONG_NUMBER = 100_000
_SAMPLE_ROWS = 5000
_FEW_ROWS = 10


def features_beside_scores(
    model: Scores, table: pd.DataFrame, columns: list[Hashable], described: Collection[Hashable]
) -> list[Hashable]:
    """The likely features. A column that the space has `described` is one, however it looks."""
    scores = find_column(table, model.column)
    sure, possible = _like_identifiers(table, columns, scores)
    # Amounts that were not read may all differ, but they name nobody.
    unread = numbers_as_text(table, sure)
    sure = [name for name in sure if name not in unread or _IDENTIFIER_WORDS.search(words_of(name))]
    copies, near_copies = _like_scores(table, scores, columns)
    left_out = {*sure, *like_dates(table, columns), *copies}
    features = [name for name in columns if name in described or name not in left_out]
    guessed = [name for name in features if name not in described]
    _ask([name for name in possible if name in guessed], "an identifier", features)
    _ask([name for name in near_copies if name in guessed], "a copy of the scores", features)
    outputs = [name for name in guessed if _is_like_output(model, table, name, features)]
    _ask(outputs, "the model's output: a decision, a band of scores or a reason", features)
    return features


def refuse_identifiers(
    table: pd.DataFrame, columns: list[Hashable], guessed: list[Hashable]
) -> None:
    """Refuses a likely identifier. The model may need it, so only the user can leave it out."""
    sure, possible = _like_identifiers(table, guessed)
    _ask(sure + possible, "an identifier", columns)


def _ask(doubtful: list[Hashable], looks_like: str, columns: list[Hashable]) -> None:
    if doubtful:
        rest = [name for name in columns if name not in doubtful]
        raise VsexploreError(
            f"The column {listing(doubtful)} looks like {looks_like}. As a feature it would be "
            "published, and would hide boundary pairs. Name the columns that the model reads, as "
            f"features=[{listing(rest, 30)}] in the feature space (space.features on the command "
            "line). Or list it under identifiers, or give it a step if it is a feature."
        )


def words_of(name: Hashable) -> str:
    """`CustomerNumber` and `customer_number` as `customer number`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", str(name)).strip().lower()


def mentions(column: pd.Series, features: Iterable[Hashable]) -> bool:
    """Whether the column's text speaks of any of the features."""
    texts = [f" {words_of(value)} " for value in column.dropna() if isinstance(value, str)]
    names = [f" {words_of(name)} " for name in features if isinstance(name, str)]
    # A code such as `A-17` is no mention of a feature called `a`.
    return any(name in text for text in set(texts) for name in names if len(name.strip()) > 2)


def like_dates(table: pd.DataFrame, columns: Sequence[Hashable]) -> list[Hashable]:
    return [name for name in columns if holds_dates(table[name], words_of(name))]


def _like_identifiers(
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
        is_named, n_values = _IDENTIFIER_WORDS.search(words), column.nunique()
        if not (is_named or _EITHER_WORDS.search(words)):
            if scores is None or len(columns) < 2 or len(column) < 100:
                return False
            # SAS and SPSS hold whole numbers as floats.
            if not (is_integer_dtype(column) or is_float_dtype(column)):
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
        matters = scores is not None and _bear_on(table, scores, [name])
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
    sample = thinned(table[numeric], _SAMPLE_ROWS)
    if scores not in numeric or len(sample) < 30:
        return pd.Series(dtype=float)
    return sample.astype(np.float64).corr("spearman")[scores].drop(scores).abs()


def _like_scores(
    table: pd.DataFrame, scores: Hashable, columns: Sequence[Hashable]
) -> tuple[list[Hashable], list[Hashable]]:
    """The columns that are copies of the scores, and those that may be.

    A copy keeps the scores' order exactly. So does a feature, if it is all that they use.
    """
    likeness = _likeness(table, scores, columns)
    others_matter = (likeness[likeness <= 0.99] > _noise(table)).any()
    sure, possible = [], []
    for name in likeness.index[likeness > 0.99]:
        pair = thinned(table[[scores, name]].dropna(), _SAMPLE_ROWS)
        in_order = (pair.sort_values([scores, name], ascending=[up, True]) for up in (True, False))
        is_exact = any(each[name].is_monotonic_increasing for each in in_order)
        if is_exact and others_matter:
            sure.append(name)
        elif others_matter or (is_exact and _SCORE_WORDS.search(words_of(name))):
            possible.append(name)
    return sure, possible


def _is_like_output(
    model: Scores, table: pd.DataFrame, name: Hashable, features: list[Hashable]
) -> bool:
    """Whether the column seems to come out of the model, and not to go in."""
    rows, scores = thinned(table, 4 * _SAMPLE_ROWS), find_column(table, model.column)
    others, accepted = [other for other in features if other != name], model.margin(rows) >= 0
    if _REASON_WORDS.search(words_of(name)) and mentions(rows[name], others):
        return True
    kinds = pd.factorize(rows[name].map(str, na_action="ignore"), use_na_sentinel=False)[0]
    if not 0 < kinds.max() < len(rows) / 10:
        return False
    has_both = min(accepted.sum(), (~accepted).sum()) >= _FEW_ROWS
    splits_decisions = has_both and not set(kinds[accepted]) & set(kinds[~accepted])
    # Rounded scores may tie across the edge of a band.
    bands = pd.Series(numbers_of(rows[scores])).groupby(kinds).agg(["min", "max"])
    lows, highs = bands.sort_values(["min", "max"]).to_numpy().T
    are_bands = len(bands) > 2 and (highs[:-1] <= lows[1:]).all()
    return bool(splits_decisions or are_bands) and _bear_on(rows, scores, others)


def _bear_on(table: pd.DataFrame, scores: Hashable, columns: Sequence[Hashable]) -> bool:
    """Whether any of these columns goes with the scores."""
    return bool(_likeness(table, scores, columns).gt(_noise(table)).any())
