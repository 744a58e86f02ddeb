"""MMD-critic: Kim, Khanna & Koyejo 2016, "Examples are not enough, learn to criticize!".

Prototypes greedily lower the maximum mean discrepancy (MMD) between themselves and the table,
under the kernel exp(-gamma |x - y|²). Criticisms greedily raise |witness| + log det K. The paper
holds the whole kernel matrix; here its row means are summed a tile at a time, and a column is
computed only when its row is chosen.
"""

import math
import warnings
from dataclasses import KW_ONLY, dataclass

import numpy as np
import torch
from scipy.spatial.distance import pdist

from vsexplore._checks import check_count, check_number
from vsexplore._runtime import in_parallel, single_threaded
from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.explain.base import Selector, WeightedRows

MAX_EXACT_ROWS = 150_000
"""Time grows with the square of the distinct rows, so a sample of this many stands for more."""

_WIDTH_SAMPLE = 1000
_TILE = 256
_STRIPES = 16
_FLAT = 1e-3  # how near to 1, or to 0, a kernel value must be to count as that
_TIE = 1e-13  # scores lie near 1 and are not told apart by less than their rounding


@dataclass(frozen=True)
class MMDCritic(Selector):
    """`k` rows in all: prototypes that match the table's distribution, then criticisms of them.

    Args:
        k: How many rows to choose.
        gamma: The kernel is exp(-gamma * distance²). The default is 1 / (2 * median²), over the
            distances between distinct rows (1,000 sampled ones, if there are more).
        n_criticisms: How many of the `k` are criticisms. The default is a tenth, rounded down.
        per_class: Choose half among the refused and then half among the accepted. Each half has
            its share of the criticisms, rounded down, and its own default `gamma`.

    Up to 150,000 distinct rows, the choice is the exact greedy one. Past that, it is made on a
    sample of 150,000. `select` gives the prototypes' positions, then the criticisms'.

    >>> MMDCritic(2).select([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2], [5.3], [5.4]]).tolist()
    [3, 2]
    """

    k: int
    gamma: float | None = None
    _: KW_ONLY
    n_criticisms: int | None = None
    per_class: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma is not None:
            check_number("gamma", self.gamma, above=0)
        if self.n_criticisms is not None:
            check_count("n_criticisms", self.n_criticisms, minimum=0)
            if self.n_criticisms >= self.k:
                raise VsexploreError(
                    f"n_criticisms is {self.n_criticisms}, which leaves no prototype among the "
                    f"k = {self.k} rows in all. Lower n_criticisms or raise k."
                )

    def _choose(
        self, rows: WeightedRows, k: int, rng: np.random.Generator, device: torch.device
    ) -> np.ndarray:
        rows = rows.sample(max(MAX_EXACT_ROWS, k), rng)

        squares = pdist(rows.sample(_WIDTH_SAMPLE, rng).points, "sqeuclidean")
        median_gamma = 0.5 / max(float(np.median(np.sqrt(squares))) ** 2, 1e-300)
        gamma = median_gamma if self.gamma is None else self.gamma
        kernel = _Kernel(rows.points, gamma, device)
        shares = torch.as_tensor(rows.weights / rows.weights.sum(), device=device)
        density = kernel.times(shares)
        _warn_if_degenerate(density, shares, gamma, median_gamma)

        n_criticisms = k // 10 if self.n_criticisms is None else self.n_criticisms * k // self.k
        with single_threaded():
            prototypes, witness = _prototypes(kernel, density, k - n_criticisms)
            criticisms = _criticisms(kernel, witness, prototypes, n_criticisms)
        return rows.positions[prototypes + criticisms]


class _Kernel:
    """The Gaussian kernel matrix, never held whole. Its base-2 logarithm is a matrix product."""

    def __init__(self, points: np.ndarray, gamma: float, device: torch.device) -> None:
        scaled = torch.as_tensor(points, device=device) * math.sqrt(gamma * math.log2(math.e))
        squares = scaled.square().sum(dim=1, keepdim=True)
        if not (4 * squares).isfinite().all():
            raise VsexploreError(f"gamma = {gamma:g} overflows on this table. Lower it.")
        ones = torch.ones_like(squares)
        self.left = torch.cat([2 * scaled, -squares, -ones], dim=1)  # (rows, dims + 2)
        self.right = torch.cat([scaled, ones, squares], dim=1).T.contiguous()  # (dims + 2, rows)

    @staticmethod
    def _exp(exponent: torch.Tensor) -> torch.Tensor:
        # Rounding can push an exponent above 0, and results that underflow are very slow.
        return exponent.clamp_(-200, 0).exp2_()

    def column(self, row: int) -> torch.Tensor:
        return self._exp(self.left[row] @ self.right)

    def times(self, vector: torch.Tensor) -> torch.Tensor:
        """K @ vector. K is symmetric, so each tile above the diagonal serves twice."""
        size = len(vector)
        tile = _TILE if vector.device.type == "cpu" else 16 * _TILE
        blocks = [slice(start, start + tile) for start in range(0, size, tile)]

        @single_threaded()
        def stripe(first: int) -> torch.Tensor:
            total = torch.zeros_like(vector)
            scratch = vector.new_empty(0)
            for rows in blocks[first::_STRIPES]:
                left, weights, row_total = self.left[rows], vector[rows], total[rows]
                own = self._exp(left @ self.right[:, rows]).fill_diagonal_(1)
                row_total.addmv_(own, weights)
                for start in range(rows.stop, size, 2 * tile):
                    columns = slice(start, start + 2 * tile)
                    values = self._exp(
                        torch.mm(left, self.right[:, columns], out=scratch.resize_(0))
                    )
                    row_total.addmv_(values, vector[columns])
                    total[columns].addmv_(values.T, weights)
            return total

        stripes = in_parallel(stripe, range(min(_STRIPES, len(blocks))))
        return sum(stripes[1:], stripes[0])


def _best(score: torch.Tensor) -> int:
    """The first row with the highest score, so that rounding does not settle ties."""
    return int((score >= score.max() - _TIE).nonzero()[0])


def _prototypes(
    kernel: _Kernel, density: torch.Tensor, count: int
) -> tuple[list[int], torch.Tensor]:
    """The greedy prototypes, and their witness function at every row."""
    chosen: list[int] = []
    available = density.clone()
    similarity = torch.zeros_like(density)
    for size in range(1, count + 1):
        # Of the squared MMD with one more prototype, only these terms depend on which it is.
        row = _best(available.sub(similarity, alpha=1 / size))
        chosen.append(row)
        available[row] = -math.inf
        similarity += kernel.column(row)
    return chosen, density - similarity / count


def _criticisms(
    kernel: _Kernel, witness: torch.Tensor, prototypes: list[int], count: int
) -> list[int]:
    """The greedy criticisms. A row adds the log of its Cholesky residual to log det K."""
    chosen: list[int] = []
    available = witness.abs()
    available[prototypes] = -math.inf
    factor = witness.new_empty((count, len(witness)))
    residual = torch.ones_like(witness)
    for step in range(count):
        row = _best(available + residual.log())
        chosen.append(row)
        available[row] = -math.inf
        column = kernel.column(row) - factor[:step, row] @ factor[:step]
        # Once the kernel's numerical rank is used up, the witness alone decides.
        factor[step] = column / residual[row].sqrt() if residual[row] > 1e-12 else 0
        residual.sub_(factor[step].square()).clamp_(min=1e-12)
    return chosen


def _warn_if_degenerate(
    density: torch.Tensor, shares: torch.Tensor, gamma: float, median_gamma: float
) -> None:
    """Warn if distinct rows all look alike, or if on average a row resembles no other at all."""
    between_rows = float(shares @ (density - shares))
    mean_similarity = between_rows / float(shares @ (1 - shares))
    if mean_similarity > 1 - _FLAT:
        shape, remedy = "all ones", "Raise"
    elif mean_similarity * (len(shares) - 1) < _FLAT:
        shape, remedy = "the identity", "Lower"
    else:
        return
    warnings.warn(
        f"With gamma = {gamma:g} the kernel matrix is nearly {shape}, so MMD-critic cannot tell "
        f"which rows are alike. {remedy} gamma, or leave it out to use {median_gamma:.3g}, which "
        "comes from the median distance.",
        VsexploreWarning,
        stacklevel=4,
    )
