"""Classifiers as a whole: the infimum and supremum of coverage, and their decision regions."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.coverage.bounds import KINDS
from vsexplore.coverage.subject import Subject

_PIXELS = 300


def summarise(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Bounds on the infimum and supremum over the rows, for each model, ordinary and refined.

    An ordinary classifier labels its boundary too. Coverage is 0 there, so its infimum is 0 as soon
    as it is shown to have a boundary. A refined classifier sets the boundary aside, and with it
    the rows of zero coverage.
    """
    lines = []
    for name, table in tables.items():
        ordinary, refined = _extremes(table), _extremes(table[table["kind"] != "zero"])
        if np.isfinite(table["centred_upper"]).any():
            ordinary["infimum_lower"] = ordinary["infimum_upper"] = 0.0
        for classifier, line in (("ordinary", ordinary), ("refined", refined)):
            known = {"method": table["method"].iloc[0], "pointwise": _pointwise(line)}
            lines.append({"model": name, "classifier": classifier, **known, **line})
    return pd.DataFrame(lines)


def _extremes(table: pd.DataFrame) -> dict[str, Any]:
    return {
        "infimum_lower": table["lower"].min(),
        "infimum_upper": table["upper"].min(),
        "supremum_lower": table["lower"].max(),
        "supremum_upper": table["upper"].max(),
        "n_rows": len(table),
        **{f"n_{kind}": int((table["kind"] == kind).sum()) for kind in KINDS},
    }


def _pointwise(line: dict[str, Any]) -> str:
    """The paper's classes: zero if the supremum is 0, infinite if the infimum is infinite."""
    if line["supremum_upper"] == 0:
        return "zero"
    if np.isinf(line["infimum_lower"]):
        return "infinite"
    return "finite" if np.isfinite(line["infimum_upper"]) else "unknown"


@dataclass(frozen=True)
class Plane:
    """A model's labels over two columns, in feature-space units."""

    columns: list[Hashable]
    points: np.ndarray  # (rows, 2): the covered rows
    across: np.ndarray  # (pixels,)
    up: np.ndarray  # (pixels,)
    labels: np.ndarray  # (up, across)


def plane_of(subject: Subject, rows: np.ndarray) -> Plane | None:
    """The decision regions around the table, if it has just two coordinates and both are free."""
    if subject.free.shape[1] != 2 or not subject.free.all():
        return None
    low, high = subject.points.min(axis=0), subject.points.max(axis=0)
    border = 0.15 * (high - low).max() or 1.0
    across, up = np.linspace(low - border, high + border, _PIXELS).T
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    labels = subject.labels_at(np.zeros(len(grid), dtype=int), grid - subject.points[0])
    labels = subject.spelled(labels).reshape(_PIXELS, _PIXELS)
    return Plane(subject.encoding.columns, subject.points[rows], across, up, labels)
