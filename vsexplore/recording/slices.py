"""The version space on a slice of the table, at the first, middle and last level of a curve."""

from typing import Any

import pandas as pd

from vsexplore._cache import Arrays
from vsexplore._progress import stage
from vsexplore._runtime import in_parallel
from vsexplore.certainty.slices import Slice, borderline_profile, telling_columns
from vsexplore.core import Traits
from vsexplore.distancing.estimates import Release, Sample
from vsexplore.distancing.measuring import Measurement
from vsexplore.tables.frames import thinned

_GRID = 35
_EFFORT = 0.1
_MOST_ROWS = 50_000


def slice_tables(
    measurement: Measurement | None,
) -> tuple[dict[str, Any] | None, dict[str, pd.DataFrame]]:
    """The summary's entry and the table, if there are levels, an exact sampler and two columns to
    draw. They hold no applicant's row."""
    if measurement is None or len(levels := measurement.finding.levels) < 3:
        return None, {}
    estimator = measurement.estimator
    population, sampler = estimator.population, estimator.checker or estimator.sampler
    if not (population.can_be_asked and Traits.of(sampler).exact):
        return None, {}
    encoding = population.encoding
    values = encoding.values(thinned(population.table.rows, _MOST_ROWS))
    at = borderline_profile(encoding, population.table)
    if len(columns := telling_columns(encoding, values, at, population.margins_at)) < 2:
        return None, {}
    plane = Slice.of(encoding, values, columns, at, _GRID)

    def at_level(release: Release) -> pd.DataFrame:
        def compute() -> Arrays:
            draws = estimator.draws(sample)
            table = plane.table(draws, None) if draws.diagnostics.n_draws else pd.DataFrame()
            return {str(name): column.to_numpy() for name, column in table.items()}

        sample = Sample(release, sampler, "slice", _EFFORT)
        table = pd.DataFrame(estimator.cached(sample, plane.profiles.tobytes(), compute))
        return table.assign(omitted_pct=release.omitted_pct, n_released=len(release))

    releases = sorted((level.release for level in levels), key=lambda x: x.omitted_pct)
    with stage("Drawing the version space"):
        parts = in_parallel(at_level, [releases[x] for x in (0, len(releases) // 2, -1)])
    margins = population.margins_at(plane.profiles)
    if not (parts := [part.assign(margin=margins) for part in parts if len(part)]):
        return None, {}
    axes = {"labels": plane.labels, "sampler": Traits.of(sampler).name}
    return axes, {"slice": pd.concat(parts, ignore_index=True)}
