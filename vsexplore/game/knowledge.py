"""What attackers know, and the ways in which they play. None of it holds the real model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from vsexplore.applicants.personal import Chance
from vsexplore.applicants.signs import Signs
from vsexplore.core import Draws, Evidence
from vsexplore.game.crowd import Crowd
from vsexplore.game.fitting import LinearFit
from vsexplore.game.letters import Letters
from vsexplore.game.lies import Lie, Reach
from vsexplore.game.memory import Memory
from vsexplore.game.policy import Policy

READER, INFORMED = KINDS = ("reader", "informed")
MOST_SINGLE_COLUMNS = 3

Learnt = TypeVar("Learnt")


@dataclass(frozen=True, eq=False)
class Way:
    """A lie for each player, and a rule for who tries it."""

    kind: str
    rule: str
    lie: Lie
    score: np.ndarray
    """A reader's belief that the lie works. For the informed only its order counts."""

    @property
    def name(self) -> str:
        return f"{self.rule}; lies {self.lie.name}"


@dataclass(frozen=True, eq=False)
class Background:
    """What players know whether or not anything is published."""

    reach: Reach
    crowd: Crowd
    signs: Signs
    """Those that were declared."""
    likely_signs: Signs
    """Those, and the model's main ones. They help only those who have read something."""
    letters: Letters | None
    is_linear: bool
    """Whether the model is linear, which applicants are taken to know."""
    policy: Policy
    """It helps only those who have read something, or whose notice names a rule."""

    @cached_property
    def lies_by_signs(self) -> list[Lie]:
        return self._along(self.signs, "the signs")

    @cached_property
    def lies_by_likely_signs(self) -> list[Lie]:
        """Those by the declared signs, and any others that the likely ones give."""
        declared = self.lies_by_signs
        further = self._along(self.likely_signs, "the likely signs")
        return declared + [
            lie
            for lie in further
            if not any(np.array_equal(lie.points, x.points) for x in declared)
        ]

    @cached_property
    def lies_by_letter(self) -> list[Lie]:
        if self.letters is None:
            return []
        to_pass = (self.letters.hurdles[:, :-1] < 0) @ np.sign(self.policy.weights)
        direction = self.signs.direction + self.letters.towards + to_pass
        return self.reach.along("as their notice suggests", self.crowd.equal_weights(direction))

    def _along(self, signs: Signs, name: str) -> list[Lie]:
        """Along all the signs, and along each of a few alone."""
        weights = self.crowd.equal_weights(signs.direction)
        alone = list(self.reach.in_one_column(weights, MOST_SINGLE_COLUMNS))
        if len(alone) <= 1:
            return alone
        return [*self.reach.along(f"along {name}", weights), *alone]


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The background, and what one audience has read. That may be nothing."""

    background: Background
    read: Evidence
    draw: Callable[[Evidence], Draws | None]
    """Models that fit some evidence, or None if there are none to be had."""
    seed: int
    edges: np.ndarray | None = None
    """`Policy.edges`, where the examples' reasons name knock-outs."""
    learnt: dict[object, Any] = field(default_factory=dict)
    memory: Memory = field(default_factory=Memory)

    def once(self, name: object, work_out: Callable[[], Learnt]) -> Learnt:
        """What `work_out` gives. Games with other radii or other verified columns get the same, so
        it may depend on neither the lies in reach nor the likely signs."""
        if name not in self.learnt:
            self.learnt[name] = work_out()
        return self.learnt[name]

    def remembering(self, name: object, score: Chance) -> Chance:
        """The same score, but each player's point is scored once, in all those games."""
        question = self.once(("question", name), object)

        def remembered(who: np.ndarray, points: np.ndarray) -> np.ndarray:
            keys = np.column_stack([who, points])
            return self.memory.answers(question, keys, lambda new: score(who[new], points[new]))

        return remembered

    def fit(self, variance: float) -> LinearFit:
        """To what was read, and the declared signs."""
        crowd, signs = self.background.crowd, self.background.signs.comparisons
        return self.once(("fit", variance), lambda: LinearFit.of(crowd, self.read, signs, variance))

    @property
    def has_both_decisions(self) -> bool:
        return bool(self.read.favourable.any() and not self.read.favourable.all())

    @property
    def ready_lies(self) -> list[Lie]:
        """Those that take no reading, and so go with any way of choosing who tries."""
        known = self.background
        by_signs = known.lies_by_likely_signs if self.read.size else known.lies_by_signs
        return [*by_signs, *known.lies_by_letter]


Attacker = Callable[[Knowledge], Iterator[Way]]
