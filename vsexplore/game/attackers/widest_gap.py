"""A reader who draws the boundary through the widest gap between the examples, and trusts it."""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_expit

from vsexplore._warnings import silenced
from vsexplore.game.knowledge import READER, Knowledge, Way

_LOG_ODDS_AT_THE_MARGIN = 2.5


def ways(known: Knowledge) -> Iterator[Way]:
    from sklearn.svm import SVC

    if not known.has_both_decisions:
        return
    crowd, reach, read = known.background.crowd, known.background.reach, known.read
    new = SVC(kernel="linear", C=5, max_iter=10_000)
    with silenced():  # An unfinished fit still points the way.
        machine = known.once(ways, lambda: new.fit(crowd.standard(read.points), read.favourable))

    def log_chance_of_refusal(points: np.ndarray) -> np.ndarray:
        scores = crowd.standard(points) @ machine.coef_[0] + machine.intercept_[0]
        return log_expit(-_LOG_ODDS_AT_THE_MARGIN * scores)

    before = log_chance_of_refusal(reach.truths)
    for lie in known.ready_lies:
        belief = -np.expm1(np.minimum(log_chance_of_refusal(lie.points) - before, 0))
        yield Way(READER, "belief by the widest gap", lie, belief)
