"""Straight paths in a rounded cone, mirrored at its walls."""

from typing import Any, NamedTuple

import numpy as np

from vsexplore._kernels.decorators import kernel, routine

_TINY = 1e-100
_FAR = 1e100


class Walls(NamedTuple):
    """A point `y` is inside if `y @ facets >= 0` and `curvature @ y² <= 1`, and its weights
    `w = y @ axes` have `rows @ w >= sqrt(spans @ w²)`."""

    facets: np.ndarray  # (d, k), unit columns
    cosines: np.ndarray  # (k, k) between the facets; or (1, k) zeros, where that is too large
    curvature: np.ndarray  # (d,)
    axes: np.ndarray  # (d, d)
    rows: np.ndarray  # (curved, d)
    spans: np.ndarray  # (curved, d)


@routine
def _multiply(vector: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    for j in range(len(vector)):
        row, factor = matrix[j], vector[j]
        for i in range(len(out)):
            out[i] += factor * row[i]


@routine
def _squares(factors: np.ndarray, point: np.ndarray, rate: np.ndarray) -> tuple[float, ...]:
    """`a`, `b` and `c` of `factors @ (point + t rate)² = a t² + 2 b t + c`."""
    a = b = c = 0.0
    for j in range(len(point)):
        a += factors[j] * rate[j] * rate[j]
        b += factors[j] * point[j] * rate[j]
        c += factors[j] * point[j] * point[j]
    return a, b, c


@routine
def _first_zero(a: float, b: float, c: float) -> float:
    """Of `a t² + 2 b t + c`, where `c > 0`. Each sign of `b` has its own stable formula."""
    root = np.sqrt(max(b * b - a * c, 0.0))
    if b <= 0:
        return c / max(root - b, _TINY)
    return (b + root) / -a if a < 0 else _FAR


@routine
def _next_curved(walls: Walls, weights: np.ndarray, rate: np.ndarray) -> tuple[float, int]:
    """How far off the first curved wall is, and which it is."""
    nearest, which = _FAR, 0
    for wall in range(len(walls.rows)):
        height = climb = 0.0
        for j in range(len(weights)):
            height += walls.rows[wall, j] * weights[j]
            climb += walls.rows[wall, j] * rate[j]
        a, b, c = _squares(walls.spans[wall], weights, rate)
        room = max(height * height - c, 1e-14 * c + _TINY)
        distance = _first_zero(climb * climb - a, height * climb - b, room)
        if distance < nearest:
            nearest, which = distance, wall
    return nearest, which


@routine
def _curved_normal(walls: Walls, wall: int, weights: np.ndarray, out: np.ndarray) -> None:
    length = max(np.sqrt(_squares(walls.spans[wall], weights, weights)[2]), _TINY)
    for j in range(len(out)):
        out[j] = 0.0
        for i in range(len(weights)):
            slope = walls.rows[wall, i] - walls.spans[wall, i] * weights[i] / length
            out[j] += walls.axes[j, i] * slope


@routine
def _mirror(velocity: np.ndarray, normal: np.ndarray) -> None:
    along = square = 0.0
    for j in range(len(normal)):
        along += velocity[j] * normal[j]
        square += normal[j] * normal[j]
    push = 2 * along / square
    for j in range(len(normal)):
        velocity[j] -= push * normal[j]


@routine
def _follow(walls: Walls, vectors: np.ndarray, by_facet: np.ndarray, most_bounces: int) -> bool:
    """Moves the position by the velocity for one unit of time. False if bounces run out."""
    position, velocity, normal = vectors[0], vectors[1], vectors[2]
    weights, weights_rate = vectors[3], vectors[4]
    slack, speed = by_facet[0], by_facet[1]
    index_bits = 1
    while index_bits < len(slack):
        index_bits = 2 * index_bits + 1
    _multiply(position, walls.facets, slack)
    _multiply(velocity, walls.facets, speed)
    left, push, cosines = 1.0, 0.0, walls.cosines[0]
    for _ in range(most_bounces):
        # The first facet has the largest -speed / slack. As in `orthant.py`, its index rides in
        # the last bits of that float, so that the loop vectorises.
        first = 0
        for i in range(len(slack)):
            speed[i] -= push * cosines[i]
            bits: Any = np.float64(-speed[i] / max(slack[i], _TINY)).view(np.int64)
            first = max(first, bits & ~index_bits | i)
        facet = first & index_bits
        to_facet = max(slack[facet], 0.0) / -speed[facet] if speed[facet] < 0 else _FAR
        a, b, c = _squares(walls.curvature, position, velocity)
        to_ball, to_curved, curved = _first_zero(-a, -b, max(1 - c, _TINY)), _FAR, 0
        if len(walls.rows):
            _multiply(position, walls.axes, weights)
            _multiply(velocity, walls.axes, weights_rate)
            to_curved, curved = _next_curved(walls, weights, weights_rate)

        step = min(left, to_facet, to_ball, to_curved)
        for j in range(len(position)):
            position[j] += step * velocity[j]
        if step == left:
            return True
        for i in range(len(slack)):
            slack[i] += step * speed[i]
        left -= step

        if step == to_facet:
            push = 2 * speed[facet]
            for j in range(len(velocity)):
                velocity[j] -= push * walls.facets[j, facet]
            if len(walls.cosines) == len(slack):
                cosines = walls.cosines[facet]
                continue
        elif step == to_ball:
            for j in range(len(normal)):
                normal[j] = walls.curvature[j] * position[j]
            _mirror(velocity, normal)
        else:
            _multiply(position, walls.axes, weights)
            _curved_normal(walls, curved, weights, normal)
            _mirror(velocity, normal)
        _multiply(velocity, walls.facets, speed)
        push = 0.0
    return False


@kernel
def billiard_chains(
    walls: Walls,
    positions: np.ndarray,
    velocities: np.ndarray,
    most_bounces: int,
    vectors: np.ndarray,
    by_facet: np.ndarray,
) -> None:
    """Moves each of `positions` (chains, d) along a path for each of `velocities` (paths, chains,
    d). A path that needs more than `most_bounces` is not taken.

    `vectors` (5, d) and `by_facet` (2, k) are room to work in.
    """
    for chain in range(len(positions)):
        for path in range(len(velocities)):
            for j in range(positions.shape[1]):
                vectors[0, j], vectors[1, j] = positions[chain, j], velocities[path, chain, j]
            if _follow(walls, vectors, by_facet, most_bounces):
                for j in range(positions.shape[1]):
                    positions[chain, j] = vectors[0, j]
