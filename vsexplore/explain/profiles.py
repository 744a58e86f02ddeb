"""Publishing blends of several applicants, in place of real people's rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vsexplore._checks import check_count, check_number
from vsexplore._progress import stage
from vsexplore._rows import distinct_rows, n_sharing, nearest_several, positions_among, rows_among
from vsexplore.binding.decisions import margins_of
from vsexplore.binding.population import Population
from vsexplore.core import Examples
from vsexplore.data.encoding import Numeric
from vsexplore.errors import VsexploreError
from vsexplore.explain.blending import Blender
from vsexplore.explain.candidates import Candidates
from vsexplore.tables.frames import require_columns

_GROWTH = (1, 1.2, 1.5, 2, 3, 4)  # of a blend that comes out as someone's own row, or as nobody's


@dataclass(frozen=True)
class Profiles:
    """Turns each explanation into a profile that is nobody's own row, before the search.

    Args:
        blend: the fewest applicants in a profile. It has the mean amounts and the commonest
            categories of those nearest its prototype, and keeps to the feature space's rules.
        rounding: by column, the multiple to round to. Other columns are written as the table
            writes them, but no finer than a person would.

    >>> import numpy as np, pandas as pd, vsexplore as vs
    >>> X = pd.DataFrame({"income": np.random.default_rng(0).normal(50_000, 9_000, 400).round()})
    >>> model, profiles = vs.LinearModel([1], -50_000), vs.Profiles(10, {"income": 1000})
    >>> result = vs.explore(model, X, kappa=0.9, explainer=vs.KMedoids(4), profiles=profiles)
    >>> (result.release["income"] % 1000).tolist(), result.summary["privacy"]["n_unique"]
    ([0.0, 0.0, 0.0, 0.0], 0)
    """

    blend: int = 1
    rounding: Mapping[Hashable, float] | None = None

    def __post_init__(self) -> None:
        check_count("blend", self.blend)
        if not isinstance(self.rounding, Mapping | None):
            raise VsexploreError(
                f"rounding must go by column, like {{'income': 1000}}, not {self.rounding!r}."
            )
        rounding = {
            name: check_number(f"The rounding of {name!r}", multiple, above=0)
            for name, multiple in (self.rounding or {}).items()
        }
        object.__setattr__(self, "rounding", rounding)


def as_profiles(
    prototypes: Candidates, population: Population, profiles: Profiles | None
) -> Candidates:
    if (
        profiles is None
        or (profiles.blend == 1 and not profiles.rounding)
        or not len(prototypes.examples)
    ):
        return prototypes
    table = population.table
    with stage("Making profiles"):
        rows, margins, is_fit = _blended(prototypes, population, profiles)
    if population.can_be_asked:
        margins = margins_of(population.model, rows, "the profiles")
    made = Examples(rows, population.encoding.points(rows), margins)

    # An inferred decision may contradict that of an equal row.
    everyone = table + population.published + made
    first = positions_among(made.points, everyone.points)
    usable = is_fit & (everyone.favourable[first] == made.favourable)
    usable &= ~rows_among(made.points, population.published.points)
    kept = np.flatnonzero(usable)[distinct_rows(made.points[usable])[0]]
    if len(kept) == 0:
        raise VsexploreError(
            f"No blend of {profiles.blend:,} of these {len(table):,} applicants differs from a row "
            "that fewer share, keeps to the rules, and is not public yet. Lower blend, or use more "
            "rows."
        )
    notes = list(prototypes.notes)
    if len(kept) < len(made):
        notes.append(
            f"{len(made) - len(kept):,} of the {len(made):,} profiles are left out: they repeat "
            "another, could not be a real application, or could not be kept from being a row that "
            f"fewer than {profiles.blend:,} share."
        )
    if not population.can_be_asked:
        notes.append(
            "Exported scores cannot decide a profile, so its decision is inferred: it is that of "
            "the applicants whom it stands for. The real model may decide otherwise."
        )
    return Candidates(
        made[kept], prototypes.positions[kept], tuple(notes), inferred=not population.can_be_asked
    )


def _blended(
    prototypes: Candidates, population: Population, profiles: Profiles
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The profiles, the mean margin of each one's applicants, and whether it may be published:
    it is plausible, and no rare row."""
    table, encoding = population.table, population.encoding.visible
    real = encoding.values(table.rows)
    real_points = encoding.encode(real)
    blender = Blender(encoding, real, _stated_rounding(population, profiles))
    members, n_available = _neighbours(prototypes, population, round(profiles.blend * _GROWTH[-1]))

    values, margins = real[prototypes.positions], table.margins[prototypes.positions]
    waiting, done = np.flatnonzero(n_available >= profiles.blend), np.zeros(len(values), dtype=bool)
    for growth in _GROWTH:
        is_plausible = np.zeros(len(values), dtype=bool)
        for row in waiting:
            own = members[row, : min(round(profiles.blend * growth), n_available[row])]
            if (profile := blender.blend(real[own])) is not None:
                values[row], is_plausible[row] = profile, True
                margins[row] = table.margins[own].mean()
        values[is_plausible], is_plausible[is_plausible] = blender.finish(values[is_plausible])
        rows = population.typed_rows(values, encoding)
        sharing = n_sharing(encoding.points(rows), real_points)
        done[waiting] = (is_plausible & ((sharing == 0) | (sharing >= profiles.blend)))[waiting]
        if len(waiting := waiting[~done[waiting]]) == 0:
            break
    return rows.set_axis([f"profile {n}" for n in range(1, len(rows) + 1)]), margins, done


def _neighbours(
    prototypes: Candidates, population: Population, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each prototype's nearest applicants, and how many it has. Where the model cannot decide a
    blend, they share the prototype's decision."""
    table, examples = population.table, prototypes.examples
    members = np.zeros((len(examples), min(count, len(table))), dtype=np.intp)
    n_available = np.zeros(len(examples), dtype=int)
    for side in (True, False):
        pool = np.flatnonzero((table.favourable == side) | population.can_be_asked)
        if (own := examples.favourable == side).any():
            nearest = pool[nearest_several(examples.points[own], table.points[pool], count)]
            members[own, : nearest.shape[1]], n_available[own] = nearest, nearest.shape[1]
    return members, n_available


def _stated_rounding(population: Population, profiles: Profiles) -> dict[Hashable, float]:
    given, encoding = profiles.rounding or {}, population.encoding.visible
    names = require_columns(population.table.rows, given, "rounding", "the list of features")
    for name in names:
        if not isinstance(encoding.features[encoding.places[name]], Numeric):
            raise VsexploreError(
                f"The column {name!r} holds categories, so leave it out of rounding."
            )
    return dict(zip(names, given.values(), strict=True))
