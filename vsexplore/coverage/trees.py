"""Coverage of decision trees. The leaves of other labels are obstacles, so a ball may span leaves.

A tree that rounds its inputs moves each threshold by a hair. Lower bounds avoid the leaves widened
by that much and upper bounds rely on the leaves narrowed by it, so both hold with or without the
rounding. A row within the hair counts as lying on the threshold.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from vsexplore.coverage.bounds import REACH, Anchor, Bounds
from vsexplore.coverage.branching import bound_radius
from vsexplore.coverage.obstacles import Obstacles, confine_centres

BUDGET = 2_000_000


class RivalLeaves(NamedTuple):
    """The other-label leaves that one row can reach, as offsets along its free coordinates."""

    widened: Obstacles
    narrowed: Obstacles


def cover_tree(
    rivals: Iterable[RivalLeaves],
    free: np.ndarray,
    reach: float = REACH,
    budget: int | None = BUDGET,
) -> Bounds:
    """Coverage of each row; `free` is (rows, dims) bool. Without a budget, anchors only."""
    bounds = Bounds.trivial(*free.shape)
    for row, (widened, narrowed) in enumerate(rivals):
        if not len(widened):
            bounds.radius[row] = reach
            bounds.lower[row] = bounds.centred[row] = np.inf
            continue
        # The best centre need not move along an axis that no obstacle is bounded on.
        used = (np.isfinite(widened.low) | np.isfinite(widened.high)).any(axis=0)
        widened, narrowed = (
            Obstacles(o.low[:, used], o.high[:, used]) for o in (widened, narrowed)
        )
        narrowed = narrowed[(narrowed.low <= narrowed.high).all(axis=1)]
        spanned = np.flatnonzero(free[row])[used]

        bounds.centred[row] = widened.anchor_at(np.zeros(len(spanned))).radius
        bounds.centred_upper[row] = narrowed.distances(np.zeros(len(spanned))).min(initial=np.inf)
        if bounds.centred[row] == 0:
            bounds.upper[row] = bounds.centred_upper[row] = 0.0
        elif (direction := _open_half_space(widened, narrowed)) is not None:
            bounds.record(row, spanned, _anchor_towards(widened, direction, reach))
            bounds.lower[row] = np.inf
        else:
            anchor, bounds.upper[row] = _search(widened, narrowed, reach, budget)
            bounds.record(row, spanned, anchor)
    return bounds


def _open_half_space(widened: Obstacles, narrowed: Obstacles) -> np.ndarray | None:
    """A unit `v` with no obstacle in `v . z > 0`: exactly when coverage is infinite (Lemma 5.2)."""
    dims = widened.low.shape[1]
    axes = np.vstack([np.eye(dims), -np.eye(dims)])
    extent = np.hstack([widened.high, -widened.low])
    clear = extent.max(axis=0) <= 0
    if len(narrowed) == len(widened):
        clear = np.hstack([narrowed.high, -narrowed.low]).max(axis=0) <= 0
    if clear.any():
        return axes[clear.argmax()]

    # A slanted half-space mixes axes along which every obstacle ends.
    ends = np.isfinite(extent).all(axis=0)
    if ends.sum() < 2:
        return None
    extent = extent[:, ends]
    mix = linprog(
        c=np.append(np.zeros(ends.sum()), 1.0),
        A_ub=np.column_stack([extent, -np.ones(len(extent))]),
        b_ub=np.zeros(len(extent)),
        A_eq=[np.append(np.ones(ends.sum()), 0.0)],
        b_eq=[1.0],
        bounds=[(0, None)] * ends.sum() + [(None, None)],
    )
    if not mix.success:
        return None
    weights = np.maximum(mix.x[:-1], 0)
    if (extent @ weights >= -1e-14 * np.abs(extent) @ weights).any():
        return None
    direction = weights @ axes[ends]
    return direction / np.linalg.norm(direction)


def _anchor_towards(obstacles: Obstacles, direction: np.ndarray, reach: float) -> Anchor:
    """An anchor of radius `reach` or more, or as near to that as rounding allows."""
    for distance in reach * 0.5 ** np.arange(60):
        if (anchor := obstacles.anchor_at(distance * direction)).radius > 0:
            return anchor
    return obstacles.anchor_at(0 * direction)


def _search(
    widened: Obstacles, narrowed: Obstacles, reach: float, budget: int | None
) -> tuple[Anchor, float]:
    """The best anchor found, and an upper bound."""
    origin = np.zeros(widened.low.shape[1])
    enough = reach if budget is None else 1e12 * reach
    best = widened.grow(origin, enough)

    def improve(centre: np.ndarray) -> float:
        nonlocal best
        best = max(best, widened.grow(centre, enough), key=lambda anchor: anchor.radius)
        return best.radius

    if best.radius >= enough or not len(narrowed):
        return best, np.inf
    # Leaving obstacles out keeps the box valid, and the nearest few usually close it.
    by_distance = np.argsort(narrowed.distances(origin), kind="stable")
    box, outposts = _enclose_centres(narrowed[by_distance[:150]])
    if box is None and len(narrowed) > 150 and budget is not None:
        box, outposts = _enclose_centres(narrowed)
    radii = np.array([widened.anchor_at(outpost).radius for outpost in outposts])
    for outpost in outposts[np.argsort(-radii, kind="stable")[:3]]:
        improve(outpost)
    if box is None or budget is None:
        return best, np.inf
    upper = bound_radius(narrowed, box, best.radius, improve, budget)  # It may improve `best`.
    return best, upper


def _enclose_centres(obstacles: Obstacles) -> tuple[np.ndarray | None, np.ndarray]:
    """A box around all anchors' centres, by cutting planes, and some far-flung valid centres.

    The centres form a convex set: the points nearer to the origin than to any obstacle.
    """
    dims = obstacles.low.shape[1]
    witnesses = np.unique(obstacles.nearest(np.zeros(dims)), axis=0)
    safe = np.linalg.norm(witnesses, axis=1).min() / 2
    box, outposts, rounds_closed = None, [], 0
    for _ in range(25):
        found, furthest = confine_centres(witnesses)
        if found is not None:
            box, rounds_closed = found, rounds_closed + 1
        if rounds_closed == 3:
            break
        lengths = np.maximum(np.linalg.norm(furthest, axis=1, keepdims=True), safe)
        directions = furthest / lengths
        valid, invalid = np.full_like(lengths, safe), lengths
        for _ in range(10):
            middle = np.sqrt(valid * invalid)
            fits = obstacles.distances(middle * directions).min(axis=1, keepdims=True) > middle
            valid, invalid = np.where(fits, middle, valid), np.where(fits, invalid, middle)
        outposts.append(valid * directions)
        beyond = invalid * directions
        blocking = obstacles.distances(beyond).argmin(axis=1)
        cuts = np.clip(beyond, obstacles.low[blocking], obstacles.high[blocking])
        known, witnesses = len(witnesses), np.unique(np.vstack([witnesses, cuts]), axis=0)
        if len(witnesses) == known:
            break
    return box, np.vstack(outposts)
