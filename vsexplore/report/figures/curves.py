"""Figures of boundary certainty."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vsexplore.report.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    PURPLE,
    RED,
    legend,
    panels,
    plain,
    ring,
    title,
)

METRIC_TITLES = {
    "max": "Worst {} (max)",
    "top5": "Worst 5% of {}s (top5)",
    "mean": "All {}s (mean)",
}
WITHHELD = "examples withheld (%)"
_CERTAINTY = "certainty, with 95% bounds"


def band(
    axis: Axes, rows: pd.DataFrame, colour: str, label: str, *, bounds: bool = True, **style: Any
) -> None:
    x, style = rows["omitted_pct"], {"markersize": 3.5, **style}
    axis.plot(x, rows["value"], marker="o", color=colour, label=label, **style)
    if bounds and len(rows) > 1:
        axis.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.15, linewidth=0)
    elif bounds:
        axis.vlines(x, rows["lower"], rows["upper"], color=colour)


def by_share_withheld(axis: Axes) -> None:
    """One level alone would get an axis of hundredths of a percent."""
    left, right = axis.get_xlim()
    axis.set(xlabel=WITHHELD, xlim=(min(left, -2), max(right, 12)))


def limit_line(axis: Axes, limit: float) -> None:
    label = f"the limit: kappa = {limit:g}"
    axis.axhline(limit, color=RED, linestyle="--", linewidth=1, label=label)


def start_at_zero(*axes: Axes) -> None:
    """Of axes that share their scale. It starts at 0 unless a value is below it; a bound alone
    does not move it."""
    drawn = (np.asarray(line.get_ydata(), float) for axis in axes for line in axis.lines)
    values = np.concatenate([[0.0], *drawn])
    top = max(axes[0].get_ylim()[1], 1.08 * np.nanmax(values))
    axes[0].set_ylim(np.nanmin(values) - 0.03 * top, top)


def curve_figure(curve: pd.DataFrame, summary: Mapping[str, Any]) -> Figure:
    """A panel a metric and a line a radius, as in Yan & Zhang's Figures 3 and 4."""
    own = {name: f"Your metric ({plain(name)})" for name in curve["metric"].unique()}
    titles = METRIC_TITLES | {name: x for name, x in own.items() if name not in METRIC_TITLES}
    figure, axes = panels(1, len(titles), size=(2.9, 3.2), sharey=True)
    noun, own_metric = "table pair", summary["metric"]
    if not summary["data"]["n_pairs"]:
        noun, own_metric = "invented lie", summary["lie_metric"]
    plural = f"{noun.split()[1]}s"
    for axis, (metric, heading) in zip(axes.flat, titles.items(), strict=True):
        rows = curve[(curve["metric"] == metric) & (curve["n_pairs"] > 0)]
        if summary["task"] == "audit":
            _by_radius(axis, rows, plural)
        else:
            for index, (radius, line) in enumerate(rows.groupby("radius")):
                label = f"radius {radius:g} ({line['n_pairs'].iloc[0]:,} {plural})"
                band(axis, line, PALETTE[index % len(PALETTE)], label)
            by_share_withheld(axis)
        if metric == own_metric:
            limit_line(axis, summary["kappa"])
        title(axis, heading.format(noun), size=10)
    start_at_zero(*axes.flat)
    axes[0, 0].set_ylabel(_CERTAINTY)
    legend(figure, 4)
    return figure


def _by_radius(axis: Axes, rows: pd.DataFrame, noun: str) -> None:
    places = range(len(rows))
    axis.vlines(places, rows["lower"], rows["upper"], color=BLUE, alpha=0.3, linewidth=9)
    axis.plot(places, rows["value"], "o", color=BLUE, label="the audited rows")
    axis.set_xticks(
        places, [f"{row.radius:g}\n{row.n_pairs:,} {noun}" for row in rows.itertuples()]
    )
    axis.set(xlabel="radius", xlim=(-0.6, max(len(rows), 1) - 0.4))


def decision_figure(tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any]) -> Figure:
    """The certainties that chose the level, beside random removal and the second sampler's."""
    figure, axes = panels(size=(8.6, 4.1))
    axis, diagnostics = axes[0, 0], tables["diagnostics"]

    def decisive(name: str, metric: str = summary["metric"]) -> pd.DataFrame:
        rows = tables[name]
        return rows[(rows["metric"] == metric) & (rows["radius"] == summary["radius"])]

    invented, pairs = "invented lies", "table pairs"
    if summary["applicants"]["returning"]:
        invented, pairs = f"{invented}, returning", f"{pairs}, first-time"
    if "lies" in tables:
        _deciding(axis, decisive("lies", summary["lie_metric"]), invented)
    band(axis, decisive("curve"), BLUE, pairs)
    if "baseline" in tables:
        band(axis, decisive("baseline"), GREY, "table pairs, withheld at random", linestyle=":")
    second = diagnostics[diagnostics["role"].isin(["pilot", "check"])]
    second = second.drop_duplicates("omitted_pct", keep="last")
    label = "table pairs, by a second sampler"
    axis.plot(second["omitted_pct"], second["value"], "x", color=PURPLE, label=label, zorder=5)
    limit_line(axis, summary["kappa"])
    axis.set_ylabel(_CERTAINTY)
    if summary["within_kappa"]:
        label = f"chosen: {summary['n_judged']:,} examples"
        ring(axis, summary["omitted_pct"], summary["distancing"]["leak"]["value"], label)
    title(axis, f"{METRIC_TITLES[summary['metric']].format('lie')} at radius {summary['radius']:g}")
    by_share_withheld(axis)
    start_at_zero(axis)
    legend(figure, 3)
    return figure


def _deciding(axis: Axes, rows: pd.DataFrame, label: str) -> None:
    """Few levels have these figures, so each stands out on its own, above all else."""
    x = rows["omitted_pct"]
    axis.vlines(x, rows["lower"], rows["upper"], color=ORANGE, linewidth=2, zorder=4)
    axis.plot(x, rows["value"], "o-", color=ORANGE, linewidth=1, label=label, zorder=4)
