"""How well each release explains, against what it leaks."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vsexplore.results.explaining import DESIGNED, EVERYTHING, MARGIN, OTHER
from vsexplore.results.figures.style import (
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
from vsexplore.results.headline import has_budget

_SERIES = {
    DESIGNED: ("designed releases", "o", ORANGE),
    MARGIN: ("margin-distancing", "s", BLUE),
    EVERYTHING: ("all the candidates", "D", GREY),
    OTHER: ("the release that was judged", "^", PURPLE),
}


def frontier_figure(frontier: pd.DataFrame, summary: Mapping[str, Any]) -> Figure:
    figure, axes = panels(size=(8.6, 4.1))
    axis = axes[0, 0]
    is_partial = (frontier["lies"] == "table") & (summary["lies"] == "any")
    for kind, (label, marker, colour) in _SERIES.items():
        for partial, rows in frontier[frontier["kind"] == kind].groupby(is_partial):
            name, fill = (f"{label}, on table pairs alone", "white") if partial else (label, colour)
            name += f" ({_sizes(rows['n_released'])})"
            place = rows["leak"], rows["match"]
            axis.plot(*place, marker, color=colour, markerfacecolor=fill, label=name, clip_on=False)
    for row in frontier[frontier["chosen"]].itertuples():
        ring(axis, row.leak, row.match, f"recommended: {row.n_released:,} examples")
    limit, name, unit = summary["kappa"], "kappa", "certainty of the lies"
    if has_budget(summary):
        limit, name, unit = summary["budget"], "budget", "newly tempted, per 1,000 refused"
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


def _sizes(counts: pd.Series) -> str:
    ends = dict.fromkeys([f"{counts.min():,}", f"{counts.max():,}"])
    return f"{' to '.join(ends)} examples"
