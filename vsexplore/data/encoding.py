"""A feature space fitted to a table: rows to points, in which distance is Euclidean, and back."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError


@dataclass(frozen=True, kw_only=True)
class Numeric:
    """One coordinate for the amount, and one to flag each code that stands in place of one."""

    name: Hashable
    offset: float
    step: float
    unit: float
    """What the step would be by the scale alone."""
    codes: tuple[float, ...]
    """NaN if values are missing, then the special codes."""
    fill: float
    """The amount at which codes sit."""
    limits: tuple[float, float]
    whole: bool
    direction: int
    """1 or -1 if lies go only up or down; else 0."""

    @property
    def width(self) -> int:
        return 1 + len(self.codes)

    def flags(self, values: np.ndarray) -> np.ndarray:
        """(rows, codes) bool."""
        codes = np.array(self.codes)
        return (values[:, None] == codes) | (np.isnan(values)[:, None] & np.isnan(codes))

    def values(self, column: pd.Series) -> np.ndarray:
        return numbers_of(column)

    def column(self, values: np.ndarray) -> Any:
        return values

    def encode(self, values: np.ndarray) -> np.ndarray:
        flags = self.flags(values)
        amounts = np.where(flags.any(axis=1), self.fill, values)
        return np.column_stack([(amounts - self.offset) / self.step, flags])

    def decode(self, block: np.ndarray) -> np.ndarray:
        amounts = block[:, 0] * self.step + self.offset
        return np.select([*(block[:, 1:] > 0.5).T, True], [*self.codes, amounts])

    def obeys(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each change keeps to the direction and the limits. Codes have neither."""
        from_code, to_code = (self.flags(values).any(axis=1) for values in (start, end))
        in_range = (self.limits[0] <= end) & (end <= self.limits[1])
        onward = from_code | (self.direction * (end - start) >= 0)
        return (start == end) | to_code | (in_range & onward)

    def __str__(self) -> str:
        way = {1: ", upwards only", -1: ", downwards only", 0: ""}[self.direction]
        special = [f"{code:,.10g}" for code in self.codes if not np.isnan(code)]
        return (
            f"{self.step:,.6g} is one step{way}; {'whole numbers ' * self.whole}from "
            f"{self.limits[0]:,.7g} to {self.limits[1]:,.7g}"
            + f"; special codes {' and '.join(special)}"
            * bool(special)
        )


@dataclass(frozen=True)
class Categorical:
    """One coordinate a category, so that every change of category is as far as any other."""

    name: Hashable
    categories: pd.Series
    """One value of each, in the column's own dtype. Missing is a category like any other."""
    step: float
    unit: float = 1.0

    @property
    def width(self) -> int:
        return len(self.categories)

    def values(self, column: pd.Series) -> np.ndarray:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        place = {category_key(value): i for i, value in enumerate(self.categories)}
        return np.array([place[category_key(value)] for value in values], dtype=np.float64)[codes]

    def column(self, values: np.ndarray) -> Any:
        return self.categories.iloc[values.astype(np.intp)].reset_index(drop=True)

    def encode(self, values: np.ndarray) -> np.ndarray:
        return (values[:, None] == np.arange(self.width)) / (self.step * np.sqrt(2))

    def decode(self, block: np.ndarray) -> np.ndarray:
        return block.argmax(axis=1)

    def __str__(self) -> str:
        return f"{self.width} categories; a change is a distance of {1 / self.step:.3g}"


@dataclass(frozen=True)
class Ignored(Categorical):
    """A column that the model asks for but never reads. It has one value, and no coordinate."""

    original: Numeric | Categorical | None = None

    @property
    def width(self) -> int:
        return 0

    def values(self, column: pd.Series) -> np.ndarray:
        return np.zeros(len(column))

    def decode(self, block: np.ndarray) -> np.ndarray:
        return np.zeros(len(block))

    def __str__(self) -> str:
        return "ignored by the model"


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
    restricted: tuple[Hashable, ...] = ()
    """The columns with a stated direction or limits."""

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

    def values(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, features) float64: numbers as they are, and each category's position."""
        return np.column_stack([feature.values(rows[feature.name]) for feature in self.features])

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Values as points: (rows, dims) float64."""
        places, axes, offsets, steps = self.plain
        if len(places) == len(self.features):
            return np.subtract(values, offsets, order="C") / steps
        points = np.empty((len(values), self.dims))
        points[:, axes] = (values[:, places] - offsets) / steps
        for place in np.setdiff1d(np.arange(len(self.features)), places, assume_unique=True):
            feature = self.features[place]
            points[:, self.blocks[feature.name]] = feature.encode(values[:, place])
        return points

    @cached_property
    def plain(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The places, axes, offsets and steps of the amounts without codes, to treat together."""
        found = [
            (place, self.blocks[f.name].start, f.offset, f.step)
            for place, f in enumerate(self.features)
            if isinstance(f, Numeric) and not f.codes
        ]
        places, axes, offsets, steps = np.reshape(found, (-1, 4)).T
        return places.astype(np.intp), axes.astype(np.intp), offsets.copy(), steps.copy()

    def rows(self, values: np.ndarray) -> pd.DataFrame:
        columns = zip(self.features, values.T, strict=True)
        return pd.DataFrame({feature.name: feature.column(column) for feature, column in columns})

    def points(self, rows: pd.DataFrame) -> np.ndarray:
        return self.encode(self.values(rows))

    def decode(self, points: np.ndarray) -> pd.DataFrame:
        """Points as rows in original units."""
        values = [f.decode(points[:, self.blocks[f.name]]) for f in self.features]
        return self.rows(np.column_stack(values))

    @cached_property
    def prior(self) -> "Encoding":
        """The coordinates of applicants' priors. A step says how far one can lie, which has
        nothing to do with how much one expects the column to matter."""
        return replace(self, features=tuple(replace(f, step=f.unit) for f in self.features))

    @cached_property
    def stretch(self) -> np.ndarray:
        """(dims,): a point times this is the point in `prior`."""
        stretch = np.ones(self.dims)
        for feature in self.features:
            n_stepped = 1 if isinstance(feature, Numeric) else feature.width
            stretch[self.blocks[feature.name]][:n_stepped] = feature.step / feature.unit
        return stretch

    def ignoring(self, constants: pd.DataFrame) -> "Encoding":
        """Without coordinates for these columns, whose one row stands for any."""
        features = tuple(
            Ignored(f.name, constants[f.name], 1.0, original=f) if f.name in constants else f
            for f in self.features
        )
        immutable = tuple(name for name in self.immutable if name not in constants)
        return replace(self, features=features, immutable=immutable)

    @cached_property
    def visible(self) -> "Encoding":
        """Of all that a published row shows: the ignored columns too."""
        return replace(self, features=tuple(getattr(f, "original", f) for f in self.features))

    def obeys(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each change of values keeps to the directions and the limits."""
        obeys = np.ones(len(start), dtype=bool)
        for place, feature in enumerate(self.features):
            if isinstance(feature, Numeric) and feature.name in self.restricted:
                obeys &= feature.obeys(start[:, place], end[:, place])
        return obeys

    def free(self, points: np.ndarray) -> np.ndarray:
        """(rows, dims) bool: the coordinates along which each point can move smoothly."""
        free = np.zeros(points.shape, dtype=bool)
        for feature in self.features:
            if isinstance(feature, Numeric) and feature.name not in self.immutable:
                block = self.blocks[feature.name]
                free[:, block.start] = (points[:, block][:, 1:] < 0.5).all(axis=1)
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
            str(f.name): "immutable: nobody can misreport it"
            if f.name in self.immutable
            else str(f)
            for f in self.features
        }
