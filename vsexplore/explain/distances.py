"""Distances from a few rows to all rows, a cache-sized tile at a time.

The products run on the device; what comes back is small, and is NumPy.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch

from vsexplore._runtime import Outcome, in_parallel, single_threaded
from vsexplore.explain.base import WeightedRows

_TILE_VALUES = {"cpu": 1 << 17, "cuda": 1 << 24}
_TILES_PER_TASK = 8
_PIECE = 32


@dataclass(frozen=True)
class Assignment:
    """Each row's nearest and second nearest medoid, as indices into the medoids. All (rows,)."""

    first: np.ndarray
    to_first: np.ndarray
    second: np.ndarray
    to_second: np.ndarray


@dataclass(frozen=True)
class Reach:
    """Sparse distances from candidates to rows, ordered by candidate. All (entries,)."""

    candidate: np.ndarray
    row: np.ndarray
    distance: np.ndarray


class TiledDistances:
    """Weighted rows, laid out so that squared distances are one matrix product."""

    def __init__(self, rows: WeightedRows, dtype: torch.dtype, device: torch.device) -> None:
        self.points, self.weights = rows.points, np.asarray(rows.weights, dtype=np.float64)
        self.device = device
        self._scratch = threading.local()
        self._lifted = torch.ones((len(rows), self.points.shape[1] + 2), dtype=dtype, device=device)
        self._lifted[:, :-2] = torch.as_tensor(rows.points)
        self._lifted[:, -2] = torch.as_tensor(rows.squares)
        self.diameter = 2 * float(np.sqrt(rows.squares.max()))
        """No two rows are farther apart."""

    def __len__(self) -> int:
        return len(self.points)

    def _queries(self, rows: np.ndarray) -> torch.Tensor:
        """(rows, dims + 2), whose products with the lifted rows are squared distances."""
        lifted = self._take(self._lifted, rows)
        return torch.cat([-2 * lifted[:, :-2], lifted[:, -1:], lifted[:, -2:-1]], dim=1)

    def _take(self, tensor: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        return tensor.index_select(0, torch.as_tensor(rows, device=self.device))

    def _product(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        """`left @ right`, in memory that this thread reuses: fresh pages cost more than sums."""
        size = len(left) * right.shape[1]
        if len(getattr(self._scratch, "tensor", ())) < size:
            self._scratch.tensor = left.new_empty(size)
        return torch.mm(left, right, out=self._scratch.tensor[:size].view(len(left), -1))

    def _tile_rows(self, columns: int) -> int:
        return max(1, _TILE_VALUES[self.device.type] // columns)

    def assign(self, medoids: np.ndarray) -> Assignment:
        # Far-away fillers round the count up to whole SIMD strides, which halves the time, and
        # stand in for the second nearest of a lone medoid.
        queries = self._lifted.new_zeros((self._lifted.shape[1], (len(medoids) // 64 + 1) * 64))
        queries[-1] = 2 * self.diameter**2
        queries[:, : len(medoids)] = self._queries(medoids).T
        tile = self._tile_rows(queries.shape[1])

        tiles = _in_tasks(
            lambda rows: _two_least(self._product(self._lifted[rows], queries)), len(self), tile
        )
        first, to_first, second, to_second = map(np.concatenate, zip(*tiles, strict=True))
        to_first, to_second = (np.sqrt(s.clip(0, self.diameter**2)) for s in (to_first, to_second))
        # Rounding must not take a medoid out of its own cluster.
        strays = medoids[first[medoids] != np.arange(len(medoids))]
        second[strays] = first[strays]
        first[medoids], to_first[medoids] = np.arange(len(medoids)), 0
        return Assignment(first, to_first, second, to_second)

    def reach(self, candidates: np.ndarray, limits: np.ndarray) -> Reach:
        """The distance from each candidate to each row, where it is below that row's limit."""
        # With the limits taken off the squares, the entries wanted are the negative ones.
        shifted = self._lifted.T.clone(memory_format=torch.contiguous_format)
        shifted[-2] -= torch.as_tensor(limits, device=self.device).square()
        tile = max(8, self._tile_rows(len(self)))
        queries = self._queries(candidates)

        def below_limit(block: slice) -> tuple[np.ndarray, ...]:
            flat, excess = _negatives(self._product(queries[block], shifted))
            candidate = flat // len(self)
            row = flat - candidate * len(self)
            squares = np.maximum(excess + np.square(limits[row]), 0)
            return block.start + candidate, row, np.sqrt(squares)

        tiles = _in_tasks(below_limit, len(queries), tile)
        return Reach(*map(np.concatenate, zip(*tiles, strict=True)))

    def most_central(self, members: np.ndarray, sizes: np.ndarray, length: int) -> np.ndarray:
        """Of each cluster's first `length` rows, the one with the least distance to all its rows.

        `members` (rows,) lists the clusters one after another, and `sizes` says how long each is.
        """
        starts = np.cumsum(sizes) - sizes
        shortlists = members[starts[:, None] + np.minimum(np.arange(length), sizes[:, None] - 1)]
        queries = self._queries(shortlists.ravel()).view(len(sizes), length, -1)

        # Clusters are cut into pieces of one size, padded with weight 0, to form one batch.
        n_pieces = -(-sizes // _PIECE)
        first_pieces = np.cumsum(n_pieces) - n_pieces
        slots = np.arange(len(members)) + np.repeat(first_pieces * _PIECE - starts, sizes)
        rows = np.zeros((n_pieces.sum(), _PIECE), dtype=np.int64)
        weights = np.zeros(rows.shape)
        rows.ravel()[slots], weights.ravel()[slots] = members, self.weights[members]
        clusters = np.repeat(np.arange(len(sizes)), n_pieces)

        def costs(pieces: slice) -> np.ndarray:
            own = self._take(self._lifted, rows[pieces].ravel()).unflatten(0, (-1, _PIECE))
            squares = torch.bmm(self._take(queries, clusters[pieces]), own.mT)
            weight = torch.as_tensor(weights[pieces, None, :]).to(squares)
            return squares.clamp_(min=0).sqrt_().mul_(weight).sum(dim=2).cpu().numpy()

        tile = self._tile_rows(length * _PIECE)
        by_piece = _in_tasks(costs, len(rows), tile)
        best = np.add.reduceat(np.concatenate(by_piece), first_pieces).argmin(axis=1)
        return shortlists[np.arange(len(sizes)), best]


def _in_tasks(function: Callable[[slice], Outcome], size: int, tile: int) -> list[Outcome]:
    """Map over the tiles of a range, several to a task so that a task is worth a thread."""
    tiles = [slice(start, start + tile) for start in range(0, size, tile)]

    @single_threaded()
    def task(first: int) -> list[Outcome]:
        return [function(one) for one in tiles[first : first + _TILES_PER_TASK]]

    return list(chain.from_iterable(in_parallel(task, range(0, len(tiles), _TILES_PER_TASK))))


def _two_least(values: torch.Tensor) -> tuple[np.ndarray, ...]:
    """Each row's least value and its place, then the next. `values` is overwritten."""
    rows = np.arange(len(values))
    found: list[np.ndarray] = []
    for _ in range(2):
        if values.is_cpu:  # where NumPy is ten times as fast at this
            place = values.numpy().argmin(axis=1)
            found += place, values.numpy()[rows, place]
            values.numpy()[rows, place] = np.inf
        else:
            least, places = values.min(dim=1)
            found += places.cpu().numpy(), least.cpu().numpy()
            values.scatter_(1, places[:, None], torch.inf)
    return tuple(found)


def _negatives(values: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The flat places of the negative values, and those values."""
    if values.is_cpu:  # where NumPy is six times as fast at this
        places = np.flatnonzero(values.numpy() < 0)
        return places, values.numpy().take(places)
    on_device = (values.view(-1) < 0).nonzero()[:, 0]
    return on_device.cpu().numpy(), values.take(on_device).cpu().numpy()
