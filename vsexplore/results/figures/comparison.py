"""One figure for all the jobs of a sweep. Jobs that differ only in their seed are averaged."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vsexplore.results.figures.curves import METRIC_TITLES, WITHHELD, start_at_zero
from vsexplore.results.figures.people import agreement_figure, group_labels, grouped_bars
from vsexplore.results.figures.style import GREY, PALETTE, panels, plain

_COLOURS = PALETTE[:6]
_DASHES = ("-", "--", ":", "-.")


def comparison_figure(table: pd.DataFrame, kind: str) -> Figure:
    """`table` stacks the jobs' tables of one `kind`, told apart by its column `variant`."""
    if kind == "agreement":
        return agreement_figure(table[table["radius"] == table["radius"].max()], by="variant")
    return _groups(table) if kind == "groups" else _curves(table)


def _curves(table: pd.DataFrame) -> Figure:
    radii, variants = sorted(table["radius"].unique()), list(table["variant"].unique())
    figure, axes = panels(len(radii), len(METRIC_TITLES), size=(3.7, 2.5), sharex=True)
    n_columns = 2 if max(map(len, variants)) < 60 else 1
    figure.set_figheight(figure.get_figheight() + 0.6 + 0.22 * len(variants) / n_columns)
    means = table.groupby(["radius", "metric", "variant", "omitted_pct"])[
        ["value", "lower", "upper"]
    ].mean()
    handles = {}
    for (radius, metric, variant), rows in means.groupby(level=[0, 1, 2]):
        axis = axes[radii.index(radius), list(METRIC_TITLES).index(metric)]
        dash, colour = divmod(variants.index(variant), len(_COLOURS))
        x = rows.index.get_level_values("omitted_pct")
        style = {"color": _COLOURS[colour], "linestyle": _DASHES[dash % len(_DASHES)]}
        (handles[variant],) = axis.plot(x, rows["value"], marker="o", markersize=2.5, **style)
        if len(variants) <= 4:
            axis.fill_between(
                x, rows["lower"], rows["upper"], color=style["color"], alpha=0.12, linewidth=0
            )
    for axis in axes.flat:
        start_at_zero(axis)
    for axis, title in zip(axes[0], METRIC_TITLES.values(), strict=True):
        axis.set_title(title)
    for axis, radius in zip(axes[:, 0], radii, strict=True):
        axis.set_ylabel(f"certainty at r = {radius:g}")
    for axis in axes[-1]:
        axis.set_xlabel(WITHHELD)
    labels = [plain(variant) for variant in variants]
    figure.legend(
        [handles[v] for v in variants],
        labels,
        loc="outside lower center",
        ncols=n_columns,
        frameon=False,
        fontsize=9,
    )
    return figure


def _groups(table: pd.DataFrame) -> Figure:
    rows = table.assign(label=group_labels(table))
    rows = rows[rows["label"] != "all: everyone"] if rows["label"].nunique() > 1 else rows
    people = rows.groupby("label", sort=False)["share_of_people"].mean()
    series = {"all people": people} | {
        f"margin region, {variant}": part.groupby("label")["share_of_margin"]
        .mean()
        .reindex(people.index)
        for variant, part in rows.groupby("variant", sort=False)
    }
    figure, axes = panels(size=(8.5, 1.2 + 0.13 * len(people) * len(series)))
    grouped_bars(axes[0, 0], list(people.index), series, (GREY, *PALETTE))
    axes[0, 0].set(title="Who is near the boundary", xlabel="the group's share")
    axes[0, 0].xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure
