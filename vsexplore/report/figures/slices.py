"""A version space on a slice of the table, after Yan & Zhang's Figure 1."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vsexplore.report.figures.style import BLUE, GREY, RED, legend, panels, plain, title

_PANELS_ACROSS = 3
_SHADES = LinearSegmentedColormap.from_list("rho", ["#F2B48A", "white", "#8CC2E3"])


def levels_figure(table: pd.DataFrame, labels: Sequence[str]) -> Figure:
    """A panel for each level of margin-distancing in the table."""
    levels = table.groupby(["omitted_pct", "n_released"])
    return slice_figure({f"{x:g}% withheld: {n:,} rows": rows for (x, n), rows in levels}, labels)


def slice_figure(
    slices: Mapping[str, pd.DataFrame], labels: Sequence[str], rows: pd.DataFrame | None = None
) -> Figure:
    """A panel for each of the slices' tables, by its title. `rows` have the columns `across`, `up`
    and `favourable`."""
    n_across = min(len(slices), _PANELS_ACROSS)
    size = (7.0, 4.8) if len(slices) == 1 else (8.6 / n_across, 3.7)
    figure, axes = panels(-(-len(slices) // n_across), n_across, size=size, sharey=True)
    for spare in axes.flat[len(slices) :]:
        spare.set_visible(False)
    for axis, (heading, table) in zip(axes.flat, slices.items(), strict=False):
        side = math.isqrt(len(table))
        grids = {name: column.to_numpy().reshape(side, side) for name, column in table.items()}
        plane = grids["across"], grids["up"]
        field = axis.pcolormesh(
            *plane, grids["rho"], cmap=_SHADES, vmin=0, vmax=1, shading="gouraud"
        )
        for name in table.filter(like="draw_"):
            _boundary(axis, plane, grids[name], "some models that fit", GREY, 0.6)
        _boundary(axis, plane, grids["margin"], "the real model", "black", 2)
        if rows is not None:
            _scatter(axis, rows)
        ends = [(each.min(), each.max()) for each in plane]
        axis.set(xlim=ends[0], ylim=ends[1], xlabel=plain(labels[0]))
        axis.xaxis.set_major_locator(MaxNLocator(4))
        axis.grid(False)
        title(axis, heading, size=10)
    axes[0, 0].set_ylabel(plain(labels[1]))
    label = "rho: the share of models that accept"
    figure.colorbar(field, ax=axes.ravel().tolist(), label=label, format=PercentFormatter(1))
    legend(figure, 4)
    return figure


def _boundary(
    axis: Axes, plane: Sequence[np.ndarray], scores: np.ndarray, label: str, colour: str, lw: float
) -> None:
    if (scores < 0).any() and (scores >= 0).any():
        axis.contour(*plane, scores, levels=[0], colors=colour, linewidths=lw)
        # A contour has no entry in a legend, so a line of no length stands for it.
        axis.plot(plane[0][0, 0], plane[1][0, 0], color=colour, linewidth=lw, label=label)


def _scatter(axis: Axes, rows: pd.DataFrame) -> None:
    for side, name, marker, colour in ((True, "accepted", "o", BLUE), (False, "refused", "X", RED)):
        if len(own := rows[rows["favourable"] == side]):
            style: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.5, "zorder": 3}
            place = own["across"], own["up"]
            axis.scatter(*place, s=32, marker=marker, color=colour, label=f"{name} rows", **style)
