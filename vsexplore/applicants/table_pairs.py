"""Lies that land on another row of the table: the paper's boundary pairs."""

import math
from collections.abc import Sequence

from vsexplore._cache import Arrays, Cache
from vsexplore._checks import listing
from vsexplore._progress import stage
from vsexplore._rows import nearest_distances, rows_among
from vsexplore.binding.population import Population
from vsexplore.certainty.pairs import find_pairs, nearest_pair_distance
from vsexplore.core import Moves, Pairs

_FEW_PAIRS = 20


def table_pairs(population: Population, radii: Sequence[float], cache: Cache) -> Moves:
    points, favourable = population.table.points, population.table.favourable

    encoding, cells = population.encoding, population.cells
    values = encoding.values(population.table.rows) if encoding.restricted else None

    def find() -> Arrays:
        allowed = None if values is None else lambda i, j: encoding.obeys(values[i], values[j])
        return dict(vars(find_pairs(points, favourable, radii[-1], cells=cells, allowed=allowed)))

    with stage("Finding boundary pairs"):
        found = cache.arrays("pairs", (points, favourable, cells, encoding, radii[-1]), find)
        return Moves.of(Pairs(**found), points, favourable, radii)


def pair_notes(population: Population, moves: Moves, n_could_flip: int) -> list[str]:
    """What the table leaves unseen."""
    notes = []
    empty = [radius for radius, count in zip(moves.radii, moves.counts, strict=True) if count == 0]
    if empty and len(moves):
        notes.append(f"There is no boundary pair at radius {listing(empty)}, so no curve either.")
    if n_could_flip > 0 and max(len(moves), n_could_flip) < _FEW_PAIRS:
        notes.append(
            f"The table has only {len(moves)} boundary pair(s) and {n_could_flip} refused "
            "applicant(s) in reach, so it shows little of the boundary. More rows, or a larger "
            "radius, would make the certainties firmer."
        )
    table, proposed = population.table, population.proposed
    edited = proposed[proposed.favourable & ~rows_among(proposed.points, table.points)]
    close = nearest_distances(edited.points, table.points[~table.favourable]) < moves.radius
    if close.any():
        notes.append(
            f"The accepted rows {listing(edited.rows.index[close])} are not in the table, but each "
            f"is within {moves.radius:g} of a refused applicant, who could copy it. Where the "
            "rules allow that, it counts among the lies."
        )
    return notes


def why_no_pairs(population: Population, radius: float, *, invent: bool) -> str:
    favourable = population.table.favourable
    if favourable.all() or not favourable.any():
        return (
            f"The model {'accepts' if favourable.all() else 'refuses'} every row, so the table "
            "shows no boundary to protect. Check the favourable label and the cut-off, or use a "
            "table with both decisions."
        )
    none = f"No lie within {radius:g} gets a refused applicant accepted. " if invent else ""
    nearest = nearest_pair_distance(population.table.points, favourable, population.cells)
    if math.isinf(nearest):
        return none + (
            "No refused row agrees with an accepted one on all the immutable columns, so no radius "
            "gives a boundary pair. Make fewer columns immutable, or use more rows."
        )
    if nearest < radius:
        return none + "No boundary pair keeps to the stated directions and limits. Check those."
    step = 10.0 ** (math.floor(math.log10(nearest)) - 2)
    return none + (
        f"No refused row is within {radius:g} of an accepted one, so there is nothing to measure, "
        f"which is not the same as safe. A radius of {(math.floor(nearest / step) + 1) * step:.3g} "
        "or more would give pairs. Check the scale too, and that every column is a feature."
    )
