"""Sorting tens of millions of pairs in place: an index of them all would add half again."""

import numpy as np

from vsexplore._runtime import in_parallel

Columns = tuple[np.ndarray, ...]

_PIECE = 1 << 18


def sort_pairs(distance: np.ndarray, refused: np.ndarray, accepted: np.ndarray) -> None:
    """Order distinct pairs by distance, then refused row, then accepted row."""
    pieces: list[Columns] = [(distance, refused, accepted)]
    while pieces:
        pieces = [half for halves in in_parallel(_sort_or_split, pieces) for half in halves]


def _sort_or_split(columns: Columns) -> list[Columns]:
    """One step of quicksort. Returns the pieces that are still to be sorted."""
    if len(columns[0]) <= _PIECE:
        order = _order(columns)
        for column in columns:
            column[:] = column[order]
        return []
    split = _partition(columns)
    return [_select(columns, slice(split)), _select(columns, slice(split, None))]


def _select(columns: Columns, rows: slice | np.ndarray) -> Columns:
    return tuple(column[rows] for column in columns)


def _order(columns: Columns) -> np.ndarray:
    """As `np.lexsort`, which is many times slower and so is kept for the ties."""
    order = np.argsort(columns[0])
    equal = np.diff(columns[0][order]) == 0
    tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
    if len(tied):
        order[tied] = order[tied][np.lexsort(_select(columns, order[tied])[::-1])]
    return order


def _partition(columns: Columns) -> int:
    """Move the pairs that precede a middling one to the front, and count them."""
    size = len(columns[0])
    sample = _select(columns, slice(None, None, max(1, size // 255)))
    pivot = _select(sample, _order(sample)[len(sample[0]) // 2])

    def precede(start: int, stop: int = size) -> np.ndarray:
        distance, refused, accepted = _select(columns, slice(start, min(start + _PIECE, stop)))
        by_rows = (refused < pivot[1]) | ((refused == pivot[1]) & (accepted < pivot[2]))
        return (distance < pivot[0]) | ((distance == pivot[0]) & by_rows)

    split = sum(int(np.count_nonzero(precede(start))) for start in range(0, size, _PIECE))
    cursor, too_late = split, np.empty(0, dtype=np.intp)
    for start in range(0, split, _PIECE):
        too_early = start + np.flatnonzero(~precede(start, split))
        while len(too_late) < len(too_early):
            too_late = np.append(too_late, cursor + np.flatnonzero(precede(cursor)))
            cursor += _PIECE
        partners, too_late = np.split(too_late, [len(too_early)])
        for column in columns:
            column[too_early], column[partners] = column[partners], column[too_early]
    return split
