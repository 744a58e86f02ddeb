"""Distances from a few rows to all rows, a cache-sized tile at a time.

The products run on the device; what comes back is small, and is NumPy.
"""

from dataclasses import dataclass

import numpy as np
import torch

from vsexplore._runtime import in_parallel, single_threaded

_TILE_VALUES = {"cpu": 1 << 17, "cuda": 1 << 24}
_TILES_PER_TASK = 16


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


class Cloud:
    """Weighted rows, laid out so that squared distances are one matrix product."""

    def __init__(
        self, points: np.ndarray, weights: np.ndarray, dtype: torch.dtype, device: torch.device
    ) -> None:
        self.points, self.weights = points, np.asarray(weights, dtype=np.float64)
        self.device = device
        self.squares = np.einsum("ij,ij->i", points, points)
        self._lifted = torch.ones((len(points), points.shape[1] + 2), dtype=dtype, device=device)
        self._lifted[:, :-2] = torch.as_tensor(points)
        self._lifted[:, -2] = torch.as_tensor(self.squares)
        self.diameter = 2 * float(np.sqrt(self.squares.max()))
        """No two rows are farther apart."""

    def __len__(self) -> int:
        return len(self.points)

    def _queries(self, rows: np.ndarray) -> torch.Tensor:
        """(rows, dims + 2), whose products with the lifted rows are squared distances."""
        lifted = self._lifted[torch.as_tensor(rows, device=self.device)]
        return torch.cat([-2 * lifted[:, :-2], lifted[:, -1:], lifted[:, -2:-1]], dim=1)

    def _tile_rows(self, columns: int) -> int:
        return max(1, _TILE_VALUES[self.device.type] // columns)

    def assign(self, medoids: np.ndarray) -> Assignment:
        # Far-away fillers round the count up to whole SIMD strides, which halves the time, and
        # stand in for the second nearest of a lone medoid.
        queries = self._lifted.new_zeros((self._lifted.shape[1], (len(medoids) // 64 + 1) * 64))
        queries[-1] = 2 * self.diameter**2
        queries[:, : len(medoids)] = self._queries(medoids).T
        tile = self._tile_rows(queries.shape[1])

        @single_threaded()
        def task(block: torch.Tensor) -> list[tuple[np.ndarray, ...]]:
            scratch = block.new_empty((min(tile, len(block)), queries.shape[1]))
            return [
                _two_least(torch.mm(rows, queries, out=scratch[: len(rows)]))
                for rows in block.split(tile)
            ]

        tasks = in_parallel(task, self._lifted.split(tile * _TILES_PER_TASK))
        tiles = [found for task in tasks for found in task]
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

        @single_threaded()
        def task(start: int) -> list[tuple[np.ndarray, ...]]:
            scratch = shifted.new_empty((tile, len(self)))
            found = []
            for first in range(start, min(start + tile * _TILES_PER_TASK, len(queries)), tile):
                block = queries[first : first + tile]
                flat, excess = _negatives(torch.mm(block, shifted, out=scratch[: len(block)]))
                candidate = flat // len(self)
                row = flat - candidate * len(self)
                squares = excess + np.square(limits[row])
                found.append((first + candidate, row, np.sqrt(squares.clip(min=0))))
            return found

        tasks = in_parallel(task, range(0, len(queries), tile * _TILES_PER_TASK))
        tiles = [found for task in tasks for found in task]
        return Reach(*map(np.concatenate, zip(*tiles, strict=True)))

    @single_threaded()
    def most_central(self, shortlists: list[np.ndarray], clusters: list[np.ndarray]) -> np.ndarray:
        """Of each shortlist, the row with the least weighted distance to its cluster."""
        queries = self._queries(np.concatenate(shortlists)).split([len(s) for s in shortlists])
        members, sizes = np.concatenate(clusters), [len(cluster) for cluster in clusters]
        lifted = self._lifted[torch.as_tensor(members, device=self.device)]
        weights = torch.as_tensor(self.weights[members]).to(lifted)
        best = [
            (torch.mm(query, rows.T).clamp_(min=0).sqrt_() @ weight).argmin()
            for query, rows, weight in zip(
                queries, lifted.split(sizes), weights.split(sizes), strict=True
            )
        ]
        return np.array([s[i] for s, i in zip(shortlists, torch.stack(best).tolist(), strict=True)])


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
