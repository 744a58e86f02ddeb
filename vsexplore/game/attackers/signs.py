"""Common sense: the declared signs and the notice, with no example read."""

from collections.abc import Iterator

import numpy as np

from vsexplore.game.knowledge import READER, Knowledge, Way
from vsexplore.game.ranking import ranked_ways


def ways(known: Knowledge) -> Iterator[Way]:
    if known.read.size:
        return  # These ways are open to every audience, and are played once.
    background = known.background
    everyone = np.ones(len(background.reach))
    for lie in known.ready_lies:
        yield Way(READER, "all try", lie, everyone)
    weights = background.crowd.equal_weights(background.signs.direction)
    yield from ranked_ways(known, "the signs", lambda points: points @ weights, ())
