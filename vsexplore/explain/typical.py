"""How like the people whom they stand for some examples are.

A *facet* is something that a row has or lacks: a category, a code, or an amount in the upper half.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vsexplore.data.amounts import among
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.privacy.coarsening import round_amounts, usual_amounts


class Facet(NamedTuple):
    place: int
    value: float
    """A category's position, a code, or else the amount to be above."""
    is_amount: bool = False

    def of(self, encoding: Encoding, values: np.ndarray) -> np.ndarray:
        """Whether each of these rows has it."""
        column, feature = values[:, self.place], encoding.features[self.place]
        if isinstance(feature, Numeric) and self.is_amount:
            return (column > self.value) & ~among(column, feature.codes)
        return among(column, (self.value,))


def facets(encoding: Encoding, people: np.ndarray) -> Iterator[Facet]:
    """Of the published columns. `people` are rows of values."""
    for name in encoding.published:
        place = encoding.places[name]
        feature, column = encoding.features[place], people[:, place]
        if not isinstance(feature, Numeric):
            yield from (Facet(place, category) for category in np.unique(column))
            continue
        yield from (Facet(place, code) for code in feature.codes)
        if len(usual := usual_amounts(feature, column)):
            yield Facet(place, _near_the_median(feature, usual), is_amount=True)


def _near_the_median(feature: Numeric, usual: np.ndarray) -> float:
    """A round amount, since the median itself may be one person's. Where most have the largest
    amount, as with a common yes, it is the next lower one."""
    middle = np.quantile(usual, 0.5, method="lower")
    if middle == usual.max() > usual.min():
        middle = usual[usual < middle].max()
    return float(round_amounts(np.array([middle]), usual, feature)[0])


def departures(encoding: Encoding, people: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """(examples, facets): 1 or 0 for having each facet, less the share of the people who do. So
    the mean over some examples is how far their share is from the people's."""
    columns = [
        facet.of(encoding, examples) - facet.of(encoding, people).mean()
        for facet in facets(encoding, people)
    ]
    return np.array(columns).reshape(len(columns), len(examples)).T
