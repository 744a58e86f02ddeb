"""The step that goes furthest along a direction, within a ball, a box and a grid.

Without the grid, the best step is the direction scaled and clipped to the box, so only the scale
is sought. With it this is a knapsack. Rounding each coordinate solves its Lagrangian, and the gap
is closed by trying each coarse coordinate one unit higher and lower.
"""

import numpy as np

from vsexplore._kernels.decorators import kernel, routine

_SLOPE, _TO_LIMIT, _UNIT, _PER_UNIT, _STEP, _TRIAL = range(6)
_COARSE = 0.08  # of the ball's radius


@routine
def _scale(task: np.ndarray, scale: float, held: int, smooth_only: bool, step: np.ndarray) -> float:
    """Set the coordinates that are not held, and return the step's squared length."""
    squared = 0.0
    for axis in range(len(step)):
        slope, to_limit, unit = task[_SLOPE, axis], task[_TO_LIMIT, axis], task[_UNIT, axis]
        if axis != held and not (smooth_only and unit > 0):
            size = min(scale * slope, to_limit)
            step[axis] = np.floor(size * task[_PER_UNIT, axis] + 0.5) * unit if unit > 0 else size
        squared += step[axis] ** 2
    return squared


@routine
def _stretch(
    task: np.ndarray, radius: float, held: int, smooth_only: bool, step: np.ndarray
) -> float:
    """Scale the step as far as fits, and return the first scale that does not."""
    low, high = 0.0, radius
    while _scale(task, high, held, smooth_only, step) <= radius**2 and high < 1e4 * radius:
        low, high = high, 4 * high
    for _ in range(14):
        middle = (low + high) / 2
        if _scale(task, middle, held, smooth_only, step) <= radius**2:
            low = middle
        else:
            high = middle
    _scale(task, low, held, smooth_only, step)
    return high


@routine
def _fill_units(task: np.ndarray, radius: float, held: int, step: np.ndarray) -> None:
    """Add the whole units that still fit, the best value first."""
    spare, best = radius**2, 0
    for axis in range(len(step)):
        spare -= step[axis] ** 2
    while best >= 0:
        best, best_value = -1, 0.0
        for axis in range(len(step)):
            unit = task[_UNIT, axis]
            cost = (2 * step[axis] + unit) * unit
            fits = 0 < cost <= spare and step[axis] + unit / 2 < task[_TO_LIMIT, axis]
            if fits and axis != held and task[_SLOPE, axis] * unit > best_value * cost:
                best, best_value = axis, task[_SLOPE, axis] * unit / cost
        if best >= 0:
            spare -= (2 * step[best] + task[_UNIT, best]) * task[_UNIT, best]
            step[best] += task[_UNIT, best]


@routine
def _solve(
    task: np.ndarray, radius: float, held: int, round_up: bool, is_mixed: bool, step: np.ndarray
) -> float:
    """Fill `step` but for the coordinate `held`, and return how far it goes.

    With `round_up`, the next unit is taken too, and the smooth coordinates shrink to allow it.
    """
    too_far = _stretch(task, radius, held, False, step)
    if round_up:
        _scale(task, too_far, held, False, step)
        if _scale(task, 0.0, held, True, step) > radius**2:
            return -1.0
    if is_mixed:
        _stretch(task, radius, held, True, step)
    _fill_units(task, radius, held, step)
    gain = 0.0
    for axis in range(len(step)):
        gain += step[axis] * task[_SLOPE, axis]
    return gain


@routine
def _search(task: np.ndarray, radius: float, step: np.ndarray, trial: np.ndarray) -> None:
    n_whole, best = 0, 0.0
    for axis in range(len(step)):
        n_whole += task[_UNIT, axis] > 0
        step[axis] = 0.0
    is_mixed = 0 < n_whole < len(step)
    for attempt in range(-1, 2 * len(step)):  # nothing held; then each one unit up, and down
        held, size = attempt // 2, 0.0
        if held >= 0:
            unit = task[_UNIT, held]
            size = step[held] + (-unit if attempt % 2 else unit)
            in_box = -unit / 2 < size < task[_TO_LIMIT, held] + unit / 2
            if not (unit > _COARSE * radius and size <= radius and in_box):
                continue
        for rounding in range(1 + is_mixed):
            trial[held] = size
            gain = _solve(task, radius, held, rounding == 1, is_mixed, trial)
            if gain > best:
                best = gain
                for axis in range(len(step)):
                    step[axis] = trial[axis]


@kernel
def _furthest(
    slopes: np.ndarray,
    to_limit: np.ndarray,
    units: np.ndarray,
    radii: np.ndarray,
    steps: np.ndarray,
    task: np.ndarray,
    axes: np.ndarray,
) -> None:
    """`task` (6, dims) and `axes` (dims,) are room for the coordinates that can move at all."""
    for row in range(len(steps)):
        count = 0
        for axis in range(len(units)):
            if slopes[row, axis] > 0 and units[axis] <= radii[row]:
                task[_SLOPE, count], task[_TO_LIMIT, count] = slopes[row, axis], to_limit[row, axis]
                task[_UNIT, count], task[_PER_UNIT, count] = units[axis], 1 / units[axis]
                axes[count] = axis
                count += 1
        if count:
            _search(task, radii[row], task[_STEP][:count], task[_TRIAL][:count])
        for place in range(count):
            steps[row, axes[place]] = task[_STEP, place]


def furthest_steps(
    slopes: np.ndarray, to_limit: np.ndarray, units: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """The `step` in `[0, to_limit]`, no longer than its radius, with the largest `slopes @ step`.

    Args:
        slopes, to_limit: (rows, dims), not negative. `to_limit` is a whole number of units.
        units: (dims,), of which each coordinate is a multiple; 0 for none.
    """
    slopes = slopes * (to_limit > 0)
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True).clip(min=1e-300)
    steps, room = np.zeros(slopes.shape), (np.empty((6, len(units))), np.empty(len(units), np.intp))
    task = (np.ascontiguousarray(x, np.float64) for x in (slopes, to_limit, units, radii))
    _furthest(*task, steps, *room)
    return steps
