"""How well a release explains: whether an applicant's nearest example has their own decision.

Kim, Khanna & Koyejo (2016) judge prototypes in this way. Distance goes by the feature space's
`scale` alone, since what can be misreported has nothing to do with who looks alike.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vsexplore._rows import nearest_rows, rows_among
from vsexplore._runtime import child_seed
from vsexplore.binding.population import Population
from vsexplore.core import Examples

_MOST_CHOOSERS, _MOST_JUDGES = 2000, 5000  # of each decision


class Match(NamedTuple):
    """The share of each decision's applicants who are matched, and the mean of the two."""

    refused: float
    accepted: float
    mean: float

    @classmethod
    def of(cls, matched: np.ndarray, favourable: np.ndarray) -> "Match":
        sides = (matched[~favourable], matched[favourable])
        refused, accepted = (float(side.mean()) if len(side) else np.nan for side in sides)
        return cls(refused, accepted, (refused + accepted) / 2)


@dataclass(frozen=True, eq=False)
class Readers:
    """Some of the table's applicants, who look for their nearest example among the candidates."""

    rows: np.ndarray
    """Their positions in the table."""
    points: np.ndarray
    favourable: np.ndarray
    candidates: Examples
    """With points by the scale alone, as the readers' are."""

    def matched(self, kept: np.ndarray) -> np.ndarray:
        """Whether each reader's nearest example in this mask has their own decision."""
        if not (kept.any() and len(self.rows)):
            return np.zeros(len(self.rows), dtype=bool)
        shown = self.candidates[kept]
        return shown.favourable[nearest_rows(self.points, shown.points)] == self.favourable

    def match(self, kept: np.ndarray) -> Match:
        return Match.of(self.matched(kept), self.favourable)


def readers(population: Population, candidates: Examples, seed: int) -> tuple[Readers, Readers]:
    """Those by whom a release may be chosen, and others, by whom it is judged.

    A judge is never a candidate, who would be their own nearest example.
    """
    table, likeness = population.table, population.encoding.likeness
    scaled = replace(candidates, points=candidates.points * likeness)
    rng, choosers, judges = np.random.default_rng(child_seed(seed, "readers")), [], []
    for side in (~table.favourable, table.favourable):
        first, second = np.array_split(rng.permutation(np.flatnonzero(side)), 2)
        second = second[:_MOST_JUDGES]
        choosers.append(first[:_MOST_CHOOSERS])
        judges.append(second[~rows_among(table.points[second], candidates.points)])

    def among(rows: np.ndarray) -> Readers:
        return Readers(rows, table.points[rows] * likeness, table.favourable[rows], scaled)

    return among(np.concatenate(choosers)), among(np.concatenate(judges))
