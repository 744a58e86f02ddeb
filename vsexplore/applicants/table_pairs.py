"""Lies that land on another row of the table: the paper's boundary pairs."""

from collections.abc import Sequence

from vsexplore._cache import Arrays, Cache
from vsexplore._progress import stage
from vsexplore.binding.population import Population
from vsexplore.certainty.pairs import find_pairs
from vsexplore.core import Moves, Pairs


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
