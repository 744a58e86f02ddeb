"""Figures of who is affected."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vsexplore.results.figures.style import BLUE, GREY, ORANGE, PALETTE, panels, plain


def grouped_bars(
    axis: Axes, names: list[str], series: dict[str, pd.Series], colours: tuple[str, ...]
) -> None:
    """Horizontal bars: a cluster for each name, a colour for each series."""
    height = 0.8 / len(series)
    for index, (label, values) in enumerate(series.items()):
        places = np.arange(len(names)) + (index - (len(series) - 1) / 2) * height
        axis.barh(places, values, height, color=colours[index % len(colours)], label=plain(label))
    axis.set_yticks(range(len(names)), [plain(name[:40]) for name in names])
    axis.set_ylim(len(names) - 0.5, -0.5)
    axis.grid(False, axis="y")


def group_labels(groups: pd.DataFrame) -> list[str]:
    return [f"{row.attribute}: {row.group}" for row in groups.itertuples()]


def groups_figure(groups: pd.DataFrame) -> Figure:
    """Each group's share of the margin region (Yan & Zhang's Figure 11), and its access."""
    rows = groups.iloc[1:]
    figure, axes = panels(1, 3, size=(3.8, 1.7 + 0.3 * len(rows)), sharey=True)
    views = {
        "Who is near the boundary": {
            "share of all people": rows["share_of_people"],
            "share of the margin region": rows["share_of_margin"],
        },
        "Whose explanations are withheld": {
            "share of the group's explanations": rows["withheld"] / rows["explanations"]
        },
        "Distance to the nearest example": {
            "if all were published": rows["distance_to_any"],
            "as published": rows["distance_to_published"],
        },
    }
    if "in_reach" in groups:
        shares = {"share of those in reach of a lie": rows["in_reach"] / groups["in_reach"].iloc[0]}
        views["Who is near the boundary"] |= shares
    for axis, (title, series) in zip(axes.flat, views.items(), strict=True):
        grouped_bars(axis, group_labels(rows), series, (GREY, BLUE, ORANGE)[len(series) == 1 :])
        axis.set_title(title, fontsize=11)
        axis.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=2, frameon=False)
    for axis in axes[0, :2]:
        axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def gaming_figure(gaming: pd.DataFrame) -> Figure:
    everyone = gaming[(gaming["attribute"] == "all") & (gaming["group"] == "everyone")]
    titles = {"cautious": "Cautious applicants", "refitter": "Applicants who try their luck"}
    figure, axes = panels(1, 2, size=(4.6, 2.7), sharex=True, sharey=True)
    releases = list(everyone["release"].unique())
    for axis, (kind, title) in zip(axes.flat, titles.items(), strict=True):
        rows = everyone[everyone["applicant"] == kind].set_index("release").reindex(releases)
        series = {"misreport": rows["tried"], "are then accepted": rows["flipped"]}
        grouped_bars(axis, releases, series, (GREY, ORANGE))
        for bars in axis.containers:
            axis.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize=9)
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axis.xaxis.set_major_formatter("{x:,.0f}")
        axis.set(title=title, xlabel=f"of {everyone['simulated'].iloc[0]:,} refused applicants")
    axes[0, 0].set_xlim(0, 1.15 * max(everyone["tried"].max(), 1))
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    return figure


def agreement_figure(agreement: pd.DataFrame, by: str = "radius") -> Figure:
    """Yan & Zhang's Figure 5, with a line for each value of the column `by`."""
    titles = {
        "within": "Two sampled models agree",
        "with_model": "A sampled model agrees with the real one",
    }
    figure, axes = panels(1, 2, size=(4.6, 3.4), sharey=True)
    for axis, (column, title) in zip(axes.flat, titles.items(), strict=True):
        for index, (name, rows) in enumerate(
            agreement.dropna(subset="with_model").groupby(by, sort=False)
        ):
            line = rows.groupby("omitted_pct")[column].mean()
            label = f"r = {name:g}" if by == "radius" else plain(name)
            axis.plot(
                line, marker="o", markersize=3, color=PALETTE[index % len(PALETTE)], label=label
            )
        axis.set(xlabel="explanations withheld (%)", ylim=(0, 1.02))
        axis.set_title(title, fontsize=11)
        axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0, 0].set_ylabel("share of boundary points")
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
