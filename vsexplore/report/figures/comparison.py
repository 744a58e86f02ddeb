"""Figures of all the jobs of a sweep."""

import textwrap
from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vsexplore.report.figures.curves import METRIC_TITLES, band, by_share_withheld, start_at_zero
from vsexplore.report.figures.people import group_labels, grouped_bars
from vsexplore.report.figures.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    legend,
    panels,
    plain,
    title,
)

_COLOURS = [colour for colour in PALETTE[:6] if colour != RED] + [GREY]  # red is the limit's
_DASHES = ("-", "--", ":", "-.")
_VERDICTS = {"safe": ("o", GREEN), "inconclusive": ("D", ORANGE), "unsafe": ("X", RED)}
_MOST_WITH_BOUNDS = 4
_LETTERS_AN_INCH, _LINE_HEIGHT = 12, 0.17


def headed(figure: Figure, text: str) -> Figure:
    """With this text above it, since a figure's file is often passed on without its page."""
    lines = textwrap.wrap(text, int(_LETTERS_AN_INCH * figure.get_figwidth()))
    figure.suptitle("\n".join(map(plain, lines)), fontsize=9)
    # The legend takes its room from the panels, so that room is given back.
    below = sum(each.get_window_extent().height for each in figure.legends) / figure.dpi
    figure.set_figheight(figure.get_figheight() + below + _LINE_HEIGHT * len(lines))
    return figure


def with_wrapped_variants(table: pd.DataFrame) -> pd.DataFrame:
    """In a legend, a long variant would run off the figure, and lose what tells it apart."""
    return table.assign(variant=[textwrap.fill(x, 42) for x in table["variant"]])


def verdicts_figure(jobs: pd.DataFrame) -> Figure:
    """A line a job: its leak against its budget, and its match."""
    labels = [
        textwrap.fill(plain(f"{job}: {x}" if x else job), 42) for job, x in jobs.label.items()
    ]
    jobs = jobs.assign(place=range(len(jobs)))
    line_height = 0.12 + 0.16 * max(label.count("\n") + 1 for label in labels)
    figure, axes = panels(1, 2, size=(4.5, 1.3 + line_height * len(jobs)), sharey=True)
    _leaks(axes[0, 0], jobs)
    axes[0, 0].set_xlabel("leak per 1,000 refused, with 95% bounds")
    match = axes[0, -1]
    match.bar_label(match.barh(jobs["place"], jobs["match"], 0.5, color=BLUE), fmt=" {:.0%}")
    match.set(xlabel="mean match", xlim=(0, 1.15), xticks=np.linspace(0, 1, 5))
    match.xaxis.set_major_formatter(PercentFormatter(1))
    axes[0, 0].set_yticks(jobs["place"], labels, fontsize=9)
    axes[0, 0].set_ylim(len(jobs) - 0.5, -0.5)
    legend(figure, 4)
    return figure


def _leaks(axis: Axes, jobs: pd.DataFrame) -> None:
    for verdict, own in jobs.dropna(subset="leak").groupby("verdict"):
        marker, colour = _VERDICTS[str(verdict)]
        axis.hlines(own["place"], own["lower"], own["upper"], color=colour)
        axis.plot(own["leak"], own["place"], marker, color=colour, label=verdict, clip_on=False)
    ends = jobs["place"] - 0.5, jobs["place"] + 0.5
    axis.vlines(jobs["limit"], *ends, color="black", linewidth=1, label="the budget")
    axis.set_xlim(left=0)


def curves_figure(
    table: pd.DataFrame, noun: str, limits: Collection[tuple[float, str, float]]
) -> Figure:
    """A line for each `variant`, the mean of its seeds. `limits` are radius, metric and kappa."""
    radii, variants = sorted(table["radius"].unique()), list(table["variant"].unique())
    figure, axes = panels(len(radii), len(METRIC_TITLES), size=(3.2, 2.5), sharex=True)
    figure.set_figheight(figure.get_figheight() + 0.5)
    keys = ["variant", "radius", "metric"]
    means = table.groupby([*keys, "omitted_pct"], sort=False)[["value", "lower", "upper"]].mean()
    panel = {
        (radius, metric): axes[row, column]
        for row, radius in enumerate(radii)
        for column, metric in enumerate(METRIC_TITLES)
    }
    for (variant, radius, metric), rows in means.reset_index().groupby(keys, sort=False):
        # Neighbours differ in their dashes too, so that both show where their curves are the same.
        turn, colour = divmod(variants.index(variant), len(_COLOURS))
        band(
            panel[radius, metric],
            rows.sort_values("omitted_pct"),
            _COLOURS[colour],
            plain(variant),
            bounds=len(variants) <= _MOST_WITH_BOUNDS,
            linestyle=_DASHES[(turn + colour) % len(_DASHES)],
        )
    label = "kappa = " + ", ".join(f"{x:g}" for x in sorted({kappa for *_, kappa in limits}))
    for radius, metric, kappa in limits:
        if axis := panel.get((radius, metric)):
            axis.axhline(kappa, color=RED, linestyle="--", linewidth=1, label=label)
    for axis in axes.flat:
        start_at_zero(axis)
    for axis, heading in zip(axes[0], METRIC_TITLES.values(), strict=True):
        title(axis, heading.format(noun), size=10)
    for axis, radius in zip(axes[:, 0], radii, strict=True):
        axis.set_ylabel(f"certainty at radius {radius:g}")
    for axis in axes[-1]:
        by_share_withheld(axis)
    legend(figure, 2)
    return figure


def margin_region_figure(table: pd.DataFrame) -> Figure:
    rows = table.assign(label=group_labels(table))
    rows = rows[rows["label"] != "all: everyone"] if rows["label"].nunique() > 1 else rows
    people = rows.groupby("label", sort=False)["share_of_people"].mean()
    series = {"all people": people} | {
        f"margin region, {variant}": part.groupby("label")["share_of_margin"]
        .mean()
        .reindex(people.index)
        for variant, part in rows.groupby("variant", sort=False)
    }
    figure, axes = panels(size=(8.5, 1))
    grouped_bars(axes[0, 0], list(people.index), series, (GREY, *PALETTE))
    n_lines = max(label.get_text().count("\n") + 1 for label in axes[0, 0].get_yticklabels())
    figure.set_figheight(1.2 + len(people) * max(0.13 * len(series), _LINE_HEIGHT * n_lines))
    axes[0, 0].set(title="Who is near the boundary", xlabel="the group's share")
    axes[0, 0].xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(figure, 1)
    return figure
