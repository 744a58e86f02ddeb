"""A Gaussian on the positive orthant, by exact Hamiltonian Monte Carlo.

The method is that of Pakman & Paninski (arXiv:1208.4118). A bounce costs O(facets).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import nnls

from vsexplore.errors import EmptyVersionSpaceError

LEAST_VARIANCE = 1e-11
QUARTER_TURN = np.pi / 2
# A quarter turn forgets a free direction, but swings one that walls hem in to its far side. A
# shorter path forgets that one.
MIXED_TURNS = (0.55 * QUARTER_TURN, QUARTER_TURN)
_LEAST_ROOM = 1e-6
_BURN_IN = 20
_GAP = 4
_BOUNCES_PER_FACET = 200


@dataclass(frozen=True, eq=False)
class Orthant:
    """`factor @ z >= 0` for a standard normal `z`. The covariance may be singular."""

    factor: np.ndarray  # (facets, rank)

    def interior(self) -> np.ndarray:
        """A point of typical length that is furthest from every facet.

        Least-distance programming (Lawson & Hanson 1974, chapter 23). Where there is none, the
        error's rows are facets that leave no room between them.
        """
        facets, rank = self.factor.shape
        system, target = np.vstack([self.factor.T, np.ones(facets)]), np.eye(1, rank + 1, rank)[0]
        weights, residual = nnls(system, target, maxiter=30 * facets)
        point = self.factor @ (self.factor.T @ weights)
        if residual < _LEAST_ROOM or point.min() <= 0:
            raise EmptyVersionSpaceError("No room.", np.flatnonzero(weights > 1e-6).tolist())
        return point * np.sqrt(rank) / np.linalg.norm(self.factor.T @ weights)

    def sample(
        self,
        chains: int,
        length: int,
        rng: np.random.Generator,
        angles: Sequence[float] = (QUARTER_TURN,),
        most_bounces: int | None = None,
    ) -> np.ndarray | None:
        """(chains, length, facets), with one path for each of the `angles` between draws.

        None if the orthant is too thin to cross: a path took more than `most_bounces`.
        """
        start, gram, paths = self.interior(), self.factor @ self.factor.T, len(angles)
        draws = np.empty((chains, length, len(gram)))
        for chain in draws:
            n_paths = (_BURN_IN + length) * paths
            states = self.walk(start.copy(), gram, n_paths, rng, angles, most_bounces)
            if states is None:
                return None
            chain[:] = states.reshape(-1, paths, len(gram))[_BURN_IN:, -1]
        return draws

    def walk(
        self,
        position: np.ndarray,
        gram: np.ndarray,
        n_paths: int,
        rng: np.random.Generator,
        angles: Sequence[float],
        most_bounces: int | None = None,
    ) -> np.ndarray | None:
        """Moves `position` in place, and returns it after each path: (paths, facets)."""
        from vsexplore._kernels.orthant import orthant_chain

        facets, rank = self.factor.shape
        most_bounces = most_bounces or _BOUNCES_PER_FACET * (facets + 500)
        states, done = rng.standard_normal((n_paths, rank)) @ self.factor.T, np.zeros(1, np.int64)
        orthant_chain(position, gram, np.array(angles), most_bounces, states, done)
        return states if done[0] == n_paths else None


@dataclass(frozen=True, eq=False)
class CholeskyOrthant(Orthant):
    """An orthant that is known by its covariance."""

    pivots: np.ndarray  # (rank,) the facets on which `factor` is lower triangular

    @classmethod
    def of(cls, covariance: np.ndarray) -> "CholeskyOrthant":
        lower, order, rank, _ = lapack.dpstrf(covariance, tol=LEAST_VARIANCE, lower=1)
        factor = np.empty((len(covariance), rank))
        factor[order - 1] = np.tril(lower)[:, :rank]
        return cls(factor, order[:rank] - 1)

    def whitened(self, values: np.ndarray) -> np.ndarray:
        """The `z` (n, rank) that gives `values` (n, rank) at the pivots."""
        return solve_triangular(self.factor[self.pivots], values.T, lower=True).T
