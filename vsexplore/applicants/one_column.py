"""Lies that change a single column.

A count, a yes/no answer or a category cannot move by a fraction, so a small radius would freeze
it. Unless the user gave such a column a step, its smallest change is therefore always a lie.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vsexplore.applicants.rules import Rules
from vsexplore.data.features import differs


@dataclass(frozen=True, eq=False)
class OneColumnLie:
    """One change of one column, as each applicant who is able to would make it."""

    place: int
    who: np.ndarray
    changed: np.ndarray
    """The places that it alters: the column's, and those of its dummies and derived columns."""
    values: np.ndarray  # (who, changed)
    steps: np.ndarray | None
    """How far it shifts each one's amount. None if it switches a category or a code."""
    is_near: np.ndarray
    """For each, whether it is within the radius, and not just the column's smallest change."""

    def profiles(self, start: np.ndarray, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The whole lies of `who`, or of those in the mask `among`."""
        profiles = start[self.who[among]]
        profiles[:, self.changed] = self.values[among]
        return profiles


def one_column_lies(rules: Rules, start: np.ndarray) -> Iterator[OneColumnLie]:
    """Each amount as far down and up as it goes, and each switch of a category or a code."""
    places, rules = rules.narrowed
    start = start[:, places]
    encoding, unlimited = rules.encoding, Rules(rules.encoding, np.inf)
    always_moves = [name not in encoding.stepped for name in encoding.columns]

    def made(place: int, lies: np.ndarray, *, is_shift: bool) -> Iterator[OneColumnLie]:
        lies = encoding.follow(start, lies)
        altered = differs(start, lies)
        is_near = rules.distance(start, lies) < rules.radius
        is_lie = altered.any(axis=1) & encoding.obeys(start, lies) & (is_near | always_moves[place])
        if len(who := np.flatnonzero(is_lie)):
            changed = np.flatnonzero(altered[who].any(axis=0))
            steps = (lies[who, place] - start[who, place]) / encoding.features[place].step
            values = lies[who][:, changed]
            shift = steps if is_shift else None
            yield OneColumnLie(
                int(places[place]), who, places[changed], values, shift, is_near[who]
            )

    furthest = unlimited.nudged(start, rules.radius, at_least_a_unit=False)
    smallest = unlimited.nudged(start, rules.radius, at_least_a_unit=True)
    for within, at_least_a_unit in zip(furthest, smallest, strict=True):
        for axis, place in enumerate(unlimited.places):
            lies = start.copy()
            lies[:, place] = (at_least_a_unit if always_moves[place] else within)[:, axis]
            yield from made(place, lies, is_shift=True)

    filled = unlimited.without_codes(start)
    for place, values in unlimited.switches.items():
        # Whoever has a gap or a code has no amount to shift. Their least lie is to state one.
        only_fills = place in unlimited.places and place not in rules.switches
        for value in [filled[:, place]] if only_fills else values:
            yield from made(place, unlimited.switch(start, place, value), is_shift=False)
