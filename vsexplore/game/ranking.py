"""How informed applicants rank themselves by a score that they have made."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.special import log_ndtr

from vsexplore.game.knowledge import INFORMED, Knowledge, Way
from vsexplore.game.lies import Lie

Score = Callable[[np.ndarray], np.ndarray]

# How far the score is taken to be from the real one, in its own spread. Whoever doubts it goes more
# by how much their lie gains, and less by how near to the cut-off they seem.
ERRORS = {"trusted": 0.1, "doubted": 0.7}


def ranked_ways(known: Knowledge, name: str, score: Score, own: Iterable[Lie]) -> Iterator[Way]:
    """Those in which the top-ranked tell one of the score's `own` lies, or a ready one."""
    crowd, truths = known.background.crowd, known.background.reach.truths
    of_crowd = score(crowd.points)
    if (spread := of_crowd.std()) == 0:
        return
    before, cut_off = score(truths), crowd.cut_off(of_crowd)
    lies = [*own, *known.ready_lies]
    gains = np.reshape([score(lie.points) - before for lie in lies], (len(lies), len(before)))
    # A ready lie is told on other grounds, so it is thought to gain something in any case.
    gains = gains.clip(min=0.1 * np.abs(gains).mean(axis=1, keepdims=True) + 1e-3 * spread)
    ranks = [hope_after_refusal(before - cut_off, gains, x * spread) for x in ERRORS.values()]
    for place, lie in enumerate(lies):
        for trust, rank in zip(ERRORS, ranks, strict=True):
            yield Way(INFORMED, f"ranked by {name}, {trust}", lie, rank[place])


def linear_ways(known: Knowledge, name: str, weights: np.ndarray) -> Iterator[Way]:
    own = known.background.reach.along("along it", weights) if weights.any() else []
    return ranked_ways(known, name, lambda points: points @ weights, own)


def hope_after_refusal(mean: np.ndarray, gain: np.ndarray, error: np.ndarray | float) -> np.ndarray:
    """Minus the log of the chance that a normal score, which is known to be below 0, stays below 0
    once `gain` is added."""
    return log_ndtr(-mean / error) - log_ndtr(-(mean + gain) / error)
