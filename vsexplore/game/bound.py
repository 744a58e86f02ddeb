"""The leak, and its bounds for future applicants like the players.

The bounds are quantiles of a Bayesian bootstrap. Each draw gives the players random weights and
plays everything out again, the choice of ways and thresholds included, so a way that only just
fails to pay still counts. One more player stands for those whom the table does not show, and does
whatever is worst for the bound. For a plain count that gives Clopper and Pearson's limits exactly
(Gaffke 2005).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vsexplore.certainty.bounds import RISK
from vsexplore.game.knowledge import KINDS, READER
from vsexplore.game.payoffs import Payoffs, Played

_DRAWS_BEYOND_A_BOUND, _ROUGH_DRAWS = 8, 750
_WEIGHTS_AT_ONCE = 1 << 20
_HOPELESS = 3.5  # standard errors by which a way pays less than another, at every caution


class Choice(NamedTuple):
    """What one kind of applicant does at one caution. Counts are per 1,000 refused."""

    kind: str
    kappa: float
    way: int | None
    """Its place among all that were played. None if staying honest pays best."""
    tries: float
    wins: float


@dataclass(frozen=True, eq=False)
class Contest:
    """All the ways that were played. The first `n_without` need nothing that was published."""

    played: Sequence[Played]
    n_without: int
    audiences: Sequence[Sequence[int]]
    """For each part of what is published that someone may read, the further ways that it opens."""
    cautions: np.ndarray
    n_players: int

    @cached_property
    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The tries and the wins (ways, cautions) among the players."""
        tries, wins = self._payoffs.counts()[..., 0]
        return tries, wins

    def choices(self, opened: Sequence[int] = ()) -> list[Choice]:
        """For each kind and caution, the way that pays best if these further ways are open."""
        (tries, wins), scale, found = self.counts, 1000 / self.n_players, []
        for kind in KINDS:
            pool = self._pool(kind, opened)
            for turn, caution in enumerate(self.cautions.tolist()):
                pays = wins[pool, turn] - caution * tries[pool, turn]
                if pays.max(initial=0) > 0:
                    way = int(pool[pays.argmax()])
                    counts = scale * tries[way, turn], scale * wins[way, turn]
                    found.append(Choice(kind, caution, way, *map(float, counts)))
                else:
                    found.append(Choice(kind, caution, None, 0.0, 0.0))
        return found

    def worst(self, audiences: Sequence[Sequence[int]]) -> tuple[Choice, Choice]:
        """The choice with the release and that without, for whoever gains the most wins by it."""
        without = self.choices()
        pairs = [
            pair for x in audiences or [()] for pair in zip(self.choices(x), without, strict=True)
        ]
        # Where nobody gains, the informed at the least caution have most to show.
        unchanged = without[len(self.cautions)], without[len(self.cautions)]
        return max([unchanged, *pairs], key=lambda pair: pair[0].wins - pair[1].wins)

    def tried(self, choice: Choice) -> np.ndarray:
        """For each player, whether they try. One at a fitted threshold does so in part."""
        if choice.way is None:
            return np.zeros(self.n_players)
        n_tiers = self._payoffs.tiers_tried()
        tiers = self.played[choice.way].tiers
        reached = n_tiers[choice.way, list(self.cautions).index(choice.kappa)]
        return (reached - tiers).clip(0, 1) * (tiers >= 0)

    def bounds(
        self, risk: float, rng: np.random.Generator, *, rough: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lower bounds at the usual risk, and upper ones at this, per 1,000 refused. There is one
        of each for every caution, and it holds for those above too. `rough` ones are the same
        quantiles of fewer draws, which will do for advice."""
        contenders, n_draws = self._contenders(), math.ceil(_DRAWS_BEYOND_A_BOUND / risk)
        n_draws = min(n_draws, _ROUGH_DRAWS) if rough else n_draws
        size, draws = max(1, min(250, _WEIGHTS_AT_ONCE // self.n_players)), []
        for _ in range(-(-n_draws // size)):
            weights = rng.standard_exponential((self.n_players + 1, size), dtype=np.float32)
            draws.append(contenders._leaks(weights[1:], weights[0]) / weights.sum(axis=0))
        least, most = 1000 * np.concatenate(draws, axis=2).clip(0, 1)
        upper = np.quantile(most, 1 - risk, axis=1, method="higher")
        return np.quantile(least, RISK, axis=1), upper

    @cached_property
    def _payoffs(self) -> Payoffs:
        return Payoffs(self.played, self.cautions, self.n_players)

    def _pool(self, kind: str, opened: Sequence[int]) -> np.ndarray:
        """The informed can do all that readers can."""
        ways = [*range(self.n_without), *opened]
        return np.array([x for x in ways if self.played[x].kind in (kind, READER)], dtype=np.intp)

    def _contenders(self) -> "Contest":
        """The same contest, without the ways that no weighting would make the best."""
        tries, wins = self.counts
        pays = wins - self.cautions * tries
        variances = wins * (1 - self.cautions) ** 2 + (tries - wins) * self.cautions**2 + 1
        is_hopeful = np.zeros(len(self.played), dtype=bool)
        for kind in KINDS:
            for pool in (self._pool(kind, opened) for opened in [(), *self.audiences]):
                floor = (pays[pool] - _HOPELESS * np.sqrt(variances[pool])).max(axis=0, initial=0)
                is_hopeful[pool] |= (pays[pool] + _HOPELESS * np.sqrt(variances[pool]) > floor).any(
                    1
                )
        number = np.cumsum(is_hopeful) - 1
        return Contest(
            [way for way, kept in zip(self.played, is_hopeful, strict=True) if kept],
            int(is_hopeful[: self.n_without].sum()),
            [[int(number[x]) for x in opened if is_hopeful[x]] for opened in self.audiences],
            self.cautions,
            self.n_players,
        )

    def _leaks(self, weights: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        """(2, cautions, weightings): the most added wins at each caution or above, if the `unseen`
        player loses by the release, or gains."""
        tries, wins = self._payoffs.counts(weights)
        cautions = self.cautions[:, None]
        pays, leaks = wins - cautions * tries, np.zeros((2, len(cautions), len(unseen)))

        def best(pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The pay and the wins (cautions, weightings) of the pool's best way."""
            if len(pool) == 0:
                return np.zeros_like(leaks[0]), np.zeros_like(leaks[0])
            way = pool[pays[pool].argmax(axis=0, keepdims=True)]
            return np.take_along_axis(pays, way, 0)[0], np.take_along_axis(wins, way, 0)[0]

        for kind in KINDS:
            pay_without, wins_without = best(usual := self._pool(kind, ()))
            wins_without, pay_without = wins_without * (pay_without > 0), pay_without.clip(min=0)
            for opened in self.audiences:
                pay, won = best(self._pool(kind, opened)[len(usual) :])
                for side, outcome in enumerate((0, 1)):
                    is_better = pay + unseen * (outcome - cautions) > pay_without
                    leaks[side] = np.maximum(leaks[side], is_better * (won - wins_without))
        from_above = np.maximum.accumulate(leaks[:, ::-1], axis=1)[:, ::-1]
        return from_above + np.outer([-1, 1], unseen)[:, None]
