"""Columns beside the features that could give the model away.

A verdict covers features and decisions only, while a few scores reveal a linear model exactly. So
any further column is in doubt unless its values show it to be harmless. Its name plays no part.
"""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.stats import rankdata

from vsexplore._rows import positions_among
from vsexplore.binding.decisions import WORDS
from vsexplore.binding.guesses import mentions
from vsexplore.core import Examples
from vsexplore.tables.amounts import CURRENCY
from vsexplore.tables.frames import find_column, thinned
from vsexplore.tables.spelling import loose

# Such as C-17, a UUID, or our own label for a profile; but not an amount such as EUR41000.
_REFERENCE = re.compile(
    rf"(?!{CURRENCY}\W?\d+$)(?=.*\d)[A-Za-z][\w/#-]*|(?=.*[A-Za-z])[\w/-]{{8,}}|profile \d+"
)
_MOST_ROWS = 1000
_SHUFFLES = 999
_EXACTLY = 0.999  # of a column's variance


@dataclass(frozen=True)
class Giveaways:
    table: Examples
    others: pd.DataFrame
    """The table's columns that are no features, and what its index holds."""
    identifiers: Collection[Hashable]

    def is_harmless(self, column: pd.Series, listed: Examples) -> bool:
        """Of a further column of these rows."""
        if self._only_repeats_the_decision(column, listed) or _numbers_the_lines(column):
            return True
        is_declared = loose(column.name) in map(loose, self.identifiers)
        own = None if is_declared else find_column(self.others, column.name)
        if own is not None and self._are_from(self.others[own], column, listed):
            return not self.tracks_the_model(self.others[own])
        is_reference = column.is_unique and all(_REFERENCE.fullmatch(str(x)) for x in column)
        is_reference = is_reference and not mentions(column, self.table.rows.columns)
        return (is_declared or is_reference) and not _follows_margins(column, listed.margins)

    def tracks_the_model(self, column: pd.Series) -> bool:
        """Whether a column of the table goes with the margins, or was worked out from features."""
        places = thinned(pd.Series(range(len(column))), _MOST_ROWS).to_numpy()
        column, table = column.iloc[places], self.table[places]
        if _follows_margins(column, table.margins):
            return True
        if (numbers := _numbers_in(column)) is not None:
            return _share_explained(numbers, table) > _EXACTLY
        kinds, sides = _kinds(column), table.favourable
        fewer, more = sorted((set(kinds[sides]), set(kinds[~sides])), key=len)
        # References all differ. Reasons repeat, or are given for one decision only.
        repeats = len(fewer) + len(more) <= len(column) / 2 or len(fewer) == 1
        if len(fewer) > 0 and len(more) > 1 and repeats and not fewer & more:
            return True
        is_commonest = (kinds == np.bincount(kinds).argmax()).astype(np.float64)
        return mentions(column, table.rows.columns) and _share_explained(is_commonest, table) > 0.25

    def _are_from(self, own: pd.Series, column: pd.Series, listed: Examples) -> bool:
        """Whether the values are the table's. An edited row cannot be traced to its applicant."""
        values, places = list(map(loose, column)), positions_among(listed.points, self.table.points)
        if (places >= 0).all() and values == list(map(loose, own.iloc[places])):
            return True
        are_known = set(map(loose, column.dropna())) <= set(map(loose, own.unique()))
        return are_known and not _follows_margins(column, listed.margins)

    def _only_repeats_the_decision(self, column: pd.Series, listed: Examples) -> bool:
        """As a constant does too. A value that stands in one row only could be its score."""
        by_decision = pd.Series(_kinds(column)).groupby(listed.favourable)
        if (by_decision.nunique() > 1).any() or mentions(column, self.table.rows.columns):
            return False
        alone = column[~column.astype(str).duplicated(keep=False).to_numpy()].dropna()
        return all(loose(value) in WORDS or not re.search(r"\d", str(value)) for value in alone)


def _kinds(column: pd.Series) -> np.ndarray:
    return pd.factorize(column.astype(str).where(column.notna()), use_na_sentinel=False)[0]


def _numbers_the_lines(column: pd.Series) -> bool:
    lines = list(range(len(column) + 1))
    return column.tolist() in (lines[1:], lines[:-1])


def _numbers_in(column: pd.Series) -> np.ndarray | None:
    """Also from text such as `PD 7.5%` or `26,123.45`. None unless most cells hold just one."""
    text = column.astype(str)
    if text.str.contains(r"\d[,.' ]\d{3}[.,]\d").any():
        text = text.str.replace(r"(?<=\d)[,.' ](?=\d{3}[.,' ]\d)", "", regex=True)
    found = text.str.extract(r"^\D*?((?:(?<!\w)-)?\d+(?:[.,]\d+)?(?:e-?\d+)?)\D*$")[0]
    numbers = found.str.replace(",", ".").astype(np.float64)
    return numbers.to_numpy() if numbers.count() > column.count() / 2 else None


def _share_explained(values: np.ndarray, table: Examples) -> float:
    """Of the values' variance, by a linear fit on features and margins. 0 with too few rows."""
    known = np.isfinite(values) & np.isfinite(table.margins)
    design = np.column_stack([table.points, table.margins, np.ones(len(table))])[known]
    if len(design) < 3 * design.shape[1] or np.ptp(values[known]) == 0:
        return 0.0
    residuals = values[known] - design @ np.linalg.lstsq(design, values[known], rcond=None)[0]
    return float(1 - residuals.var() / values[known].var())


def _follows_margins(column: pd.Series, margins: np.ndarray) -> bool:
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
        bases = [] if is_numeric_dtype(column) else [np.unique(kinds[rows])[:, None] == kinds[rows]]
        bases += [] if numbers is None else [rankdata(numbers[rows])[None] - (len(rows) + 1) / 2]
        for basis in bases:
            basis = basis / np.linalg.norm(basis, axis=1, keepdims=True).clip(min=1e-12)
            own, *shuffled = np.square(orders @ basis.T).sum(axis=1) / np.square(ranks).sum()
            if own > 0.5 and np.mean(np.array(shuffled) >= own - 1e-9) < 0.01:
                return True
    return False
