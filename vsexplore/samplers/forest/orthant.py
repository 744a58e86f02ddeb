"""A Gaussian on the positive orthant, by exact Hamiltonian Monte Carlo.

The method is that of Pakman & Paninski (arXiv:1208.4118). A bounce costs O(facets).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import nnls

from vsexplore.errors import EmptyVersionSpaceError

LEAST_VARIANCE = 1e-11
_LEAST_ROOM = 1e-6
_BURN_IN = 20
_BOUNCES_PER_FACET = 200


@dataclass(frozen=True, eq=False)
class Orthant:
    """`factor @ z >= 0` for a standard normal `z`. The covariance may be singular."""

    factor: np.ndarray  # (facets, rank)
    pivots: np.ndarray  # (rank,) the facets on which `factor` is lower triangular

    @classmethod
    def of(cls, covariance: np.ndarray) -> "Orthant":
        lower, order, rank, _ = lapack.dpstrf(covariance, tol=LEAST_VARIANCE, lower=1)
        factor = np.empty((len(covariance), rank))
        factor[order - 1] = np.tril(lower)[:, :rank]
        return cls(factor, order[:rank] - 1)

    def whitened(self, values: np.ndarray) -> np.ndarray:
        """The `z` (n, rank) that gives `values` (n, rank) at the pivots."""
        return solve_triangular(self.factor[self.pivots], values.T, lower=True).T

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

    def sample(self, chains: int, length: int, rng: np.random.Generator) -> np.ndarray | None:
        """(chains, length, facets). None if the orthant is too thin to cross."""
        from vsexplore._kernels.forest import orthant_chain

        facets, rank = self.factor.shape
        start, gram, done = self.interior(), self.factor @ self.factor.T, np.zeros(1, np.int64)
        states = rng.standard_normal((chains, _BURN_IN + length, rank)) @ self.factor.T
        for chain in states:
            orthant_chain(start.copy(), gram, _BOUNCES_PER_FACET * (facets + 500), chain, done)
            if done[0] < len(chain):
                return None
        return states[:, _BURN_IN:]
