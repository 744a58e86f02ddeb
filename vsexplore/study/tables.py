"""A result's tidy tables."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._rows import nearest_distances, rows_among
from vsexplore.certainty.metrics import METRICS
from vsexplore.certainty.search import difference_table
from vsexplore.coverage.anchors import inside
from vsexplore.explain.anchors import Anchors, some_balls
from vsexplore.explain.augmentation import Examples
from vsexplore.study.case import Case
from vsexplore.study.fairness import access_by_group
from vsexplore.study.gauge import Gauge, Reading, Release
from vsexplore.study.options import Plan
from vsexplore.study.wording import sampler_name

CURVE_COLUMNS = [
    "omitted_pct",
    "radius",
    "metric",
    "value",
    "lower",
    "upper",
    "n_released",
    "n_pairs",
]


def _curve(gauge: Gauge, levels: Sequence[tuple[Release, np.ndarray]]) -> pd.DataFrame:
    boundary = gauge.boundary
    rows = [
        (release.omitted_pct, radius, metric, *table[i, j], len(release), boundary.counts[i])
        for release, table in levels
        for i, radius in enumerate(boundary.radii)
        for j, metric in enumerate(METRICS)
    ]
    return pd.DataFrame(rows, columns=CURVE_COLUMNS)


def curve(gauge: Gauge, readings: Sequence[Reading]) -> pd.DataFrame:
    return _curve(gauge, [(reading.release, reading.table) for reading in readings])


def blank_curve(gauge: Gauge, releases: Sequence[Release]) -> pd.DataFrame:
    blank = np.full((len(gauge.boundary.radii), len(METRICS), 3), np.nan)
    return _curve(gauge, [(release, blank) for release in releases])


def reading_row(reading: Reading) -> dict[str, Any]:
    """A reading at the verdict's radius and metric."""
    figures = {"value": reading.value, "lower": reading.lower, "upper": reading.upper}
    return {
        "sampler": sampler_name(reading.sampler),
        "omitted_pct": reading.release.omitted_pct,
        "n_released": len(reading.release),
        **{name: None if np.isnan(figure) else figure for name, figure in figures.items()},
    }


def curve_tables(
    gauge: Gauge,
    readings: Sequence[Reading],
    baseline: Sequence[Reading],
    record: Sequence[tuple[str, Reading]],
    plan: Plan | None,
) -> dict[str, pd.DataFrame]:
    """All else that the readings say. Tables that would be empty are left out."""
    radii = gauge.boundary.radii
    taken = [*(("sweep", reading) for reading in readings if plan), *record]
    diagnostics = [
        {"role": role, **reading_row(reading), "alpha": reading.release.alpha}
        | asdict(reading.diagnostics)
        for role, reading in taken
    ]
    agreement = [
        (reading.release.omitted_pct, radius, *reading.agreement[i])
        for reading in readings
        for i, radius in enumerate(radii)
    ]
    repeats = [
        (reading.release.omitted_pct, radii[i], METRICS[j], repeat, value)
        for reading in readings
        for (repeat, i, j), value in np.ndenumerate(reading.by_repeat)
        if len(reading.by_repeat) > 1
    ]
    optional = dict.fromkeys(["value", "lower", "upper", "alpha", "rhat"] if taken else [], float)
    found = {
        "baseline": curve(gauge, baseline),
        "diagnostics": pd.DataFrame(diagnostics).astype(optional),
        "agreement": pd.DataFrame(agreement, columns=[*CURVE_COLUMNS[:2], "within", "with_model"]),
        "repeats": pd.DataFrame(repeats, columns=[*CURVE_COLUMNS[:3], "repeat", "value"]),
        "search": _differences(radii, readings if plan and plan.search == "scan" else []),
    }
    return {name: table for name, table in found.items() if len(table)}


def _differences(radii: Sequence[float], readings: Sequence[Reading]) -> pd.DataFrame:
    levels = [reading.release.omitted_pct for reading in readings]
    parts = {}
    for j, metric in enumerate(METRICS):
        for i, radius in enumerate(radii):
            values = np.array([reading.table[i, j, 0] for reading in readings])
            if np.isfinite(values).sum() > 1:
                parts[metric, radius] = difference_table(levels, values)
    if not parts:
        return pd.DataFrame()
    return (
        pd.concat(parts, names=["metric", "radius", None])
        .reset_index([0, 1])
        .reset_index(drop=True)
    )


def published(case: Case, examples: Examples) -> pd.DataFrame:
    """Sorted by value, since the table's own order may give away the scores."""
    ordered = examples[np.lexsort((*examples.points.T[::-1], ~examples.favourable))]
    return case.decisions.stated(ordered.rows, ordered.favourable)


def withheld(gauge: Gauge, release: Release, reason: str) -> pd.DataFrame:
    """Nearest the boundary first."""
    rest = gauge.candidates[~release.kept]
    rest = rest[np.argsort(np.abs(rest.margins), kind="stable")]
    margins = np.where(np.isfinite(rest.margins), rest.margins, np.nan)
    stated = gauge.case.decisions.stated(rest.rows, rest.favourable)
    return _beside(stated, {"margin": margins, "reason": np.full(len(rest), reason)})


def _beside(rows: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    """Adds our columns without ever replacing one of the user's."""
    rows = rows.copy()
    for name, values in columns.items():
        while name in rows.columns:
            name = f"vsexplore_{name}"
        rows[name] = values
    return rows


def riskiest_pairs(gauge: Gauge, reading: Reading) -> pd.DataFrame:
    boundary, table = gauge.boundary, gauge.case.table
    refused, accepted = (
        boundary.rows[side[reading.worst]] for side in (boundary.refused, boundary.accepted)
    )

    def change(start: int, end: int) -> str:
        return "; ".join(
            f"{name}: {_shown(table.rows[name].iloc[start])} to "
            f"{_shown(table.rows[name].iloc[end])}"
            for name, block in gauge.case.encoding.blocks.items()
            if (table.points[start, block] != table.points[end, block]).any()
        )

    return pd.DataFrame(
        {
            "refused_row": [str(name) for name in table.rows.index[refused]],
            "accepted_row": [str(name) for name in table.rows.index[accepted]],
            "distance": np.linalg.norm(table.points[refused] - table.points[accepted], axis=1),
            **dict(zip(("value", "lower", "upper"), reading.worst_table.T, strict=True)),
            "change": list(map(change, refused, accepted)),
        }
    )


def _shown(value: object) -> str:
    if pd.isna(value):
        return "missing"
    return f"{value:,.6g}" if isinstance(value, float | np.floating) else str(value)


def access_tables(gauge: Gauge, release: Release, positions: np.ndarray) -> dict[str, pd.DataFrame]:
    """Group effects and, if asked for, the published rows' anchors."""
    table, options, pool, shown = (
        gauge.case.table,
        gauge.options,
        gauge.scene.pool,
        gauge.shown(release),
    )
    means = {
        "distance_to_any": nearest_distances(table.points, pool.points),
        "distance_to_published": nearest_distances(table.points, pool.points[shown]),
    }
    found = {}
    counted = isinstance(options.augmentation, Anchors)
    if (options.anchors or counted) and shown.any():
        balls = (options.augmentation if counted else Anchors()).balls(
            gauge.scene, gauge.augmentation_seed
        )
        balls = some_balls(balls, shown)
        means["inside_an_anchor"] = inside(balls, table.points)
        reach = [
            inside(some_balls(balls, [i]), table.points).mean() for i in range(len(balls.radii))
        ]
        centres = gauge.case.encoding.decode(balls.centres).set_axis(pool.rows.index[shown])
        stated = gauge.case.decisions.stated(centres, pool.favourable[shown])
        anchors = _beside(stated, {"radius": balls.radii, "share_inside": reach})
        found["anchors"] = anchors.iloc[np.lexsort(balls.centres.T[::-1])]

    if options.margin_width is None:
        in_margin = rows_among(table.points, gauge.boundary.points)
    else:
        in_margin = np.abs(table.margins) < options.margin_width
    found["groups"] = access_by_group(
        gauge.case.groups,
        in_margin=in_margin,
        explained=positions[positions >= 0],
        withheld=positions[(positions >= 0) & ~release.kept],
        means=means,
    )
    return found
