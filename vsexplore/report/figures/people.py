"""Figures of who is affected."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from vsexplore.report.figures.curves import by_share_withheld
from vsexplore.report.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    legend,
    panels,
    plain,
    title,
)
from vsexplore.report.narrative import KINDS

_LETTERS_A_LINE = 30


def grouped_bars(
    axis: Axes, names: list[str], series: dict[str, pd.Series], colours: tuple[str, ...]
) -> None:
    """Horizontal bars: a cluster for each name, a colour for each series."""
    height = 0.8 / max(len(series), 1)
    for index, (label, values) in enumerate(series.items()):
        places = np.arange(len(names)) + (index - (len(series) - 1) / 2) * height
        axis.barh(places, values, height, color=colours[index % len(colours)], label=plain(label))
    axis.set_yticks(range(len(names)), [plain(wrapped(name)) for name in names])
    axis.set_ylim(len(names) - 0.5, -0.5)
    axis.grid(False, axis="y")


def wrapped(name: str) -> str:
    """A long name on several lines. To cut it short could leave two groups with one label."""
    return textwrap.fill(name, _LETTERS_A_LINE)


def group_labels(groups: pd.DataFrame) -> list[str]:
    return [f"{row.attribute}: {row.group}" for row in groups.itertuples()]


def groups_figure(groups: pd.DataFrame, *, has_reach: bool) -> Figure:
    """Each group's share of the margin region (Yan & Zhang's Figure 11), and its access."""
    rows = groups.iloc[1:]
    n_lines = max(wrapped(label).count("\n") + 1 for label in group_labels(rows))
    height = 1.9 + max(0.3, 0.19 * n_lines) * len(rows)
    figure, axes = panels(1, 3, size=(3.1, height), sharey=True)
    shares = {
        "of all people": rows["share_of_people"],
        "of the margin region": rows["share_of_margin"],
    }
    if has_reach:
        shares["of those in reach of a lie"] = rows["in_reach"] / groups["in_reach"].iloc[0]
    everyone = groups.iloc[0]
    examples = {
        "of all people": rows["share_of_people"],
        "of the examples": rows["judged"] / (everyone["judged"] or np.nan),
    }
    distances = {"to these examples": rows["distance_to_judged"]}
    if everyone["judged"] < everyone["explanations"]:
        examples["of the candidates"] = rows["explanations"] / everyone["explanations"]
        distances["to all the candidates"] = rows["distance_to_any"]
    views = [
        ("Who is near the boundary", "the group's share", shares, (GREY, BLUE, ORANGE)),
        ("Whose examples they are", "the group's share", examples, (GREY, BLUE, ORANGE)),
        ("How far the nearest example is", "mean distance, in steps", distances, (BLUE, ORANGE)),
    ]
    for axis, (heading, unit, series, colours) in zip(axes.flat, views, strict=True):
        drawn = {name: values for name, values in series.items() if values.notna().any()}
        grouped_bars(axis, group_labels(rows), drawn, colours)
        title(axis, heading, size=10)
        axis.set_xlabel(unit)
        if drawn:
            below = {"bbox_to_anchor": (0.5, 0), "borderaxespad": 4}
            axis.legend(loc="upper center", frameon=False, fontsize=9, **below)
    for axis in axes[0, :2]:
        axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def gaming_figure(attackers: pd.DataFrame, ceiling: float) -> Figure:
    """Each kind's wins with the examples and with none, by their caution."""
    figure, axes = panels(1, len(KINDS), size=(8.6 / len(KINDS), 3.2), sharey=True)
    for axis, (kind, heading) in zip(axes.flat, KINDS.items(), strict=True):
        rows = attackers[attackers["kind"] == kind]
        style = {"marker": "o", "markersize": 3.5, "clip_on": False}
        axis.plot(rows["kappa"], rows["wins"], color=ORANGE, label="with the examples", **style)
        axis.plot(rows["kappa"], rows["wins_without"], ":", color=BLUE, label="with none", **style)
        axis.axhline(ceiling, color=GREY, linestyle="--", linewidth=1, label="the ceiling")
        for row in rows[rows.index == attackers["added"].idxmax()].query("added > 0").itertuples():
            label = f"the leak: {row.added:,.1f}"
            axis.vlines(row.kappa, row.wins_without, row.wins, color=RED, linewidth=3, label=label)
        axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axis.set(xlabel="they lie on a chance above", ylim=(0, 1.08 * max(ceiling, 1)))
        title(axis, heading)
    axes[0, 0].set_ylabel("get through, per 1,000 refused")
    legend(figure, 4)
    return figure


def agreement_figure(agreement: pd.DataFrame, by: str = "radius") -> Figure:
    """Yan & Zhang's Figure 5, with a line for each value of the column `by`."""
    titles = {
        "within": "Two sampled models agree",
        "with_model": "A sampled model agrees with the real one",
    }
    figure, axes = panels(1, 2, size=(4.3, 3.2), sharey=True)
    for axis, (column, heading) in zip(axes.flat, titles.items(), strict=True):
        for index, (name, rows) in enumerate(
            agreement.dropna(subset="with_model").groupby(by, sort=False)
        ):
            line = rows.groupby("omitted_pct")[column].mean()
            label = f"radius {name:g}" if by == "radius" else plain(name)
            axis.plot(
                line, marker="o", markersize=3, color=PALETTE[index % len(PALETTE)], label=label
            )
        axis.set_ylim(0, 1.02)
        by_share_withheld(axis)
        title(axis, heading)
        axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0, 0].set_ylabel("share of the rows in table pairs")
    legend(figure, 3 if by == "radius" else 2)
    return figure
