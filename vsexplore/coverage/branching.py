"""Branch-and-bound over the centres of anchors, among obstacles.

The distance to a box is a sum over axes, so over a cell of centres two things are exact and cheap:
the furthest that a centre gets from each box, which bounds the radius, and whether some box is
nearer than the origin to every centre, which rules the cell out.
"""

from collections.abc import Callable

import numpy as np

from vsexplore.coverage.obstacles import Obstacles

TOLERANCE = 2e-3
STEP_COST = 5000
"""The least that a step counts against the budget, however small its arrays."""


def bound_radius(
    obstacles: Obstacles,
    box: np.ndarray,
    lower: float,
    improve: Callable[[np.ndarray], float],
    budget: int,
) -> float:
    """An upper bound on the radius of anchors whose centres lie in `box` (2, dims).

    `lower` is a radius already attained, and `improve` returns the best one after a local search
    from a promising centre. The budget counts cells x obstacles x dims, so no clock is involved.
    """
    cells = box[None]
    limits, axes, _, _ = _assess(obstacles, cells)
    obstacles = obstacles[obstacles.distances(np.zeros(box.shape[1])) <= 2 * limits[0]]
    width = int(np.clip(30_000 // max(obstacles.low.size, 1), 4, 256))
    settled = lower
    while budget > 0 and len(cells) and limits.max() > lower * (1 + TOLERANCE):
        order = np.argsort(-limits, kind="stable")
        split, kept = order[:width], order[width:]
        halves = _halve(cells[split], axes[split])
        new_limits, new_axes, middles, radii = _assess(obstacles, halves)
        budget -= max(len(halves) * obstacles.low.size, STEP_COST) + len(cells)
        if radii.max() > lower * (1 + TOLERANCE / 10):
            lower = improve(middles[radii.argmax()])
            budget -= 10 * STEP_COST

        cells = np.concatenate([cells[kept], halves])
        limits = np.concatenate([limits[kept], new_limits])
        axes = np.concatenate([axes[kept], new_axes])
        alive = limits > lower * (1 + TOLERANCE)
        settled = limits[~alive].max(initial=settled)
        cells, limits, axes = cells[alive], limits[alive], axes[alive]
    return float(limits.max(initial=max(settled, lower))) * (1 + 1e-12)


def _halve(cells: np.ndarray, axes: np.ndarray) -> np.ndarray:
    each = np.arange(len(cells))
    below, above = cells.copy(), cells.copy()
    below[each, 1, axes] = above[each, 0, axes] = cells[each, :, axes].mean(axis=1)
    return np.concatenate([below, above])


def _assess(obstacles: Obstacles, cells: np.ndarray) -> tuple[np.ndarray, ...]:
    """For cells (n, 2, dims): bounds, axes to split, middles, and the radii attained there."""
    low, high = obstacles.low, obstacles.high
    start, end = cells[:, :1], cells[:, 1:]
    furthest = np.maximum(np.maximum(low - start, end - high), 0)
    limits = np.sqrt(np.einsum("nbk,nbk->nb", furthest, furthest).min(axis=1))

    # Along an axis, distance^2 - centre^2 is concave, and peaks away from the box or at 0.
    peak = np.where(low > 0, -np.inf, np.where(high < 0, np.inf, 0.0))
    room = _room(np.minimum(np.maximum(peak, start), end), low, high)
    limits[(room.sum(axis=2) < 0).any(axis=1)] = 0.0

    middles = cells.mean(axis=1)
    distances = obstacles.distances(middles)
    each, binding = np.arange(len(cells)), distances.argmin(axis=1)
    radii = distances[each, binding]
    holds_origin = radii > np.linalg.norm(middles, axis=1)

    # Split where the obstacle nearest to the middle leaves the most doubt.
    low, high, start, end = low[binding], high[binding], cells[:, 0], cells[:, 1]
    closest = np.maximum(np.maximum(low - end, start - high), 0)
    doubt = furthest[each, binding] ** 2 - closest**2
    least_room = np.minimum(_room(start, low, high), _room(end, low, high))
    doubt += (room[each, binding] - least_room) * ~holds_origin[:, None]
    return limits, doubt.argmax(axis=1), middles, radii * holds_origin


def _room(centres: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Axis by axis, the squared distance to a box less the squared distance to the origin."""
    contacts = np.minimum(np.maximum(centres, low), high)
    return contacts * (contacts - 2 * centres)
