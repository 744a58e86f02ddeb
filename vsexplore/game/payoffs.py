"""What each way of playing pays, at each degree of caution.

All is worked out for many weightings of the players at once, which the bound needs. A reader tries
where their belief exceeds their caution. The informed know from hearsay how a rank turns into a
chance of winning: that is a logistic curve, fitted to the real outcomes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from scipy.special import logit, ndtri
from torch import Tensor

from vsexplore.game.knowledge import READER, Way

_TENTHS = np.arange(1, 10) / 10
_N_TIERS, _TIER_WIDTH = 56, 0.1  # in the normal scores of the ranks
_SCORES = (np.arange(_N_TIERS) + 0.5 - _N_TIERS / 2) * _TIER_WIDTH
_POWERS = np.array([_SCORES**0, _SCORES, _SCORES**2], dtype=np.float32)
_BEFORE = np.tri(_N_TIERS + 1, _N_TIERS, -1, dtype=np.float32)  # It sums the tiers before each.
_FIRST_NEWTON_STEPS, _NEWTON_STEPS = 24, 4
_CURVES_AT_ONCE = 4000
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

    def __init__(self, played: Sequence[Played], cautions: np.ndarray) -> None:
        self._played, self._cautions = played, cautions
        self._tallies: dict[bytes, tuple[Tensor, Tensor]] = {}
        is_reader = np.array([each.kind == READER for each in played], dtype=bool)
        self._readers, self._ranked = np.flatnonzero(is_reader), np.flatnonzero(~is_reader)
        by_tier = np.array([each.by_tier for each in played], np.float32)
        self._equal = by_tier.reshape(-1, 2, _N_TIERS, 1)
        # Any weighting's curves are near those of equal weights, and so start from them.
        self._start = np.zeros((len(played), 2, 1), dtype=np.float32)
        self._start[self._ranked] = _curves(
            self._equal[self._ranked], self._start[self._ranked], _FIRST_NEWTON_STEPS
        )

    def tiers_tried(self) -> np.ndarray:
        """(ways, cautions): how many tiers try, the last of them perhaps in part."""
        n_tiers = np.tile(np.arange(len(self._cautions), 0.0, -1), (len(self._played), 1))
        n_tiers[self._ranked] = self._ranks_tried(self._ranked, self._equal[self._ranked])[..., 0]
        return n_tiers

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(2, ways, cautions, weightings): tries and wins, for `weights` (players, weightings)."""
        n_cautions, size = len(self._cautions), 1 if weights is None else weights.shape[1]
        counts = np.empty((len(self._played), 2, n_cautions, size))
        by_tier = self._by_tier(self._readers, n_cautions, weights)
        counts[self._readers] = (_BEFORE[1 : n_cautions + 1, :n_cautions] @ by_tier)[:, :, ::-1]
        # A few ways at a time stay in the processor's cache.
        at_once = max(1, _CURVES_AT_ONCE // size)
        for ways in np.split(self._ranked, range(at_once, len(self._ranked), at_once)):
            by_tier = self._by_tier(ways, _N_TIERS, weights)
            n_tiers = self._ranks_tried(ways, by_tier)[:, None]
            whole = np.minimum(np.floor(n_tiers), _N_TIERS - 1)
            before, last = _at(_BEFORE[:-1] @ by_tier, whole), _at(by_tier, whole)
            counts[ways] = before + last * (n_tiers - whole)
        return counts.swapaxes(0, 1)

    def _by_tier(self, ways: np.ndarray, n_tiers: int, weights: np.ndarray | None) -> np.ndarray:
        """(ways, 2, tiers, weightings): the weight of those who would try, and of the winners."""
        if weights is None:
            return self._equal[ways, :, :n_tiers]
        if (key := ways.tobytes()) not in self._tallies:
            self._tallies[key] = _tally([self._played[way] for way in ways], n_tiers, len(weights))
        players, starts = self._tallies[key]
        # This sums the weights of each cell's players, many times as fast as a sparse product.
        sums = torch.nn.functional.embedding_bag(
            players, torch.from_numpy(weights), starts, mode="sum"
        )
        cells = sums.numpy().reshape(len(ways), 2, n_tiers, weights.shape[1])
        cells[:, 0] += cells[:, 1]
        return cells

    def _ranks_tried(self, ways: np.ndarray, by_tier: np.ndarray) -> np.ndarray:
        """(ways, cautions, weightings): how many tiers of the informed try."""
        level, slope = np.split(_curves(by_tier, self._start[ways], _NEWTON_STEPS), 2, axis=1)
        # A ranking that is no better than chance leaves everyone with the same odds.
        crossing = (logit(self._cautions)[:, None] - level) / np.minimum(slope, -1e-6)
        return (crossing / _TIER_WIDTH + _N_TIERS / 2).clip(0, _N_TIERS)


def _tally(played: Sequence[Played], n_tiers: int, n_players: int) -> tuple[Tensor, Tensor]:
    """The players who lose in each of a way's first tiers and then those who win, way after way,
    and where each of those cells starts."""
    tiers = np.array([each.tiers for each in played], np.int8).reshape(-1, n_players)
    won = np.array([each.won for each in played], bool).reshape(-1, n_players)
    ways, players = np.nonzero((tiers >= 0) & (tiers < n_tiers))
    cells = (ways * 2 + won[ways, players]) * n_tiers + tiers[ways, players]
    shape = (len(played) * 2 * n_tiers, n_players)
    tally = sparse.csr_array((np.ones(len(cells), bool), (cells, players)), shape)
    return torch.from_numpy(tally.indices), torch.from_numpy(tally.indptr[:-1])


def _at(by_tier: np.ndarray, tiers: np.ndarray) -> np.ndarray:
    """(ways, 2, cautions, weightings): the entries at `tiers` (ways, 1, cautions, weightings)."""
    places = torch.from_numpy(tiers).long().expand(-1, 2, -1, -1)
    return torch.from_numpy(by_tier).gather(2, places).numpy()


def _curves(by_tier: np.ndarray, start: np.ndarray, n_steps: int) -> np.ndarray:
    """(ways, 2, weightings): the log-odds of winning at the median rank, and their slope."""
    tries, curves, seen = by_tier[:, 0], start, _POWERS[:2] @ by_tier[:, 1]
    for _ in range(n_steps):
        chances = torch.from_numpy(_POWERS[:2].T @ curves).sigmoid_().numpy()
        expected = tries * chances
        by_level, by_slope = (seen - _POWERS[:2] @ expected - _RIDGE * curves).swapaxes(0, 1)
        expected *= np.subtract(1, chances, out=chances)
        a, b, c = (_POWERS @ expected).swapaxes(0, 1).astype(np.float64)
        a, c = a + _RIDGE, c + _RIDGE
        step = np.stack([c * by_level - b * by_slope, a * by_slope - b * by_level])
        step /= np.maximum(a * c - b * b, _RIDGE**2)
        # Far from the optimum a full step can overshoot.
        step /= np.maximum(1, np.abs(step).max(axis=0) / (1 + np.abs(curves[:, 1]) / 2))
        curves = (curves + step.swapaxes(0, 1)).astype(np.float32)
    return curves
