"""How well each release explains, against what it leaks."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vsexplore.results.explaining import DESIGNED, EVERYTHING, MARGIN
from vsexplore.results.figures.style import BLUE, GREEN, GREY, ORANGE, RED, panels
from vsexplore.results.headline import has_budget

_SERIES = {
    DESIGNED: ("designed releases", "o", ORANGE),
    MARGIN: ("margin-distancing", "s", BLUE),
    EVERYTHING: ("all the candidates", "D", GREY),
}


def frontier_figure(frontier: pd.DataFrame, summary: Mapping[str, Any]) -> Figure:
    figure, axes = panels(size=(8.6, 3.8))
    axis = axes[0, 0]
    for kind, (label, marker, colour) in _SERIES.items():
        if len(rows := frontier[frontier["kind"] == kind]):
            axis.plot(rows["leak"], rows["match"], marker, color=colour, label=label, clip_on=False)
    for row in frontier[frontier["chosen"] | (frontier["kind"] == EVERYTHING)].itertuples():
        place = (row.leak, row.match)
        axis.annotate(
            f"{row.n_released:,} rows", place, (0, 11), textcoords="offset points", ha="center"
        )
        if row.chosen:  # a ring, so that the marker inside it still shows
            ring = {"markersize": 15, "markerfacecolor": "none", "markeredgewidth": 2}
            axis.plot(*place, "o", color=GREEN, label="the choice", clip_on=False, **ring)
    limit, name, unit = summary["kappa"], "kappa", "certainty of the lies"
    if has_budget(summary):
        limit, name, unit = summary["budget"], "budget", "newly tempted, per 1,000 refused"
    axis.axvline(limit, color=RED, linestyle="--", label=f"{name} = {limit:g}")
    axis.margins(x=0.08, y=0.2)
    axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=None))
    axis.set(
        title="Better is higher, and further left", xlabel=f"leak: {unit}", ylabel="mean match"
    )
    figure.legend(loc="outside right center", frameon=False, labelspacing=1)
    return figure
