"""Searching each applicant's lies for the one that raises a score most.

The score is the model's margin, a share of votes, or an applicant's own fit. It is only ever
evaluated, so the search suits every kind of model and sampler.
"""

from collections.abc import Callable, Iterator

import numpy as np

from vsexplore.applicants.rules import Rules

Score = Callable[[np.ndarray], np.ndarray]
EachAlone = Callable[[np.ndarray, np.ndarray], np.ndarray]

_VALUES_AT_ONCE = 1 << 21
_MOST_SWITCHES = 4
_BISECTIONS = 7
_MUTATIONS = 32
_MUTATION_SIZES = (1.0, 0.5, 0.25, 0.12, 0.06)  # of the radius


class LieSearch:
    """Holds each applicant's best lie so far. `who` is always an index into the applicants.

    Args:
        start: their true profiles.
        accepts: if given, only the profiles that it accepts count.
        flips: then, an accepted lie for each, towards which a refused one is bent.
        each_alone: a quicker way to score profiles with each of some amounts in turn. It is not
            trusted with an amount that a derived column follows.
    """

    def __init__(
        self,
        rules: Rules,
        start: np.ndarray,
        score: Score,
        accepts: Score | None = None,
        flips: np.ndarray | None = None,
        each_alone: EachAlone | None = None,
    ) -> None:
        self._rules, self._start, self._score = rules, start, score
        self._accepts, self._flips, self._each_alone = accepts, flips, each_alone
        self._is_quick = ~rules.is_followed & (each_alone is not None)
        self._copies = min(self._is_quick.sum(), 8) + (~self._is_quick).sum()
        self.before = score(start)
        self.lies, self.gains = start.copy(), np.full(len(start), -np.inf)
        if flips is not None:
            self.offer(np.arange(len(start)), flips, known=True)

    def leaders(self, count: int) -> np.ndarray:
        return np.argsort(-self.gains, kind="stable")[:count]

    def offer(self, who: np.ndarray, lies: np.ndarray, *, known: bool = False) -> np.ndarray:
        """Keep the better lies; `who` may repeat. Returns the gains, -inf where a lie does not
        count. `known` ones all do."""
        lies = lies if known else self._rules.encoding.follow(self._start[who], lies)
        counts = np.ones(len(who), dtype=bool) if known else self._count(who, lies)
        gains = np.full(len(who), -np.inf)
        if counts.any():
            gains[counts] = self._score(lies[counts]) - self.before[who[counts]]
        is_better = gains > self.gains[who]
        np.fmax.at(self.gains, who, gains)
        best = np.flatnonzero(is_better & (gains == self.gains[who]))
        best = best[np.unique(who[best], return_index=True)[1]]
        self.lies[who[best]] = lies[best]
        return gains

    def try_one_column(self, who: np.ndarray, share: float = 1.0) -> np.ndarray:
        """Each amount alone, by a `share` of the radius, and each switch. Returns the slopes that
        the lies show."""
        rules, slopes = self._rules, np.zeros((len(who), len(self._rules.places)))
        for block in self._blocks(len(who), self._copies):
            some, start, rises, ends = who[block], self._start[who[block]], [], []
            for amounts in rules.nudged(start, share * rules.radius, at_least_a_unit=False):
                gains, hopeful = np.full(amounts.shape, -np.inf), rules.shifts(start, amounts) != 0
                if self._each_alone is not None:
                    to_beat = (self.before + self.gains)[some, None]
                    hopeful &= ~self._is_quick | (self._each_alone(start, amounts) > to_beat)
                lies = self._alone(start, amounts, hopeful)
                gains[hopeful] = self.offer(some[hopeful.nonzero()[0]], lies)
                rises.append(np.where(made := np.isfinite(gains), gains, 0.0))
                ends.append(np.where(made, amounts, start[:, rules.places]))
            slopes[block] = rules.slopes(ends[0], ends[1], rises[1] - rises[0])
        self.try_switches(who)
        return slopes

    def try_switches(self, who: np.ndarray) -> None:
        rules = self._rules
        for place, values in rules.switches.items():
            for value in values:
                self.offer(who, switched := rules.switch(self._start[who], place, value))
            for sign in (-1.0, 1.0) if place in rules.places else ():  # the last was to an amount
                along = np.tile(sign * (rules.places == place), (len(who), 1))
                self.offer(who, rules.furthest(self._start[who], switched, along))

    def slopes_at(self, profiles: np.ndarray, share: float) -> np.ndarray:
        """Of the score, by differences over a `share` of the radius each way."""
        rules, slopes = self._rules, np.zeros((len(profiles), len(self._rules.places)))
        for block in self._blocks(len(slopes), self._copies) if slopes.size else ():
            low, high = rules.nudged(profiles[block], share * rules.radius, at_least_a_unit=True)
            below, above = (self._scores_alone(profiles[block], x) for x in (low, high))
            slopes[block] = rules.slopes(low, high, above - below)
        return slopes

    def aim(self, who: np.ndarray, slopes: np.ndarray) -> None:
        """Go as far as possible along `slopes`, after each promising set of switches."""
        slopes = np.broadcast_to(slopes, (len(who), len(self._rules.places)))
        for block in self._blocks(len(who), 1):
            for switched in self._switched(who[block]):
                self._aim_from(who[block], switched, slopes[block])

    def climb(self, who: np.ndarray, share: float) -> None:
        """Aim along the slope at the best lie: a Frank-Wolfe step."""
        self.aim(who, self.slopes_at(self.lies[who], share))

    def scatter(
        self, who: np.ndarray, count: int, lean: np.ndarray, rng: np.random.Generator
    ) -> None:
        """`count` random lies each, in few columns or many, that mostly follow `lean`."""
        who = who.repeat(count)
        for block in self._blocks(len(who), 1):
            start = self._start[who[block]]
            slopes = rng.standard_normal((len(start), len(lean))) + np.sign(lean)
            n_used = np.exp(rng.uniform(np.log(2), np.log(max(2, 2 * len(lean))), (len(start), 1)))
            slopes *= rng.random(slopes.shape) * len(lean) < n_used
            self.offer(who[block], self._rules.furthest(start, start, slopes))

    def mutate(self, who: np.ndarray, rng: np.random.Generator) -> None:
        """Random changes of ever smaller size, for where slopes mislead: on steps, along a curved
        boundary, or short of the radius."""
        rules, who = self._rules, who.repeat(_MUTATIONS)
        for size in _MUTATION_SIZES:
            for block in self._blocks(len(who), 1):
                start, lies = self._start[who[block]], self.lies[who[block]]
                offsets, switched = rules.offsets(start, lies), rules.unshifted(start, lies)
                noise = rng.standard_normal(offsets.shape)
                noise *= rng.random(offsets.shape) < 3 / max(offsets.shape[1], 1)  # a few columns
                offsets += size * rules.radius * unit(noise)
                for place, values in rules.switches.items():
                    chosen = rng.random(len(start)) < size / (2 * len(rules.switches))
                    other = np.where(
                        rng.random(len(start)) < 0.5,
                        rng.choice(values, len(start)),
                        rules.setting(start, place),
                    )
                    switched[chosen] = rules.switch(switched[chosen], place, other[chosen])
                reach = np.where(
                    rng.random(len(start)) < 0.5, np.inf, np.linalg.norm(offsets, axis=1)
                )
                self.offer(who[block], rules.furthest(start, switched, offsets, reach))

    def _count(self, who: np.ndarray, lies: np.ndarray) -> np.ndarray:
        counts = self._rules.allow(self._start[who], lies)
        if self._accepts is not None and counts.any():
            counts[counts] = self._accepts(lies[counts])
        return counts

    def _aim_from(self, who: np.ndarray, switched: np.ndarray, slopes: np.ndarray) -> None:
        rules = self._rules
        refused = np.isinf(self.offer(who, rules.furthest(self._start[who], switched, slopes)))
        if self._flips is None or not refused.any():
            return
        # The best accepted lie bends just far enough towards one that is known to be accepted.
        who, switched, wanted = who[refused], switched[refused], unit(slopes[refused])
        start, lies = self._start[who], self._flips[who]
        needed, low, high = unit(rules.offsets(start, lies)), np.zeros(len(who)), np.ones(len(who))
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            bent = rules.furthest(start, switched, wanted + middle[:, None] * (needed - wanted))
            counts = self._count(who, bent)
            lies[counts], high[counts], low[~counts] = bent[counts], middle[counts], middle[~counts]
        self.offer(who[high < 1], lies[high < 1], known=True)

    def _switched(self, who: np.ndarray) -> Iterator[np.ndarray]:
        """No switch; the best lie's; and the best one, two, ... by their gain for their cost."""
        rules, start, lies = self._rules, self._start[who], self.lies[who]
        yield start
        if not rules.switches:
            return
        yield rules.unshifted(start, lies)
        targets = np.column_stack([rules.setting(start, place) for place in rules.switches])
        worth = np.zeros(targets.shape)

        def score_with(place: int, value: np.ndarray | float) -> np.ndarray:
            return self._score(rules.encoding.follow(start, rules.switch(lies, place, value)))

        for column, (place, values) in enumerate(rules.switches.items()):
            without = score_with(place, rules.setting(start, place))
            for value in values:
                cost = rules.distance(start, rules.switch(start, place, value)) ** 2
                gain = (score_with(place, value) - without) / cost.clip(min=1e-12)
                better = (gain > worth[:, column]) & (cost > 0) & (cost < rules.radius**2)
                worth[better, column], targets[better, column] = gain[better], value
        switched = start.copy()
        for best in np.argsort(-worth, axis=1, kind="stable").T[:_MOST_SWITCHES]:
            for column, place in enumerate(rules.switches):
                rows = best == column
                switched[rows] = rules.switch(switched[rows], place, targets[rows, column])
            yield switched.copy()

    def _scores_alone(self, profiles: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        quick, slow = self._each_alone, np.broadcast_to(~self._is_quick, amounts.shape)
        scores = np.empty(amounts.shape) if quick is None else quick(profiles, amounts)
        if slow.any():
            varied = self._alone(profiles, amounts, slow)
            followed = self._rules.encoding.follow(profiles[slow.nonzero()[0]], varied)
            scores[slow] = self._score(followed)
        return scores

    def _alone(self, profiles: np.ndarray, amounts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """A profile for each of the chosen amounts, with that one changed."""
        rows, axes = chosen.nonzero()
        varied = profiles[rows]
        varied[np.arange(len(rows)), self._rules.places[axes]] = amounts[chosen]
        return varied

    def _blocks(self, count: int, copies: int) -> Iterator[slice]:
        size = max(1, _VALUES_AT_ONCE // (max(copies, 1) * self._start.shape[1]))
        return (slice(first, first + size) for first in range(0, count, size))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-300)
