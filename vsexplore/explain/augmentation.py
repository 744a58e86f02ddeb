"""What applicants may infer beyond the published rows (Yan & Zhang, section 6.2)."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
import torch
from scipy.special import gammainc, gammaincinv

from vsexplore._checks import check_count, check_number
from vsexplore.core import Evidence, Examples, Model, Sampler, Traits
from vsexplore.data.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Scene:
    """All that an augmentation may draw on."""

    pool: Examples
    """Every row that may be published."""
    table: Examples
    model: Model
    encoding: Encoding
    device: torch.device


Inference = Callable[[np.ndarray, float | None], Evidence]
"""From a mask of the pool's published rows, and any absolute cut-off, to what applicants know."""


@runtime_checkable
class Augmentation(Protocol):
    def prepare(self, scene: Scene, seed: int) -> Inference: ...


def can_honour(sampler: Sampler, augmentation: Augmentation) -> bool:
    """An augmentation says under `gives` what kind of evidence it adds, if any."""
    return getattr(augmentation, "gives", None) in (None, *Traits.of(sampler).honours)


def extended(
    released: Evidence, points: np.ndarray, favourable: np.ndarray, tolerance: float
) -> Evidence:
    """Released rows, which must be fitted exactly, then implied ones, which need not all be."""
    return replace(
        released,
        points=np.concatenate([released.points, points]),
        favourable=np.concatenate([released.favourable, favourable]),
        n_tolerated=len(points),
        tolerance=tolerance,
    )


def check_tolerance(tolerance: float) -> None:
    check_number("tolerance", tolerance, at_least=0, below=0.5)


@dataclass(frozen=True)
class NoAugmentation:
    def prepare(self, scene: Scene, seed: int) -> Inference:
        return lambda shown, alpha: scene.pool.evidence(shown)

    def __str__(self) -> str:
        return "Applicants learn the decisions of the published rows, and no others."


@dataclass(frozen=True)
class GaussianBall:
    """Applicants take random points near a published row to share its decision.

    Args:
        radius: the draws are Gaussian with this root-mean-square length, cut off at this length.
        n_draws: draws for each published row.
        tolerance: the share of draws that a retrained model may get wrong. Near the boundary
            some draws carry the wrong decision.
    """

    radius: float = 0.1
    _: KW_ONLY
    n_draws: int = 10
    tolerance: float = 0.02

    gives: ClassVar[str] = "points"

    def __post_init__(self) -> None:
        check_number("The Gaussian ball's radius", self.radius, above=0)
        check_count("n_draws", self.n_draws)
        check_tolerance(self.tolerance)

    def prepare(self, scene: Scene, seed: int) -> Inference:
        pool, rng = scene.pool, np.random.default_rng(seed)
        free = scene.encoding.free(pool.points)
        half_dims = np.maximum(free.sum(axis=1), 1)[:, None] / 2
        # A Gaussian's squared length is gamma distributed: invert that below the cut.
        quantiles = rng.random((len(pool), self.n_draws)) * gammainc(half_dims, half_dims)
        lengths = self.radius * np.sqrt(gammaincinv(half_dims, quantiles) / half_dims)
        draws = pool.points[:, None] + lengths[..., None] * directions(free, self.n_draws, rng)
        if (encoding := scene.encoding).formulas:
            starts = encoding.values(pool.rows).repeat(self.n_draws, axis=0)
            drawn = encoding.values(encoding.decode(draws.reshape(-1, encoding.dims)))
            draws = encoding.encode(encoding.follow(starts, drawn)).reshape(draws.shape)

        def infer(shown: np.ndarray, alpha: float | None) -> Evidence:
            points = draws[shown].reshape(-1, pool.points.shape[1])
            labels = pool.favourable[shown].repeat(self.n_draws)
            return extended(pool.evidence(shown), points, labels, self.tolerance)

        return infer

    def __str__(self) -> str:
        return (
            f"Applicants take {self.n_draws} random points within {self.radius:g} of each "
            f"published row to share its decision. A retrained model may miss {self.tolerance:.1%} "
            "of those."
        )


def directions(free: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, n, dims): uniform unit vectors within each row's free coordinates, or zeros."""
    vectors = rng.standard_normal((len(free), n, free.shape[1])) * free[:, None]
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-300)


@dataclass(frozen=True)
class FullRegion:
    """Applicants know the decision of every table row beyond the release's margin cut-off.

    Args:
        tolerance: the share of all those rows that a retrained model may get wrong.
    """

    _: KW_ONLY
    tolerance: float = 0.01

    gives: ClassVar[str] = "region"

    def __post_init__(self) -> None:
        check_tolerance(self.tolerance)

    def prepare(self, scene: Scene, seed: int) -> Inference:
        pool, table = scene.pool, scene.table

        def infer(shown: np.ndarray, alpha: float | None) -> Evidence:
            sizes = np.abs(table.margins)
            known = np.zeros(len(table), dtype=bool) if alpha is None else sizes > alpha
            for side in (True, False):
                cutoff = np.abs(pool.margins[shown & (pool.favourable == side)]).min(initial=np.inf)
                known |= (table.favourable == side) & (sizes >= cutoff)
            evidence = extended(
                pool.evidence(shown), table.points[known], table.favourable[known], self.tolerance
            )
            return replace(evidence, n_tolerated=len(evidence.points))

        return infer

    def __str__(self) -> str:
        return (
            "Applicants know the decision of every table row that is at least as far from the "
            f"boundary as a published one. A retrained model may miss {self.tolerance:.1%} of "
            "those."
        )
