"""Every close pair between two sets of rows, a bounded tile at a time.

Three sieves, each of which lets every true pair through: the bounding boxes of k-d tree leaves,
a matrix product with an allowance for its rounding, and the distance itself. The product keeps
the search fast in many dimensions, where boxes rule out little.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial import cKDTree

from vsexplore._runtime import in_parallel

Receiver = Callable[[np.ndarray, np.ndarray, np.ndarray], None]

_SMALL_SIDE_LEAF = 128
_LARGE_SIDE_LEAF = 96
_LEAVES_PER_TASK = 16
_TILE_COLUMNS = 2048
_BLOCK_VALUES = 1 << 16
_FARTHEST = 1e15  # in radii; its square, summed over columns, fits in float32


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
    frame = _Frame.around(points, cells, radius)
    small, large = in_parallel(
        lambda side: _Leaves.grow(frame, *side),
        [(left, _SMALL_SIDE_LEAF), (right, _LARGE_SIDE_LEAF)],
    )

    def search(leaves: np.ndarray) -> None:
        for i, j in _candidates(small, leaves, large):
            distance = distances_between(small.points, i, large.points, j)
            i, j = small.rows[i], large.rows[j]
            close = distance < radius
            if cells is not None:
                close &= cells[i] == cells[j]
            receive(i[close], j[close], distance[close])

    n_leaves = len(small.starts)
    in_parallel(search, np.array_split(np.arange(n_leaves), -(-n_leaves // _LEAVES_PER_TASK)))
    return None


@dataclass(frozen=True)
class _Frame:
    """Coordinates for the sieves: centred, in radii, with cells two radii apart on a new axis."""

    points: np.ndarray
    cells: np.ndarray | None
    centre: np.ndarray
    radius: float
    dtype: type[np.floating]

    @classmethod
    def around(cls, points: np.ndarray, cells: np.ndarray | None, radius: float) -> "_Frame":
        sample = np.arange(0, len(points), max(1, len(points) // 500))
        centre = np.quantile(points[sample], 0.5, axis=0, method="lower")
        precise = cls(points, cells, centre, radius, np.float64)
        coordinates = precise.coordinates(sample)
        typical = np.quantile(np.square(coordinates).sum(axis=1), 0.95)
        if typical * _rounding(np.float32, coordinates.shape[1]) > 0.05:
            return precise
        return cls(points, cells, centre, radius, np.float32)

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        coordinates = self.points.take(rows, axis=0)
        with np.errstate(over="ignore"):
            coordinates -= self.centre
            coordinates /= self.radius
        # Clipping only ever brings rows closer together, so it loses no pair.
        coordinates.clip(-_FARTHEST, _FARTHEST, out=coordinates)
        if self.cells is None:
            return coordinates
        return np.column_stack([coordinates, 2.0 * self.cells[rows]])


def _rounding(dtype: type[np.floating], dims: int) -> float:
    """Bounds the error of |a|² + |b|² - 2 a·b, as a share of |a|² + |b|²."""
    return 2 * (dims + 8) * float(np.finfo(dtype).eps)


@dataclass(frozen=True)
class _Leaves:
    """One set of rows, in the order of a k-d tree's leaves."""

    rows: np.ndarray  # (rows,) int32 positions in the table
    points: np.ndarray  # (rows, dims) as given
    lifted: np.ndarray  # (rows, axes + 2): coordinates, a lower bound on their square, and 1
    starts: np.ndarray  # (leaves,)
    sizes: np.ndarray  # (leaves,)
    low: np.ndarray  # (leaves, axes)
    high: np.ndarray  # (leaves, axes)

    @classmethod
    def grow(cls, frame: _Frame, rows: np.ndarray, leaf_size: int) -> "_Leaves":
        coordinates = frame.coordinates(rows)
        order, starts = _leaf_order(coordinates, leaf_size)
        coordinates = coordinates.take(order, axis=0)
        rows, axes = rows[order].astype(np.int32), coordinates.shape[1]

        lifted = np.ones((len(rows), axes + 2), dtype=frame.dtype)
        lifted[:, :axes] = coordinates
        squares = np.einsum("ij,ij->i", coordinates, coordinates)
        lifted[:, axes] = squares * (1 - _rounding(frame.dtype, axes))

        low = np.minimum.reduceat(coordinates, starts)
        high = np.maximum.reduceat(coordinates, starts)
        del coordinates
        # The coordinates were rounded, so the boxes are widened by more than that.
        low -= 1e-15 * np.abs(low)
        high += 1e-15 * np.abs(high)
        sizes = np.diff(starts, append=len(rows))
        return cls(rows, frame.points.take(rows, axis=0), lifted, starts, sizes, low, high)


def _leaf_order(coordinates: np.ndarray, leaf_size: int) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows that keeps near ones together, and where each leaf starts in it."""
    tree = cKDTree(coordinates, leafsize=leaf_size, balanced_tree=False)
    starts: list[int] = []
    nodes = [tree.tree]
    while nodes:
        node = nodes.pop()
        if node.lesser is None:
            # The tree cannot split rows whose coordinates coincide.
            starts.extend(range(node.start_idx, node.end_idx, leaf_size))
        else:
            nodes += (node.greater, node.lesser)
    return tree.indices, np.array(starts)


def _candidates(
    small: _Leaves, leaves: np.ndarray, large: _Leaves
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Indices into both sides, of the pairs of `leaves` that pass the boxes and the product."""
    reach = _within_reach(
        large.low, large.high, small.low[leaves].min(axis=0), small.high[leaves].max(axis=0)
    )
    low, high, starts, sizes = (
        a[reach] for a in (large.low, large.high, large.starts, large.sizes)
    )
    limit = 1 + _rounding(small.lifted.dtype.type, low.shape[1])
    for leaf in leaves:
        near = _within_reach(low, high, small.low[leaf], small.high[leaf])
        columns = _ranges(starts[near], sizes[near])
        first = small.starts[leaf]
        block = small.lifted[first : first + small.sizes[leaf]]
        query = torch.from_numpy(np.hstack([-2 * block[:, :-2], block[:, :-3:-1]]))
        for start in range(0, len(columns), _TILE_COLUMNS):
            tile = columns[start : start + _TILE_COLUMNS]
            squares = query @ torch.from_numpy(large.lifted.take(tile, axis=0)).T
            i, j = np.divmod(np.flatnonzero(squares.numpy() < limit), len(tile))
            if len(i):
                yield first + i, tile[j]


def _within_reach(
    lows: np.ndarray, highs: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """The boxes that come within one radius of the box from `low` to `high`."""
    gaps = np.maximum(lows - high, low - highs)
    np.maximum(gaps, 0, out=gaps)
    return np.flatnonzero(np.einsum("ij,ij->i", gaps, gaps) < 1 + 1e-9)


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges from each start, one after another."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
