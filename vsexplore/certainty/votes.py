"""Which draws accept which points, a bit for each."""

import math
from dataclasses import dataclass

import numpy as np

from vsexplore.core import Draws

_VOTES_PER_CALL = 1 << 22


@dataclass(frozen=True, eq=False)
class Rho:
    """The share of the draws that accept each point."""

    draws: Draws

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return Votes.cast(self.draws, points).accepting() / self.draws.diagnostics.n_draws

    def shifted(self, points: np.ndarray, axes: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """(points, axes): with each of these coordinates shifted in turn. Needs linear draws."""
        from vsexplore._kernels.shifts import count_accepting

        weights = self.draws.weights
        assert weights is not None
        slopes, shares = weights[axes], np.empty(shifts.shape)
        size = max(1, _VOTES_PER_CALL // weights.shape[1])
        for part in (slice(start, start + size) for start in range(0, len(points), size)):
            scores = points[part] @ weights[:-1] + weights[-1]
            shares[part] = count_accepting(scores, slopes, shifts[part]) / weights.shape[1]
        return shares


@dataclass(frozen=True, eq=False)
class Votes:
    bits: np.ndarray  # (points, repeats, words) uint64
    sizes: np.ndarray  # (repeats,) the draws in each repeat

    @classmethod
    def cast(cls, draws: Draws, points: np.ndarray, repeats: int = 1) -> "Votes":
        """Consecutive draws form each of the `repeats`."""
        edges = np.linspace(0, draws.diagnostics.n_draws, repeats + 1).round().astype(int)
        sizes = np.diff(edges)
        octets = np.zeros((len(points), repeats, 8 * -(-sizes.max() // 64)), dtype=np.uint8)
        size = max(1, _VOTES_PER_CALL // max(1, edges[-1]))
        for start in range(0, len(points), size):
            votes = draws.accepts(points[start : start + size])
            for repeat, part in enumerate(np.split(votes, edges[1:-1], axis=1)):
                packed = np.packbits(part, axis=1)
                octets[start : start + size, repeat, : packed.shape[1]] = packed
        return cls(octets.view(np.uint64), sizes)

    @property
    def n_draws(self) -> int:
        return int(self.sizes.sum())

    def accepting_both(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How many draws accept both of each two points, given by int32 indices."""
        from vsexplore._kernels.overlap import shared_bits

        return shared_bits(self.bits.reshape(-1, math.prod(self.bits.shape[1:])), first, second)

    def accepting(self) -> np.ndarray:
        """How many draws accept each point."""
        points = np.arange(len(self.bits), dtype=np.int32)
        return self.accepting_both(points, points)

    def repeat(self, index: int) -> "Votes":
        return Votes(self.bits[:, index : index + 1].copy(), self.sizes[index : index + 1])

    def settle(self, known: np.ndarray, favourable: np.ndarray) -> None:
        """Make every draw right about the `known` points."""
        everyone = np.arange(64 * self.bits.shape[2]) < self.sizes[:, None]
        self.bits[known & favourable] = np.packbits(everyone, axis=1).view(np.uint64)
        self.bits[known & ~favourable] = 0
