"""Tables and figures for the theory of Yan & Zhang (2022): its Figures 1, 2 and 7 to 10."""

import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from vsexplore import theory
from vsexplore.errors import VsexploreError
from vsexplore.report.figures import theory_diagrams as diagrams
from vsexplore.report.figures.style import BLUE, GREEN, GREY, PALETTE, RED, panels, save_figure
from vsexplore.samplers.linear.cone import sample_cone
from vsexplore.tables.export import write_csv

_KEPT_PERCENTAGES = (80, 50, 20)
_TOY_POINTS = 200
_TOY_SAMPLES = 2000
_TOY_LINES = 100
_BOUNDS: dict[str, tuple[str, Any]] = {
    "upper_bound": (r"upper bound, $9\psi$", "-."),
    "refined_upper_bound": ("refined upper bound", (0, (6, 3))),
    "lower_bound": ("lower bound", ":"),
}


def save_theory(
    directory: Path, *, dimensions: Sequence[int], radii: Sequence[float], kappa: float, seed: int
) -> list[str]:
    """Write the tables and figures into `directory`, and return a summary to print."""
    dimensions = sorted(set(dimensions))
    curves = _certainty_table(dimensions, radii)
    cutoffs = _cutoff_table(dimensions, radii, kappa)
    propositions = _proposition_table()
    toy, toy_figure = _toy_version_space(seed)
    for name, table, figure in (
        ("certainty", curves, _certainty_figure(curves, kappa)),
        ("version_space", toy, toy_figure),
        ("propositions", propositions, diagrams.propositions(propositions)),
    ):
        write_csv(table, directory / f"{name}.csv")
        save_figure(figure, directory / f"{name}.png")
    write_csv(cutoffs, directory / "smallest_alpha.csv")
    save_figure(diagrams.notation(), directory / "notation.png")
    return _cutoff_lines(cutoffs, kappa) + _proposition_lines()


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


def _cutoff_lines(cutoffs: pd.DataFrame, kappa: float) -> list[str]:
    def shown(alpha: float) -> str:
        if math.isnan(alpha):
            return "none"
        digits = 3 + max(0, int(-math.log10(1 - alpha)))
        return f"{math.ceil(alpha * 10**digits) / 10**digits:.{digits}f}"  # up is the safe side

    lines = [f"The smallest cut-off alpha that keeps certainty within {kappa:g}, on the sphere:"]
    for r, rows in cutoffs.groupby("radius"):
        found = ", ".join(f"{shown(row.alpha)} (d = {row.d:,})" for row in rows.itertuples())
        if rows["alpha"].isna().all():
            found = f"out of reach, since certainty never falls below {rows['floor'].iloc[0]:.3g}"
        lines.append(f"  r = {r:g}: {found}")
    return lines


def _proposition_lines() -> list[str]:
    first, second, third = theory.Proposition1(), theory.Proposition2(), theory.Proposition3()
    return [
        "Proposition 1: off the sphere, withholding more raises certainty from "
        f"{first.certainty(2.5):.3f} to {first.certainty(7.5):.3f}.",
        "Proposition 2: under another prior, it rises from "
        f"{second.certainty(second.alpha_small):.3f} to at least "
        f"{second.certainty(second.alpha_large):.3f}.",
        f"Proposition 3: with a bias, it is still {third.certainty(0.999):.3f} at alpha = 0.999.",
    ]


def _certainty_figure(curves: pd.DataFrame, kappa: float) -> Figure:
    figure, axes = panels(2, curves["radius"].nunique(), size=(4.4, 3.3), sharey="row")
    for (whole, near_one), (r, at_radius) in zip(axes.T, curves.groupby("radius"), strict=True):
        for colour, (d, curve) in zip(cycle(PALETTE), at_radius.groupby("d")):
            whole.plot(curve["alpha"], curve["certainty"], color=colour, label=f"d = {d:,}")
            tail = curve[curve["alpha"] >= 0.9].set_index("alpha")
            tail = tail.set_axis(1 - tail.index).where(lambda values: values < 1)
            near_one.plot(tail["certainty"], color=colour)
            for bound, (_, dashes) in _BOUNDS.items():
                near_one.plot(tail[bound], color=colour, linestyle=dashes, linewidth=1)
        whole.axhline(kappa, color="black", linewidth=0.8, label=f"kappa = {kappa:g}")
        floor = theory.certainty_floor(r)
        whole.axhline(floor, color=GREY, linewidth=0.8, linestyle="--", label=r"floor, $\psi/\pi$")
        whole.set(title=f"Theorems 1 and 2, r = {r:g}", xlabel=r"cut-off $\alpha$", ylim=(0, 1.03))
        near_one.set(title=f"Theorem 3, r = {r:g}", xlabel=r"$1 - \alpha$", ylim=(0, 1.03))
        near_one.set(xscale="log", xlim=(1e-1, 1e-7))
    for axis in axes[:, 0]:
        axis.set_ylabel("boundary certainty")
    handles = axes[0, 0].get_legend_handles_labels()[0] + [
        Line2D([], [], color="black", linewidth=1, linestyle=dashes, label=label)
        for label, dashes in _BOUNDS.values()
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2 * axes.shape[1])
    return figure


def _toy_version_space(seed: int) -> tuple[pd.DataFrame, Figure]:
    """Figure 1: lines that fit the points farthest from the boundary y = x / 2."""
    points = np.random.default_rng(seed).uniform(-1, 1, (_TOY_POINTS, 2))
    normal = np.array([-1.0, 2.0]) / math.sqrt(5)
    margins = points @ normal
    pair = np.array([0.2, 0.1]) + np.outer([-0.07, 0.07], normal)  # refused, accepted
    by_class = [np.flatnonzero(margins < 0), np.flatnonzero(margins >= 0)]
    farthest_first = [rows[np.argsort(-np.abs(margins[rows]))] for rows in by_class]

    figure, axes = panels(1, len(_KEPT_PERCENTAGES), size=(3.8, 4.8))
    table = []
    for axis, percent in zip(axes.flat, _KEPT_PERCENTAGES, strict=True):
        kept = np.concatenate([rows[: -(-len(rows) * percent // 100)] for rows in farthest_first])
        signs = np.sign(margins[kept])
        models = sample_cone(signs[:, None] * _with_bias(points[kept]), _TOY_SAMPLES, seed)
        refused, accepted = _with_bias(pair) @ models.T >= 0
        certainty = accepted.mean() - refused.mean()
        table.append((percent, len(kept), certainty))
        _draw_toy(axis, points[kept], signs, pair, models, accepted & ~refused)
        axis.set_title(f"{percent}% kept: certainty {certainty:.2f}")
    handles = [
        Line2D([], [], color=BLUE, marker="o", linestyle="", label="released (filled: accepted)"),
        Line2D([], [], color=RED, marker="o", label="a boundary pair"),
        Line2D([], [], color="black", label="fits, and separates the pair"),
        Line2D([], [], color=GREEN, label="fits, and does not"),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    return pd.DataFrame(table, columns=["kept_pct", "n_released", "certainty"]), figure


def _with_bias(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])


def _draw_toy(
    axis: Axes,
    points: np.ndarray,
    signs: np.ndarray,
    pair: np.ndarray,
    models: np.ndarray,
    separates: np.ndarray,
) -> None:
    for (a, b, bias), splits in zip(models[:_TOY_LINES], separates, strict=False):
        x, y = -bias * np.array([a, b]) / (a * a + b * b)
        colour = "black" if splits else GREEN
        axis.axline((x, y), (x - b, y + a), color=colour, linewidth=0.5, alpha=0.5)
    faces = np.where(signs > 0, BLUE, "white")
    axis.scatter(points[:, 0], points[:, 1], s=16, facecolors=faces, edgecolors=BLUE, zorder=3)
    axis.plot(*pair.T, "o-", color=RED, markeredgecolor="white", zorder=4)
    axis.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal", xticks=[], yticks=[])
