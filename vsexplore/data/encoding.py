"""A feature space fitted to a table: rows to points, in which distance is Euclidean, and back."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError


@dataclass(frozen=True)
class Numeric:
    """One coordinate, and a second that flags missing values if the column has any."""

    name: Hashable
    offset: float
    step: float
    fill: float | None
    """The value at which missing ones sit."""

    @property
    def width(self) -> int:
        return 1 if self.fill is None else 2

    def encode(self, column: pd.Series) -> np.ndarray:
        values = numbers_of(column)
        if self.fill is None:
            return ((values - self.offset) / self.step)[:, None]
        missing = np.isnan(values)
        filled = np.where(missing, self.fill, values)
        return np.column_stack([(filled - self.offset) / self.step, missing])

    def decode(self, block: np.ndarray) -> Any:
        values = block[:, 0] * self.step + self.offset
        return values if self.fill is None else np.where(block[:, 1] > 0.5, np.nan, values)

    def __str__(self) -> str:
        return f"{self.step:,.6g} is one step"


@dataclass(frozen=True)
class Categorical:
    """One coordinate a category, so that every change of category is as far as any other."""

    name: Hashable
    categories: pd.Series
    """One value of each, in the column's own dtype. Missing is a category like any other."""
    step: float

    @property
    def width(self) -> int:
        return len(self.categories)

    def encode(self, column: pd.Series) -> np.ndarray:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        place = {category_key(value): i for i, value in enumerate(self.categories)}
        places = np.array([place[category_key(value)] for value in values], dtype=np.intp)
        return np.eye(self.width)[places[codes]] / (self.step * np.sqrt(2))

    def decode(self, block: np.ndarray) -> Any:
        return self.categories.iloc[block.argmax(axis=1)].reset_index(drop=True)

    def __str__(self) -> str:
        return f"{self.width} categories; a change is a distance of {1 / self.step:.3g}"


def category_key(value: Any) -> Hashable:
    """Equal for every kind of missing value."""
    return None if pd.isna(value) else value


def numbers_of(column: pd.Series) -> np.ndarray:
    """A numeric column as float64, with NaN for missing values."""
    try:
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise VsexploreError(
            f"The column {column.name!r} must hold numbers ({error}). Correct that value."
        ) from error
    if np.isinf(values).any():
        raise VsexploreError(
            f"The column {column.name!r} is infinite in rows "
            f"{listing(column.index[np.isinf(values)])}. Cap those values, or leave them empty."
        )
    return values


@dataclass(frozen=True)
class Encoding:
    features: tuple[Numeric | Categorical, ...]
    immutable: tuple[Hashable, ...] = ()

    @property
    def columns(self) -> list[Hashable]:
        return [feature.name for feature in self.features]

    @property
    def dims(self) -> int:
        return sum(feature.width for feature in self.features)

    @cached_property
    def blocks(self) -> dict[Hashable, slice]:
        """Each column's coordinates."""
        ends = np.cumsum([feature.width for feature in self.features]).tolist()
        return {
            f.name: slice(end - f.width, end) for f, end in zip(self.features, ends, strict=True)
        }

    def points(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, dims) float64."""
        points = np.empty((len(rows), self.dims))
        for feature in self.features:
            points[:, self.blocks[feature.name]] = feature.encode(rows[feature.name])
        return points

    def decode(self, points: np.ndarray) -> pd.DataFrame:
        """Points as rows in original units."""
        return pd.DataFrame(
            {f.name: f.decode(points[:, self.blocks[f.name]]) for f in self.features}
        )

    def free(self, points: np.ndarray) -> np.ndarray:
        """(rows, dims) bool: the coordinates along which each point can move smoothly."""
        free = np.zeros(points.shape, dtype=bool)
        for feature in self.features:
            if isinstance(feature, Numeric) and feature.name not in self.immutable:
                start = self.blocks[feature.name].start
                free[:, start] = True if feature.fill is None else points[:, start + 1] < 0.5
        return free

    def cells(self, rows: pd.DataFrame) -> np.ndarray | None:
        """An id for each row, equal where rows agree on every immutable column."""
        if not self.immutable:
            return None
        cells = np.zeros(len(rows), dtype=np.int64)
        for name in self.immutable:
            codes, values = pd.factorize(rows[name], use_na_sentinel=False)
            cells = pd.factorize(cells * len(values) + codes)[0]
        return cells

    def describe(self) -> dict[str, str]:
        """Each column's part in distance, in words."""
        return {
            str(f.name): "immutable: a pair must agree on it"
            if f.name in self.immutable
            else str(f)
            for f in self.features
        }
