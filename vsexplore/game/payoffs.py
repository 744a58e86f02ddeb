"""What each way of playing pays, at each degree of caution.

All is worked out for many weightings of the players at once, which the bound needs. A reader tries
where their belief exceeds their caution. The informed know from hearsay how a rank turns into a
chance of winning: that is a logistic curve, fitted to the real outcomes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logit, ndtri
from scipy.stats import rankdata

from vsexplore.game.knowledge import READER, Way

_TENTHS = np.arange(1, 10) / 10
_N_TIERS, _TIER_WIDTH = 56, 0.1  # in the normal scores of the ranks
_NEWTON_STEPS = 4
_RIDGE = 1e-3  # in players. It keeps the curve finite where the ranks part winners from losers.


def cautions_from(kappa: float) -> np.ndarray:
    """Kappa, and each tenth above it. So a stricter kappa is held to every tenth too."""
    return np.array([kappa, *_TENTHS[kappa < _TENTHS]])


def every_caution(kappa: float) -> np.ndarray:
    """Kappa and all the tenths, in order. Ways that are played at these serve a contest at those
    from any one of them upwards."""
    return np.unique([kappa, *_TENTHS])


@dataclass(frozen=True, eq=False)
class Played:
    """A way, and what came of it. Players try in the order of their tiers, the first tier first."""

    kind: str
    name: str
    tiers: np.ndarray
    """(players,): -1 for those who have no lie to tell."""
    won: np.ndarray

    @classmethod
    def of(cls, way: Way, won: np.ndarray, cautions: np.ndarray) -> "Played":
        told, tiers = way.lie.is_told, np.full(len(won), -1, dtype=np.int8)
        if way.kind == READER:
            tiers[told] = len(cautions) - np.searchsorted(cautions, way.score[told])
        else:
            normal_scores = ndtri((rankdata(-way.score[told]) - 0.5) / told.sum())
            tiers[told] = (normal_scores / _TIER_WIDTH + _N_TIERS / 2).clip(0, _N_TIERS - 1)
        return cls(way.kind, way.name, tiers, won & told)


class Payoffs:
    def __init__(self, played: Sequence[Played], cautions: np.ndarray, n_players: int) -> None:
        self._cautions = cautions
        self._is_reader = np.array([each.kind == READER for each in played], dtype=bool)
        tiers = np.array([each.tiers for each in played], np.int8).reshape(-1, n_players)
        won = np.array([each.won for each in played], bool).reshape(-1, n_players)
        ways, players = np.nonzero(tiers >= 0)
        cells = (ways * 2 + won[ways, players]) * _N_TIERS + tiers[ways, players]
        shape = (len(played) * 2 * _N_TIERS, n_players)
        self._tally = sparse.csr_array((np.ones(len(cells), np.float32), (cells, players)), shape)
        self._start = np.zeros((2, 1, np.count_nonzero(~self._is_reader)), dtype=np.float32)
        # Any weighting's curves are near those of equal weights, and so start from them.
        tries, wins = self._by_tier(np.ones((n_players, 1), dtype=np.float32))
        for _ in range(6):
            self._start = self._curves(tries, wins)

    def tiers_tried(self, weights: np.ndarray) -> np.ndarray:
        """(weightings, ways, cautions): how many tiers try, the last of them perhaps in part."""
        return self._tiers_tried(*self._by_tier(weights))

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tries and wins (weightings, ways, cautions), for `weights` (players, weightings)."""
        by_tier = self._by_tier(weights)
        n_tiers = self._tiers_tried(*by_tier)
        whole = np.minimum(n_tiers.astype(np.intp), _N_TIERS - 1)
        tries, wins = (
            np.take_along_axis(each.cumsum(axis=2), whole, axis=2)
            - np.take_along_axis(each, whole, axis=2) * (whole + 1 - n_tiers)
            for each in by_tier
        )
        return tries, wins

    def _by_tier(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = (self._tally @ weights).T.reshape(
            weights.shape[1], len(self._is_reader), 2, _N_TIERS
        )
        return cells.sum(axis=2), cells[:, :, 1]

    def _tiers_tried(self, tries: np.ndarray, wins: np.ndarray) -> np.ndarray:
        n_tiers = np.empty((*tries.shape[:2], len(self._cautions)))
        n_tiers[:, self._is_reader] = np.arange(len(self._cautions), 0, -1)
        level, slope = self._curves(tries, wins)[..., None]
        # A ranking that is no better than chance leaves everyone with the same odds.
        crossing = (logit(self._cautions) - level) / np.minimum(slope, -1e-6)
        n_tiers[:, ~self._is_reader] = (crossing / _TIER_WIDTH + _N_TIERS / 2).clip(0, _N_TIERS)
        return n_tiers

    def _curves(self, tries: np.ndarray, wins: np.ndarray) -> np.ndarray:
        """(2, weightings, ranked ways): the log-odds of winning at the median, and their slope."""
        tries, wins = tries[:, ~self._is_reader], wins[:, ~self._is_reader]
        scores = ((np.arange(_N_TIERS) + 0.5 - _N_TIERS / 2) * _TIER_WIDTH).astype(np.float32)
        powers = np.stack([scores**0, scores, scores**2], axis=1)
        level, slope = np.broadcast_to(self._start, (2, *tries.shape[:2])).copy()
        for _ in range(_NEWTON_STEPS):
            # This is the logistic function, by way of one that NumPy computes far faster.
            chances = 0.5 + 0.5 * np.tanh(np.stack([level, slope], axis=2) @ powers[:, :2].T / 2)
            expected = tries * chances
            by_level, by_slope = np.moveaxis((wins - expected) @ powers[:, :2], 2, 0)
            by_level, by_slope = by_level - _RIDGE * level, by_slope - _RIDGE * slope
            a, b, c = np.moveaxis((expected * (1 - chances)) @ powers, 2, 0).astype(np.float64)
            a, c = a + _RIDGE, c + _RIDGE
            determinant = np.maximum(a * c - b * b, _RIDGE**2)
            step = (
                np.stack([c * by_level - b * by_slope, a * by_slope - b * by_level]) / determinant
            )
            # Far from the optimum a full step can overshoot.
            step /= np.maximum(1, np.abs(step).max(axis=0) / (1 + np.abs(slope) / 2))
            level += step[0]
            slope += step[1]
        return np.stack([level, slope])
