"""The leaves of k-d trees, which keep near rows together, and the close pairs between two trees."""

from typing import NamedTuple

import numpy as np

from vsexplore._kernels.decorators import kernel, routine

LEAF = 64
"""The most rows in a leaf."""
_SAMPLE = 16
_AXES_AT_ONCE = 4


class Leaves(NamedTuple):
    rows: np.ndarray  # (rows,) positions in the table, leaf after leaf
    edges: np.ndarray  # (leaves + 1,) where each leaf starts in `rows`
    points: np.ndarray  # (leaves, axes, LEAF), and NaN where a leaf has fewer rows
    low: np.ndarray  # (leaves, axes): a corner of the box round a leaf
    high: np.ndarray  # (leaves, axes): the opposite corner


@routine
def _widest_axis(points: np.ndarray, rows: np.ndarray) -> tuple[int, float]:
    """The axis along which a sample of the rows is most spread, and its mean there."""
    stride = max(1, len(rows) // _SAMPLE)
    count, widest, axis, middle = len(rows) // stride, -1.0, 0, 0.0
    for j in range(points.shape[1]):
        mean = spread = 0.0
        for i in range(count):
            mean += points[rows[i * stride], j]
        mean /= count
        for i in range(count):
            spread += abs(points[rows[i * stride], j] - mean)
        if spread > widest:
            widest, axis, middle = spread, j, mean
    return axis, middle


@routine
def _split(points: np.ndarray, rows: np.ndarray) -> int:
    """Moves the rows on the low side of a cut to the front, and says how many they are."""
    axis, middle = _widest_axis(points, rows)
    n_low = 0
    for i in range(len(rows)):  # every row is swapped, since a branch here would be mispredicted
        row = rows[i]
        rows[i], rows[n_low] = rows[n_low], row
        n_low += points[row, axis] < middle
    return n_low if 0 < n_low < len(rows) else len(rows) // 2


@kernel
def order_by_leaf(points: np.ndarray, order: np.ndarray, starts: np.ndarray) -> None:
    """Permutes `order`, and marks in `starts` (rows + 1,) where each leaf starts. Both ends of
    `starts` come marked."""
    first = 0
    while first < len(order):
        end = first + 1
        while not starts[end]:
            end += 1
        while end - first > LEAF:
            end = first + _split(points, order[first:end])
            starts[end] = True
        first = end


@kernel
def fill_leaves(points: np.ndarray, leaves: Leaves) -> None:
    """From the rows and edges, the points and the boxes."""
    for leaf in range(len(leaves.low)):
        rows = leaves.rows[leaves.edges[leaf] : leaves.edges[leaf + 1]]
        for j in range(points.shape[1]):
            least, most, values = np.inf, -np.inf, leaves.points[leaf, j]
            for i in range(len(rows)):
                values[i] = value = points[rows[i], j]
                least, most = min(least, value), max(most, value)
            for i in range(len(rows), LEAF):
                values[i] = np.nan
            leaves.low[leaf, j], leaves.high[leaf, j] = least, most


@routine
def _boxes_are_near(left: Leaves, own: int, right: Leaves, other: int, limit: float) -> bool:
    square = 0.0
    for j in range(left.low.shape[1]):
        gap = max(left.low[own, j] - right.high[other, j], right.low[other, j] - left.high[own, j])
        square += max(gap, 0.0) ** 2
    return square <= limit


@routine
def _squares_to_box(
    points: np.ndarray, low: np.ndarray, high: np.ndarray, squares: np.ndarray
) -> None:
    for i in range(LEAF):
        squares[i] = 0.0 * points[0, i]  # NaN where there is no row
    for j in range(len(low)):
        values, least, most = points[j], low[j], high[j]
        for i in range(LEAF):
            squares[i] += max(least - values[i], values[i] - most, 0.0) ** 2


@routine
def _any_is_near(point: np.ndarray, others: np.ndarray, limit: float, squares: np.ndarray) -> bool:
    """Leaves the squared distances in `squares`. With many axes, the first few rule most out."""
    for i in range(LEAF):
        squares[i] = 0.0
    for first in range(0, len(point), _AXES_AT_ONCE):
        for j in range(first, min(first + _AXES_AT_ONCE, len(point))):
            values, own = others[j], point[j]
            for i in range(LEAF):
                squares[i] += (values[i] - own) ** 2
        n_near = 0
        for i in range(LEAF):
            n_near += squares[i] <= limit
        if n_near == 0:
            return False
    return True


@kernel
def near_rows(
    left: Leaves,
    owns: np.ndarray,
    right: Leaves,
    others: np.ndarray,
    limit: float,
    squares: np.ndarray,
    found: np.ndarray,
    progress: np.ndarray,
) -> None:
    """Writes to `found` (2, many) the pairs of rows whose squared distance is at most `limit`,
    between the leaves `owns` and `others`, until it may run out of room.

    `progress` holds how many pairs of leaves are done, and how many pairs of rows this call found.
    `squares` (2, LEAF) is room to work in.
    """
    done, count, to_box, to_rows = progress[0], 0, squares[0], squares[1]
    while done < len(owns) * len(others) and count + LEAF * LEAF <= found.shape[1]:
        own, other = owns[done % len(owns)], others[done // len(owns)]
        done += 1
        if not _boxes_are_near(left, own, right, other, limit):
            continue
        points = left.points[own]
        _squares_to_box(points, right.low[other], right.high[other], to_box)
        for i in range(LEAF):
            if to_box[i] <= limit and _any_is_near(
                points[:, i], right.points[other], limit, to_rows
            ):
                for k in range(right.edges[other + 1] - right.edges[other]):
                    found[0, count] = left.rows[left.edges[own] + i]
                    found[1, count] = right.rows[right.edges[other] + k]
                    count += to_rows[k] <= limit
    progress[0], progress[1] = done, count
