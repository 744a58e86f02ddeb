"""Classifiers as a whole: the infimum and supremum of coverage, and their decision regions."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_count
from vsexplore.coverage.bounds import KINDS
from vsexplore.coverage.oracle import LabelOracle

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


def plane_of(oracle: LabelOracle, rows: np.ndarray) -> Plane | None:
    """The decision regions around the table, if it has just two coordinates and both are free."""
    if oracle.free.shape[1] != 2 or not oracle.free.all():
        return None
    low, high = oracle.points.min(axis=0), oracle.points.max(axis=0)
    border = 0.15 * (high - low).max() or 1.0
    across, up = np.linspace(low - border, high + border, _PIXELS).T
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    labels = oracle.labels_at(np.zeros(len(grid), dtype=int), grid - oracle.points[0])
    labels = oracle.spelled(labels).reshape(_PIXELS, _PIXELS)
    return Plane(oracle.encoding.columns, oracle.points[rows], across, up, labels)


@dataclass(frozen=True)
class CoverageComparison:
    """The coverage of several models on the same rows."""

    summary: pd.DataFrame
    """Two lines a model: as an ordinary classifier, and refined (its boundary set aside)."""
    tables: dict[str, pd.DataFrame]
    """What `coverage` gives, by model."""
    planes: dict[str, Plane] = field(default_factory=dict, repr=False)
    """Decision regions to draw, for the models that read just two numeric columns."""

    def lowest(self, n: int = 10) -> pd.DataFrame:
        """Each model's `n` rows of least coverage: where to look for overfitted islands.

        Rows are ranked by `lower`, and a black box's by `estimate`.
        """
        check_count("n", n)
        least = {
            name: table[table["kind"] != "infinite"].sort_values(["lower", "estimate"]).head(n)
            for name, table in self.tables.items()
        }
        return pd.concat(least, names=["model"])
