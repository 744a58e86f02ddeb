"""Tables for the theory of Yan & Zhang (2022), and the toy version space of its Figure 1."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from vsexplore import theory
from vsexplore.errors import VsexploreError
from vsexplore.report.figures.theory import TheoryTables, Toy
from vsexplore.samplers.linear.cone import sample_cone

_KEPT_PERCENTAGES = (80, 50, 20)
_TOY_POINTS = 200
_TOY_SAMPLES = 2000


def theory_tables(
    dimensions: Sequence[int], radii: Sequence[float], kappa: float, seed: int
) -> TheoryTables:
    dimensions = sorted(set(dimensions))
    return TheoryTables(
        kappa=kappa,
        curves=_certainty_table(dimensions, radii),
        cutoffs=_cutoff_table(dimensions, radii, kappa),
        propositions=_proposition_table(),
        toys=list(_toys(seed)),
    )


def _certainty_table(dimensions: Sequence[int], radii: Sequence[float]) -> pd.DataFrame:
    # Theorem 3's upper bounds only begin very near 1, so the grid crowds there.
    alphas = np.concatenate([np.arange(90) / 100, 1 - np.logspace(-1, -7, 61)])
    return pd.DataFrame(
        {
            "d": d,
            "radius": r,
            "alpha": alpha,
            "certainty": theory.boundary_certainty(d, alpha, r),
            "lower_bound": theory.lower_bound(d, alpha, r),
            "upper_bound": theory.upper_bound(d, alpha, r, refined=False),
            "refined_upper_bound": theory.upper_bound(d, alpha, r),
        }
        for r in radii
        for d in dimensions
        for alpha in alphas
    )


def _cutoff_table(dimensions: Sequence[int], radii: Sequence[float], kappa: float) -> pd.DataFrame:
    def cutoff(d: int, r: float) -> float:
        try:
            return theory.smallest_alpha(d, r, kappa)
        except VsexploreError:  # out of reach
            return math.nan

    return pd.DataFrame(
        [(d, r, kappa, cutoff(d, r), theory.certainty_floor(r)) for r in radii for d in dimensions],
        columns=["d", "radius", "kappa", "alpha", "floor"],
    )


def _proposition_table() -> pd.DataFrame:
    on_sphere = np.arange(200) / 200
    rows = [
        (number, example.r, alpha, example.certainty(alpha))
        for number, example, alphas in (
            (1, theory.Proposition1(), np.arange(221) / 20),
            (2, theory.Proposition2(), on_sphere),
            (3, theory.Proposition3(), on_sphere),
        )
        for alpha in alphas
    ]
    return pd.DataFrame(rows, columns=["proposition", "radius", "alpha", "certainty"])


def _toys(seed: int) -> Iterator[Toy]:
    """Lines that fit the points farthest from the boundary y = x / 2."""
    points = np.random.default_rng(seed).uniform(-1, 1, (_TOY_POINTS, 2))
    normal = np.array([-1.0, 2.0]) / math.sqrt(5)
    margins = points @ normal
    pair = np.array([0.2, 0.1]) + np.outer([-0.07, 0.07], normal)
    by_class = [np.flatnonzero(margins < 0), np.flatnonzero(margins >= 0)]
    farthest_first = [rows[np.argsort(-np.abs(margins[rows]))] for rows in by_class]
    for percent in _KEPT_PERCENTAGES:
        kept = np.concatenate([rows[: -(-len(rows) * percent // 100)] for rows in farthest_first])
        signs = np.sign(margins[kept])
        models = sample_cone(signs[:, None] * _with_bias(points[kept]), _TOY_SAMPLES, seed)
        refused, accepted = _with_bias(pair) @ models.T >= 0
        certainty = accepted.mean() - refused.mean()
        yield Toy(percent, points[kept], signs > 0, pair, models, accepted & ~refused, certainty)


def _with_bias(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])
