"""Exact Hamiltonian Monte Carlo on an orthant."""

from typing import Any

import numpy as np

from vsexplore._kernels.decorators import kernel, routine

_TINY = 1e-300


@routine
def _turn(
    position: np.ndarray, velocity: np.ndarray, gram: np.ndarray, angle: float, most: int
) -> bool:
    """Follows `position cos t + velocity sin t` up to `angle`. False if bounces run out."""
    index_bits = 1
    while index_bits < len(position):
        index_bits = 2 * index_bits + 1
    cos_left, sin_left = np.cos(angle), np.sin(angle)
    cos, sin, push, facet = 1.0, 0.0, 0.0, 0
    for _ in range(most):
        # A facet is met where cot t = -velocity / position, so the first has the largest such.
        # Positive floats sort as their bits do, and with the index in the last of those, moving
        # and finding the next facet are one loop that vectorises.
        first, normal = 0, gram[facet]
        for i in range(len(position)):
            here = max(cos * position[i] + sin * velocity[i], _TINY)
            speed = cos * velocity[i] - sin * position[i] - push * normal[i]
            position[i], velocity[i] = here, speed
            bits: Any = np.float64(-speed / here).view(np.int64)
            first = max(first, bits & ~index_bits | i)
        facet = first & index_bits
        cotangent = min(-velocity[facet] / position[facet], 1e150)
        if cotangent <= 0.0 or cotangent * sin_left <= cos_left:
            for i in range(len(position)):
                position[i] = max(cos_left * position[i] + sin_left * velocity[i], 0.0)
            return True
        sin = 1.0 / np.sqrt(1.0 + cotangent * cotangent)
        cos = cotangent * sin
        push = 2.0 * (cos * velocity[facet] - sin * position[facet]) / gram[facet, facet]
        cos_left, sin_left = cos_left * cos + sin_left * sin, sin_left * cos - cos_left * sin
    return False


@kernel
def orthant_chain(
    position: np.ndarray,
    gram: np.ndarray,
    angles: np.ndarray,
    most_bounces: int,
    states: np.ndarray,
    done: np.ndarray,
) -> None:
    """Each row of `states` comes as a velocity from N(0, gram), and leaves as the end of a path.

    Paths take the `angles` in turn, which are at most pi / 2. `done[0]` counts the paths made
    before one needed more than `most_bounces`.
    """
    done[0] = 0
    for path in range(len(states)):
        state = states[path]  # indexed, since numba would not know an iterated row as contiguous
        if not _turn(position, state, gram, angles[path % len(angles)], most_bounces):
            return
        for i in range(len(position)):
            state[i] = position[i]
        done[0] += 1
