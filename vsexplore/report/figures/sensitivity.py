"""The leak by radius and kappa."""

import pandas as pd
from matplotlib.figure import Figure

from vsexplore.report.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    legend,
    panels,
    ring,
)
from vsexplore.report.record import Record

_COLOURS = (ORANGE, SKY, PURPLE, GREY, "black")


def sensitivity_figure(cells: pd.DataFrame, summary: Record) -> Figure:
    figure, axes = panels(size=(8.6, 3.8))
    axis, others = axes[0, 0], iter(_COLOURS)
    for kappa, line in cells.groupby("kappa"):
        label, place = f"lie on a chance above {kappa:.0%}", (line["radius"], line["added"])
        if kappa != summary["kappa"]:
            axis.plot(*place, ".:", color=next(others), label=label, linewidth=1.2)
            continue
        axis.plot(*place, "o-", color=BLUE, label=f"{label}, as set, with bounds", zorder=3)
        axis.fill_between(line["radius"], line["lower"], line["upper"], color=BLUE, alpha=0.15)
        own = line[line["radius"] == summary["radius"]].iloc[0]
        ring(axis, own["radius"], own["added"], "the verdict")
    budget = summary["budget"]
    if budget < 2 * max(cells["upper"].max(), 20):  # A distant budget would flatten the lines.
        axis.axhline(
            budget, color=RED, linestyle="--", linewidth=1, label=f"the budget: {budget:g}"
        )
    radii = cells["radius"].unique()
    axis.set_xticks(radii, [f"{radius:g}" for radius in radii])
    axis.set(xlabel="radius: the size of the largest lie", ylabel="leak, per 1,000 refused")
    legend(figure, 3)
    return figure
