"""Columns beside the features that give the model away: scores, bands and reasons.

A verdict covers features and decisions only, while a few scores reveal a linear model exactly.
"""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.stats import rankdata

from vsexplore._checks import listing
from vsexplore.binding.non_features import bear_on, words_of
from vsexplore.data.encoding import numbers_of

_SCORE = re.compile(
    r"score|\bprob|logit|odds|rating|rank|\brisk|points|\bpred|\b(pd|band|grade|tier|margin)\b"
)
_REASON = re.compile(
    r"reason|\b(why|explanation|advice|adverse|shap|factors?|drivers?)\b|contribution"
)
_REFERENCE = re.compile(r"\b(id|ref|reference|no|nr|number|key|index)\b")
_CODE = r"[^\W\d]\D*\d+"
_MOST_ROWS = 1000
_MOST_EXPORTED_ROWS = 20_000
_FEW_ROWS = 10
_SHUFFLES = 999


def giveaway_doubts(
    further: pd.DataFrame, margins: np.ndarray, features: Sequence[Hashable], *, by_name: bool
) -> list[str]:
    """`further` holds the other columns of rows with these margins. `by_name` also goes by what a
    column is called, as a short list cannot clear it."""
    sample = slice(None, None, -(-len(further) // _MOST_ROWS) or 1)
    further, margins = further.iloc[sample], margins[sample]
    found = {
        "gives reasons for decisions": [
            name for name in further if _gives_reasons(further[name], margins >= 0, features)
        ],
        "tracks the model's output": [n for n in further if _tracks(further[n], margins, by_name)],
    }
    return [
        f"The column {listing(names)} {what}, which teaches far more than decisions do and is not "
        "judged. Leave it out of what you publish, and run again without it."
        for what, names in found.items()
        if names
    ]


def _gives_reasons(column: pd.Series, sides: np.ndarray, features: Sequence[Hashable]) -> bool:
    """By its name, as its text speaks of features, or as it parts those who share a decision."""
    if column.notna().any() and (
        _REASON.search(words_of(column.name)) or _mentions(column, features)
    ):
        return True
    if is_numeric_dtype(column) or min(sides.sum(), (~sides).sum()) < 2:
        return False
    kinds = pd.factorize(column.astype(str).where(column.notna()), use_na_sentinel=False)[0]
    fewer, more = sorted((set(kinds[sides]), set(kinds[~sides])), key=len)
    # References all differ. Reasons repeat, or are given for one decision only.
    repeats = len(fewer) + len(more) <= len(column) / 2 or len(fewer) == 1
    return len(more) > 1 and repeats and not fewer & more


def _mentions(column: pd.Series, features: Sequence[Hashable]) -> bool:
    texts = [f" {words_of(value)} " for value in column.dropna().unique() if isinstance(value, str)]
    names = [f" {words_of(name)} " for name in features if isinstance(name, str)]
    # A code such as `A-17` is no mention of a feature called `a`.
    return any(name in text for text in texts for name in names if len(name.strip()) > 2)


def _tracks(column: pd.Series, margins: np.ndarray, by_name: bool) -> bool:
    found = _numbers_in(column)
    are_numbers = found.notna().sum() > column.notna().sum() / 2
    known = (found if are_numbers else column).notna().to_numpy()
    column, margins, name = column[known], margins[known], words_of(column.name)
    sides, numbers = margins >= 0, found.to_numpy()[known] if are_numbers else None
    if len(column) == 0 or (len(column) > 2 and (column.groupby(sides).nunique() == 1).all()):
        return False  # it says no more than the decision
    if by_name and _SCORE.search(name):
        return True
    if numbers is not None and len(numbers) > 1 and set(np.diff(numbers)) in ({0}, {1}):
        return False  # it is constant, or numbers the lines
    # In `C-17`, letters make the number a reference as a name does.
    is_reference = _REFERENCE.search(name) or column.astype(str).str.fullmatch(_CODE).all()
    if numbers is not None and by_name and not is_reference:
        steps = np.diff(numbers[np.argsort(margins, kind="stable")])
        if (steps >= 0).all() or (steps <= 0).all():  # perhaps by chance, in a very short list
            return True
    return _beyond_chance(column, numbers, margins) or (
        numbers is not None
        and not is_numeric_dtype(column)
        and _beyond_chance(column, None, margins)
    )


def _numbers_in(column: pd.Series) -> pd.Series:
    """Also from text such as `PD 7.5%` or `26,123.45`. NaN where a cell has not just one."""
    text = column.astype(str)
    if text.str.contains(r"\d[,.' ]\d{3}[.,]\d").any():
        text = text.str.replace(r"(?<=\d)[,.' ](?=\d{3}[.,' ]\d)", "", regex=True)
    found = text.str.extract(r"^\D*?((?:(?<!\w)-)?\d+(?:[.,]\d+)?(?:e-?\d+)?)\D*$")[0]
    return found.str.replace(",", ".").astype(np.float64)


def _beyond_chance(column: pd.Series, numbers: np.ndarray | None, margins: np.ndarray) -> bool:
    """Whether the column explains much of the margins' order within each decision, and more than
    in nearly all shuffles. The seed is fixed, as this is a fact about the list."""
    rng, kinds = np.random.default_rng(0), pd.factorize(column)[0]
    for side in (margins >= 0, margins < 0):
        if len(np.unique(margins[side])) < 2:
            continue
        ranks = rankdata(margins[side])
        ranks = (ranks - ranks.mean()) / np.linalg.norm(ranks - ranks.mean())
        orders = np.vstack([ranks, rng.permuted(np.tile(ranks, (_SHUFFLES, 1)), axis=1)])
        if numbers is None:
            basis = np.unique(kinds[side])[:, None] == kinds[side]
        else:
            basis = rankdata(numbers[side])[None] - (side.sum() + 1) / 2
        basis = basis / np.linalg.norm(basis, axis=1, keepdims=True).clip(min=1e-12)
        own, *shuffled = np.square(orders @ basis.T).sum(axis=1)
        if own > 0.5 and np.mean(np.array(shuffled) >= own - 1e-9) < 0.01:
            return True
    return False


def like_outputs(
    table: pd.DataFrame, scores: Hashable, accepted: np.ndarray, columns: Sequence[Hashable]
) -> list[Hashable]:
    """Beside exported scores, the columns that seem to come out of the model, not to go in."""
    sample = slice(None, None, -(-len(table) // _MOST_EXPORTED_ROWS))
    rows, sides, values = table.iloc[sample], accepted[sample], numbers_of(table[scores])[sample]

    def is_one(name: Hashable) -> bool:
        others = [other for other in columns if other != name]
        kinds = pd.factorize(rows[name].map(str, na_action="ignore"), use_na_sentinel=False)[0]
        if _REASON.search(words_of(name)) and _mentions(rows[name], others):
            return True
        if not 0 < kinds.max() < len(rows) / 10 or not bear_on(rows, scores, others):
            return False
        is_split = min(sides.sum(), (~sides).sum()) >= _FEW_ROWS
        if is_split and not set(kinds[sides]) & set(kinds[~sides]):
            return True
        # Rounded scores may tie across the edge of a band.
        bands = pd.Series(values).groupby(kinds).agg(["min", "max"]).sort_values(["min", "max"])
        are_apart = (bands["max"].to_numpy()[:-1] <= bands["min"].to_numpy()[1:]).all()
        return len(bands) > 2 and bool(are_apart)

    return [name for name in columns if is_one(name)]
