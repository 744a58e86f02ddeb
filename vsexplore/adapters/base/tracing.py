"""Following a table's columns through a model, to the steps that read them as categories."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from vsexplore.adapters.base.door import users_code
from vsexplore.adapters.base.vocabulary import Vocabulary
from vsexplore.errors import VsexploreError


@dataclass(frozen=True)
class Column:
    """One input of a step."""

    name: Hashable | None = None
    source: Hashable | None = None
    """The model's input column that it still equals, if any."""
    imputed: tuple[Any, ...] = ()
    """The values that an imputer on the way replaces."""


@dataclass(frozen=True)
class Walk:
    """`rows` has the model's columns in the model's order. Steps are adapters."""

    rows: pd.DataFrame
    found: dict[Hashable, Vocabulary | None] = field(default_factory=dict)
    unexplained: set[Hashable] = field(default_factory=set)
    """The columns that reach a step which cannot say what it was fitted on."""

    def along(self, steps: list[Any], columns: list[Column]) -> list[Column]:
        """The last step's outputs. Empty once none of them is an input column."""
        for step in steps:
            if all(column.source is None for column in columns):
                return []
            if len(names := step.facts.columns or []) == len(columns):
                columns = [replace(c, name=name) for c, name in zip(columns, names, strict=True)]
            columns = step.trace(self, columns)
        return columns

    def note(self, columns: list[Column], categories: Mapping[int, Vocabulary | None]) -> None:
        for place, column in enumerate(columns):
            if place not in categories or column.source is None:
                continue
            known, earlier = categories[place], self.found.get(column.source)
            if known is not None:
                known = replace(known, values=(*known.values, *column.imputed))
                known = known if earlier is None else earlier.merged(known)
            self.found[column.source] = known or earlier

    def through_unknown(self, step: Any, columns: list[Column]) -> list[Column]:
        """Nothing is known of such a step, but for the columns that come out as they went in."""
        self.unexplained.update(column.source for column in columns)
        names = [column.name for column in columns]
        if step.held is not None and step.held.facts.columns == names:
            for path in step.held.paths:
                self.along(path, columns)
        given = self.frame(columns)
        given = given if None in names else given.set_axis(names, axis=1)
        by_name = dict(zip(given, columns, strict=True))
        try:
            with users_code(step.facts.name, given):
                return [
                    by_name[name] if name in given and _same(x, given[name]) else Column(name)
                    for name, x in step.run(given.copy(), "transform").items()
                ]
        except VsexploreError:  # it is a classifier, or it gives no table
            return []

    def frame(self, columns: list[Column]) -> pd.DataFrame:
        blank = pd.Series(0.5, self.rows.index)
        parts = [blank if c.source is None else self.rows[c.source] for c in columns]
        return pd.concat(parts, axis=1)


def _same(first: pd.Series, second: pd.Series) -> bool:
    first, second = (column.astype(object).reset_index(drop=True) for column in (first, second))
    return bool(((first == second) | (first.isna() & second.isna())).all())
