"""The categories that a model saw in one column, and a table's spellings of them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.tables.spelling import loose, means_missing


@dataclass(frozen=True)
class Vocabulary:
    values: tuple[Any, ...]
    """In the model's own types and order. None or NaN is among them if it is a category."""
    takes_missing: bool = True
    """The model has a way of its own with missing values."""
    as_category: bool = False
    """The model needs the `category` dtype."""
    missing: Any = np.nan
    """What to give it for a missing value."""

    def knowing(self, values: Sequence[Any]) -> "Vocabulary":
        """With whatever is needed to spell these values."""
        return self

    def for_column(self, column: pd.Series) -> "Vocabulary":
        """Settles what a missing value is. A category such as "None" that the column lacks was
        read from a file as missing."""
        seen = [value for value in self.values if pd.isna(value)][:1]
        present = set(map(loose, column.dropna().unique()))
        words = [v for v in self.values if not pd.isna(v) and means_missing(v)]
        lost = [word for word in words if loose(word) not in present]
        if len(seen + lost) > 1 and column.isna().any():
            raise VsexploreError(
                f"The column {column.name!r} has missing values, which could stand for any of the "
                f"model's categories {listing(seen + lost)}. Read the file with vs.read_table, "
                "which keeps such words, or write them in."
            )
        return replace(self, takes_missing=True, missing=(seen + lost)[0]) if seen + lost else self

    def merged(self, other: "Vocabulary") -> "Vocabulary":
        """For a column that several parts of a model read, as the folds of a calibration do."""
        if type(other) is not Vocabulary:
            return self
        # A library that keeps categories as text takes numbers too, but not the other way round.
        first, second = sorted((self, other), key=lambda known: known._has_text)
        listed = set(map(str, first.values))
        return Vocabulary(
            (*first.values, *(value for value in second.values if str(value) not in listed)),
            first.takes_missing and second.takes_missing,
            first.as_category or second.as_category,
        )

    @property
    def _has_text(self) -> bool:
        return any(isinstance(value, str) for value in self.values)

    def spell(self, column: pd.Series) -> pd.Series:
        """The column as the model saw it at fitting."""
        codes, values = pd.factorize(column, use_na_sentinel=False)
        known = self.knowing(list(values))
        spelled = known._matches(list(values), column.name)
        if self.as_category:
            categories = pd.Index(list(self.values))
            places = categories.get_indexer(pd.Index(spelled, dtype=object))
            return pd.Series(pd.Categorical.from_codes(places[codes], categories), column.index)
        typed = pd.Series(spelled, dtype=object if known._has_text or None in spelled else None)
        return typed.take(codes).set_axis(column.index)

    def _matches(self, values: list[Any], name: Hashable) -> list[Any]:
        exact = {value: value for value in self.values if not pd.isna(value)}
        alike: dict[Hashable, list[Any]] = {}
        for value in exact:
            alike.setdefault(loose(value), []).append(value)

        def options(value: Any) -> list[Any]:
            if not pd.isna(value) and (value in exact or loose(value) in alike):
                # A number has lost its spelling: 1.1 may have been 1.10.
                text = value.strip() if isinstance(value, str) else None
                as_text = [each for each in alike[loose(value)] if each == text]
                return [exact[value]] if value in exact else as_text or alike[loose(value)]
            return [self.missing] if means_missing(value) and self.takes_missing else []

        found = [options(value) for value in values]
        if unknown := [value for value, each in zip(values, found, strict=True) if len(each) != 1]:
            raise VsexploreError(
                f"The column {name!r} holds unknown categories: {listing(unknown, 30)}. None of "
                f"them is just one of those that the model saw at fitting ({listing(exact, 30)}). "
                "Give them the values that production would, or drop those rows. If a file made "
                f"numbers of them, read it with text=[{name!r}]."
            )
        return [each[0] for each in found]
