"""What came of one game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vsexplore._runtime import child_seed
from vsexplore.game.audiences import EARLIER
from vsexplore.game.bound import Choice, Contest
from vsexplore.game.knowledge import KINDS


@dataclass(frozen=True, eq=False)
class Outcome:
    """Counts are per 1,000 refused applicants."""

    contest: Contest
    read: Sequence[str]
    """For each way that was played, what its players had read."""
    audiences: Mapping[str, Sequence[int]]
    seed: int

    @cached_property
    def worst(self) -> tuple[Choice, Choice]:
        """Those who gain most by all that is published: what they do with it, and without."""
        return self.contest.worst(self.contest.audiences)

    def with_release(self, audiences: Sequence[Sequence[int]] | None = None) -> list[Choice]:
        """For each kind and caution, the choice of the audience that wins most."""
        audiences = self.contest.audiences if audiences is None else audiences
        by_audience = [self.contest.choices(opened) for opened in audiences or [()]]
        return [max(each, key=lambda x: x.wins) for each in zip(*by_audience, strict=True)]

    @property
    def added(self) -> float:
        return self.worst[0].wins - self.worst[1].wins

    @property
    def earlier_audiences(self) -> list[Sequence[int]]:
        return [ways for name, ways in self.audiences.items() if name.startswith(EARLIER)]

    @property
    def added_earlier(self) -> float:
        """By the rows published earlier alone."""
        with_them, without = self.contest.worst(self.earlier_audiences)
        return with_them.wins - without.wins

    @property
    def without(self) -> float:
        """The wins at kappa with nothing published, of the kind that has more."""
        least_cautious = self.contest.cautions[0]
        return max(each.wins for each in self.contest.choices() if each.kappa == least_cautious)

    def bounds(self, risk: float) -> tuple[float, float]:
        """Of `added`."""
        _, lower, upper = self.by_caution(risk)[0].tolist()
        return lower, upper

    def by_caution(self, risk: float, *, rough: bool = False) -> np.ndarray:
        """(cautions, 3): `added` and its bounds, if each caution in turn were the least."""
        contest = self.contest
        if not self.audiences:  # With nothing to read there is nothing to gain, whoever plays.
            return np.zeros((len(contest.cautions), 3))
        pairs = zip(self.with_release(), contest.choices(), strict=True)
        gains = np.reshape([x.wins - without.wins for x, without in pairs], (len(KINDS), -1))
        added = np.maximum.accumulate(gains.max(axis=0, initial=0)[::-1])[::-1]
        rng = np.random.default_rng(child_seed(self.seed, "bound"))
        lower, upper = contest.bounds(risk, rng, rough=rough)
        return np.column_stack([added, np.minimum(lower, added), np.maximum(upper, added)])
