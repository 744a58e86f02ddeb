"""Publishing blends of several applicants, in place of real people's rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vsexplore._checks import check_count, check_number
from vsexplore._neighbours import Neighbours
from vsexplore._progress import stage
from vsexplore._rows import distinct_rows, positions_among, rows_among
from vsexplore._runtime import prefetching
from vsexplore.binding.decisions import margins_of
from vsexplore.binding.population import Population
from vsexplore.core import Examples
from vsexplore.data.encoding import Numeric
from vsexplore.errors import VsexploreError
from vsexplore.explain.blending import Blender
from vsexplore.explain.candidates import Candidates
from vsexplore.explain.categories import CategoryPicker
from vsexplore.privacy.exposure import Examiner
from vsexplore.privacy.people import ENOUGH_PEOPLE, People
from vsexplore.tables.frames import require_columns

MOST_BLENDED = 200
_WIDER_SEARCHES = (1, 8, 64)  # among the neighbours, where many rows are the same people's
_STRIDE, _ROWS_A_MEMBER = 3, 10  # A small table has no people to spare, and so a shorter stride.
# A blend that comes out as someone's own row, or as nobody's, grows by these factors in turn.
_GROWTH = (1, 1.2, 1.5, 1.8, 2.2, 2.6, 3.2, 4)


@dataclass(frozen=True)
class Profiles:
    """Turns each explanation into a profile that is nobody's own row, before the search.

    Args:
        blend: the fewest different people in a profile. It has the typical amounts and categories
            of some near its prototype, and keeps to the feature space's rules. With 1, rows
            are only rounded, and are still real people's.
        rounding: by column, the multiple to round to. Other columns are written as the table
            writes them, but no finer than a person would.

    >>> import numpy as np, pandas as pd, vsexplore as vs
    >>> X = pd.DataFrame({"income": np.random.default_rng(0).normal(50_000, 9_000, 400).round()})
    >>> model, profiles = vs.LinearModel([1], -50_000), vs.Profiles(10, {"income": 1000})
    >>> result = vs.explore(model, X, budget=20, explainer=vs.KMedoids(4), profiles=profiles)
    >>> (result.judged["income"] % 1000 == 0).all().item(), result.summary["privacy"]["n_exposed"]
    (True, 0)
    """

    blend: int = ENOUGH_PEOPLE
    rounding: Mapping[Hashable, float] | None = None

    def __post_init__(self) -> None:
        if check_count("blend", self.blend) > MOST_BLENDED:
            raise VsexploreError(
                f"A blend of {self.blend:,} people is too large. "
                f"Lower blend to {MOST_BLENDED} or less."
            )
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
    prototypes: Candidates, examiner: Examiner, profiles: Profiles | None
) -> Candidates:
    if (
        profiles is None
        or (profiles.blend == 1 and not profiles.rounding)
        or not len(prototypes.examples)
    ):
        return prototypes
    population = examiner.people.population
    table = population.table
    with stage("Making profiles"):
        rows, margins, is_fit = _blended(prototypes, examiner, profiles)
    if population.can_be_asked:
        margins = margins_of(population.model, rows, "the profiles")
    made = Examples(rows, population.encoding.points(rows), margins)

    # An inferred decision may contradict that of an equal row.
    in_table = positions_among(made.points, table.points)
    in_list = positions_among(made.points, made.points)
    of_first_equal = np.where(in_table < 0, made.favourable[in_list], table.favourable[in_table])
    usable = is_fit & (of_first_equal == made.favourable)
    usable &= ~rows_among(made.points, population.published.points)
    kept = np.flatnonzero(usable)[distinct_rows(made.points[usable])[0]]
    if len(kept) == 0:
        raise VsexploreError(
            f"No blend of {profiles.blend:,} people from these {len(table):,} rows gives nobody "
            "away, keeps to the rules, and is not public yet. Lower blend, or use more rows."
        )
    notes = list(prototypes.notes)
    if len(kept) < len(made):
        notes.append(
            f"{len(made) - len(kept):,} of the {len(made):,} profiles are left out: they repeat "
            "another, could not be a real application, or were too like one person's row."
        )
    if not population.can_be_asked:
        notes.append(
            "Exported scores cannot decide a profile, so its decision is inferred: it is that of "
            "the applicants whom it stands for. The real model may decide otherwise."
        )
    inferred = not population.can_be_asked
    return Candidates(
        made[kept], prototypes.positions[kept], tuple(notes), inferred, profiles.blend
    )


def _blended(
    prototypes: Candidates, examiner: Examiner, profiles: Profiles
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The profiles, the mean margin of each one's applicants, and whether it may be published:
    it is plausible and, unless it is meant to be one person's, gives nobody away."""
    people = examiner.people
    population, real = people.population, people.values
    table, encoding = population.table, population.encoding.visible
    blender = Blender(encoding, real, _stated_rounding(population, profiles))
    categories = CategoryPicker(people) if profiles.blend > 1 else None
    with prefetching(Examiner.prepare, [examiner]):
        members = _neighbours(prototypes, people, profiles.blend)

    values, margins = real[prototypes.positions], table.margins[prototypes.positions]
    waiting = np.flatnonzero([len(own) >= profiles.blend for own in members])
    done = np.zeros(len(values), dtype=bool)
    for growth in _GROWTH:
        is_plausible = np.zeros(len(values), dtype=bool)
        for row in waiting:
            own = members[row][: round(profiles.blend * growth)]
            profile = blender.blend(own)
            if profile is not None and (
                categories is None or categories.settle(profile, real[own])
            ):
                values[row], is_plausible[row] = profile, True
                margins[row] = table.margins[own].mean()
        values[is_plausible], is_plausible[is_plausible] = blender.finish(values[is_plausible])
        rows, done = population.typed_rows(values, encoding), done | is_plausible
        if profiles.blend > 1:
            exposures = examiner.exposures(rows[done], np.flatnonzero(is_plausible[done]))
            done[is_plausible] = [not each.is_suspect for each in exposures]
        if len(waiting := waiting[~done[waiting]]) == 0:
            break
    return rows.set_axis([f"profile {n}" for n in range(1, len(rows) + 1)]), margins, done


def _neighbours(prototypes: Candidates, people: People, blend: int) -> list[np.ndarray]:
    """For each prototype, a row of each of the people near it, in the order in which they join its
    blend. Where the model cannot decide a blend, they share the prototype's decision."""
    population, examples, count = people.population, prototypes.examples, blend * _GROWTH[-1]
    table, members = population.table, [np.empty(0, np.intp)] * len(examples)
    stride = int(np.clip(len(table) // (_ROWS_A_MEMBER * blend), 1, _STRIDE)) if blend > 1 else 1
    decisions = [(True, False)] if population.can_be_asked else [(True,), (False,)]
    for shared in decisions:
        pool = np.flatnonzero(np.isin(table.favourable, shared))
        among = people.neighbours if population.can_be_asked else Neighbours(table.points[pool])
        for wider in _WIDER_SEARCHES:
            are_too_few = [len(own) < stride * blend for own in members]
            lacking = np.flatnonzero(np.isin(examples.favourable, shared) & are_too_few)
            if len(lacking):
                nearest = among.of(examples.points[lacking], count * wider)
                for row, own in zip(lacking, pool[nearest], strict=True):
                    members[row] = people.distinct(own, count)
    return members if stride == 1 else [_spaced(own, stride) for own in members]


def _spaced(nearest: np.ndarray, stride: int) -> np.ndarray:
    """The same people, with every so many first and the prototype last. A blend of the very nearest
    lies so close to its prototype that it helps to guess that person's figures."""
    turns = [nearest[first::stride] for first in range(stride, 0, -1)]
    return np.concatenate([*turns, nearest[:1]])


def _stated_rounding(population: Population, profiles: Profiles) -> dict[Hashable, float]:
    given, encoding = profiles.rounding or {}, population.encoding.visible
    names = require_columns(population.table.rows, given, "rounding", "the list of features")
    for name in names:
        if not isinstance(encoding.features[encoding.places[name]], Numeric):
            raise VsexploreError(
                f"The column {name!r} holds categories, so leave it out of rounding."
            )
    return dict(zip(names, given.values(), strict=True))
