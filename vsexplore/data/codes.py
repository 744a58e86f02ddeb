"""Spotting special codes, such as -9 or 9,999,999, that stand among a column's amounts."""

import re

import numpy as np
import pandas as pd

from vsexplore._runtime import over_columns
from vsexplore.data.amounts import among, strays
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.data.space import FeatureSpace

_LEAST_ROWS = 5
_LEAST_SHARE = 0.005  # anything rarer does no more to the scale than a real outlier
_MOST_CODES = 4
_LIKE_A_CODE = re.compile(r"-\d+|9+\d|(\d)\1{2,}")
_NINES = re.compile(r"-?9{4,}\d|-?9{4}|-?9{3,}\.9+")
_POWERS = 10.0 ** np.arange(3, 16)
_NEAR_POWERS = np.hstack([[-_POWERS[::-1], -0.998 * _POWERS[::-1]], [0.998 * _POWERS, _POWERS]])
"""(2, ranges): where the nines lie, just short of each power of ten, in ascending order."""
_SURE_NINES = 6  # so many make a code wherever it stands among the amounts


def undeclared_codes(
    table: pd.DataFrame, encoding: Encoding, space: FeatureSpace
) -> tuple[list[str], list[str]]:
    """Notes on likely codes; and doubts, on those that swamp their column's scale.

    Such a code squeezes all real amounts together, so the prior holds that they hardly matter.
    """

    def amounts_of(feature: Numeric) -> np.ndarray:
        return feature.amounts_in(feature.values(table[feature.name]))

    notes: list[str] = []
    doubts: list[str] = []
    features = [x for x in encoding.features if isinstance(x, Numeric) and x.special != {}]
    found = over_columns(lambda feature: likely_codes(amounts_of(feature)), features, len(table))
    for feature, codes in zip(features, found, strict=True):
        if not codes:
            continue
        name, amounts = feature.name, amounts_of(feature)
        coded, usual = np.isin(amounts, codes), amounts[~strays(amounts)]
        swamps = space.scale != "none" and usual.std() > 2 * amounts[~coded].std()
        every = [int(x) if x % 1 == 0 else x for x in (*(feature.special or ()), *codes)]
        (doubts if swamps else notes).append(
            f"In {name!r}, {' and '.join(f'{code:,.15g}' for code in codes)} "
            f"({coded.sum():,} of {len(table):,} rows) looks like a special code, yet is measured "
            f"as an amount{' and sets the scale' if swamps else ''}. "
            f"Say special={{{name!r}: {every}}} "
            f"in the feature space, or special={{{name!r}: []}} if it is an amount."
        )
    return notes, doubts


def likely_codes(amounts: np.ndarray) -> list[float]:
    return codes_among_counts(*np.unique(amounts, return_counts=True))


def codes_among_counts(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """The likely codes, from a column's different amounts in order and how many rows have each."""
    nines = _nines(values)
    rest = ~among(values, nines)
    return sorted([*nines, *_repeated_ends(values[rest], counts[rest])])


def _nines(values: np.ndarray) -> list[float]:
    """The family of 999999 and 9999.99. One row of it is enough to spoil a scale or a mean."""
    firsts, ends = values.searchsorted(_NEAR_POWERS)
    near = np.concatenate([values[first:end] for first, end in zip(firsts, ends, strict=True)])
    family = [value for value in near.tolist() if _NINES.fullmatch(f"{value:.15g}")]
    rest = values[~among(values, family)]
    if len(rest) < 2:
        return []
    span = rest[-1] - rest[0]
    return [
        value
        for value in family
        if f"{value:.15g}".count("9") >= _SURE_NINES or not -span <= value - rest[0] <= 2 * span
    ]


def _repeated_ends(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Repeated whole numbers at either end, that a gap parts from the rest."""
    least = max(_LEAST_ROWS, _LEAST_SHARE * counts.sum())
    for n_low, n_high in sorted(np.ndindex(_MOST_CODES + 1, _MOST_CODES + 1), key=sum)[:0:-1]:
        rest = slice(n_low, max(len(values) - n_high, 0))
        ends = [end for end in (slice(rest.start), slice(rest.stop, None)) if len(values[end])]
        if len(values[rest]) >= 2 and all(
            counts[end].sum() >= least and _stand_apart(values[end], counts[end], values[rest])
            for end in ends
        ):
            return np.delete(values, rest).tolist()
    return []


def _stand_apart(codes: np.ndarray, counts: np.ndarray, rest: np.ndarray) -> bool:
    if (codes != codes.round()).any() or (codes == 0).any():
        return False
    gap, span = max(rest[0] - codes[-1], codes[0] - rest[-1]), rest[-1] - rest[0]
    if all(_LIKE_A_CODE.fullmatch(f"{code:.0f}") for code in codes):
        return bool(gap > 1 and (codes[-1] < 0 <= rest[0] or gap > span))
    return bool(len(rest) > 10 and gap > 10 * span and counts.min() >= _LEAST_ROWS)
