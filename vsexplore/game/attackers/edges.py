"""Taking a published value for the edge of a rule, as in "nobody above 43 is accepted"."""

from collections.abc import Iterator

import numpy as np

from vsexplore.game.knowledge import READER, Knowledge, Way


def ways(known: Knowledge) -> Iterator[Way]:
    background, read = known.background, known.read
    truths, direction = background.reach.truths, np.sign(background.likely_signs.direction)
    for lie in background.lies_by_likely_signs if len(read.points) else ():
        moved = np.flatnonzero((lie.points != truths).any(axis=0) & (direction != 0))
        before, after, shown = (
            x[:, moved] * direction[moved] for x in (truths, lie.points, read.points)
        )
        worst = shown[read.favourable].min(axis=0, initial=np.inf)
        best = shown[~read.favourable].max(axis=0, initial=-np.inf)
        rules = {
            "the lie reaches the worst accepted value": (before < worst) & (worst <= after),
            "the lie passes the best refused value": (before <= best) & (best < after),
        }
        for rule, crosses in rules.items():
            yield Way(READER, rule, lie, crosses.any(axis=1) * 1.0)
