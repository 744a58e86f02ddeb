"""What a refused applicant can report: the profiles within the radius that obey the rules.

A profile here is a row of `Encoding.values`, so whatever a lie leaves alone keeps its exact value.
A lie shifts *amounts*, and may *switch* a category, or go to or from a special code.
"""

from collections.abc import Iterator

import numpy as np

from vsexplore._runtime import in_parallel
from vsexplore.data.encoding import Encoding, Numeric

_ROWS_A_TASK = 1024
_JUST_INSIDE = 1 - 1e-9
_FINE = 1 / 300  # of the radius: on a finer grid, rounding afterwards loses next to nothing


class Rules:
    def __init__(self, encoding: Encoding, radius: float) -> None:
        self.encoding, self.radius = encoding, radius
        mutable = {
            place: feature
            for place, feature in enumerate(encoding.features)
            if feature.width and feature.name not in encoding.immutable
        }
        amounts = {place: f for place, f in mutable.items() if isinstance(f, Numeric)}
        self._amounts = list(amounts.values())
        self.places = np.array(list(amounts), dtype=np.intp)
        """Of the amounts among the features. Offsets and slopes have one entry for each."""
        self.axes = np.array([encoding.blocks[f.name].start for f in self._amounts], dtype=np.intp)
        """Of the amounts among a point's coordinates."""
        self._steps = np.array([feature.step for feature in self._amounts])
        self._whole = np.array([feature.whole for feature in self._amounts], dtype=bool)
        self.directions = np.array([feature.direction for feature in self._amounts])
        self._limits = np.array([feature.limits for feature in self._amounts]).reshape(-1, 2).T
        self._limits = np.where(
            self._whole, [np.ceil(self._limits[0]), np.floor(self._limits[1])], self._limits
        )
        plain, _, _, steps = encoding.plain
        self._others = np.setdiff1d(np.arange(len(encoding.features)), plain)
        self._weights = np.zeros(len(encoding.features))
        self._weights[plain] = steps**-2.0
        fills = np.array([feature.fill for feature in self._amounts])
        self._fills = np.where(self._whole, fills.round(), fills)
        self.switches: dict[int, list[float]] = {}
        """By feature, the values to switch to."""
        for place, feature in mutable.items():
            if not isinstance(feature, Numeric):
                if 1 / feature.step < radius:
                    self.switches[place] = list(range(feature.width))
            elif feature.codes and radius > 1:
                self.switches[place] = [*feature.codes, self._fills[list(amounts).index(place)]]

    def distance(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        gaps = end - start
        gaps[:, self._others] = 0
        squares = np.square(gaps, out=gaps) @ self._weights
        changed = _differs(start[:, self._others], end[:, self._others])
        for place, differs in zip(self._others, changed.T, strict=True):
            feature, rows = self.encoding.features[place], np.flatnonzero(differs)
            gaps = feature.encode(end[rows, place]) - feature.encode(start[rows, place])
            squares[rows] += np.einsum("ij,ij->i", gaps, gaps)
        return np.sqrt(squares)

    def allow(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each change is a lie. Those that this class builds keep the immutable columns,
        the grid and the table's range anyway."""
        distance = self.distance(start, end)
        return (distance > 0) & (distance < self.radius) & self.encoding.obeys(start, end)

    def offsets(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """How far each amount is shifted, in steps."""
        shifts = (end[:, self.places] - self._origins(start)) / self._steps
        return np.where(self._coded(end), 0.0, shifts)

    def unshifted(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """A lie's switches alone."""
        switched = end.copy()
        shifted = self.offsets(start, end) != 0
        switched[:, self.places] = np.where(shifted, self._origins(start), end[:, self.places])
        return switched

    def furthest(
        self,
        start: np.ndarray,
        switched: np.ndarray,
        slopes: np.ndarray,
        reach: np.ndarray | float = np.inf,
    ) -> np.ndarray:
        """`switched`, with its amounts shifted by up to `reach` to go furthest along `slopes`."""
        spare = (_JUST_INSIDE * self.radius) ** 2 - self.distance(start, switched) ** 2
        radii = np.minimum(np.sqrt(spare.clip(min=0)), reach)
        signs, own = np.sign(slopes), switched[:, self.places]
        to_limit = self._distance_to_limit(switched, signs) * (
            (signs * self.directions >= 0) | self._coded(start)
        )
        units = np.where(
            self._whole & (1 / self._steps > _FINE * self.radius), 1 / self._steps, 0.0
        )
        sizes = _furthest_steps(np.abs(slopes), to_limit / self._steps, units, radii) * self._steps
        lies = switched.copy()
        lies[:, self.places] = self._shifted(own, signs, np.minimum(sizes, to_limit))
        # From outside the limits, a shift that does not get inside is not made.
        outside = (lies[:, self.places] < self._limits[0]) | (
            lies[:, self.places] > self._limits[1]
        )
        lies[:, self.places] = np.where(outside, own, lies[:, self.places])
        return lies

    def nudged(
        self, values: np.ndarray, reach: float, *, at_least_a_unit: bool
    ) -> Iterator[np.ndarray]:
        """(rows, amounts), downwards and then upwards: each amount moved within its limits."""
        sizes = _JUST_INSIDE * reach * self._steps
        sizes = np.where(self._whole & at_least_a_unit, sizes.clip(min=1), sizes)
        for sign in (-1, 1):
            to_limit = self._distance_to_limit(values, np.array(sign))
            yield self._shifted(values[:, self.places], np.array(sign), np.minimum(sizes, to_limit))

    def shifts(self, values: np.ndarray, nudged: np.ndarray) -> np.ndarray:
        """In steps, from each amount to its nudged one."""
        return np.nan_to_num(nudged - values[:, self.places]) / self._steps

    def slopes(self, low: np.ndarray, high: np.ndarray, rise: np.ndarray) -> np.ndarray:
        """By step, from the `rise` of a score between nudged amounts."""
        run = np.nan_to_num(high - low) / self._steps
        return np.divide(rise, run, out=np.zeros_like(rise), where=run > 0)

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        filled = values.copy()
        filled[:, self.places] = self._origins(values)
        return filled

    def _origins(self, start: np.ndarray) -> np.ndarray:
        """Where shifts start. Whoever leaves a code starts at the amount where it sits."""
        return np.where(self._coded(start), self._fills, start[:, self.places])

    def _coded(self, values: np.ndarray) -> np.ndarray:
        coded = np.zeros((len(values), len(self.places)), dtype=bool)
        for axis, (place, feature) in enumerate(zip(self.places, self._amounts, strict=True)):
            if feature.codes:
                coded[:, axis] = feature.flags(values[:, place]).any(axis=1)
        return coded

    def _distance_to_limit(self, values: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """To the limit that lies that way, in the column's own units. A code has none."""
        own = values[:, self.places]
        to_limit = np.where(signs > 0, self._limits[1] - own, own - self._limits[0]).clip(min=0)
        return np.where(self._coded(values), 0.0, to_limit)

    def _shifted(self, own: np.ndarray, signs: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        shifted = own + signs * np.where(self._whole, np.floor(sizes * (1 + 1e-12)), sizes)
        return shifted.clip(np.minimum(self._limits[0], own), np.maximum(self._limits[1], own))


def _furthest_steps(
    slopes: np.ndarray, to_limit: np.ndarray, units: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    from vsexplore._kernels.furthest import furthest_steps

    parts = [
        slice(first, first + _ROWS_A_TASK) for first in range(0, len(to_limit) or 1, _ROWS_A_TASK)
    ]
    return np.concatenate(
        in_parallel(
            lambda part: furthest_steps(slopes[part], to_limit[part], units, radii[part]), parts
        )
    )


def _differs(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return (start != end) & ~(np.isnan(start) & np.isnan(end))
