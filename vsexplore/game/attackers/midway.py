"""A reader who trusts the signs, and takes the examples to lie evenly on each side of the boundary.

A few examples say little about many weights, so a plain fit to them is mostly noise. This reader
starts from the score in which the signed columns count alike, and lets the examples correct it.
"""

from collections.abc import Iterator

import numpy as np
import torch

from vsexplore.applicants.signs import Signs
from vsexplore.game.crowd import Crowd
from vsexplore.game.fitting import lifted
from vsexplore.game.knowledge import READER, Knowledge, Way

_N_DRAWS = 128
# A weight's mean and spread under the prior, if its column has a sign, and its spread if not.
_SIGNED_MEAN, _SIGNED_SPREAD, _UNSIGNED_SPREAD = 0.8, 0.6, 0.15
# These are in spreads of the examples' scores.
_MARGIN, _MARGIN_SPREAD, _DOUBT = 0.8, 0.3, 0.18


def ways(known: Knowledge) -> Iterator[Way]:
    background, named = known.background, {"the signs": known.background.signs}
    if background.likely_signs.ways != background.signs.ways:
        named["the likely signs"] = background.likely_signs
    for name, signs in named.items():
        if not known.has_both_decisions or (weights := _weights(known, signs)) is None:
            continue
        before = _chances(background.crowd, background.reach.truths, weights)
        refusal = (1 - before).mean(axis=1).clip(min=1e-3)
        for lie in known.ready_lies:
            after = _chances(background.crowd, lie.points, weights)
            belief = (after - before).clip(min=0).mean(axis=1) / refusal
            yield Way(READER, f"belief in a boundary midway, by {name}", lie, belief)


def _chances(crowd: Crowd, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(points, draws): of acceptance. Torch works this out many times as fast as SciPy."""
    log_odds = lifted(crowd, points).astype(np.float32) @ (weights / _DOUBT).astype(np.float32)
    return torch.from_numpy(log_odds).sigmoid_().numpy()


def _weights(known: Knowledge, signs: Signs) -> np.ndarray | None:
    """(dims + 1, draws): from a Bayesian regression of each example's score on its decision."""
    examples, direction = (
        lifted(known.background.crowd, known.read.points),
        np.sign(signs.direction),
    )
    if not (size := (examples[:, :-1] @ direction).std()) > 0:
        return None
    mean = np.append(_SIGNED_MEAN * direction / size, 0)
    spread = np.append(np.where(direction != 0, _SIGNED_SPREAD, _UNSIGNED_SPREAD) / size, 1)
    margins = np.where(known.read.favourable, _MARGIN, -_MARGIN)
    precision = examples.T @ examples / _MARGIN_SPREAD**2 + np.diag(spread**-2.0)
    centre = np.linalg.solve(precision, examples.T @ margins / _MARGIN_SPREAD**2 + mean / spread**2)
    noise = np.random.default_rng(known.seed).standard_normal((len(mean), _N_DRAWS))
    weights = centre[:, None] + np.linalg.solve(np.linalg.cholesky(precision).T, noise)
    return weights / (examples @ weights).std(axis=0)
