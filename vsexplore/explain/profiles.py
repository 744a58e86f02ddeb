"""Publishing blends of several applicants, in place of real people's rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

import numpy as np
import pandas as pd

from vsexplore._checks import check_count, check_number
from vsexplore._progress import stage
from vsexplore._rows import distinct_rows, n_sharing, nearest_several, positions_among, rows_among
from vsexplore.binding.decisions import margins_of
from vsexplore.binding.population import Population
from vsexplore.core import Examples
from vsexplore.data.encoding import Categorical, Numeric
from vsexplore.errors import VsexploreError
from vsexplore.explain.candidates import Candidates
from vsexplore.tables.frames import require_columns

_GROWTH = (1, 1.2, 1.5, 2, 3, 4)  # of a blend that comes out as someone's own row
_MOST_DECIMALS = 6


@dataclass(frozen=True)
class Profiles:
    """Turns each explanation into a profile that is nobody's own row, before the search.

    Args:
        blend: the fewest applicants in a profile. It has the mean amounts and the commonest
            categories of those nearest its prototype.
        rounding: by column, the multiple to round to.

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
        rows, margins, is_anonymous = _blended(prototypes, population, profiles)
    if population.can_be_asked:
        margins = margins_of(population.model, rows, "the profiles")
    made = Examples(rows, population.encoding.points(rows), margins)

    # An inferred decision may contradict that of an equal row.
    everyone = table + population.published + made
    first = positions_among(made.points, everyone.points)
    usable = is_anonymous & (everyone.favourable[first] == made.favourable)
    usable &= ~rows_among(made.points, population.published.points)
    kept = np.flatnonzero(usable)[distinct_rows(made.points[usable])[0]]
    if len(kept) == 0:
        raise VsexploreError(
            f"No blend of {profiles.blend:,} of these {len(table):,} applicants differs from a row "
            "that fewer share, and is not public yet. Lower blend, or use more rows."
        )
    notes = list(prototypes.notes)
    if len(kept) < len(made):
        notes.append(
            f"{len(made) - len(kept):,} of the {len(made):,} profiles are left out: they repeat "
            f"another, or could not be kept from being a row that fewer than {profiles.blend:,} "
            "share."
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
    """The profiles, the mean margin of each one's applicants, and whether it is no rare row."""
    table, encoding = population.table, population.encoding.visible
    real = encoding.values(table.rows)
    real_points, multiples = encoding.encode(real), _multiples(population, profiles, real)
    members, n_available = _neighbours(prototypes, population, round(profiles.blend * _GROWTH[-1]))

    values, margins = real[prototypes.positions], table.margins[prototypes.positions]
    waiting, done = np.flatnonzero(n_available >= profiles.blend), np.zeros(len(values), dtype=bool)
    for growth in _GROWTH:
        for row in waiting:
            own = members[row, : min(round(profiles.blend * growth), n_available[row])]
            columns = zip(encoding.features, real[own].T, multiples, strict=True)
            values[row] = [_typical(feature, column, grid) for feature, column, grid in columns]
            margins[row] = table.margins[own].mean()
        rows = population.typed_rows(values, encoding)
        sharing = n_sharing(encoding.points(rows), real_points)
        done[waiting] = ((sharing == 0) | (sharing >= profiles.blend))[waiting]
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


def _multiples(population: Population, profiles: Profiles, real: np.ndarray) -> list[list[float]]:
    """For each column, what to round to: as stated, or else as finely as the table is written.
    Whole numbers stay whole."""
    given, rows = profiles.rounding or {}, population.table.rows
    names = require_columns(rows, given, "rounding", "the list of features")
    stated, multiples = dict(zip(names, given.values(), strict=True)), []
    for feature, column in zip(population.encoding.visible.features, real.T, strict=True):
        if feature.name in stated and not isinstance(feature, Numeric):
            raise VsexploreError(
                f"The column {feature.name!r} holds categories, so leave it out of rounding."
            )
        known = column[~np.isnan(column)]
        places = (n for n in range(_MOST_DECIMALS + 1) if (known.round(n) == known).all())
        own = [float(f"1e-{n}") for n in islice(places, 1)]
        if feature.name in stated:
            own = [stated[feature.name], 1.0] if own == [1] else [stated[feature.name]]
        multiples.append(own)
    return multiples


def _typical(feature: Numeric | Categorical, values: np.ndarray, multiples: list[float]) -> float:
    """The commonest category or code, or else the mean amount. Ties go to the nearest row."""
    is_amount = np.full(len(values), isinstance(feature, Numeric))
    if isinstance(feature, Numeric):
        is_amount &= ~np.isin(values, feature.codes) & ~np.isnan(values)
    kinds = pd.factorize(np.where(is_amount, np.inf, values), use_na_sentinel=False)[0]
    counts = np.bincount(kinds)
    if is_amount.sum() == 1 < len(values):  # it would be that person's own
        counts[kinds[is_amount]] = 0
    first = np.argmax(kinds == counts.argmax())
    if not is_amount[first]:
        return float(values[first])
    amount = float(values[first] + (values[is_amount] - values[first]).mean())
    for multiple in multiples:  # in decimal, so that three tenths is 0.3
        if abs(amount) < multiple * 1e17:  # anything finer changes no digit
            amount = float(round(amount / multiple) * Decimal(str(multiple)))
    return amount
