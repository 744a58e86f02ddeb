"""The forest prior's covariance, and exact Hamiltonian Monte Carlo on an orthant."""

import numpy as np

from vsexplore._kernels.decorators import kernel, routine

_TINY = 1e-300


@kernel
def covariances(
    ranks: np.ndarray, others: np.ndarray, weights: np.ndarray, depth: int, out: np.ndarray
) -> None:
    """Fills `out` (n, m) for `ranks` (n, columns) and `others` (columns, m).

    Ranks more than 1 apart stand for different codes, which a split parts half of the time.
    """
    for point in range(len(ranks)):
        row = out[point]
        for other in range(len(row)):
            row[other] = 1.0
        for column in range(len(weights)):
            rank, weight, theirs = ranks[point, column], weights[column], others[column]
            for other in range(len(row)):
                gap = abs(rank - theirs[other])
                row[other] -= weight * (0.5 if gap > 1.0 else gap)
        for other in range(len(row)):
            base = row[other]
            for _ in range(depth - 1):
                row[other] *= base


@routine
def _quarter_turn(position: np.ndarray, velocity: np.ndarray, gram: np.ndarray, most: int) -> bool:
    """Follows `position cos t + velocity sin t` up to t = pi / 2. False if bounces run out."""
    cos_left, sin_left = 0.0, 1.0
    for _ in range(most):
        # A facet is met where cot t = -velocity / position, so the first has the largest such.
        cotangent, facet = cos_left / max(sin_left, _TINY), -1
        for i in range(len(position)):
            if velocity[i] + cotangent * position[i] < 0.0:
                cotangent, facet = min(-velocity[i] / max(position[i], _TINY), 1e150), i
        if facet < 0:
            for i in range(len(position)):
                position[i] = max(cos_left * position[i] + sin_left * velocity[i], 0.0)
            return True
        sin = 1.0 / np.sqrt(1.0 + cotangent * cotangent)
        cos = cotangent * sin
        push, normal = 2.0 * (cos * velocity[facet] - sin * position[facet]), gram[facet]
        push /= normal[facet]
        for i in range(len(position)):
            here, speed = position[i], velocity[i]
            position[i] = cos * here + sin * speed
            velocity[i] = cos * speed - sin * here - push * normal[i]
        position[facet] = 0.0
        cos_left, sin_left = cos_left * cos + sin_left * sin, sin_left * cos - cos_left * sin
    return False


@kernel
def orthant_chain(
    position: np.ndarray, gram: np.ndarray, most_bounces: int, states: np.ndarray, done: np.ndarray
) -> None:
    """Each row of `states` comes as a velocity from N(0, gram), and leaves as a draw.

    `done[0]` counts the draws made before a trajectory needed more than `most_bounces`.
    """
    done[0] = 0
    for state in states:
        if not _quarter_turn(position, state, gram, most_bounces):
            return
        for i in range(len(position)):
            state[i] = position[i]
        done[0] += 1
