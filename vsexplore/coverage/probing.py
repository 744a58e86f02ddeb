"""Upper bounds for any model, from witnesses: points found to carry another label.

No anchor holds a witness, so witnesses on every side of a row bound its coverage. Rays find them,
and each round aims its rays at the gaps that the last one left. Probing proves no lower bound.
"""

from collections.abc import Callable

import numpy as np

from vsexplore.coverage.bounds import Anchor, Bounds
from vsexplore.coverage.branching import bound_radius
from vsexplore.coverage.obstacles import Obstacles, confine_centres

Differs = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Given rows (n,) and offsets from them (n, dims): where is the label not the row's? (n,) bool."""

ROUNDS = 5
RAYS = 40
LADDER = np.array([1 / 64, 1 / 8, 1 / 2, 1, 2, 4, 16, 64, 512])
"""The multiples of a ray at which the label is tried."""
BISECTIONS = 7
BATCH_ELEMENTS = 500_000


def cover_by_probing(
    differs: Differs, free: np.ndarray, hints: np.ndarray, scale: float, seed: int
) -> Bounds:
    """Upper bounds, and an estimate: the largest ball found that holds no witness.

    free: (rows, dims) bool. hints: (rows, n, dims), offsets at which another label is likely.
    scale: a typical distance between rows.
    """
    dims = free.shape[1]
    # All rows share the directions, so a row's result does not depend on its company.
    noise = np.random.default_rng(seed).standard_normal((ROUNDS, RAYS, dims))
    bounds = Bounds.trivial(*free.shape)
    movable = np.flatnonzero(free.any(axis=1))
    size = max(1, BATCH_ELEMENTS // ((2 * dims + RAYS) * len(LADDER) * dims))
    for first in range(0, len(movable), size):
        rows = movable[first : first + size]
        searches = {row: _Search(free[row], hints[row], scale) for row in rows}
        for directions in noise:
            plans = [search.plan(directions) for search in searches.values()]
            owners = np.repeat(rows, [len(rays) for _, rays in plans])
            origins, rays = (np.vstack(parts) for parts in zip(*plans, strict=True))
            owners, witnesses = _shoot(differs, owners, origins, rays)
            for row, search in searches.items():
                search.learn(witnesses[owners == row])
        for row, search in searches.items():
            bounds.upper[row], bounds.estimate[row] = search.conclude()
            bounds.centred_upper[row] = np.linalg.norm(search.witnesses, axis=1).min(initial=np.inf)
    return bounds


def _shoot(
    differs: Differs, rows: np.ndarray, origins: np.ndarray, rays: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose rays met another label, and a witness just past where each first did."""
    rungs = origins[:, None] + LADDER[:, None] * rays[:, None]
    crossed = differs(rows.repeat(len(LADDER)), rungs.reshape(-1, rays.shape[1]))
    crossed = crossed.reshape(len(rows), -1)
    hit = crossed.any(axis=1)
    rows, origins, rays, rung = rows[hit], origins[hit], rays[hit], crossed[hit].argmax(axis=1)
    before, past = np.append(0, LADDER)[rung, None], LADDER[rung, None]
    for _ in range(BISECTIONS if len(rows) else 0):
        middle = (before + past) / 2
        other = differs(rows, origins + middle * rays)[:, None]
        before, past = np.where(other, before, middle), np.where(other, middle, past)
    return rows, origins + past * rays


class _Search:
    """What is known around one row, in its free coordinates."""

    def __init__(self, free: np.ndarray, hints: np.ndarray, scale: float) -> None:
        self.free, self.scale = free, scale
        dims = int(free.sum())
        self.witnesses = np.empty((0, dims))
        self.box: np.ndarray | None = None
        self.aims = np.vstack([hints[:, free], scale * np.eye(dims), -scale * np.eye(dims)])
        self.ball = self.tested = Anchor(np.zeros(dims), scale)

    def plan(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Origins and rays, both (rays, dims): some from the row, some from the best centre."""
        directions = _unit(noise[:, self.free])
        across, around = directions[: RAYS // 2], directions[RAYS // 2 :]
        if self.box is None and len(self.witnesses):
            # A boundary that curves gently closes the way out only far off to the side.
            way_out = _unit(self.aims[np.linalg.norm(self.aims, axis=1).argmax()])
            across = _unit(across - np.outer(across @ way_out, way_out))
            across += np.geomspace(0.01, 1, len(across))[:, None] * way_out
        lengths = np.linalg.norm(self.aims, axis=1, keepdims=True)
        aims = _unit(self.aims) * np.minimum(lengths, 16 * self.scale)
        from_row = np.vstack([aims[lengths[:, 0] > 0], self.scale * across])
        from_centre = self.ball.radius * around
        if len(self.witnesses):
            # Random rays overshoot the nearest boundary, so half start out towards a contact.
            spokes = self.witnesses - self.ball.offset
            contacts = spokes[np.argsort(np.linalg.norm(spokes, axis=1), kind="stable")[:3]]
            from_centre[::2] = from_centre[::2] / 2 + np.resize(contacts, from_centre[::2].shape)
        origins, rays = np.zeros((2, len(from_row) + len(from_centre), len(self.free)))
        origins[len(from_row) :, self.free] = self.ball.offset
        rays[:, self.free] = np.vstack([from_row, from_centre])
        return origins, rays

    def learn(self, found: np.ndarray) -> None:
        found = found[:, self.free]
        self.witnesses = np.vstack([self.witnesses, found[found.any(axis=1)]])
        if not len(self.witnesses):
            return
        box, furthest = confine_centres(self.witnesses)
        self.box, self.aims = self.box if box is None else box, 2 * furthest
        obstacles = Obstacles(self.witnesses, self.witnesses)
        # The estimate is the ball as probing leaves it, before it grows for the next round.
        for share in (1, 0.9, 0.7, 0.5, 0.25, 0):
            self.tested = obstacles.anchor_at(share * self.ball.offset)
            if self.tested.radius > 0:
                break
        self.ball = obstacles.grow(self.tested.offset, LADDER[-1] * self.scale, steps=2)

    def conclude(self) -> tuple[float, float]:
        """The upper bound and the estimate, which is NaN if no other label was seen."""
        if not len(self.witnesses):
            return np.inf, np.nan
        if self.box is None:
            return np.inf, self.tested.radius
        obstacles = Obstacles(self.witnesses, self.witnesses)
        largest = self.ball.radius

        def improve(centre: np.ndarray) -> float:
            nonlocal largest
            largest = max(largest, obstacles.anchor_at(centre).radius)
            return largest

        # Branching pays only where the witnesses are dense, in few dimensions.
        budget = 500_000 if self.free.sum() <= 3 else 0
        return bound_radius(obstacles, self.box, largest, improve, budget), self.tested.radius


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
