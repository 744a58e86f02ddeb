"""The figure of several models' coverage."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch
from matplotlib.ticker import FormatStrFormatter, NullFormatter, PercentFormatter

from vsexplore.coverage.summary import CoverageComparison, Plane
from vsexplore.report.figures.style import BLUE, GREY, PALETTE, RED, panels, plain

N_LOWEST = 3
_ANCHORS_DRAWN = 6


def is_flat(comparison: CoverageComparison) -> bool:
    return len(comparison.planes) == len(comparison.tables)


def coverage_figure(comparison: CoverageComparison) -> Figure:
    """A panel a model: anchors over the decision regions for 2-D data, else a distribution."""
    tables = comparison.tables
    flat = is_flat(comparison)
    size = (max(3.6, 6.5 / len(tables)), 4.8 if flat else 3.6)
    figure, axes = panels(1, len(tables), size=size, sharey=not flat)
    if flat:
        figure.set_layout_engine("compressed")
        seen = pd.unique(
            np.concatenate([p.labels.astype(object).ravel() for p in comparison.planes.values()])
        )
        labels = sorted((label for label in seen if not pd.isna(label)), key=str)
        for axis, (name, table) in zip(axes.flat, tables.items(), strict=True):
            _draw_regions(axis, comparison.planes[name], labels)
            _draw_anchors(axis, comparison.planes[name], table)
        legend = [
            *(Patch(color=_tint(i), label=plain(label)) for i, label in enumerate(labels[:7])),
            Line2D([], [], color="black", linewidth=1, label="anchor"),
            Line2D([], [], color="black", linewidth=1, linestyle="--", label="grows without limit"),
            Line2D([], [], color=RED, marker="o", markersize=4, label="lowest coverage"),
        ]
    else:
        radii = _radii(pd.concat(tables))
        for axis, table in zip(axes.flat, tables.values(), strict=True):
            _draw_distribution(axis, table, radii)
        axes[0, 0].set_ylabel("rows with at least this radius")
        named = {line.get_label(): line for axis in axes.flat for line in axis.get_lines()}
        legend = [*named.values(), Patch(color=BLUE, alpha=0.15, label="up to the upper bound")]
    for axis, (name, table) in zip(axes.flat, tables.items(), strict=True):
        infinite = (table["kind"] == "infinite").sum()
        axis.set_title(
            f"{plain(name)}\n{infinite:,} of {len(table):,} rows proved infinite", size=10
        )
    columns = min(len(legend), 3 * len(tables))
    figure.legend(
        handles=legend, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )
    return figure


def _tint(position: int) -> tuple[float, float, float]:
    red, green, blue = 0.75 + 0.25 * np.array(to_rgb(PALETTE[position % len(PALETTE)]))
    return red, green, blue


def _draw_regions(axis: Axes, plane: Plane, labels: list[Any]) -> None:
    image = np.ones((*plane.labels.shape, 3))
    for position, label in enumerate(labels):
        image[plane.labels == label] = _tint(position)
    extent = (plane.across[0], plane.across[-1], plane.up[0], plane.up[-1])
    axis.imshow(image, origin="lower", extent=extent, interpolation="nearest")
    axis.scatter(plane.points[:, 0], plane.points[:, 1], s=3, color=GREY, linewidths=0)
    axis.set(xlim=extent[:2], ylim=extent[2:])
    axis.set_xlabel(f"{plain(plane.columns[0])} (feature-space units)")
    axis.set_ylabel(plain(plane.columns[1]))
    axis.grid(False)


def _draw_anchors(axis: Axes, plane: Plane, table: pd.DataFrame) -> None:
    """The rows of lowest coverage, and a few others that lie far apart."""
    table = table.reset_index(drop=True)
    ranked = table[table["kind"] != "infinite"].sort_values(["lower", "estimate"])
    lowest = ranked.index[:N_LOWEST].tolist()
    width = plane.across[-1] - plane.across[0]
    centres = table[[f"centre_{name}" for name in plane.columns]].to_numpy()
    for row in {*_far_apart(plane.points, _ANCHORS_DRAWN), *lowest}:
        point, radius = plane.points[row], table["anchor_radius"][row]
        colour, endless = RED if row in lowest else "black", table["kind"][row] == "infinite"
        shrink = min(1.0, width / 6 / radius) if endless else 1.0
        centre = point + shrink * (centres[row] - point)
        style = "--" if endless else "-"
        axis.add_patch(Circle(centre, shrink * radius, fill=False, color=colour, ls=style, lw=0.9))
        axis.scatter(point[0], point[1], s=14, color=colour, linewidths=0, zorder=3)


def _far_apart(points: np.ndarray, count: int) -> list[int]:
    """Farthest-point sampling among the central half of the points."""
    outlying = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    room = np.where(outlying <= np.median(outlying), np.inf, -1.0)
    chosen = []
    for _ in range(count):
        chosen.append(int(room.argmax()))
        room = np.minimum(room, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return chosen


def _radii(rows: pd.DataFrame) -> np.ndarray:
    values = rows[["lower", "upper", "centred", "estimate"]].to_numpy().ravel()
    values = values[np.isfinite(values) & (values > 0)]
    low, high = np.quantile(values, [0.005, 0.995]) if len(values) else (1.0, 1.0)
    return np.geomspace(low / 3, high * 3, 400)


def _draw_distribution(axis: Axes, table: pd.DataFrame, radii: np.ndarray) -> None:
    def share(column: str) -> np.ndarray:
        values = np.sort(table[column].dropna().to_numpy())
        return 1 - np.searchsorted(values, radii) / len(values)

    axis.fill_between(radii, share("lower"), share("upper"), color=BLUE, alpha=0.15, linewidth=0)
    axis.plot(radii, share("lower"), color=BLUE, linewidth=2, label="certified coverage")
    axis.plot(radii, share("centred"), color=GREY, linestyle="--", label="certified centred radius")
    if table["estimate"].notna().any():
        axis.plot(radii, share("estimate"), color=RED, linestyle=":", label="estimate")
    axis.set(xscale="log", xlim=(radii[0], radii[-1]), ylim=(-0.02, 1.03))
    axis.set_xlabel("radius (feature-space units)")
    axis.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axis.xaxis.set_minor_formatter(NullFormatter())
    axis.yaxis.set_major_formatter(PercentFormatter(1))
