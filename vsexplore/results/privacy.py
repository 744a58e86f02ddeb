"""How near the published rows are to real people. It measures that, and promises nothing more."""

from typing import Any

import numpy as np
import pandas as pd

from vsexplore._rows import n_sharing, nearest_several
from vsexplore.binding.population import Population

_SAMPLE_ROWS = 500
_COLUMNS = ["row", "shared_by", "to_nearest_applicant", "applicant_to_next"]


def nearness(population: Population, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """For each row: how many applicants have exactly its values, its distance to the nearest, and
    that applicant's own distance to the next. Then the figures for the summary."""
    encoding = population.encoding.visible
    real, points = encoding.points(population.table.rows), encoding.points(rows)

    def nearest(at: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
        found = real[nearest_several(at, real, rank)[:, -1]]
        return found, np.linalg.norm(found - at, axis=1)

    table = pd.DataFrame(columns=_COLUMNS)
    if len(rows):
        closest, distance = nearest(points, 1)
        columns = (
            list(map(str, rows.index)),
            n_sharing(points, real),
            distance,
            nearest(closest, 2)[1],
        )
        table = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))
    sample = real[:: -(-len(real) // _SAMPLE_ROWS)]
    return table, {
        "n_rows": len(rows),
        "n_real": int((table["shared_by"] > 0).sum()),
        "n_unique": int((table["shared_by"] == 1).sum()),
        "median_to_nearest_applicant": float(table["to_nearest_applicant"].median())
        if len(rows)
        else None,
        "median_between_applicants": float(np.median(nearest(sample, 2)[1])),
    }


def privacy_notes(figures: dict[str, Any]) -> list[str]:
    return [
        f"{figures['n_unique']:,} of the {figures['n_rows']:,} rows judged are each exactly one "
        "real applicant's. To publish blends of several people, explore with "
        "profiles=vs.Profiles(blend=10), or profiles.blend=10 on the command line."
    ]
