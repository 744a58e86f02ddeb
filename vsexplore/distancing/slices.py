"""The version space on a slice of the table, at the first, middle and last level of a curve."""

from dataclasses import dataclass

import pandas as pd

from vsexplore._cache import Arrays
from vsexplore._progress import stage
from vsexplore._runtime import in_parallel
from vsexplore.binding.population import Population
from vsexplore.certainty.slices import Slice, borderline_profile, telling_columns
from vsexplore.core import Sampler, Traits
from vsexplore.distancing.estimates import Release, Sample, Trials
from vsexplore.distancing.estimator import LeakEstimator
from vsexplore.tables.frames import thinned

_GRID = 35
_EFFORT = 0.1
_MOST_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class SliceOfLevels:
    table: pd.DataFrame
    """It holds no applicant's row."""
    labels: list[str]
    sampler: Sampler


def slice_of_levels(
    population: Population, estimator: LeakEstimator, levels: Trials
) -> SliceOfLevels | None:
    """None unless there are three levels, an exact sampler and two columns to draw."""
    spaces, sampler = estimator.spaces, estimator.judges.of_pilots
    if len(levels) < 3 or not (population.can_be_asked and Traits.of(sampler).exact):
        return None
    encoding = population.encoding
    values = encoding.values(thinned(population.table.rows, _MOST_ROWS))
    at = borderline_profile(encoding, population.table)
    if len(columns := telling_columns(encoding, values, at, population.margins_at)) < 2:
        return None
    plane = Slice.of(encoding, values, columns, at, _GRID)

    def at_level(release: Release) -> pd.DataFrame:
        def compute() -> Arrays:
            draws = spaces.draws(sample)
            table = plane.table(draws, None) if draws.diagnostics.n_draws else pd.DataFrame()
            return {str(name): column.to_numpy() for name, column in table.items()}

        sample = Sample(release, sampler, "slice", _EFFORT)
        table = pd.DataFrame(spaces.cached(sample, plane.profiles.tobytes(), compute))
        return table.assign(omitted_pct=release.omitted_pct, n_released=len(release))

    releases = sorted((level.release for level in levels), key=lambda x: x.omitted_pct)
    with stage("Drawing the version space"):
        parts = in_parallel(at_level, [releases[x] for x in (0, len(releases) // 2, -1)])
    margins = population.margins_at(plane.profiles)
    if not (parts := [part.assign(margin=margins) for part in parts if len(part)]):
        return None
    return SliceOfLevels(pd.concat(parts, ignore_index=True), plane.labels, sampler)
