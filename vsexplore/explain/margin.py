"""Margin-distancing (Yan & Zhang, section 6): withholding the explanations nearest the boundary."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from vsexplore._rows import nearest_distances
from vsexplore.core import Examples


def keep_furthest(favourable: np.ndarray, ranks: np.ndarray, omitted_pct: float) -> np.ndarray:
    """A mask without the `floor(omitted_pct %)` lowest-ranked explanations of each class."""
    kept = np.ones(len(favourable), dtype=bool)
    for side in (np.flatnonzero(favourable), np.flatnonzero(~favourable)):
        n_omitted = math.floor(Fraction(str(omitted_pct)) * len(side) / 100)
        kept[side[np.argsort(ranks[side], kind="stable")[:n_omitted]]] = False
    return kept


def beyond_cut_offs(
    candidates: Examples, cut_offs: Sequence[float]
) -> list[tuple[np.ndarray, float]]:
    """Each distinct mask of the candidates beyond one of these ascending margins, with the least
    margin that gives it."""
    masks = [(np.abs(candidates.margins) > cut, cut) for cut in reversed(cut_offs)]
    return list({int(kept.sum()): (kept, cut) for kept, cut in masks}.values())[::-1]


def margin_ranks(
    points: np.ndarray, margins: np.ndarray, table: np.ndarray, table_favourable: np.ndarray
) -> np.ndarray:
    """Each explanation's place in order of distance from the boundary.

    Trees and label-only models give many rows one margin. Ties go by the distance to the nearest
    table row with the other decision.
    """
    sizes = np.abs(margins)
    _, group, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    gaps = np.zeros(len(sizes))
    for side in (True, False):
        tied = (counts[group] > 1) & ((margins >= 0) == side)
        if tied.any() and (table_favourable != side).any():
            gaps[tied] = nearest_distances(points[tied], table[table_favourable != side])
    return np.lexsort((gaps, sizes)).argsort()
