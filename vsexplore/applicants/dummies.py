"""Lies about a category that the table spells in dummy columns."""

from dataclasses import dataclass

import numpy as np

from vsexplore.data.encoding import Encoding

_NONE_OF_THEM = -1


@dataclass(frozen=True)
class DummySwitch:
    """Dummy columns as one category, whose value is the number of the column that holds the 1."""

    places: list[int]
    """Of those that can be misreported."""
    fixed: list[int]
    values: list[float]

    def value(self, profiles: np.ndarray) -> np.ndarray:
        own = profiles[:, self.places]
        return np.where(own.any(axis=1), own.argmax(axis=1), _NONE_OF_THEM)

    def set(self, profiles: np.ndarray, value: np.ndarray | float) -> None:
        """Whoever is in a category that cannot be misreported stays in it."""
        is_free = ~profiles[:, self.fixed].any(axis=1, keepdims=True)
        chosen = np.reshape(value, (-1, 1)) == np.arange(len(self.places))
        profiles[:, self.places] = chosen & is_free


def dummy_switches(encoding: Encoding, mutable: list[int], radius: float) -> dict[int, DummySwitch]:
    """By the place of its first column, each set of dummies that a lie could change."""
    switches = {}
    for group in encoding.dummies:
        every = [encoding.places[name] for name in group.names]
        places = [place for place in every if place in mutable]
        fixed = [place for place in every if place not in places and encoding.features[place].width]
        has_none = not group.is_complete or len(places) + len(fixed) < len(every)
        values = [*range(len(places)), *[_NONE_OF_THEM] * has_none]
        # The only mutable column of a set has nowhere to move to, so it is left to flip alone.
        if len(values) > 1 and any(1 / encoding.features[x].step < radius for x in places):
            switches[places[0]] = DummySwitch(places, fixed, list(map(float, values)))
    return switches
