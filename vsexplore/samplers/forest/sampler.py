"""The forest prior: the average of infinitely many random trees with Gaussian leaves.

Its score is a Gaussian process. Two points share a leaf of a random tree with chance
`(1 - sum_j p_j |u_j - u'_j|) ** depth`, which is their covariance.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from scipy import sparse

from vsexplore._checks import check_choice, check_count
from vsexplore._rows import distinct_rows
from vsexplore.core import Diagnostics, Draws, Evidence, ModelClass, Problem
from vsexplore.errors import EmptyVersionSpaceError, VsexploreError
from vsexplore.models.assumed import Preference
from vsexplore.models.classes import ClonedTrees, ForestClass
from vsexplore.samplers.conflicts import conflict
from vsexplore.samplers.diagnostics import MAX_RHAT, mixing, no_draws
from vsexplore.samplers.forest.process import ForestVotes, Kernel
from vsexplore.samplers.orthant import LEAST_VARIANCE, CholeskyOrthant

MAX_ROWS = 10_000
_CHAINS = 4
_WATCHED = 32
_NAMED_WEIGHTS = 30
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
    honours: ClassVar[tuple[str, ...]] = ("comparisons",)
    prefers: ClassVar[Preference] = Preference.FOREST

    def __post_init__(self) -> None:
        check_count("n_samples", self.n_samples)
        if self.depth is not None:
            check_count("depth", self.depth)
        check_choice("weights", self.weights, ("model", "even"))

    def prior(self, model_class: ModelClass) -> str:
        kernel = self._kernel(model_class)
        trees = f"the average of many random trees of depth {kernel.depth} with Gaussian leaves"
        if np.ptp(kernel.weights) == 0:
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
        residuals, facets = rng.standard_normal(n), _Facets.of(evidence, kernel)
        if len(facets) == 0:
            latent = np.column_stack([residuals, rng.standard_normal(n)])
            votes = ForestVotes.of(
                kernel, facets.ranks[:0], np.empty((0, 0)), latent, problem.device
            )
            return Draws(votes, Diagnostics(n, n), accepts_after=votes.after, scores=votes.scores)

        orthant, known, whitening = facets.orthant(kernel)
        try:
            scores = orthant.sample(_CHAINS, length, rng)
        except EmptyVersionSpaceError as error:
            raise _conflict(evidence, facets.sources[error.rows], kernel.depth) from None
        if scores is None:
            return no_draws(_TOO_THIN)

        whitened = orthant.whitened(scores[..., orthant.pivots].reshape(n, -1))
        latent = np.column_stack([whitened, residuals, rng.standard_normal(n)])
        votes = ForestVotes.of(kernel, known, whitening, latent, problem.device)
        diagnostics = _diagnostics(scores, votes, problem.probes)
        chains = (length,) * _CHAINS
        return Draws(votes, diagnostics, chains, accepts_after=votes.after, scores=votes.scores)

    def _kernel(self, model_class: ModelClass) -> Kernel:
        forest = model_class.forest if isinstance(model_class, ClonedTrees) else model_class
        if not isinstance(forest, ForestClass):
            raise VsexploreError(
                f"The forest draws tree ensembles and scorecards, not {model_class}. Say "
                "model_class=trees or model_class=scorecard, or leave the sampler to its default."
            )
        even = np.full(len(forest.reliance), 1 / len(forest.reliance))
        weights = even if self.weights == "even" else forest.reliance
        return Kernel(forest.ranks, weights, int(self.depth or forest.depth))


@dataclass(frozen=True, eq=False)
class _Facets:
    """The evidence as sums of scores that must be positive, each of variance 1 under the prior."""

    ranks: np.ndarray  # (points, columns)
    matrix: sparse.csr_array  # (facets, points)
    sources: np.ndarray  # (facets,): positions among the labelled points, then the comparisons

    @classmethod
    def of(cls, evidence: Evidence, kernel: Kernel) -> "_Facets":
        ranks, signs = kernel.ranks(evidence.points), np.where(evidence.favourable, 1.0, -1.0)
        rows = distinct_rows(np.column_stack([ranks, signs]))[0]
        if len(rows) > MAX_ROWS:
            raise VsexploreError(
                f"The forest takes up to {MAX_ROWS:,} published rows, not {len(rows):,}. Publish "
                "fewer, or say model_class=clones and check=false."
            )
        labels = sparse.diags_array(signs[rows], format="csr")
        if (compared := evidence.comparisons) is None:
            return cls(ranks[rows], labels, rows)

        ends = [ranks[rows], kernel.ranks(compared.above), kernel.ranks(compared.below)]
        sums = [sparse.eye_array(len(compared)), -sparse.eye_array(len(compared))]
        if compared.terms is not None:
            ends.append(kernel.ranks(compared.terms.points))
            sums.append(compared.terms.weights)
        matrix = sparse.block_diag([labels, sparse.hstack(sums)], format="csr")
        first, same = distinct_rows(np.vstack(ends))  # a last reason is in most of its comparisons
        matrix = matrix @ sparse.csr_array((np.ones(len(same)), (np.arange(len(same)), same)))
        known, sources = (
            np.vstack(ends)[first],
            np.append(rows, len(ranks) + np.arange(len(compared))),
        )
        variance = matrix.multiply(matrix @ kernel(known, known)).sum(axis=1)
        told = np.flatnonzero(variance > LEAST_VARIANCE)  # no tree tells the others' ends apart
        return cls(known, sparse.diags_array(variance[told] ** -0.5) @ matrix[told], sources[told])

    def __len__(self) -> int:
        return len(self.sources)

    def orthant(self, kernel: Kernel) -> tuple[CholeskyOrthant, np.ndarray, np.ndarray]:
        """With the ranks of the points whose scores fix it, and the map from a point's covariances
        with those to its loadings."""
        orthant = CholeskyOrthant.of(self.matrix @ (self.matrix @ kernel(self.ranks, self.ranks)).T)
        basis = self.matrix[orthant.pivots]
        known = np.unique(basis.indices)
        return orthant, self.ranks[known], orthant.whitened(basis[:, known].T.toarray())


def _diagnostics(scores: np.ndarray, votes: ForestVotes, probes: np.ndarray) -> Diagnostics:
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


def _conflict(evidence: Evidence, sources: np.ndarray, depth: int) -> EmptyVersionSpaceError:
    n_points = len(evidence.points)
    return conflict(
        evidence,
        "scorecards" if depth == 1 else f"trees of depth {depth}",
        "deeper trees, with model_class=trees or the forest's depth",
        rows=sources[sources < n_points],
        compared=sources[sources >= n_points] - n_points,
    )
