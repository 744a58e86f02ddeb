"""The forest's Gaussian process: its covariance, and its draws' votes on new points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vsexplore.models.ranks import Ranks
from vsexplore.samplers.orthant import LEAST_VARIANCE

_POINTS_PER_PASS = 256


@dataclass(frozen=True, eq=False)
class Kernel:
    ranks: Ranks
    weights: np.ndarray
    depth: int

    def __call__(self, ranks: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(n, columns) and (m, columns) to covariances (n, m)."""
        from vsexplore._kernels.forest import covariances

        out = np.empty((len(ranks), len(others)))
        covariances(np.ascontiguousarray(ranks), others.T.copy(), self.weights, self.depth, out)
        return out

    def paired(self, ranks: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(n, columns) twice, to the covariance of each row with its own partner."""
        gaps = np.abs(ranks - others)
        return (1 - np.where(gaps > 1, 0.5, gaps) @ self.weights) ** self.depth


@dataclass(frozen=True, eq=False)
class ForestVotes:
    """A point's score is its mean given the evidence, plus a residual.

    All points share a draw's first residual, which is right for each point alone. The second
    residual gives a lie its true correlation with the profile that it departs from.
    """

    kernel: Kernel
    known: np.ndarray  # (points, columns): those whose scores fix all of the evidence
    whitening: Tensor  # (points, rank) float64, from covariances to loadings
    latent: Tensor  # (rank + 2, draws) float32, the residuals last

    @classmethod
    def of(
        cls,
        kernel: Kernel,
        known: np.ndarray,
        whitening: np.ndarray,
        latent: np.ndarray,
        device: torch.device,
    ) -> "ForestVotes":
        """`latent` has a row for each draw."""
        by_draw = torch.from_numpy(latent.T).to(device, torch.float32).contiguous()
        return cls(kernel, known, torch.from_numpy(whitening).to(device), by_draw)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        ranks = self.kernel.ranks(points)
        return self._votes(len(points), lambda part: torch.cat(self._loadings(ranks[part]), 1))

    def scores(self, points: np.ndarray) -> np.ndarray:
        weights = torch.cat(self._loadings(self.kernel.ranks(points)), 1).float()
        return (weights @ self.latent[: weights.shape[1]]).cpu().numpy()

    def after(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Votes on `end` that are joint with the votes on `start`, row by row."""
        is_new = np.append(True, (start[1:] != start[:-1]).any(axis=1))[: len(start)]
        owner, origins = is_new.cumsum() - 1, self.kernel.ranks(start[is_new])
        ranks, (all_loadings, all_spreads) = self.kernel.ranks(end), self._loadings(origins)
        prior = torch.from_numpy(self.kernel.paired(origins[owner], ranks)).to(self.whitening)

        def weights(part: slice) -> Tensor:
            loadings, spread = self._loadings(ranks[part])
            own_loadings, own_spread = all_loadings[owner[part]], all_spreads[owner[part]]
            covariance = (prior[part] - torch.einsum("ij,ij->i", loadings, own_loadings))[:, None]
            shared = (covariance / own_spread).where(own_spread > 0, 0).clamp(-spread, spread)
            return torch.cat([loadings, shared, (spread.square() - shared.square()).sqrt()], 1)

        return self._votes(len(end), weights)

    def _loadings(self, ranks: np.ndarray) -> tuple[Tensor, Tensor]:
        """On the whitened evidence (n, rank), and the residual's standard deviation (n, 1)."""
        covariances = torch.from_numpy(self.kernel(ranks, self.known)).to(self.whitening)
        loadings = covariances @ self.whitening
        variance = 1 - torch.linalg.vector_norm(loadings, dim=1, keepdim=True).square()
        return loadings, variance.where(variance > LEAST_VARIANCE, 0).sqrt()

    def _votes(self, count: int, weights: Callable[[slice], Tensor]) -> np.ndarray:
        """`weights` gives some of the points' weights on the leading latent values."""
        votes = np.empty((count, self.latent.shape[1]), dtype=bool)
        for start in range(0, count, _POINTS_PER_PASS):
            part = slice(start, start + _POINTS_PER_PASS)
            rows = weights(part).float()  # each has unit length, so single precision will do
            scores = rows @ self.latent[: rows.shape[1]]
            np.greater_equal(scores.cpu().numpy(), 0, out=votes[part])
        return votes
