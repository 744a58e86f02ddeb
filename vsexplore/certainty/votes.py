"""Which draws accept which points, a bit for each."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vsexplore.core import Draws

_VOTES_PER_CALL = 1 << 22


@dataclass(frozen=True, eq=False)
class Rho:
    """The share of the draws that accept each point. It is the same whoever reports the point."""

    draws: Draws

    def __call__(self, who: np.ndarray, points: np.ndarray) -> np.ndarray:
        return Votes.cast(self.draws, points).accepting() / self.draws.diagnostics.n_draws

    def shifted(
        self, who: np.ndarray, points: np.ndarray, axes: np.ndarray, shifts: np.ndarray
    ) -> np.ndarray:
        """(points, axes): with each of these coordinates shifted in turn. Needs linear draws."""
        from vsexplore._kernels.shifts import count_accepting

        weights = self.draws.weights
        assert weights is not None
        slopes, shares = weights[axes], np.empty(shifts.shape)
        size = max(1, _VOTES_PER_CALL // weights.shape[1])
        for part in (slice(start, start + size) for start in range(0, len(points), size)):
            scores = points[part] @ weights[:-1] + weights[-1]
            counted = self._rule_out(who[part], scores)
            shares[part] = count_accepting(scores, slopes, shifts[part]) / counted
        return shares

    def _rule_out(self, who: np.ndarray, scores: np.ndarray) -> np.ndarray | int:
        """Makes the draws that do not count refuse everything. Returns how many do count."""
        return scores.shape[1]


@dataclass(frozen=True, eq=False)
class RhoAfterRefusal(Rho):
    """The same among the draws that refuse the applicant. `who` is an index into `truths`."""

    truths: np.ndarray

    @cached_property
    def _on_truths(self) -> "Votes":
        return Votes.cast(self.draws, self.truths)

    @cached_property
    def of_truths(self) -> np.ndarray:
        """The share of all the draws that accept each true profile."""
        return self._on_truths.accepting() / self._on_truths.n_draws

    @cached_property
    def _n_refusing(self) -> np.ndarray:
        return (self._on_truths.n_draws - self._on_truths.accepting()).clip(min=1)

    def __call__(self, who: np.ndarray, points: np.ndarray) -> np.ndarray:
        # No draw that refuses the truth accepts it, so only the lies are put to a vote.
        shares, is_lie = np.zeros(len(who)), (points != self.truths[who]).any(axis=1)
        liars = who[is_lie]
        votes = Votes.cast(self.draws, points[is_lie], truths=self.truths[liars])
        votes.bits[...] &= ~self._on_truths.bits[liars]
        shares[is_lie] = votes.accepting() / self._n_refusing[liars]
        return shares

    def _rule_out(self, who: np.ndarray, scores: np.ndarray) -> np.ndarray:
        scores -= self._on_truths.unpacked(who) * np.float32(1e30)  # quicker than a mask
        return self._n_refusing[who, None]


@dataclass(frozen=True, eq=False)
class Votes:
    bits: np.ndarray  # (points, repeats, words) uint64
    sizes: np.ndarray  # (repeats,) the draws in each repeat

    @classmethod
    def cast(
        cls, draws: Draws, points: np.ndarray, repeats: int = 1, *, truths: np.ndarray | None = None
    ) -> "Votes":
        """Consecutive draws form each of the `repeats`. With `truths`, the votes on each point are
        joint with those on its true profile."""
        edges = np.linspace(0, draws.diagnostics.n_draws, repeats + 1).round().astype(int)
        sizes = np.diff(edges)
        octets = np.zeros((len(points), repeats, 8 * -(-sizes.max() // 64)), dtype=np.uint8)
        size = max(1, _VOTES_PER_CALL // max(1, edges[-1]))
        for start in range(0, len(points), size):
            some = slice(start, start + size)
            if truths is None or draws.accepts_after is None:
                votes = draws.accepts(points[some])
            else:
                votes = draws.accepts_after(truths[some], points[some])
            for repeat, part in enumerate(np.split(votes, edges[1:-1], axis=1)):
                packed = np.packbits(part, axis=1)
                octets[some, repeat, : packed.shape[1]] = packed
        return cls(octets.view(np.uint64), sizes)

    def __add__(self, other: "Votes") -> "Votes":
        return Votes(np.concatenate([self.bits, other.bits]), self.sizes)

    def unpacked(self, points: np.ndarray) -> np.ndarray:
        """(..., draws) of 0 and 1, for these points of a single repeat."""
        return np.unpackbits(self.bits[points, 0].view(np.uint8), axis=-1, count=self.n_draws)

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
