"""Publishing each row with its anchor, which gives away every decision inside it."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

import numpy as np

from vsexplore._checks import check_count, check_number
from vsexplore.adapters.base import margins_from
from vsexplore.core import Balls, Evidence
from vsexplore.coverage.anchors import find_anchors
from vsexplore.explain.augmentation import Inference, Scene, check_tolerance, directions, extended

_JUST_INSIDE = 1 - 1e-6


@dataclass(frozen=True)
class Anchors:
    """Applicants know every decision inside the certified anchor of each published row.

    The polytope sampler honours the whole of each ball. For other samplers a ball is the table's
    rows inside it and some points on its surface, the one nearest the boundary among them.

    Args:
        max_radius: larger anchors, such as a linear model's infinite ones, are shrunk to this.
        n_surface: points on the surface of each anchor.
        tolerance: the share of those points and rows that a retrained model may get wrong.
    """

    max_radius: float = 1.0
    _: KW_ONLY
    n_surface: int = 8
    tolerance: float = 0.005

    gives: ClassVar[str] = "balls"

    def __post_init__(self) -> None:
        check_number("max_radius", self.max_radius, above=0)
        check_count("n_surface", self.n_surface)
        check_tolerance(self.tolerance)

    def balls(self, scene: Scene, seed: int) -> Balls:
        """The anchor of each row of the pool; none where the stated decision is not the model's."""
        rows = scene.pool.rows
        balls = find_anchors(
            scene.model,
            rows,
            scene.encoding,
            max_radius=self.max_radius,
            device=scene.device,
            seed=seed,
        )
        return replace(balls, radii=balls.radii * (balls.favourable == scene.pool.favourable))

    def prepare(self, scene: Scene, seed: int) -> Inference:
        balls, table = self.balls(scene, seed), scene.table
        surface = self._surface(scene, balls, np.random.default_rng(seed))

        def infer(shown: np.ndarray, alpha: float | None) -> Evidence:
            chosen = shown & (balls.radii > 0)
            published = balls[chosen]
            covered = published.contain(table.points)
            points = [surface[chosen].reshape(-1, surface.shape[-1]), table.points[covered]]
            labels = [published.favourable.repeat(self.n_surface), table.favourable[covered]]
            evidence = extended(
                scene.pool.evidence(shown),
                np.concatenate(points),
                np.concatenate(labels),
                self.tolerance,
            )
            return replace(evidence, balls=published)

        return infer

    def _surface(self, scene: Scene, balls: Balls, rng: np.random.Generator) -> np.ndarray:
        """(balls, n_surface, dims). The first of each is a local minimum of the margin's size."""
        reach = _JUST_INSIDE * balls.radii[:, None, None]
        units = directions(balls.free, self.n_surface, rng)
        lowest = np.zeros_like(balls.centres)
        towards_boundary = np.where(balls.favourable, -1.0, 1.0)[:, None]
        for _ in range(3 if balls.radii.any() else 0):
            slope = _margin_slopes(scene, balls.centres + reach[:, 0] * lowest, balls.free)
            steepness = np.linalg.norm(slope, axis=1, keepdims=True)
            downhill = towards_boundary * slope / steepness.clip(min=1e-300)
            lowest = np.where(steepness > 1e-290, downhill, units[:, 0])
            units[:, 0] = lowest
        return balls.centres[:, None] + reach * units

    def __str__(self) -> str:
        return (
            f"Each row is published with its anchor, of radius {self.max_radius:g} at most, so "
            "applicants know every decision inside. Samplers other than the polytope see an anchor "
            f"as the table's rows inside it and {self.n_surface} points on its surface, which can "
            f"understate its leak; a retrained model may miss {self.tolerance:.1%} of those. An "
            "anchor also leans away from the boundary, and that hint is not counted."
        )


def _margin_slopes(
    scene: Scene, points: np.ndarray, free: np.ndarray, step: float = 1e-2
) -> np.ndarray:
    def margin(at: np.ndarray) -> np.ndarray:
        return margins_from(scene.model, scene.encoding.decode(at))

    slopes = np.zeros_like(points)
    for axis in np.flatnonzero(free.any(axis=0)):
        nudge = step * free * (np.arange(points.shape[1]) == axis)
        slopes[:, axis] = margin(points + nudge) - margin(points - nudge)
    return slopes
