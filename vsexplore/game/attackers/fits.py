"""Linear fits: to the published rows, and to the crowd as the nearest examples label it."""

from collections.abc import Iterator

import numpy as np

from vsexplore.core import Evidence
from vsexplore.game.examples import NearestExamples
from vsexplore.game.fitting import LinearFit
from vsexplore.game.knowledge import MOST_SINGLE_COLUMNS, READER, Knowledge, Way
from vsexplore.game.ranking import linear_ways, ranked_ways

_VARIANCES = {"a loose": 0.3, "a close": 100.0}


def ways(known: Knowledge) -> Iterator[Way]:
    if known.read.size == 0:
        return
    reach = known.background.reach
    for closeness, variance in _VARIANCES.items():
        weights = known.fit(variance).weights
        name = f"{closeness} fit to the rows"
        lies = reach.along(f"along {name}", weights)
        if reach.has_jumps or not known.background.is_linear:
            lies += reach.in_one_column(weights, MOST_SINGLE_COLUMNS)
        for lie in lies:
            yield Way(READER, "all try", lie, np.ones(len(reach)))
        yield from ranked_ways(known, name, weights.__rmatmul__, lies)
    if known.has_both_decisions:
        weights = known.once(_to_the_crowd, lambda: _to_the_crowd(known))
        yield from linear_ways(known, "a fit to the crowd, labelled by nearest example", weights)


def _to_the_crowd(known: Knowledge) -> np.ndarray:
    crowd = known.background.crowd
    labelled = Evidence(crowd.points, NearestExamples(known.read, crowd).lead(crowd.points) > 0)
    return LinearFit.of(crowd, labelled, None, 1.0).weights
