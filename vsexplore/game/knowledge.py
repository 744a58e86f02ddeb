"""What attackers know, and the ways in which they play. None of it holds the real model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vsexplore.applicants.signs import Signs
from vsexplore.core import Draws, Evidence
from vsexplore.game.crowd import Crowd
from vsexplore.game.letters import Letters
from vsexplore.game.lies import Lie, Reach

READER, INFORMED = KINDS = ("reader", "informed")
MOST_SINGLE_COLUMNS = 3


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
    """The same or, if none was, the model's main ones. They help only readers of a release."""
    letters: Letters | None
    is_linear: bool
    """Whether the model is linear, which applicants are taken to know."""

    @cached_property
    def lies_by_signs(self) -> list[Lie]:
        """Along all the likely signs, and along each of a few alone."""
        weights = self.crowd.equal_weights(self.likely_signs.direction)
        if not weights.any():
            return []
        alone = list(self.reach.in_one_column(weights, MOST_SINGLE_COLUMNS))
        return [self.reach.along("along the signs", weights), *(alone if len(alone) > 1 else ())]

    @cached_property
    def lies_by_letter(self) -> list[Lie]:
        if self.letters is None:
            return []
        direction = self.signs.direction + self.letters.towards
        return [self.reach.along("as their notice suggests", self.crowd.equal_weights(direction))]


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The background, and what one audience has read. That may be nothing."""

    background: Background
    read: Evidence
    draw: Callable[[Evidence], Draws | None]
    """Models that fit some evidence, or None if there are none to be had."""
    seed: int

    @property
    def has_both_decisions(self) -> bool:
        return bool(self.read.favourable.any() and not self.read.favourable.all())

    @property
    def ready_lies(self) -> list[Lie]:
        """Those that take no reading, and so go with any way of choosing who tries."""
        known = self.background
        has_signs = len(known.signs) or self.read.size
        return [*(known.lies_by_signs if has_signs else ()), *known.lies_by_letter]


Attacker = Callable[[Knowledge], Iterator[Way]]
