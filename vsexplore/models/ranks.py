"""Points as trees see them: only the order of a column's values matters."""

from dataclasses import dataclass

import numpy as np

from vsexplore.data.encoding import Encoding, Numeric

_BETWEEN_CODES = 3.0


@dataclass(frozen=True, eq=False)
class _Amounts:
    block: slice
    values: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, block: slice, points: np.ndarray) -> "_Amounts":
        amounts = points[_flag(points[:, block]) == 0, block.start]
        values, counts = np.unique(amounts if len(amounts) else [0.0], return_counts=True)
        return cls(block, values, (counts.cumsum() - counts / 2) / counts.sum())

    def __call__(self, points: np.ndarray) -> np.ndarray:
        flag = _flag(points[:, self.block])
        shares = np.interp(points[:, self.block.start], self.values, self.shares)
        return np.where(flag > 0, _BETWEEN_CODES * flag, shares)


@dataclass(frozen=True, eq=False)
class _Categories:
    block: slice

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return _BETWEEN_CODES * points[:, self.block].argmax(axis=1)


def _flag(block: np.ndarray) -> np.ndarray:
    """0 for an amount; else the number of its code, from 1."""
    flag = np.zeros(len(block))
    for number in range(1, block.shape[1]):
        flag += number * (block[:, number] > 0.5)
    return flag


@dataclass(frozen=True, eq=False)
class Ranks:
    """An amount becomes its mid-rank share of the table's column, interpolated between the
    table's values. A category, a missing value or a special code has no place in that order, and
    becomes a number that is more than 1 from every other.
    """

    names: tuple[str, ...]
    columns: tuple[_Amounts | _Categories, ...]

    @classmethod
    def of(cls, encoding: Encoding, points: np.ndarray) -> "Ranks":
        features = [feature for feature in encoding.features if feature.width]
        columns = [
            _Amounts.of(encoding.blocks[f.name], points)
            if isinstance(f, Numeric)
            else _Categories(encoding.blocks[f.name])
            for f in features
        ]
        return cls(tuple(encoding.label(feature.name) for feature in features), tuple(columns))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(n, dims) to (n, columns)."""
        by_column = np.asfortranarray(points)
        return np.column_stack([column(by_column) for column in self.columns])
