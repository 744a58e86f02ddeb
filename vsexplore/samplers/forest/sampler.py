"""The forest prior: the average of infinitely many random trees with Gaussian leaves.

Its score is a Gaussian process. Two points share a leaf of a random tree with chance
`(1 - sum_j p_j |u_j - u'_j|) ** depth`, which is their covariance.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch

from vsexplore._checks import check_choice, check_count, listing
from vsexplore._rows import distinct_rows
from vsexplore.core import Diagnostics, Draws, Evidence, ModelClass, Problem
from vsexplore.errors import EmptyVersionSpaceError, VsexploreError
from vsexplore.models.classes import ClonedTrees, ForestClass
from vsexplore.models.ranks import Ranks
from vsexplore.samplers.diagnostics import MAX_RHAT, mixing
from vsexplore.samplers.orthant import LEAST_VARIANCE, CholeskyOrthant

MAX_ROWS = 10_000
_CHAINS = 4
_WATCHED = 32
_NAMED_WEIGHTS = 30
_POINTS_PER_PASS = 256
_TOO_THIN = (
    "Two published rows with opposite decisions are so alike that the version space is too thin "
    "to sample. Withhold one of them."
)


@dataclass(frozen=True)
class Forest:
    """Tree ensembles and scorecards that fit every label, with unknown splits and leaves.

    Args:
        n_samples: how many models to draw.
        depth: of the trees. By default it is 1 for scorecards, and 3 for tree ensembles.
        weights: how often a split takes each column: as much as the `"model"` relies on it, or
            all `"even"`. Even weights are vaguer, and so pass more.

    >>> import numpy as np, vsexplore as vs
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> model = vs.wrap(lambda x: (x[:, 0] > 0) & (x[:, 1] > -1), favourable=True)
    >>> vs.audit(model, X, X[:100], sampler=vs.Forest(500), gaming=False).verdict
    'unsafe'
    """

    n_samples: int = 2000
    depth: int | None = None
    weights: str = "model"

    name: ClassVar[str] = "forest"
    exact: ClassVar[bool] = True
    cheap: ClassVar[bool] = True
    pilot_effort: ClassVar[float] = 0.5
    verdict_effort: ClassVar[float] = 16
    honours: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        check_count("n_samples", self.n_samples)
        if self.depth is not None:
            check_count("depth", self.depth)
        check_choice("weights", self.weights, ("model", "even"))

    def prior(self, model_class: ModelClass) -> str:
        kernel = self._kernel(model_class)
        trees = f"the average of many random trees of depth {kernel.depth} with Gaussian leaves"
        if self.weights == "even":
            return f"{trees}, whose splits take every column equally often"
        order = np.argsort(-kernel.weights, kind="stable")
        named = [f"{kernel.ranks.names[i]} {kernel.weights[i]:.1%}" for i in order[:_NAMED_WEIGHTS]]
        if len(rest := order[_NAMED_WEIGHTS:]):
            named.append(f"the other {len(rest)} together {kernel.weights[rest].sum():.1%}")
        return (
            f"{trees}, whose splits take each column as much as the model relies on it: "
            + ", ".join(named)
        )

    def sample(self, problem: Problem, seed: int) -> Draws:
        kernel, evidence = self._kernel(problem.model_class), problem.evidence
        length = max(4, -(-round(self.n_samples * problem.effort) // _CHAINS))
        n, rng = _CHAINS * length, np.random.default_rng(seed)
        residuals = rng.standard_normal(n)
        if len(evidence.points) == 0:
            return Draws(lambda at: np.tile(residuals >= 0, (len(at), 1)), Diagnostics(n, n))

        ranks, signs = kernel.ranks(evidence.points), np.where(evidence.favourable, 1.0, -1.0)
        rows = distinct_rows(np.column_stack([ranks, signs]))[0]
        if len(rows) > MAX_ROWS:
            raise VsexploreError(
                f"The forest takes up to {MAX_ROWS:,} published rows, not {len(rows):,}. Publish "
                "fewer, or say model_class=clones and check=false."
            )
        ranks, signs = ranks[rows], signs[rows]
        orthant = CholeskyOrthant.of(kernel(ranks, ranks) * signs * signs[:, None])
        try:
            scores = orthant.sample(_CHAINS, length, rng)
        except EmptyVersionSpaceError as error:
            raise _conflict(evidence, rows[error.rows], kernel.depth) from None
        if scores is None:
            nothing = Diagnostics(0, 0, problem=_TOO_THIN)
            return Draws(lambda at: np.empty((len(at), 0), bool), nothing)

        pivots = orthant.pivots
        latent = np.column_stack([orthant.whitened(scores[..., pivots].reshape(n, -1)), residuals])
        votes = _Votes(
            kernel,
            ranks[pivots],
            torch.from_numpy(orthant.whitened(np.diag(signs[pivots]))).to(problem.device),
            torch.from_numpy(latent.T).to(problem.device, torch.float32).contiguous(),
        )
        return Draws(votes, _diagnostics(scores, votes, problem.probes), (length,) * _CHAINS)

    def _kernel(self, model_class: ModelClass) -> "_Kernel":
        forest = model_class.forest if isinstance(model_class, ClonedTrees) else model_class
        if not isinstance(forest, ForestClass):
            raise VsexploreError(
                f"The forest draws tree ensembles and scorecards, not {model_class}. Say "
                "model_class=trees or model_class=scorecard, or leave the sampler to its default."
            )
        even = np.full(len(forest.reliance), 1 / len(forest.reliance))
        weights = even if self.weights == "even" else forest.reliance
        return _Kernel(forest.ranks, weights, int(self.depth or forest.depth))


@dataclass(frozen=True, eq=False)
class _Kernel:
    ranks: Ranks
    weights: np.ndarray
    depth: int

    def __call__(self, ranks: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(n, columns) and (m, columns) to covariances (n, m)."""
        from vsexplore._kernels.forest import covariances

        out = np.empty((len(ranks), len(others)))
        covariances(np.ascontiguousarray(ranks), others.T.copy(), self.weights, self.depth, out)
        return out


@dataclass(frozen=True, eq=False)
class _Votes:
    """A point's score is its mean given the published rows' scores, plus a residual.

    All points share a draw's residual: certainty depends on each point's own chance alone.
    """

    kernel: _Kernel
    known: np.ndarray  # (rank, columns): the rows whose scores fix those of all the published
    whitening: torch.Tensor  # (rank, rank) float64, from covariances to loadings
    latent: torch.Tensor  # (rank + 1, draws) float32, the residual last

    def __call__(self, points: np.ndarray) -> np.ndarray:
        ranks, device = self.kernel.ranks(points), self.latent.device
        votes = np.empty((len(points), self.latent.shape[1]), dtype=bool)
        for start in range(0, len(points), _POINTS_PER_PASS):
            part = slice(start, start + _POINTS_PER_PASS)
            covariances = torch.from_numpy(self.kernel(ranks[part], self.known)).to(device)
            loadings = covariances @ self.whitening
            variance = 1 - loadings.square().sum(1, keepdim=True)
            spread = variance.where(variance > LEAST_VARIANCE, 0).sqrt()
            # Each row has unit length, so single precision will do from here on.
            scores = torch.cat([loadings, spread], 1).float() @ self.latent
            np.greater_equal(scores.cpu().numpy(), 0, out=votes[part])
        return votes


def _diagnostics(scores: np.ndarray, votes: _Votes, probes: np.ndarray) -> Diagnostics:
    """Watches the votes on some pairs, and the scores that have most room, which mix slowest."""
    chains, length, _ = scores.shape
    watched = [scores[..., np.argsort(-scores.std(axis=(0, 1)))[:_WATCHED]]]
    if len(probes):
        pairs = probes[:: -(-len(probes) // _WATCHED)]
        splits = votes(pairs[:, 1]).view(np.int8) - votes(pairs[:, 0]).view(np.int8)
        watched.append(splits.T.reshape(chains, length, -1))
    rhat, ess = mixing(torch.from_numpy(np.concatenate(watched, axis=2)))
    problem = f"Its chains disagree (R-hat {rhat:.3f}). Raise the sampler's n_samples."
    return Diagnostics(chains * length, ess, rhat, problem=problem if rhat > MAX_RHAT else "")


def _conflict(evidence: Evidence, positions: np.ndarray, depth: int) -> EmptyVersionSpaceError:
    names = list(evidence.names) or range(len(evidence.points))
    rows = [names[position] for position in positions if position < len(names)]
    models = "scorecards" if depth == 1 else f"trees of depth {depth}"
    return EmptyVersionSpaceError(
        f"The version space is empty or flat: no {models} fit the labels of rows {listing(rows)} "
        "with room to spare. Check those labels, or assume deeper trees, with model_class=trees "
        "or the forest's depth.",
        rows,
    )
