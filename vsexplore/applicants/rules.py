"""What a refused applicant can report: the profiles within the radius that obey the rules.

A profile here is a row of `Encoding.values`, so whatever a lie leaves alone keeps its exact value.
A lie shifts *amounts*, and may *switch* a category, or go to or from a special code.
Derived columns are neither: they *follow*.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from vsexplore._runtime import in_parallel
from vsexplore.applicants.dummies import dummy_switches
from vsexplore.data.amounts import among
from vsexplore.data.derived import with_inputs
from vsexplore.data.encoding import Encoding
from vsexplore.data.features import Numeric, differs

_ROWS_A_TASK = 1024
_JUST_INSIDE = 1 - 1e-9
_BISECTIONS = 7
_FINE = 1 / 300  # of the radius: on a finer grid, rounding afterwards loses next to nothing


class Rules:
    def __init__(self, encoding: Encoding, radius: float) -> None:
        self.encoding, self.radius = encoding, radius
        mutable = {
            place: feature
            for place, feature in enumerate(encoding.features)
            if feature.width and feature.name not in (*encoding.immutable, *encoding.formulas)
        }
        self._dummies = dummy_switches(encoding, list(mutable), radius)
        for place in (place for dummies in self._dummies.values() for place in dummies.places):
            del mutable[place]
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
        self._allowed = {i: np.array(f.allowed) for i, f in enumerate(self._amounts) if f.allowed}
        self.is_followed = self._are_behind(list(encoding.formulas))
        """For each amount, whether a derived column moves with it."""
        bound = [name for name in encoding.formulas if name in encoding.restricted]
        self._is_bound = self._are_behind(
            [*bound, *(encoding.valid.inputs if encoding.valid else ())]
        )
        """For each amount, whether `valid`, or a rule on a derived column, can hold it back."""
        plain, _, _, steps = encoding.plain
        derived = [encoding.places[name] for name in encoding.formulas]
        self._others = np.setdiff1d(np.arange(len(encoding.features)), plain)
        self._stated = np.setdiff1d(self._others, np.array(derived, dtype=np.intp))
        self._weights = np.zeros(len(encoding.features))
        self._weights[plain] = steps**-2.0
        self._weights[derived] = 0
        fills = np.array([feature.fill for feature in self._amounts])
        self._fills = np.where(self._whole, fills.round(), fills)
        for axis, allowed in self._allowed.items():
            self._fills[axis] = allowed[np.abs(allowed - fills[axis]).argmin()]
        self.switches = {place: dummies.values for place, dummies in self._dummies.items()}
        """By feature, the values to `switch` to."""
        for place, feature in mutable.items():
            if not isinstance(feature, Numeric):
                if 1 / feature.step < radius:
                    self.switches[place] = list(range(feature.width))
            elif feature.codes and radius > 1:
                self.switches[place] = [*feature.codes, self._fills[list(amounts).index(place)]]

    @property
    def are_smooth(self) -> bool:
        """Whether lies only shift amounts, by any fraction, from within their limits. `furthest`
        then gives the best lie by a linear score."""
        is_plain = (not (x.whole or x.allowed or x.has_stated_limits) for x in self._amounts)
        return all(is_plain) and not (self.switches or self._is_bound.any())

    @cached_property
    def narrowed(self) -> tuple[np.ndarray, "Rules"]:
        """The places of the columns that can change or that a rule reads, and the same rules for
        those columns alone. Where most columns are verified, a search is far quicker there."""
        encoding = self.encoding
        named = {name for name in encoding.columns if name not in encoding.immutable}
        named |= {name for group in encoding.dummies for name in group.names}
        named |= set(encoding.valid.inputs if encoding.valid else ())
        named |= {name for each in encoding.derived for name in (each.name, *each.formula.inputs)}
        places = [place for place, name in enumerate(encoding.columns) if name in named] or [0]
        features = tuple(encoding.features[place] for place in places)
        return np.array(places), Rules(replace(encoding, features=features), self.radius)

    def switch(self, profiles: np.ndarray, place: int, value: np.ndarray | float) -> np.ndarray:
        """The profiles with one of `switches` set. Derived columns do not follow yet."""
        switched = profiles.copy()
        if place in self._dummies:
            self._dummies[place].set(switched, value)
        else:
            switched[:, place] = value
        return switched

    def setting(self, profiles: np.ndarray, place: int) -> np.ndarray:
        """The value that each profile has for one of `switches`."""
        dummies = self._dummies.get(place)
        return profiles[:, place] if dummies is None else dummies.value(profiles)

    def distance(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        gaps = end - start
        gaps[:, self._others] = 0
        squares = np.square(gaps, out=gaps) @ self._weights
        changed = differs(start[:, self._stated], end[:, self._stated])
        for place, is_changed in zip(self._stated, changed.T, strict=True):
            feature, rows = self.encoding.features[place], np.flatnonzero(is_changed)
            gaps = feature.encode(end[rows, place]) - feature.encode(start[rows, place])
            squares[rows] += np.einsum("ij,ij->i", gaps, gaps)
        return np.sqrt(squares)

    def allow(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each change is a lie. Those that this class builds keep the immutable columns,
        the grid and the table's range anyway, and `Encoding.follow` sees to derived columns."""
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
        signs = np.sign(slopes)
        to_limit = self._distance_to_limit(switched, signs) * (
            (signs * self.directions >= 0) | self._coded(start)
        )
        lies = self.encoding.follow(start, self._aimed(switched, slopes, to_limit, radii))
        if not self._is_bound.any() or (obeys := self.encoding.obeys(start, lies)).all():
            return lies
        # A lie broke a rule on several columns. Each of those in turn, and then all, go only as
        # far as the rule lets them, and the other columns spend what that saves.
        broken = np.flatnonzero(~obeys)
        choices = np.unique([*np.diag(self._is_bound)[self._is_bound], self._is_bound], axis=0)
        rows, held = np.tile(broken, len(choices)), choices.repeat(len(broken), axis=0)
        start, switched, slopes = start[rows], switched[rows], slopes[rows]
        wanted = np.abs(self.offsets(switched, lies[rows])) * self._steps
        low, high, best = np.zeros(len(rows)), np.ones(len(rows)), lies[rows]
        for turn in range(_BISECTIONS):
            share = (low + high) / 2 if turn else low
            limit = np.where(held, share[:, None] * wanted, to_limit[rows])
            limit = np.where(self._whole, np.floor(limit), limit)
            tried = self.encoding.follow(start, self._aimed(switched, slopes, limit, radii[rows]))
            obeys = self.encoding.obeys(start, tried)
            best[obeys], low[obeys], high[~obeys] = tried[obeys], share[obeys], share[~obeys]
        gains = np.where(high > 0, (self.offsets(switched, best) * slopes).sum(axis=1), -np.inf)
        winners = gains.reshape(len(choices), -1).argmax(axis=0)
        lies[broken] = best[winners * len(broken) + np.arange(len(broken))]
        return lies

    def _aimed(
        self, switched: np.ndarray, slopes: np.ndarray, to_limit: np.ndarray, radii: np.ndarray
    ) -> np.ndarray:
        signs, own, gains = np.sign(slopes), switched[:, self.places], np.abs(slopes)
        units = np.where(
            self._whole & (1 / self._steps > _FINE * self.radius), 1 / self._steps, 0.0
        )
        room = to_limit / self._steps
        steps, settled = _furthest_steps(gains, room, units, radii), {}
        # A column with stated values takes the better of the two on either side of its shift.
        for axis, allowed in self._allowed.items():
            wanted = own[:, axis] + signs[:, axis] * steps[:, axis] * self._steps[axis]
            most, best = np.minimum(room[:, axis] * (1 + 1e-12), radii), np.full(len(own), -1.0)
            room[:, axis], settled[axis], spare = 0, own[:, axis].copy(), radii.copy()
            for target in _either_side(allowed, wanted, signs[:, axis]):
                size = signs[:, axis] * (target - own[:, axis]) / self._steps[axis]
                size = np.where((size > 0) & (size <= most), size, 0)
                left = np.sqrt(radii**2 - size**2)
                rest = _furthest_steps(gains, room, units, left)
                gain = (gains * rest).sum(axis=1) + gains[:, axis] * size
                better, best = gain > best, np.maximum(gain, best)
                steps[better], spare[better] = rest[better], left[better]
                settled[axis][better] = np.where(size > 0, target, own[:, axis])[better]
            radii = spare
        lies = switched.copy()
        lies[:, self.places] = self._shifted(own, signs, np.minimum(steps * self._steps, to_limit))
        for axis, amounts in settled.items():
            lies[:, self.places[axis]] = amounts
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
            own = values[:, self.places]
            nudged = self._shifted(own, np.array(sign), np.minimum(sizes, to_limit))
            for axis, allowed in self._allowed.items():
                short, past = _either_side(allowed, nudged[:, axis], np.array(sign))
                target = np.where(
                    at_least_a_unit & (sign * (short - own[:, axis]) <= 0), past, short
                )
                is_onward = (sign * (target - own[:, axis]) > 0) & (to_limit[:, axis] > 0)
                is_onward &= at_least_a_unit | (np.abs(target - own[:, axis]) <= sizes[axis])
                nudged[:, axis] = np.where(is_onward, target, own[:, axis])
            yield nudged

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

    def _are_behind(self, names: list[Hashable]) -> np.ndarray:
        """For each amount, whether it is one of these columns, or one from which they follow."""
        behind = with_inputs(names, self.encoding.formulas)
        return np.array([feature.name in behind for feature in self._amounts], dtype=bool)

    def _origins(self, start: np.ndarray) -> np.ndarray:
        """Where shifts start. Whoever leaves a code starts at the amount where it sits."""
        return np.where(self._coded(start), self._fills, start[:, self.places])

    def _coded(self, values: np.ndarray) -> np.ndarray:
        coded = np.zeros((len(values), len(self.places)), dtype=bool)
        for axis, (place, feature) in enumerate(zip(self.places, self._amounts, strict=True)):
            if feature.codes:
                coded[:, axis] = among(values[:, place], feature.codes)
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


def _either_side(allowed: np.ndarray, amounts: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """(2, rows): going the way of `signs`, the last allowed value up to each amount, and the next.
    Beyond either end of the list, both are that end."""
    below, above = np.searchsorted(allowed, amounts, "right") - 1, np.searchsorted(allowed, amounts)
    sides = np.where(signs > 0, [below, below + 1], [above, above - 1])
    return allowed[sides.clip(0, len(allowed) - 1)]
