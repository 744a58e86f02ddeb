"""One pass over a model and its table. Each fact is worked out once, when it is first needed."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._rows import nearest_rows
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.wrapped import Wrapped, signature_of
from vsexplore.binding.decisions import Decisions, Listed, margins_of
from vsexplore.binding.giveaways import Giveaways
from vsexplore.binding.ignored import ignored_columns
from vsexplore.binding.respelling import with_one_spelling
from vsexplore.binding.schema import Schema, read_schema
from vsexplore.core import Examples, Model, ModelClass
from vsexplore.data.encoding import Encoding
from vsexplore.data.groups import group_names
from vsexplore.data.space import FeatureSpace, fit_space
from vsexplore.models.assumed import ClassChoice, Preference, assumed_class, keeps_origin
from vsexplore.tables.frames import as_frame, find_column, has_names, index_columns


@dataclass(frozen=True, eq=False, kw_only=True)
class Binder:
    """Its fields are as the user gave them."""

    given_model: Model
    X: pd.DataFrame
    space: FeatureSpace
    class_choice: ClassChoice | Preference
    groups: Any
    recorded: Hashable | None
    decision_words: dict[str, str]
    given_lists: dict[str, Any]
    """The rows of `published` and of `release`."""
    keep_ignored: bool = False
    """Columns that the model never reads keep their coordinates."""

    @cached_property
    def schema(self) -> Schema:
        lists = [as_frame(x, name) for name, x in self.given_lists.items() if has_names(x)]
        identifiers = [
            name
            for name in self.space.identifiers
            if find_column(self.X, name) is not None  # or else it may be a list's own
            or all(find_column(x.assign(**index_columns(x)), name) is None for x in lists)
        ]
        space, groups = (
            replace(self.space, identifiers=identifiers),
            group_names(self.groups, self.X),
        )
        decisions = [] if self.recorded is None else [self.recorded]
        return read_schema(self.given_model, self.X, space, groups, decisions)

    @cached_property
    def model(self) -> Model:
        model = self.schema.model
        return model.settled(self.X[self.schema.features]) if isinstance(model, Wrapped) else model

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The whole table, with one spelling of each category."""
        categories = signature_of(self.model, self.X[self.schema.features]).categories
        return with_one_spelling(self.X, categories)

    @cached_property
    def rows(self) -> pd.DataFrame:
        return self.frame[self.schema.features]

    @cached_property
    def margins(self) -> np.ndarray:
        rows = self.frame if isinstance(self.model, Scores) else self.rows
        return margins_of(self.model, rows, "the table")

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions.of(self.model, self.schema.features, self.decision_words)

    @cached_property
    def lists(self) -> dict[str, Listed]:
        table = self.frame.drop(columns=self.schema.having("decision"))
        shown = self._encoded().published
        return {
            name: self.decisions.read(rows, name, self.model, table, self.margins, shown)
            for name, rows in self.given_lists.items()
        }

    @cached_property
    def encoding(self) -> Encoding:
        return self._encoded([listed.rows for listed in self.lists.values()])

    def _encoded(self, others: Sequence[pd.DataFrame] = ()) -> Encoding:
        encoding = self._fitted(others) if any(map(len, others)) else self._of_the_table
        return encoding.ignoring(self.rows[self._ignored].iloc[:1]) if self._ignored else encoding

    def _fitted(self, others: Sequence[pd.DataFrame]) -> Encoding:
        schema, centre = self.schema, not keeps_origin(self.model, self.class_choice)
        return fit_space(schema.space, self.frame, schema.features, others=others, centre=centre)

    @cached_property
    def _of_the_table(self) -> Encoding:
        return self._fitted(())

    @cached_property
    def _ignored(self) -> list[Hashable]:
        # Scores only hint at which columns play no part, so a declaration goes before them.
        is_declared = isinstance(self.model, Scores) and self.space.features is not None
        ignored = []
        if not (is_declared or self.keep_ignored):
            ignored = ignored_columns(self.model, self.frame, self._of_the_table)
        return list(dict.fromkeys([*ignored, *self.schema.only_in_formulas]))

    @cached_property
    def table(self) -> Examples:
        return Examples(self.rows, self.encoding.points(self.rows), self.margins)

    @cached_property
    def examples(self) -> dict[str, Examples]:
        """Of each list. An edited row has no exported score, so it takes the margin of the nearest
        row that was decided alike."""
        found = {}
        for name, listed in self.lists.items():
            points, margins = self.encoding.points(listed.rows), listed.margins.copy()
            for side in (True, False):
                unknown = np.isinf(margins) & ((margins >= 0) == side)
                if unknown.any() and len(alike := self.table[self.table.favourable == side]):
                    margins[unknown] = alike.margins[nearest_rows(points[unknown], alike.points)]
            found[name] = Examples(listed.rows, points, margins)
        return found

    @cached_property
    def giveaways(self) -> Giveaways:
        others = self.X.drop(columns=self.encoding.published).assign(**index_columns(self.X))
        return Giveaways(self.table, others, self.space.identifiers, self.encoding.labels.values())

    @cached_property
    def assumed(self) -> tuple[ModelClass, str]:
        """The class of models that applicants assume, and why."""
        in_prior = replace(self.table, points=self.table.points * self.encoding.stretch)
        return assumed_class(self.model, in_prior, self.encoding.prior, self.class_choice)
