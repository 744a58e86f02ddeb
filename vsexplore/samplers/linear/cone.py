"""Uniform directions in a cone.

Chains walk in the cone cut by the unit ball, whose points have uniform directions. They heed only
the planes that matter; a draw counts only if it then passes every constraint, so leaving planes
out costs time and never exactness. Wide cones take the quicker way of `wide.py` where they can.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from vsexplore._checks import check_count, check_draws, check_matrix, listing
from vsexplore._runtime import child_seed, resolve_device, single_threaded, torch_generator
from vsexplore.core import Diagnostics
from vsexplore.errors import EmptyVersionSpaceError, VsexploreError, VsexploreWarning
from vsexplore.samplers.diagnostics import MAX_RHAT, mixing
from vsexplore.samplers.linear.billiard import billiard_walk
from vsexplore.samplers.linear.constraints import Cone, unit
from vsexplore.samplers.linear.john import affordable_steps, john_walk
from vsexplore.samplers.linear.rounding import warm_up
from vsexplore.samplers.linear.wide import WideCone

_MIN_LENGTH = 12  # draws a chain, below which R-hat says little
_SPACING = 5.0  # path between draws, in units of the rounded cone's radius
_MAX_DOUBLINGS = 4
_LEAST_CHAINS, _MOST_CHAINS = 128, 384
_JOHN_CHAINS = 16
_WIDE_CHAINS = 8
_LEAST_WIDE_LENGTH = 128
# The least of many estimates of the effective sample size falls short by this factor even for
# independent draws. A wide cone has more estimates, and noisier ones, from its longer chains.
_SHORTFALL, _WIDE_SHORTFALL = 1.2, 1.4
_STANDARDISE = "Standardise the columns, or use fewer."


def sample_cone(
    A: ArrayLike, n: int, seed: int = 0, *, device: str | torch.device = "cpu"
) -> np.ndarray:
    """Draw `n` nearly independent unit vectors, uniform on `{w: A w >= 0}`.

    Args:
        A: (constraints, d). There may be no rows.

    Returns:
        (n, d) float64. A `VsexploreWarning` says if the chains did not mix.

    Raises:
        EmptyVersionSpaceError: if the cone is empty or flat. Its `rows` conflict.

    >>> w = sample_cone([[1, 0], [0, 1]], 100)
    >>> w.shape, bool((w >= 0).all())
    ((100, 2), True)
    """
    rows = torch.tensor(np.ascontiguousarray(check_matrix("A", A)), device=resolve_device(device))
    n, seed = check_count("n", n), check_count("seed", seed, minimum=0)
    check_draws(n, rows.shape[1])
    binding = rows.any(1).nonzero()[:, 0]
    try:
        directions, diagnostics, _ = draw_directions(Cone.polyhedral(rows[binding]), n, seed)
    except EmptyVersionSpaceError as error:
        conflict = binding[error.rows].tolist()
        raise EmptyVersionSpaceError(
            f"The cone is empty or flat: no w meets rows {listing(conflict)} of A with room to "
            "spare. Drop or correct one of them.",
            conflict,
        ) from None
    if diagnostics.problem:
        warnings.warn(diagnostics.problem, VsexploreWarning, stacklevel=2)
    # Shuffled, so that any stretch of rows is spread over the chains.
    order = np.random.default_rng(child_seed(seed, "order")).permutation(n)
    return directions.cpu().numpy()[order]


def draw_directions(
    cone: Cone, n: int, seed: int, walk: str = "billiard", *, in_torch: bool = False
) -> tuple[Tensor, Diagnostics, list[int]]:
    """`n` unit vectors (n, d), chain after chain; how far to trust them; each chain's count."""
    generator = torch_generator(child_seed(seed, "cone"), cone.rows.device)
    with single_threaded(), torch.inference_mode():
        if len(cone.rows) == 0:
            normal = cone.rows.new_empty(n, cone.rows.shape[1]).normal_(generator=generator)
            return unit(normal), Diagnostics(n, float(n)), []
        run = WALKS[walk](cone, n, generator, in_torch)
        return run.pick(n)


@dataclass(frozen=True)
class _Run:
    """Chains' draws, and which of them lie in the cone."""

    directions: Tensor  # (chains, draws, d) float64
    kept: Tensor  # (chains, draws) bool
    rhat: float
    ess: float
    remedy: str

    @classmethod
    def of(cls, cone: Cone, weights: Tensor, points: Tensor, remedy: str) -> "_Run":
        """`points` are the `weights` (chains, draws, d) along the axes on which to judge them."""
        lengths = weights.norm(dim=-1, keepdim=True)
        directions = weights / lengths
        kept = cone.contains(directions.flatten(0, 1)).view(points.shape[:2])
        scaled = (points / lengths).nan_to_num_()
        scaled -= scaled[kept].mean(0)
        # Whether a model splits a pair is much like a square, and squares can mix more slowly.
        rhat, ess = mixing(torch.cat([scaled, scaled.square()], -1), kept)
        return cls(directions, kept, rhat, ess, remedy)

    @property
    def n_kept(self) -> int:
        return int(self.kept.sum())

    def independent(self, shortfall: float) -> bool:
        return self.ess * (shortfall + 14 / max(self.n_kept, 1) ** 0.5) >= self.n_kept

    def suffices(self, n: int, shortfall: float) -> bool:
        return self.independent(shortfall) and self.n_kept >= n and self.rhat <= MAX_RHAT

    def pick(self, n: int) -> tuple[Tensor, Diagnostics, list[int]]:
        """The latest `n` draws that lie in the cone."""
        if self.n_kept < n:
            raise VsexploreError(
                f"Only {self.n_kept:,} of {self.kept.numel():,} draws fell in the version space, "
                "which is too thin or too curved to sample. Standardise the columns, or use fewer."
            )
        latest_first = self.kept.flip(1).T
        rank = latest_first.flatten().cumsum(0).view(latest_first.shape).T.flip(1)
        ess = self.ess * n / self.n_kept
        problem = ""
        if not self.rhat <= MAX_RHAT:
            problem = (
                f"The chains did not mix: R-hat is {self.rhat:.3f}, above {MAX_RHAT}, and "
                f"{n:,} draws are worth about {ess:,.0f} independent ones. {self.remedy}"
            )
        # Where few draws fall in the cone, some chains have none by chance.
        chains, length = self.kept.shape
        n_empty = int((~self.kept.any(1)).sum())
        by_chance = (1 - self.n_kept / self.kept.numel()) ** (length / 2)
        if n_empty > 10 * chains * by_chance:
            problem = (
                problem or f"{n_empty} of {chains} chains never fitted every label. {self.remedy}"
            )
        chosen = self.kept & (rank <= n)
        diagnostics = Diagnostics(n, ess, self.rhat, problem=problem)
        return self.directions[chosen], diagnostics, chosen.sum(1).tolist()


def _run_quickest(cone: Cone, n: int, generator: torch.Generator, in_torch: bool) -> _Run:
    """The billiard walk has the last word on a cone that is thin or empty."""
    wide = None if in_torch else _run_wide(cone, n, generator.initial_seed())
    return wide or _run_billiard(cone, n, generator, in_torch)


def _run_wide(cone: Cone, n: int, seed: int) -> _Run | None:
    """Nearly independent draws, or None."""
    if (wide := WideCone.of(cone)) is None:
        return None
    rng = np.random.default_rng(seed)
    length = max(_LEAST_WIDE_LENGTH, math.ceil(1.002 * n / _WIDE_CHAINS))
    for doublings in range(_MAX_DOUBLINGS):
        if (draws := wide.walk(_WIDE_CHAINS, length, 2**doublings, rng)) is None:
            break
        weights, held = draws
        run = _Run.of(cone, weights, _along_principal_axes(held), _STANDARDISE)
        if run.suffices(n, _WIDE_SHORTFALL):
            return run
    return None


def _along_principal_axes(points: Tensor) -> Tensor:
    """A slow direction is then one coordinate, and not a small part of each."""
    directions = unit(points.flatten(0, 1))
    offsets = directions - directions.mean(0)
    return points @ torch.linalg.eigh(offsets.T @ offsets).eigenvectors


def _run_billiard(cone: Cone, n: int, generator: torch.Generator, in_torch: bool) -> _Run:
    """Walk on, with ever longer paths between draws, until these are nearly independent."""
    chains = min(max(n // _MIN_LENGTH, _LEAST_CHAINS), _MOST_CHAINS)
    start = warm_up(cone, chains, generator, in_torch)
    rounded, points, inside = start.rounded, start.points, start.inside
    spacing = _SPACING * points.shape[1] ** 0.5
    for _ in range(_MAX_DOUBLINGS + 1):
        length = max(_MIN_LENGTH, math.ceil(1.02 * n / (chains * max(inside, 0.02))))
        draws = billiard_walk(rounded, points, length + 1, spacing, generator, in_torch=in_torch)
        draws = draws[:, 1:]
        run = _Run.of(cone, rounded.to_weights(draws), draws, _STANDARDISE)
        if run.suffices(n, _SHORTFALL):
            break
        points = torch.where(draws[:, -1].isfinite(), draws[:, -1], points)
        inside = 0.95 * run.n_kept / run.kept.numel()
        spacing *= 1 if run.independent(_SHORTFALL) else 2
    return run


def _run_john(cone: Cone, n: int, generator: torch.Generator, in_torch: bool) -> _Run:
    """Spend the budget, from the billiard walk's warm start, as the paper's theory assumes one."""
    start = warm_up(cone, 256, generator, in_torch)
    rounded, points = start.rounded, start.points[:_JOHN_CHAINS]
    dims = points.shape[1]
    length = max(100, math.ceil(1.2 * n / (_JOHN_CHAINS * max(start.inside, 0.02))))
    thinning = max(1, min(affordable_steps(rounded, _JOHN_CHAINS) // length, 10 * dims**2))
    draws = john_walk(rounded, points, length, thinning, generator)
    return _Run.of(
        cone, rounded.to_weights(draws), draws, "Use the billiard walk (sampler=polytope)."
    )


WALKS: dict[str, Callable[[Cone, int, torch.Generator, bool], _Run]] = {
    "billiard": _run_quickest,
    "john": _run_john,
}
