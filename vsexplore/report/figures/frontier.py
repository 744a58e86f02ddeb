"""How well each release explains, against what it leaks."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vsexplore.report.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    legend,
    panels,
    ring,
    title,
)
from vsexplore.report.record import Record

_SERIES = {
    "designed": ("designed releases", "o", ORANGE),
    "margin-distancing": ("margin-distancing", "s", BLUE),
    "all candidates": ("all the candidates", "D", GREY),
    "one-sided": ("withheld on one side", "v", PURPLE),
    "other": ("the release that was judged", "^", PURPLE),
}


def frontier_figure(frontier: pd.DataFrame, summary: Record) -> Figure:
    figure, axes = panels(size=(8.6, 4.1))
    axis = axes[0, 0]
    by_certainty = summary["distancing"] is not None
    is_partial = pd.Series(False, frontier.index)
    if by_certainty and summary["lies"] == "any":
        is_partial = frontier["lies"] == "table"
    for kind, (label, marker, colour) in _SERIES.items():
        for partial, rows in frontier[frontier["kind"] == kind].groupby(is_partial):
            name, fill = (f"{label}, on table pairs alone", "white") if partial else (label, colour)
            name += f" ({_sizes(rows['n_released'])})"
            place = rows["leak"], rows["match"]
            axis.plot(*place, marker, color=colour, markerfacecolor=fill, label=name, clip_on=False)
    designs = frontier[frontier["kind"] == "designed"]
    if len(designs) and designs["n_decisions"].nunique(dropna=False) > 1:
        _shade_by_stand_in(figure, designs)
    if not by_certainty and len(bounded := frontier.dropna(subset="upper")):
        reach = bounded["match"], bounded["leak"], bounded["upper"]
        axis.hlines(*reach, color=GREY, linewidth=0.8, label="up to the bound on the leak")
    if not by_certainty and len(failed := frontier[frontier["fate"].str.endswith("too high")]):
        style: dict[str, Any] = {"markersize": 5, "zorder": 4, "label": "did not pass"}
        axis.plot(failed["leak"], failed["match"], "x", color="black", **style)
    is_marked = frontier["chosen"] if by_certainty else frontier["fate"] == "judged"
    for row in frontier[is_marked].itertuples():
        role = "chosen" if row.chosen else "judged"
        ring(axis, row.leak, row.match, f"{role}: {row.n_released:,} examples")
    limit, name, unit = summary["kappa"], "kappa", "certainty of the lies"
    if not by_certainty:
        limit, name, unit = summary["budget"], "budget", "more who get through, per 1,000 refused"
    label = f"the limit: {name} = {limit:g}"
    axis.axvline(limit, color=RED, linestyle="--", linewidth=1, label=label)
    axis.margins(x=0.06, y=0.12)
    axis.set_xlim(left=min(axis.get_xlim()[0], 0))
    axis.set_ylim(top=min(axis.get_ylim()[1], 1.02))
    axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=None))
    title(axis, "Better is higher, and further left")
    axis.set(xlabel=f"leak: {unit}", ylabel="mean match")
    legend(figure, 2)
    return figure


def _shade_by_stand_in(figure: Figure, designs: pd.DataFrame) -> None:
    """Fills each design's mark by how many decisions its stand-in learnt from."""
    steps, shades = np.unique(designs["n_decisions"].fillna(np.inf), return_inverse=True)
    colours = colormaps["Oranges"].resampled(len(steps))
    style: dict[str, Any] = {
        "vmin": -0.5,
        "vmax": len(steps) - 0.5,
        "edgecolors": ORANGE,
        "s": 55,
        "zorder": 3,
    }
    (axis,) = figure.axes
    marks = axis.scatter(designs["leak"], designs["match"], c=shades, cmap=colours, **style)
    bar = figure.colorbar(marks, ax=axis, label="the stand-in's decisions")
    bar.set_ticks(range(len(steps)), labels=["all" if np.isinf(n) else f"{n:.0f}" for n in steps])


def _sizes(counts: pd.Series) -> str:
    ends = dict.fromkeys([f"{counts.min():,}", f"{counts.max():,}"])
    return f"{' to '.join(ends)} examples"
