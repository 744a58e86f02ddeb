"""Searching for lies by a score that differs from one applicant to the next."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from vsexplore.applicants.rules import Rules
from vsexplore.applicants.search import LieSearch, Score
from vsexplore.certainty.votes import Rho
from vsexplore.data.encoding import Ignored

Chance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From applicants' numbers and a point for each, to how well each thinks of their point."""

_COORDINATES_AT_ONCE = 1 << 19
_PROBED = 128


@dataclass(frozen=True)
class SearchPlan:
    """Everyone tries the cheap lies. Of those who gain most, so many take each further step."""

    n_climbed: int = 300
    n_scanned: int = 20_000
    n_mutated: int = 24
    climbs: tuple[float, ...] = (1 / 2, 1 / 4)
    """For each climb, the share of the radius over which slopes are taken."""


class PersonalSearch(LieSearch):
    """A search scores bare profiles. Here each also carries its applicant's number, in a last
    column that has no coordinate and that no lie can change."""

    def __init__(
        self,
        rules: Rules,
        start: np.ndarray,
        chance: Chance,
        accepts: Score | None = None,
        flips: np.ndarray | None = None,
    ) -> None:
        encoding, self.everyone = rules.encoding, np.arange(len(start))
        number = Ignored("the applicant's number", pd.Series(self.everyone), 1.0)
        size = max(1, _COORDINATES_AT_ONCE // max(encoding.dims, 1))

        def score(profiles: np.ndarray) -> np.ndarray:
            parts = np.split(profiles, range(size, len(profiles), size))
            return np.concatenate([chance(_whose(x), encoding.encode(x[:, :-1])) for x in parts])

        def each_alone(profiles: np.ndarray, amounts: np.ndarray) -> np.ndarray:
            assert isinstance(chance, Rho)
            bare = profiles[:, :-1]
            shifts, points = rules.shifts(bare, amounts), encoding.encode(bare)
            return chance.shifted(_whose(profiles), points, rules.axes, shifts)

        is_linear = isinstance(chance, Rho) and chance.draws.weights is not None
        self._truths = _numbered(self.everyone, start)
        super().__init__(
            Rules(replace(encoding, features=(*encoding.features, number)), rules.radius),
            self._truths,
            score,
            accepts and (lambda profiles: accepts(profiles[:, :-1])),
            None if flips is None else _numbered(self.everyone, flips),
            each_alone if is_linear else None,
        )

    @property
    def best(self) -> np.ndarray:
        """Each applicant's best lie so far, as a bare profile."""
        return self.lies[:, :-1].copy()

    def copy_rows(self, who: np.ndarray, rows: np.ndarray) -> None:
        """Offer bare profiles that are known to be accepted lies."""
        self.offer(who, _numbered(who, rows), known=True)

    def aim_together(self, rng: np.random.Generator) -> None:
        """Everyone goes in the direction in which the score rises for most of them."""
        some = self._truths[rng.permutation(len(self._truths))[:_PROBED]]
        self.aim(self.everyone, self.slopes_at(some, 1).mean(axis=0))

    def follow(self, plan: SearchPlan, rng: np.random.Generator) -> None:
        self.aim_together(rng)
        self.try_one_column(self.leaders(max(plan.n_climbed, plan.n_scanned)))
        for share in plan.climbs:
            self.climb(self.leaders(plan.n_climbed), share)
        self.mutate(self.leaders(plan.n_mutated), rng)


def _numbered(who: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    return np.column_stack([profiles, who])


def _whose(profiles: np.ndarray) -> np.ndarray:
    return profiles[:, -1].astype(np.intp)
