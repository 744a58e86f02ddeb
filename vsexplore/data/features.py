"""The kinds of feature: how one column's values become coordinates, and back."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.data.amounts import among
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
    allowed: tuple[float, ...] = ()
    """The only amounts that exist, ascending, if they were stated."""
    has_stated_limits: bool = False
    special: Mapping[float, str] | None = None
    """The codes that were stated, whether or not a row has them, each with its name or ""."""

    @property
    def width(self) -> int:
        return 1 + len(self.codes)

    def amounts_in(self, values: np.ndarray) -> np.ndarray:
        """The values that are neither gaps nor codes."""
        return values[~among(values, self.codes)]

    def amounts_or_fill(self, values: np.ndarray) -> np.ndarray:
        """The same, or the fill alone if there are none."""
        amounts = self.amounts_in(values)
        return amounts if len(amounts) else np.array([self.fill])

    def values(self, column: pd.Series) -> np.ndarray:
        return numbers_of(column)

    def column(self, values: np.ndarray) -> Any:
        return values

    def encode(self, values: np.ndarray) -> np.ndarray:
        amounts = np.where(among(values, self.codes), self.fill, values)
        flags = [among(values, [code]) for code in self.codes]
        return np.vstack([(amounts - self.offset) / self.step, *flags]).T

    def decode(self, block: np.ndarray) -> np.ndarray:
        amounts = block[:, 0] * self.step + self.offset
        return np.select([*(block[:, 1:] > 0.5).T, True], [*self.codes, amounts])

    def obeys(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether each change keeps to the direction, the limits and the allowed amounts. Codes
        have none of these."""
        from_code, to_code = (among(values, self.codes) for values in (start, end))
        in_range = (self.limits[0] <= end) & (end <= self.limits[1])
        if self.allowed:
            in_range &= np.isin(end, self.allowed)
        onward = from_code | (self.direction * (end - start) >= 0)
        return (start == end) | to_code | (in_range & onward)

    def __str__(self) -> str:
        way = {1: ", upwards only", -1: ", downwards only", 0: ""}[self.direction]
        special = [
            f"{code:,.10g}" + (f" ({name})" if name else "")
            for code, name in (self.special or {}).items()
            if code in self.codes
        ]
        kind = f"one of {len(self.allowed)} amounts " if self.allowed else ""
        # The table's own limits are two people's amounts, so the report does not give them.
        limits = "within the table's range"
        if self.has_stated_limits or self.allowed:
            limits = f"from {self.limits[0]:,.7g} to {self.limits[1]:,.7g}"
        if self.whole and not kind:
            kind = "whole numbers "
        text = f"{self.step:,.6g} is one step{way}; {kind}{limits}"
        return f"{text}; special codes {' and '.join(special)}" if special else text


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


def differs(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return (start != end) & ~(np.isnan(start) & np.isnan(end))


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
