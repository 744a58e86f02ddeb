"""Figures of boundary certainty."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vsexplore.results.figures.style import BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, RED, panels
from vsexplore.results.headline import is_returning

METRIC_TITLES = {
    "max": "Worst {} (max)",
    "top5": "Worst 5% of {}s (top5)",
    "mean": "All {}s (mean)",
}
WITHHELD = "examples withheld (%)"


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


def _kappa(axis: Axes, summary: Mapping[str, Any]) -> None:
    kappa = summary["kappa"]
    axis.axhline(
        kappa, color=RED, linestyle="--", linewidth=1, label=f"the limit, kappa = {kappa:g}"
    )


def start_at_zero(axis: Axes) -> None:
    """Certainty starts at 0 unless a value is below it; a bound alone does not move the axis."""
    values = np.concatenate([[0.0], *(np.asarray(line.get_ydata(), float) for line in axis.lines)])
    lowest, highest = np.nanmin(values), np.nanmax(values)
    top = max(axis.get_ylim()[1], 1.04 * highest)
    axis.set_ylim(lowest - 0.02 * top, top)


def curve_figure(curve: pd.DataFrame, summary: Mapping[str, Any]) -> Figure:
    """A panel a metric and a line a radius, as in Yan & Zhang's Figures 3 and 4."""
    figure, axes = panels(1, len(METRIC_TITLES), size=(3.3, 3.4))
    noun = "pairs" if summary["data"]["n_pairs"] else "lies"
    for axis, (metric, title) in zip(axes.flat, METRIC_TITLES.items(), strict=True):
        rows = curve[(curve["metric"] == metric) & (curve["n_pairs"] > 0)]
        if summary["task"] == "audit":
            _by_radius(axis, rows, noun)
        else:
            for index, (radius, line) in enumerate(rows.groupby("radius")):
                label = f"r = {radius:g} ({line['n_pairs'].iloc[0]:,} {noun})"
                band(axis, line, PALETTE[index % len(PALETTE)], label)
            axis.set_xlabel(WITHHELD)
        if rows.empty:
            axis.text(0.5, 0.5, "nothing to measure", ha="center", transform=axis.transAxes)
        if metric == summary["metric"]:
            _kappa(axis, summary)
            figure.legend(
                *axis.get_legend_handles_labels(),
                loc="outside lower center",
                ncols=5,
                frameon=False,
            )
        axis.set_title(title.format("table pair" if noun == "pairs" else "invented lie"), size=10)
        start_at_zero(axis)
    axes[0, 0].set_ylabel("certainty, with 95% bounds")
    return figure


def _by_radius(axis: Axes, rows: pd.DataFrame, noun: str) -> None:
    places = range(len(rows))
    axis.vlines(places, rows["lower"], rows["upper"], color=BLUE, alpha=0.3, linewidth=9)
    axis.plot(places, rows["value"], "o", color=BLUE, label="the audited rows")
    axis.set_xticks(
        places, [f"{row.radius:g}\n{row.n_pairs:,} {noun}" for row in rows.itertuples()]
    )
    axis.set(xlabel="radius", xlim=(-0.6, max(len(rows), 1) - 0.4))


def budget_figure(tempted: pd.DataFrame, summary: Mapping[str, Any]) -> Figure:
    """How many each level newly tempts, against the budget."""
    figure, axes = panels(size=(8.6, 3.8))
    axis, budget = axes[0, 0], summary["budget"]
    band(axis, tempted.rename(columns={"added": "value"}), ORANGE, "newly tempted")
    axis.axhline(budget, color=RED, linestyle="--", linewidth=1, label=f"the budget, {budget:g}")
    if summary["verdict"] == "safe":
        _recommended(axis, summary, summary["tempted"]["added"])
    title = f"Applicants whom the examples newly tempt, at radius {summary['radius']:g}"
    axis.set(title=title, xlabel=WITHHELD, ylabel="per 1,000 refused, with 95% bounds")
    start_at_zero(axis)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _recommended(axis: Axes, summary: Mapping[str, Any], value: float) -> None:
    label = f"recommended: {summary['n_released']:,} rows"
    axis.axvspan(*[summary["omitted_pct"]] * 2, color=GREEN, linewidth=1, zorder=1)
    axis.plot(summary["omitted_pct"], value, "*", color=GREEN, markersize=13, label=label)


def decision_figure(
    curve: pd.DataFrame, tables: Mapping[str, pd.DataFrame], summary: Mapping[str, Any]
) -> Figure:
    """The one curve that the verdict is about, beside random removal and the checks."""
    figure, axes = panels(size=(8.6, 3.8))
    axis = axes[0, 0]

    def decisive(rows: pd.DataFrame, metric: str = summary["metric"]) -> pd.DataFrame:
        return rows[(rows["metric"] == metric) & (rows["radius"] == summary["radius"])]

    diagnostics = tables["diagnostics"]

    def by(*roles: str) -> str:
        return f"({diagnostics['sampler'][diagnostics['role'].isin(roles)].iloc[-1]} sampler)"

    if "lies" in tables:
        whose = ", returning" * is_returning(summary)
        band(
            axis,
            decisive(tables["lies"], summary["lie_metric"]),
            ORANGE,
            f"invented lies{whose}\n{by('lies', 'lies pilot')}",
        )
    if summary["data"]["n_pairs"]:
        whose = ", first-time" * is_returning(summary)
        label = f"table pairs{whose}\n({diagnostics['sampler'].iloc[0]} sampler)"
        band(axis, decisive(curve), BLUE, label)
    if "baseline" in tables:
        label = "table pairs, with rows\nwithheld at random"
        band(axis, decisive(tables["baseline"]), GREY, label, linestyle=":")
    for role, marker, name in (("pilot", "x", "quick look"), ("check", "D", "check")):
        rows = diagnostics[diagnostics["role"] == role]
        if len(rows):
            label = f"table pairs, {name}\n{by(role)}"
            axis.plot(rows["omitted_pct"], rows["value"], marker, color=PURPLE, label=label)
        if role == "check":
            axis.vlines(rows["omitted_pct"], rows["lower"], rows["upper"], color=PURPLE)
    _kappa(axis, summary)
    if summary["verdict"] == "safe":
        worst = max(row["value"] for row in summary["certainty"] + summary.get("lie_certainty", []))
        _recommended(axis, summary, worst)
    title = f"{METRIC_TITLES[summary['metric']].format('lie')} at radius {summary['radius']:g}"
    axis.set(title=title, xlabel=WITHHELD, ylabel="certainty, with 95% bounds")
    start_at_zero(axis)
    figure.legend(loc="outside right center", frameon=False)
    return figure
