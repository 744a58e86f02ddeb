"""Columns beside the features that could give the model away.

A verdict covers features and decisions only, while a few scores reveal a linear model exactly. So
any further column is in doubt unless its values show it to be harmless. No name clears it.
"""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.stats import rankdata

from vsexplore._rows import positions_among
from vsexplore.binding.decisions import WORDS, reason_columns
from vsexplore.binding.guesses import mentions
from vsexplore.core import Examples
from vsexplore.tables.amounts import CURRENCY
from vsexplore.tables.frames import find_column, thinned
from vsexplore.tables.remnants import holds_bytes
from vsexplore.tables.spelling import loose, means_missing

# Such as C-17, Example 4 or a UUID; but not an amount such as EUR41000.
_REFERENCE = re.compile(
    rf"(?!{CURRENCY}\W?\d+$)(?=.*\d)[A-Za-z]+ ?[\w/#-]*|(?=.*[a-f])[\da-f-]{{16,}}"
)
_MOST_ROWS = 2000
_FEW_ROWS = 40
_SHUFFLES = 999
_EXACT_AMOUNTS, _EXACT_KINDS = 0.995, 0.7  # shares of a column's variance


@dataclass(frozen=True)
class Giveaways:
    table: Examples
    others: pd.DataFrame
    """The table's columns that are no features, and what its index holds."""
    identifiers: Collection[Hashable]
    labels: Collection[str]
    """What readers call the features."""

    def is_harmless(self, column: pd.Series, listed: Examples) -> bool:
        """Whether a further column of these rows tells nothing of the model."""
        if reason_columns([column.name]):  # one reason for every refusal is still a reason
            return all(map(means_missing, column))
        if holds_bytes(column):  # in an unknown encoding, so they cannot be examined
            return False
        if self._only_repeats_the_decision(column, listed):
            return True
        is_declared = loose(column.name) in map(loose, self.identifiers)
        own = None if is_declared else find_column(self.others, column.name)
        if own is not None and self._are_from(self.others[own], column, listed):
            return not self.tracks_the_model(self.others[own])
        is_reference = column.is_unique and all(_REFERENCE.fullmatch(str(x)) for x in column)
        is_reference = is_reference and not self._speaks_of_a_feature(column)
        if not (is_declared or is_reference or _numbers_the_lines(column)):
            return False
        numbers, margins = _numbers_in(column), listed.margins
        if numbers is not None and _linear_share(numbers, listed) > _EXACT_AMOUNTS:
            return False
        return not (_follows(column, margins) or _follows(column, margins - margins.min()))

    def tracks_the_model(self, column: pd.Series) -> bool:
        """Whether a column of the table goes with the margins, or was worked out from features."""
        places = thinned(pd.Series(range(len(column))), _MOST_ROWS).to_numpy()
        column, table = column.iloc[places], self.table[places]
        kinds, numbers = _kinds(column), _numbers_in(column)
        fewer, more = sorted((set(kinds[table.favourable]), set(kinds[~table.favourable])), key=len)
        if len(more) == 1:
            return False  # it only repeats the decision
        # References all differ. Reasons repeat, or are given for one decision only.
        repeats = len(fewer) + len(more) <= len(column) / 2 or len(fewer) == 1
        if (fewer and repeats and not fewer & more) or _follows(column, table.margins):
            return True
        if numbers is not None:
            shares = _linear_share(numbers, table), _curve_share(numbers, table)
            if max(shares) > _EXACT_AMOUNTS:
                return True
        return not is_numeric_dtype(column) and _tree_share(kinds, table) > _EXACT_KINDS

    def _speaks_of_a_feature(self, column: pd.Series) -> bool:
        return mentions(column, [*self.table.rows.columns, *self.labels])

    def _are_from(self, own: pd.Series, column: pd.Series, listed: Examples) -> bool:
        """Whether the values are the table's. An edited row cannot be traced to its applicant."""
        values, places = list(map(loose, column)), positions_among(listed.points, self.table.points)
        if (places >= 0).all() and values == list(map(loose, own.iloc[places])):
            return True
        are_known = set(map(loose, column.dropna())) <= set(map(loose, own.unique()))
        return are_known and not _follows(column, listed.margins)

    def _only_repeats_the_decision(self, column: pd.Series, listed: Examples) -> bool:
        """Whether it has one value a decision. A number in one row only could be its score."""
        by_decision = pd.Series(_kinds(column)).groupby(listed.favourable)
        if (by_decision.nunique() > 1).any() or self._speaks_of_a_feature(column):
            return False
        alone = column[~column.astype(str).duplicated(keep=False).to_numpy()].dropna()
        return all(loose(value) in WORDS or not re.search(r"\d", str(value)) for value in alone)


def _kinds(column: pd.Series) -> np.ndarray:
    return pd.factorize(column.astype(str).where(column.notna()), use_na_sentinel=False)[0]


def _numbers_the_lines(column: pd.Series) -> bool:
    """Whether it counts up, as 101, 102, 103 do, or Applicant A, Applicant B, Applicant C."""
    parts = column.astype(str).str.extract(r"^(\D*?)(\d+|\b[A-Z])$")
    if parts[0].hasnans or parts[0].nunique() > 1:
        return False
    counts = [int(end) if end.isdigit() else ord(end) - ord("A") for end in parts[1]]
    return bool((np.diff(counts) == 1).all()) and (len(counts) > 2 or counts[0] < 2)


def _numbers_in(column: pd.Series) -> np.ndarray | None:
    """Each cell's number, also in `PD 7.5%` or `26,123.45`. None unless most hold just one."""
    text = column.astype(str)
    if text.str.contains(r"\d[,.' ]\d{3}[.,]\d").any():
        text = text.str.replace(r"(?<=\d)[,.' ](?=\d{3}[.,' ]\d)", "", regex=True)
    found = text.str.extract(r"^\D*?((?:(?<!\w)-)?\d+(?:[.,]\d+)?(?:e-?\d+)?)\D*$")[0]
    numbers = found.str.replace(",", ".").astype(np.float64)
    return numbers.to_numpy() if numbers.count() > column.count() / 2 else None


def _linear_share(values: np.ndarray, rows: Examples) -> float:
    """The share of the values' variance that a linear fit on features and margins explains."""
    known = np.isfinite(values) & np.isfinite(rows.margins)
    design = np.column_stack([rows.points, rows.margins, np.ones(len(rows))])[known]
    if len(design) < design.shape[1] + 4 or np.ptp(values[known]) == 0:
        return 0.0  # with so few rows, any values would fit
    residuals = values[known] - design @ np.linalg.lstsq(design, values[known], rcond=None)[0]
    return float(1 - residuals.var() / values[known].var())


def _curve_share(values: np.ndarray, rows: Examples) -> float:
    """The share of their ranks' variance that any curve over one feature or margin explains."""
    known = np.isfinite(values)
    ranks, inputs = rankdata(values[known]), np.column_stack([rows.points, rows.margins])[known]
    if len(ranks) < _FEW_ROWS or np.ptp(ranks) == 0:
        return 0.0
    mixed = np.random.default_rng(0).permutation(len(ranks))  # or ties would keep a sorted order
    steps = np.diff(ranks[mixed][np.argsort(inputs[mixed], axis=0)], axis=0)
    return float(1 - np.square(steps).mean(axis=0).min() / (2 * ranks.var()))


def _tree_share(kinds: np.ndarray, rows: Examples) -> float:
    """The share of the categories' variance that a tree explains, on rows that it did not see."""
    from sklearn.tree import DecisionTreeRegressor

    flags = (kinds[:, None] == np.argsort(-np.bincount(kinds))[:10]).astype(float)
    if len(flags) < _FEW_ROWS or not flags[1::2].var(axis=0).any():
        return 0.0
    inputs = rankdata(np.column_stack([rows.points, rows.margins]), axis=0)
    tree = DecisionTreeRegressor(min_samples_leaf=3, random_state=0).fit(inputs[::2], flags[::2])
    misses = flags[1::2] - tree.predict(inputs[1::2])
    return float(1 - np.square(misses).mean(axis=0).sum() / flags[1::2].var(axis=0).sum())


def _follows(column: pd.Series, margins: np.ndarray) -> bool:
    """Whether the column explains much of the margins' order within a decision, and more than in
    nearly all shuffles. The seed is fixed, as this is a fact about the rows."""
    rng, kinds, numbers = np.random.default_rng(0), _kinds(column), _numbers_in(column)
    known = column.notna().to_numpy() if numbers is None else ~np.isnan(numbers)
    for side in (margins >= 0, margins < 0):
        rows = np.flatnonzero(known & side)[:_MOST_ROWS]
        if len(np.unique(margins[rows])) < 2:
            continue
        ranks = rankdata(margins[rows]) - (len(rows) + 1) / 2
        orders = np.vstack([ranks, rng.permuted(np.tile(ranks, (_SHUFFLES, 1)), axis=1)])
        bases = []
        if not (is_numeric_dtype(column) or column.is_unique):
            bases.append(np.unique(kinds[rows])[:, None] == kinds[rows])
        if numbers is not None:
            bases.append(rankdata(numbers[rows])[None] - (len(rows) + 1) / 2)
        for basis in bases:
            basis = basis / np.linalg.norm(basis, axis=1, keepdims=True).clip(min=1e-12)
            own, *shuffled = np.square(orders @ basis.T).sum(axis=1) / np.square(ranks).sum()
            if own > 0.5 and np.mean(np.array(shuffled) >= own - 1e-9) < 0.01:
                return True
    return False
