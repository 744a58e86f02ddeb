"""Handing a table to a model in the form that it had at fitting."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from vsexplore.adapters.base import Adapter, Column, Vocabulary, Walk, users_code
from vsexplore.adapters.wrapping.order import columns_behind, finest_scores, hides_names
from vsexplore.tables.frames import as_numbers, is_unnamed, require_columns


@dataclass(frozen=True)
class Signature:
    """All that it takes to turn rows into a model's input. It is worked out once for a table."""

    columns: tuple[Hashable, ...] | None
    """The table's columns in the model's order, where the model does not name them itself."""
    names: list[Hashable] | None
    used: list[Hashable] | None
    form: str
    """A `"frame"`, a `"numbered"` one, an `"array"`, or a torch module's `"numbers"`."""
    categories: Mapping[Hashable, Vocabulary | None] = field(default_factory=dict)
    unexplained: Sequence[Hashable] = ()
    """The columns of which the model cannot say how they were spelled at fitting."""

    @classmethod
    def of(
        cls, adapter: Adapter, rows: pd.DataFrame, columns: Sequence[Hashable] | None = None
    ) -> "Signature":
        if renamed := adapter.renamed_columns(rows, columns):
            return cls(renamed, None, None, "frame")._traced(adapter, rows)
        columns = columns_behind(adapter, rows) if columns is None else tuple(columns)
        facts = adapter.facts
        if facts.takes == "numbers":
            return cls(columns, None, None, "numbers")
        reads_names = facts.takes == "table" or hides_names(adapter)
        form = "frame" if facts.columns or (reads_names and not is_unnamed(rows)) else "array"
        found = cls(columns, facts.columns, facts.read, form)._traced(adapter, rows)
        # Where no step knows any names, the first may have been written for arrays.
        named = [x for step in adapter.paths[0] for x in (step, step.held) if x and x.facts.columns]
        may_need_array = form == "frame" and hides_names(adapter) and not named
        if may_need_array and finest_scores(adapter, found(rows.iloc[:2])) is None:
            return replace(found, form="array")
        # A class of the user's own may read columns by name, and record none.
        may_need_frame = found.form == "array" and not (adapter.is_stock or is_unnamed(rows))
        if may_need_frame and finest_scores(adapter, found(rows.iloc[:2])) is None:
            return replace(found, form="frame")
        return found

    def _traced(self, adapter: Adapter, rows: pd.DataFrame) -> "Signature":
        rows = self._arranged(rows)
        walk = Walk(rows)
        with users_code(adapter.facts.name, rows):
            for path in adapter.paths:
                walk.along(path, [Column(name, name) for name in rows])
            found = {name: x and x.for_column(rows[name]) for name, x in walk.found.items()}
        unexplained = [name for name in rows if name in walk.unexplained and name not in found]
        # A frame whose columns are only numbered keeps each column's dtype.
        is_typed = any(known and known.as_category for known in found.values())
        form = "numbered" if is_typed and self.form == "array" else self.form
        return replace(self, form=form, categories=found, unexplained=unexplained)

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        rows = self._spelled(rows)
        if self.form == "numbers":
            return as_numbers(rows, "A torch module")
        if self.form == "frame":
            return rows
        if self.form == "numbered":
            return rows.set_axis(range(rows.shape[1]), axis=1)
        # An array goes on as it came. A table's whole numbers may have been floats at fitting.
        dtypes = set(rows.dtypes)
        is_as_it_was = len(dtypes) == 1 and (is_unnamed(rows) or dtypes == {np.dtype(np.float32)})
        as_floats = not is_as_it_was and all(map(is_numeric_dtype, dtypes))
        return as_numbers(rows, "The model") if as_floats else rows.to_numpy(copy=True)

    def _arranged(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.columns is not None and not is_unnamed(rows):
            rows = rows[require_columns(rows, self.columns, "The model")]
            if self.names is None:
                rows = rows.set_axis(self.columns, axis=1)
        if self.names is None or self.used is None:
            return rows
        if list(rows.columns) == self.used == self.names:
            return rows
        if not (is_unnamed(rows) and rows.shape[1] == len(self.used)):
            rows = rows[require_columns(rows, self.used, "The model")]
        return rows.set_axis(self.used, axis=1).reindex(columns=self.names)

    def _spelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        # A copy, since a user's step or function may write to its input.
        rows = self._arranged(rows).copy()
        for name, known in self.categories.items():
            if known is not None:
                rows[name] = known.spell(rows[name])
        return rows
