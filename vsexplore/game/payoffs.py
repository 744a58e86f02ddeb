"""What each way of playing pays, at each degree of caution.

All is worked out for many weightings of the players at once, which the bound needs. A reader tries
where their belief exceeds their caution. The informed know from hearsay how a rank turns into a
chance of winning: that is a logistic curve, fitted to the real outcomes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import torch
from scipy import sparse
from scipy.special import logit, ndtri

from vsexplore.game.knowledge import READER, Way

_TENTHS = np.arange(1, 10) / 10
_N_TIERS, _TIER_WIDTH = 56, 0.1  # in the normal scores of the ranks
_SCORES = (np.arange(_N_TIERS) + 0.5 - _N_TIERS / 2) * _TIER_WIDTH
_POWERS = np.array([_SCORES**0, _SCORES, _SCORES**2], dtype=np.float32)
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
            _, tie, n_tied = np.unique(-way.score[told], return_inverse=True, return_counts=True)
            normal_scores = ndtri((n_tied.cumsum() - n_tied / 2) / len(tie))
            tiers[told] = (normal_scores / _TIER_WIDTH + _N_TIERS / 2).clip(0, _N_TIERS - 1)[tie]
        return cls(way.kind, way.name, tiers, won & told)

    @cached_property
    def by_tier(self) -> np.ndarray:
        """(2, tiers): how many players would try, and how many of them would win."""
        sides = self.tiers[self.tiers >= 0], self.tiers[self.won]
        return np.array([np.bincount(x, minlength=_N_TIERS) for x in sides], dtype=np.float32)


class Payoffs:
    """Where no weights are given, all players count alike."""

    def __init__(self, played: Sequence[Played], cautions: np.ndarray, n_players: int) -> None:
        self._played, self._cautions, self._n_players = played, cautions, n_players
        self._is_reader = np.array([each.kind == READER for each in played], dtype=bool)
        by_tier = np.array([each.by_tier for each in played], np.float32)
        self._equal = by_tier.reshape(-1, 2, _N_TIERS, 1)
        # Any weighting's curves are near those of equal weights, and so start from them.
        self._start = np.zeros((np.count_nonzero(~self._is_reader), 2, 1), dtype=np.float32)
        for _ in range(6):
            self._start = self._curves(self._equal[~self._is_reader])

    def tiers_tried(self) -> np.ndarray:
        """(ways, cautions): how many tiers try, the last of them perhaps in part."""
        n_tiers = np.tile(np.arange(len(self._cautions), 0.0, -1), (len(self._is_reader), 1))
        n_tiers[~self._is_reader] = self._ranks_tried(self._equal[~self._is_reader])[..., 0]
        return n_tiers

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(2, ways, cautions, weightings): tries and wins, for `weights` (players, weightings)."""
        if weights is None:
            readers = self._equal[self._is_reader, :, : len(self._cautions)]
            ranked = self._equal[~self._is_reader]
        else:
            readers = _by_tier(self._tallies[0], len(self._cautions), weights)
            ranked = _by_tier(self._tallies[1], _N_TIERS, weights)
        counts = np.empty((len(self._is_reader), 2, len(self._cautions), ranked.shape[3]))
        counts[self._is_reader] = _summed(readers)[:, :, ::-1]
        n_tiers = self._ranks_tried(ranked)[:, None]
        whole = np.minimum(n_tiers.astype(np.intp), _N_TIERS - 1)
        untried = np.take_along_axis(ranked, whole, axis=2) * (whole + 1 - n_tiers)
        counts[~self._is_reader] = np.take_along_axis(_summed(ranked), whole, axis=2) - untried
        return counts.swapaxes(0, 1)

    @cached_property
    def _tallies(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        readers, ranked = (
            list(compress(self._played, x)) for x in (self._is_reader, ~self._is_reader)
        )
        n_players = self._n_players
        return _tally(readers, len(self._cautions), n_players), _tally(ranked, _N_TIERS, n_players)

    def _ranks_tried(self, by_tier: np.ndarray) -> np.ndarray:
        """(ranked ways, cautions, weightings): how many tiers try."""
        level, slope = np.split(self._curves(by_tier), 2, axis=1)
        # A ranking that is no better than chance leaves everyone with the same odds.
        crossing = (logit(self._cautions)[:, None] - level) / np.minimum(slope, -1e-6)
        return (crossing / _TIER_WIDTH + _N_TIERS / 2).clip(0, _N_TIERS)

    def _curves(self, by_tier: np.ndarray) -> np.ndarray:
        """(ranked ways, 2, weightings): the log-odds of winning at the median, and their slope."""
        tries, wins = by_tier[:, 0], by_tier[:, 1]
        curves, seen = self._start.repeat(by_tier.shape[3], axis=2), _POWERS[:2] @ wins
        chances, expected = np.empty_like(tries), np.empty_like(tries)
        for _ in range(_NEWTON_STEPS):
            torch.from_numpy(np.matmul(_POWERS[:2].T, curves, out=chances)).sigmoid_()
            np.multiply(tries, chances, out=expected)
            by_level, by_slope = (seen - _POWERS[:2] @ expected - _RIDGE * curves).swapaxes(0, 1)
            expected *= np.subtract(1, chances, out=chances)
            a, b, c = (_POWERS @ expected).swapaxes(0, 1).astype(np.float64)
            a, c = a + _RIDGE, c + _RIDGE
            step = np.stack([c * by_level - b * by_slope, a * by_slope - b * by_level])
            step /= np.maximum(a * c - b * b, _RIDGE**2)
            # Far from the optimum a full step can overshoot.
            step /= np.maximum(1, np.abs(step).max(axis=0) / (1 + np.abs(curves[:, 1]) / 2))
            curves += step.swapaxes(0, 1)
        return curves


def _tally(played: Sequence[Played], n_tiers: int, n_players: int) -> sparse.csr_array:
    """(ways * 2 * tiers, players): who loses in each of a way's first tiers, and who wins."""
    tiers = np.array([each.tiers for each in played], np.int8).reshape(-1, n_players)
    won = np.array([each.won for each in played], bool).reshape(-1, n_players)
    ways, players = np.nonzero((tiers >= 0) & (tiers < n_tiers))
    cells = (ways * 2 + won[ways, players]) * n_tiers + tiers[ways, players]
    shape = (len(played) * 2 * n_tiers, n_players)
    return sparse.csr_array((np.ones(len(cells), np.float32), (cells, players)), shape)


def _by_tier(tally: sparse.csr_array, n_tiers: int, weights: np.ndarray) -> np.ndarray:
    """(ways, 2, tiers, weightings): the weight of those who would try, and of the winners."""
    cells = (tally @ weights).reshape(-1, 2, n_tiers, weights.shape[1])
    cells[:, 0] += cells[:, 1]
    return cells


def _summed(by_tier: np.ndarray) -> np.ndarray:
    """Over each tier and those before it. This is quicker than `cumsum` on an inner axis."""
    return np.tri(by_tier.shape[2], dtype=np.float32) @ by_tier
