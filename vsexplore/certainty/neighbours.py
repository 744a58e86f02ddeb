"""Every close pair between two sets of rows, a bounded batch at a time.

The boxes round the leaves of k-d trees rule out most pairs, and a kernel looks at the rest.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from vsexplore._runtime import in_parallel

if TYPE_CHECKING:
    from vsexplore._kernels.leaves import Leaves

Receiver = Callable[[np.ndarray, np.ndarray, np.ndarray], None]

_LEAVES_PER_TASK = 48
_BLOCK_VALUES = 1 << 16
_LEEWAY = 1 + 1e-9  # the kernel sums squares in another order than `distances_between` does


def distances_between(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    """The distance from each `left[left_rows]` to its `right[right_rows]`, by subtraction."""
    squares = np.empty(len(left_rows))
    step = max(1, _BLOCK_VALUES // left.shape[1])
    with np.errstate(over="ignore"):
        for start in range(0, len(squares), step):
            block = slice(start, start + step)
            gaps = left.take(left_rows[block], axis=0)
            gaps -= right.take(right_rows[block], axis=0)
            np.square(gaps, out=gaps).sum(axis=1, out=squares[block])
    return np.sqrt(squares, out=squares)


def close_pairs(
    points: np.ndarray, cells: np.ndarray | None, left: np.ndarray, right: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Indices into `left` and `right` of the pairs that `visit_close_pairs` sees, in order."""
    rows, found = np.concatenate([left, right]), [[left[:0], right[:0]]]
    own, others = np.split(np.arange(len(rows)), [len(left)])
    cells = None if cells is None else cells[rows]
    visit_close_pairs(
        points[rows], cells, own, others, radius, lambda i, j, _: found.append([i, j])
    )
    first, second = np.hstack(found)
    order = np.lexsort((second, first))
    return first[order], second[order] - len(left)


def visit_close_pairs(
    points: np.ndarray,
    cells: np.ndarray | None,
    left: np.ndarray,
    right: np.ndarray,
    radius: float,
    receive: Receiver,
) -> None:
    """Call `receive(left rows, right rows, distances)` until every pair has been seen once.

    A pair shares a cell (numbered from 0) and is strictly closer than `radius`. Calls come from
    several threads, in no fixed order.
    """
    if len(left) > len(right):
        return visit_close_pairs(
            points, cells, right, left, radius, lambda b, a, d: receive(a, b, d)
        )
    if len(left) == 0:
        return None
    radius = float(radius)
    # On a further axis, cells lie two radii apart.
    axes = points if cells is None else np.column_stack([points, 2 * min(radius, 1e150) * cells])
    axes = np.ascontiguousarray(axes, dtype=np.float64)
    small, large = in_parallel(lambda rows: _grow(axes, rows), [left, right])

    def search(leaves: np.ndarray) -> None:
        for i, j in _near_rows(small, leaves, large, radius * radius * _LEEWAY):
            distance = distances_between(points, i, points, j)
            close = distance < radius
            if cells is not None:
                close &= cells[i] == cells[j]
            receive(i[close], j[close], distance[close])

    n_leaves = len(small.low)
    in_parallel(search, np.array_split(np.arange(n_leaves), -(-n_leaves // _LEAVES_PER_TASK)))
    return None


def _grow(points: np.ndarray, rows: np.ndarray) -> "Leaves":
    from vsexplore._kernels.leaves import LEAF, Leaves, fill_leaves, order_by_leaf

    rows, is_edge = rows.astype(np.int32), np.zeros(len(rows) + 1, dtype=bool)
    is_edge[[0, -1]] = True
    order_by_leaf(points, rows, is_edge)
    edges = np.flatnonzero(is_edge)
    shape = len(edges) - 1, points.shape[1]
    leaves = Leaves(rows, edges, np.empty((*shape, LEAF)), np.empty(shape), np.empty(shape))
    fill_leaves(points, leaves)
    return leaves


def _near_rows(
    left: "Leaves", owns: np.ndarray, right: "Leaves", limit: float
) -> Iterator[np.ndarray]:
    """Batches (2, pairs) of a row in the leaves `owns` and one of `right`, whose squared distance
    is at most `limit`."""
    from vsexplore._kernels.leaves import LEAF, near_rows

    low, high = left.low[owns].min(axis=0), left.high[owns].max(axis=0)
    with np.errstate(over="ignore"):
        gaps = np.maximum(right.low - high, low - right.high).clip(min=0)
        others = np.flatnonzero(np.einsum("ij,ij->i", gaps, gaps) <= limit)
    found, progress = np.empty((2, _BLOCK_VALUES), dtype=np.int32), np.zeros(2, dtype=np.intp)
    while progress[0] < len(owns) * len(others):
        near_rows(left, owns, right, others, limit, np.empty((2, LEAF)), found, progress)
        yield found[:, : progress[1]]
