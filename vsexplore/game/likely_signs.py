"""The signs that may well be common knowledge, whether or not the user has declared them."""

from dataclasses import replace

import numpy as np

from vsexplore.applicants.signs import Signs
from vsexplore.binding.population import Population
from vsexplore.core import Evidence
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.game.crowd import Crowd
from vsexplore.game.fitting import LinearFit

_FITTED_ROWS = 10_000
_MOST_OF_EACH = 6
_LEAST_WEIGHT = 0.02  # of the largest. The sign of a smaller one is mostly noise.


def likely_signs(main: Signs, declared: Signs, encoding: Encoding) -> Signs:
    """Of the few amounts that move the model's decision most, and of the few that do so among those
    that can be misreported. The declared signs of other columns stand too."""
    mutable = [name for name in main.ways if name not in encoding.immutable]
    chosen = {*list(main.ways)[:_MOST_OF_EACH], *mutable[:_MOST_OF_EACH]}
    ways = {**declared.ways, **{name: main.ways[name] for name in chosen}}
    direction = np.where(encoding.covering(chosen), main.direction, declared.direction)
    return Signs({name: ways[name] for name in encoding.columns if name in ways}, direction, None)


def main_signs(population: Population, rng: np.random.Generator) -> Signs:
    """The sign of each amount that moves the model's decision, the strongest first."""
    encoding, crowd = population.encoding, Crowd.of(population, rng)
    some = population.table[rng.permutation(len(population.table))[:_FITTED_ROWS]]
    # Derived columns are left out, so that their inputs get the credit for them.
    crowd = replace(crowd, to_standard=crowd.to_standard * ~encoding.is_derived)
    weights = LinearFit.of(crowd, Evidence(some.points, some.favourable), None, 1.0).mean
    slopes = {
        feature.name: weights[encoding.blocks[feature.name].start]
        for feature in encoding.features
        if isinstance(feature, Numeric)
    }
    floor = _LEAST_WEIGHT * max(map(abs, slopes.values()), default=0)
    main = sorted((x for x in slopes if abs(slopes[x]) > floor), key=lambda x: -abs(slopes[x]))
    ways = {name: 1 if slopes[name] > 0 else -1 for name in main}
    signs = Signs.of(ways, replace(population, table=some))
    return replace(signs, ways={name: ways[name] for name in main if name in signs.ways})
