"""Files and figures for the theory of Yan & Zhang (2022): its Figures 1, 2 and 7 to 10."""

import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from vsexplore import theory
from vsexplore.report.figures import theory_diagrams as diagrams
from vsexplore.report.figures.style import BLUE, GREEN, GREY, PALETTE, RED, panels, save_figure
from vsexplore.tables.export import write_csv

_TOY_LINES = 100
_BOUNDS: dict[str, tuple[str, Any]] = {
    "upper_bound": (r"upper bound, $9\psi$", "-."),
    "refined_upper_bound": ("refined upper bound", (0, (6, 3))),
    "lower_bound": ("lower bound", ":"),
}


class Toy(NamedTuple):
    """One panel of Figure 1."""

    kept_pct: int
    points: np.ndarray  # (released, 2)
    favourable: np.ndarray
    pair: np.ndarray  # (2, 2): refused, accepted
    models: np.ndarray  # (draws, 3), with the bias last
    separates: np.ndarray  # (draws,): whether it decides the pair rightly
    certainty: float


class TheoryTables(NamedTuple):
    kappa: float
    curves: pd.DataFrame
    cutoffs: pd.DataFrame
    propositions: pd.DataFrame
    toys: Sequence[Toy]


def save_theory(directory: Path, found: TheoryTables) -> list[str]:
    """A summary to print, once the tables and figures are written into `directory`."""
    rows = [(toy.kept_pct, len(toy.points), toy.certainty) for toy in found.toys]
    toys = pd.DataFrame(rows, columns=["kept_pct", "n_released", "certainty"])
    for name, table, figure in (
        ("certainty", found.curves, _certainty_figure(found.curves, found.kappa)),
        ("version_space", toys, _toy_figure(found.toys)),
        ("propositions", found.propositions, diagrams.propositions(found.propositions)),
    ):
        write_csv(table, directory / f"{name}.csv")
        save_figure(figure, directory / f"{name}.png")
    write_csv(found.cutoffs, directory / "smallest_alpha.csv")
    save_figure(diagrams.notation(), directory / "notation.png")
    return _cutoff_lines(found.cutoffs, found.kappa) + _proposition_lines()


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


def _toy_figure(toys: Sequence[Toy]) -> Figure:
    figure, axes = panels(1, len(toys), size=(3.8, 4.8))
    for axis, toy in zip(axes.flat, toys, strict=True):
        _draw_toy(axis, toy)
    handles = [
        Line2D([], [], color=BLUE, marker="o", linestyle="", label="released (filled: accepted)"),
        Line2D([], [], color=RED, marker="o", label="a boundary pair"),
        Line2D([], [], color="black", label="fits, and separates the pair"),
        Line2D([], [], color=GREEN, label="fits, and does not"),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    return figure


def _draw_toy(axis: Axes, toy: Toy) -> None:
    for (a, b, bias), splits in zip(toy.models[:_TOY_LINES], toy.separates, strict=False):
        x, y = -bias * np.array([a, b]) / (a * a + b * b)
        colour = "black" if splits else GREEN
        axis.axline((x, y), (x - b, y + a), color=colour, linewidth=0.5, alpha=0.5)
    faces = np.where(toy.favourable, BLUE, "white")
    x, y = toy.points.T
    axis.scatter(x, y, s=16, facecolors=faces, edgecolors=BLUE, zorder=3)
    axis.plot(*toy.pair.T, "o-", color=RED, markeredgecolor="white", zorder=4)
    axis.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal", xticks=[], yticks=[])
    axis.set_title(f"{toy.kept_pct}% kept: certainty {toy.certainty:.2f}")
