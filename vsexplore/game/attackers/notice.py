"""Reading one's own notice beside the examples.

Each player starts from a normal belief about a linear score, and takes in the statements of their
letter one by one, by assumed density filtering (Minka 2001).
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import erfcx

from vsexplore.game.fitting import lifted
from vsexplore.game.knowledge import INFORMED, READER, Knowledge, Way
from vsexplore.game.ranking import hope_after_refusal

_VARIANCE = 4.0
_MOST_STATEMENTS = 24
_VALUES_AT_ONCE = 1 << 22


def ways(known: Knowledge) -> Iterator[Way]:
    background = known.background
    if (letters := background.letters) is None:
        return
    crowd, reach = background.crowd, background.reach
    fit = known.fit(_VARIANCE)
    truths, covariance = lifted(crowd, reach.truths), fit.covariance
    means, errors = np.empty(truths.shape), np.empty(len(truths))
    size = max(1, _VALUES_AT_ONCE // (letters.larger.shape[1] * truths.shape[1]))
    for some in (slice(first, first + size) for first in range(0, len(truths), size)):
        walls = np.pad(letters.statements(some) * crowd.to_standard, [(0, 0), (0, 0), (0, 1)])
        means[some], errors[some] = beliefs(fit.mean, covariance, walls, truths[some])

    before = np.einsum("ij,ij->i", means, truths)
    own = reach.along("by their notice and what they read", means[:, :-1] * crowd.to_standard)
    for lie in (*own, *known.ready_lies):
        gain = np.einsum("ij,ij->i", means, lifted(crowd, lie.points)) - before
        hope = hope_after_refusal(before, gain.clip(min=0), errors)
        yield Way(READER, "belief given their notice", lie, -np.expm1(-hope))
        yield Way(INFORMED, "ranked by belief given their notice", lie, hope)


def beliefs(
    mean: np.ndarray, covariance: np.ndarray, walls: np.ndarray, at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each player's mean weights, and the standard deviation of their score at their point `at`,
    once they know that each of their `walls` (players, statements, dims) has a positive score."""
    pulls = walls @ covariance
    spreads = np.sqrt(np.einsum("psd,psd->ps", walls, pulls))
    surprise = np.divide(
        -(walls @ mean), spreads, out=np.full(spreads.shape, -np.inf), where=spreads > 0
    )
    # A long table has a statement for every column, and only the least expected tell much.
    chosen = np.argsort(-surprise, axis=1, kind="stable")[:, :_MOST_STATEMENTS, None]
    walls, pulls = (np.take_along_axis(each, chosen, axis=1) for each in (walls, pulls))

    means, variances = np.tile(mean, (len(at), 1)), np.einsum("pd,pd->p", at @ covariance, at)
    for turn in range(walls.shape[1]):
        wall, pull = walls[:, turn], pulls[:, turn]
        variance = np.einsum("pd,pd->p", wall, pull)
        spread = np.sqrt(np.where(variance > 1e-12, variance, np.inf))
        clearance = (np.einsum("pd,pd->p", wall, means) / spread).clip(-30, 30)
        hazard = np.sqrt(2 / np.pi) / erfcx(-clearance / np.sqrt(2))
        shrinking = hazard * (hazard + clearance) / spread**2
        means += (hazard / spread)[:, None] * pull
        variances -= shrinking * np.einsum("pd,pd->p", at, pull) ** 2
        shared = np.einsum("psd,pd->ps", walls[:, turn + 1 :], pull) * shrinking[:, None]
        pulls[:, turn + 1 :] -= shared[..., None] * pull[:, None]
    return means, np.sqrt(variances.clip(min=1e-12))
