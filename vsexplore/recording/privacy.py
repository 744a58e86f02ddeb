"""Whether the rows that were judged give anyone away, and how near they are to real people."""

import numpy as np
import pandas as pd

from vsexplore.privacy.exposure import RARE_VALUE, REAL, SINGLED_OUT
from vsexplore.recording.study import Study
from vsexplore.report.record import PrivacyFacts

_SAMPLE_ROWS = 500
_COLUMNS = ["row", "shared_by", "to_nearest_applicant", "applicant_to_next", "finding"]


def nearness(study: Study) -> tuple[pd.DataFrame, PrivacyFacts]:
    """For each row: how many of the table's rows have exactly its values, its distance to the
    nearest, that one's distance to the next, and its finding. Then the figures for the summary."""
    real, rows = study.population.table.points, study.candidates.examples[study.judged]
    neighbours = study.people.neighbours

    def nearest(at: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
        found = real[neighbours.of(at, rank)[:, -1]]
        return found, np.linalg.norm(found - at, axis=1)

    table = pd.DataFrame(columns=_COLUMNS)
    if len(rows):
        closest, distance = nearest(rows.points, 1)
        labels, sharing = list(map(str, rows.rows.index)), neighbours.n_equal(rows.points)
        columns = (labels, sharing, distance, nearest(closest, 2)[1], study.exposed)
        table = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))
    sample, findings = real[:: -(-len(real) // _SAMPLE_ROWS)], table["finding"]
    return table, {
        "n_rows": len(rows),
        "n_exposed": int((findings != "").sum()),
        "n_real": int(findings.isin([REAL, SINGLED_OUT]).sum()),
        "n_rare": int((findings == RARE_VALUE).sum()),
        "n_unique": int((table["shared_by"] == 1).sum()),
        "allow_real_rows": study.allow_real_rows,
        "blend": study.candidates.blend,
        "median_to_nearest_applicant": float(np.median(distance)) if len(rows) else None,
        "median_between_applicants": float(np.median(nearest(sample, 2)[1])),
    }
