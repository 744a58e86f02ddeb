"""Columns beside the features that give the model away: scores, bands and reasons.

A verdict covers features and decisions only, while a few scores reveal a linear model exactly.
"""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from vsexplore._checks import listing
from vsexplore.models.non_features import words_of

_SCORE = re.compile(
    r"score|\bprob|logit|odds|rating|rank|\brisk|points|\bpred|\b(pd|band|grade|tier|margin)\b"
)
_REASON = re.compile(
    r"reason|\b(why|explanation|advice|adverse|shap|factors?|drivers?)\b|contribution"
)
_REFERENCE = re.compile(r"\b(id|ref|reference|no|nr|number|key|index)\b")
_MOST_ROWS = 1000
_SHUFFLES = 999


def giveaway_doubts(
    further: pd.DataFrame, margins: np.ndarray, features: Sequence[Hashable], *, by_name: bool
) -> list[str]:
    """`further` holds the other columns of rows with these margins. `by_name` also goes by what a
    column is called, as a short list cannot clear it."""
    sample = slice(None, None, -(-len(further) // _MOST_ROWS) or 1)
    further, margins = further.iloc[sample], margins[sample]
    found = {
        "gives reasons for decisions": [n for n in further if _gives_reasons(further[n], features)],
        "tracks the model's output": [n for n in further if _tracks(further[n], margins, by_name)],
    }
    return [
        f"The column {listing(names)} {what}, which teaches far more than decisions do and is not "
        "judged. Leave it out of what you publish, and run again without it."
        for what, names in found.items()
        if names
    ]


def _gives_reasons(column: pd.Series, features: Sequence[Hashable]) -> bool:
    """By its name, or as its text speaks of features."""
    texts = [f" {words_of(value)} " for value in column.dropna().unique() if isinstance(value, str)]
    names = [f" {words_of(name)} " for name in features if isinstance(name, str)]
    # A code such as `A-17` is no mention of a feature called `a`.
    mentions = (name in text for text in texts for name in names if len(name.strip()) > 2)
    return column.notna().any() and (bool(_REASON.search(words_of(column.name))) or any(mentions))


def _tracks(column: pd.Series, margins: np.ndarray, by_name: bool) -> bool:
    known = column.notna().to_numpy()
    column, margins, name = column[known], margins[known], words_of(column.name)
    sides, numbers = margins >= 0, _numbers_in(column)
    if len(column) == 0 or (len(column) > 2 and (column.groupby(sides).nunique() == 1).all()):
        return False  # it says no more than the decision
    if by_name and _SCORE.search(name):
        return True
    if numbers is not None and len(numbers) > 1 and set(np.diff(numbers)) in ({0}, {1}):
        return False  # it is constant, or numbers the lines
    if numbers is not None and by_name and not _REFERENCE.search(name):
        steps = np.diff(numbers[np.argsort(margins, kind="stable")])
        if (steps >= 0).all() or (steps <= 0).all():  # perhaps by chance, in a very short list
            return True
    return _beyond_chance(column, numbers, margins)


def _numbers_in(column: pd.Series) -> np.ndarray | None:
    """Also from text such as `7.5%` or `612 points`."""
    found = column.astype(str).str.extract(r"^[^\w-]*(-?\d+(?:[.,]\d+)?(?:e-?\d+)?)\D*$")[0]
    return None if found.isna().any() else found.str.replace(",", ".").to_numpy(dtype=np.float64)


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
