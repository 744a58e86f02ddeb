"""Boundary pairs: a refused row and an accepted row strictly closer than a radius.

After Yan & Zhang, "Margin-distancing for safe model explanation", section 3. Here the pairs come
from a table's rows, and identical rows count once, represented by their first position.
"""

import math
import threading
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from vsexplore._checks import check_matrix, check_number
from vsexplore._rows import check_consistent
from vsexplore.certainty.neighbours import distances_between, visit_close_pairs
from vsexplore.core import Pairs
from vsexplore.errors import VsexploreError

MAX_PAIRS = 100_000_000
"""At 24 bytes a pair while they are sorted, 2.4 GB."""

_MAX_SAMPLE = 1_000_000


def boundary_pairs(
    X: ArrayLike, favourable_mask: ArrayLike, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Row positions, refused then accepted, of every pair strictly closer than `radius`.

    Distances are Euclidean, on `X` as it is. The nearest pair comes first. Identical rows count
    once, represented by their first position.

    >>> refused, accepted = boundary_pairs([[0.0], [0.2], [1.0]], [False, True, True], 0.5)
    >>> refused.tolist(), accepted.tolist()
    ([0], [1])
    """
    pairs = find_pairs(X, favourable_mask, radius)
    return pairs.refused, pairs.accepted


def find_pairs(
    points: ArrayLike,
    favourable: ArrayLike,
    radius: float,
    *,
    cells: ArrayLike | None = None,
    allowed: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    max_pairs: int = MAX_PAIRS,
) -> Pairs:
    """Every boundary pair of `points` (rows, dims), or an error if there are over `max_pairs`.

    `cells` (rows,) holds whole numbers on which the rows of a pair must agree. `allowed` takes
    row positions, refused then accepted, and says which pairs count.
    """
    radius = check_number("radius", radius, above=0)
    table = _Table.checked(points, favourable, cells)
    _refuse_by_estimate(table, radius, max_pairs)

    # NumPy sorts complex numbers in place, by the real part and then the imaginary one. The store
    # grows in place too, where joining a list of pieces would double the memory.
    store, n_rows, lock = array("d"), len(table.points), threading.Lock()

    def keep(refused: np.ndarray, accepted: np.ndarray, distance: np.ndarray) -> None:
        keys = distance + 1j * (refused * float(n_rows) + accepted)
        keys = keys if allowed is None else keys[allowed(refused, accepted)]
        with lock:
            if len(store) // 2 + len(keys) > max_pairs:
                raise _too_many(radius, max_pairs)
            store.frombytes(keys.tobytes())

    visit_close_pairs(table.points, table.cells, table.refused, table.accepted, radius, keep)
    keys = np.frombuffer(store, dtype=np.complex128)
    keys.sort()
    refused, accepted = np.empty((2, len(keys)), dtype=np.int32)
    np.divmod(keys.imag, n_rows, out=(refused, accepted), casting="unsafe")
    return Pairs(refused, accepted, keys.real)


def nearest_pair_distance(
    points: ArrayLike, favourable: ArrayLike, cells: ArrayLike | None = None
) -> float:
    """The distance that a radius must exceed to give a pair; infinite if none can."""
    table = _Table.checked(points, favourable, cells)
    if table.n_possible == 0:
        return math.inf
    # The best of a sample is a radius within which few pairs are left to look at.
    bound = float(table.sample_distances(min(table.n_possible, _MAX_SAMPLE // 4)).min())
    if bound == 0:
        return bound
    nearest = [bound]

    def keep(_refused: np.ndarray, _accepted: np.ndarray, distance: np.ndarray) -> None:
        nearest.append(float(distance.min(initial=bound)))

    visit_close_pairs(table.points, table.cells, table.refused, table.accepted, bound, keep)
    return min(nearest)


@dataclass(frozen=True)
class _Table:
    """The distinct rows that share a cell with a row of the other decision."""

    points: np.ndarray  # (rows, dims): the whole table
    cells: np.ndarray | None  # (rows,) numbered from 0
    refused: np.ndarray  # positions, ordered by cell
    accepted: np.ndarray  # positions, ordered by cell
    n_refused: np.ndarray  # (cells,)
    n_accepted: np.ndarray  # (cells,)

    @classmethod
    def checked(cls, points: ArrayLike, favourable: ArrayLike, cells: ArrayLike | None) -> "_Table":
        matrix = np.ascontiguousarray(check_matrix("X", points))
        mask = _check_mask(favourable, len(matrix))
        cell = np.unique(np.zeros(len(matrix)) if cells is None else cells, return_inverse=True)[1]
        keyed = matrix if cells is None else np.column_stack([matrix, cell])
        first = check_consistent(keyed, mask, range(len(mask)), "The rows at positions")

        sides = first[~mask[first]], first[mask[first]]
        counts = [np.bincount(cell[side], minlength=cell.max(initial=0) + 1) for side in sides]
        mixed = (counts[0] > 0) & (counts[1] > 0)
        refused, accepted = (side[mixed[cell[side]]] for side in sides)
        refused, accepted = (s[np.argsort(cell[s], kind="stable")] for s in (refused, accepted))
        n_refused, n_accepted = (count[mixed] for count in counts)
        return cls(
            matrix, None if cells is None else cell, refused, accepted, n_refused, n_accepted
        )

    @property
    def n_possible(self) -> int:
        """How many pairs an infinite radius would give."""
        return int(self.n_refused @ self.n_accepted)

    def sample_distances(self, size: int) -> np.ndarray:
        """Distances of independent, uniform draws from the possible pairs.

        The seed is fixed because the draws only save time: they change no result.
        """
        rng = np.random.default_rng(0)
        draws = rng.multinomial(size, self.n_refused * self.n_accepted / self.n_possible)

        def draw(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
            starts = np.cumsum(counts) - counts
            return rows[starts.repeat(draws) + rng.integers(counts.repeat(draws))]

        refused, accepted = draw(self.refused, self.n_refused), draw(self.accepted, self.n_accepted)
        return distances_between(self.points, refused, self.points, accepted)


def _refuse_by_estimate(table: _Table, radius: float, max_pairs: int) -> None:
    """Raise at once if a sample shows, by six standard errors, that there are too many pairs."""
    if table.n_possible <= max_pairs:
        return
    size = min(500 * table.n_possible // max_pairs, _MAX_SAMPLE)
    hits = np.count_nonzero(table.sample_distances(size) < radius)
    expected_at_limit = size * max_pairs / table.n_possible
    if hits > expected_at_limit + 6 * math.sqrt(expected_at_limit) + 12:
        estimate = float(f"{hits / size * table.n_possible:.2g}")
        raise _too_many(radius, max_pairs, f"about {estimate:,.0f}")


def _too_many(radius: float, max_pairs: int, count: str = "too many") -> VsexploreError:
    return VsexploreError(
        f"A radius of {radius:g} gives {count} boundary pairs, and the limit is {max_pairs:,}. "
        "Lower the radius, or use fewer rows."
    )


def _check_mask(favourable: ArrayLike, n_rows: int) -> np.ndarray:
    mask = np.asarray(favourable)
    if mask.shape != (n_rows,):
        raise VsexploreError(
            f"favourable_mask must hold one value for each of the {n_rows:,} rows, "
            f"but is shaped {mask.shape}."
        )
    if mask.dtype != bool:
        odd = [v for v in mask.tolist() if not isinstance(v, Real | np.bool_) or v not in (0, 1)]
        if odd:
            raise VsexploreError(
                f"favourable_mask must hold True or False, not {odd[0]!r}. "
                "Compare the decisions with the favourable label first."
            )
    return mask.astype(bool)
