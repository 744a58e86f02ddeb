"""A model bound to its table: features, decisions, groups and the class that applicants assume."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._rows import positions_among
from vsexplore.adapters.base import margins_from
from vsexplore.adapters.linear import LinearModel
from vsexplore.adapters.scores import Scores
from vsexplore.binding.binder import encode_table, score_table, without_lists_identifiers
from vsexplore.binding.checks import model_remarks, table_remarks
from vsexplore.binding.decisions import Decisions, check_words
from vsexplore.core import Examples, Model, ModelClass
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.data.groups import group_table
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError
from vsexplore.models.assumed import ClassChoice, Preference
from vsexplore.models.forms import is_linear, log_odds
from vsexplore.tables.frames import as_frame, in_dtype


@dataclass(frozen=True, eq=False, kw_only=True)
class Population:
    model: Model
    decisions: Decisions
    encoding: Encoding
    table: Examples
    groups: pd.DataFrame | None
    identifiers: pd.DataFrame
    published: Examples
    """Rows published before, which count in every release."""
    proposed: Examples
    """The rows of an audit."""
    model_class: ModelClass
    class_reason: str
    checked_against: Hashable | None
    """The column of production's recorded decisions, which ours all equal."""
    notes: tuple[str, ...]
    doubts: tuple[str, ...]
    """The notes that could hide a leak, and so rule out `safe`."""

    @property
    def can_be_asked(self) -> bool:
        return not isinstance(self.model, Scores)

    @cached_property
    def cells(self) -> np.ndarray | None:
        """Equal for the table's rows that agree on every immutable column."""
        return self.encoding.cells(self.table.rows)

    @cached_property
    def is_linear(self) -> bool:
        """Whether the real model is linear, whatever applicants assume."""
        model, rows = self.model, self.table.rows
        return isinstance(model, LinearModel) or is_linear(model, rows, self.encoding.prior)

    def typed_rows(self, values: np.ndarray, encoding: Encoding) -> pd.DataFrame:
        dtypes = self.table.rows.dtypes
        if (dtypes == np.float64).all() and all(isinstance(f, Numeric) for f in encoding.features):
            return pd.DataFrame(values.copy(), columns=self.table.rows.columns, copy=False)
        columns = zip(encoding.features, values.T, dtypes, strict=True)
        return pd.DataFrame(
            {
                f.name: in_dtype(own, dtype) if isinstance(f, Numeric) else f.column(own)
                for f, own, dtype in columns
            }
        )

    def margins_at(self, values: np.ndarray) -> np.ndarray:
        """The margins of invented profiles. One that breaks `valid` needs no score."""
        if not (self.can_be_asked and len(values)):
            return np.zeros(len(values))
        margins = margins_from(self.model, self.typed_rows(values, self.encoding))
        if len(unscored := values[np.isnan(margins)]):
            self._refuse_lies(unscored[self.encoding.is_valid(unscored)])
        return np.nan_to_num(margins, nan=-1e-300, posinf=1e300, neginf=-1e300)

    def log_odds_at(self, values: np.ndarray) -> np.ndarray:
        """A linear model's scores before any link, which may rise with its margins or fall."""
        if isinstance(self.model, LinearModel):
            return self.margins_at(values)
        return log_odds(self.model, self.typed_rows(values, self.encoding))

    def _refuse_lies(self, unscored: np.ndarray) -> None:
        """Refuses lies that have no score. To call them refused would lose wins with the release,
        and to call them accepted would add wins without it. Either could hide a leak."""
        if len(unscored):
            profile = self.encoding.rows(unscored[:1]).to_dict("records")
            raise VsexploreError(
                f"The model has no score (NaN) for some lies, such as {listing(profile)}, so "
                "nobody can say whether they work. Make it decide those as production does. If "
                "applicants cannot submit them, rule them out with immutable, limits or valid."
            )

    def accepts(self, values: np.ndarray) -> np.ndarray:
        return self.margins_at(values) >= 0

    def as_published(self, rows: pd.DataFrame, favourable: np.ndarray) -> pd.DataFrame:
        """The rows' published columns, and their decisions."""
        return self.decisions.stated(rows[self.encoding.published], favourable)

    def n_misstated(self, listed: Examples) -> int:
        """How many of these rows state a decision that the model does not make. Exported scores
        know only the table's rows."""
        if len(listed) == 0:
            return 0
        if self.can_be_asked:
            made = margins_from(self.model, listed.rows) >= 0
        else:
            rows = positions_among(listed.points, self.table.points)
            made = np.where(rows < 0, listed.favourable, self.table.favourable[rows])
        return int((made != listed.favourable).sum())


def bind(
    model: Any,
    X: Any,
    space: FeatureSpace,
    model_class: ClassChoice | Preference = None,
    *,
    decision_words: Any = None,
    groups: Any = None,
    published: Any = None,
    release: Any = None,
    recorded: Hashable | None = None,
    keep_ignored: bool = False,
) -> Population:
    """The model bound to its table, once both have passed every check."""
    if not isinstance(model, Model):
        raise VsexploreError(
            f"A {type(model).__name__} does not say which decision applicants want. "
            "Wrap it first: vs.wrap(model, favourable=...)."
        )
    if not isinstance(recorded, str | int | None):
        raise VsexploreError(
            f"decisions must name a column of the table, not be a {type(recorded).__name__}."
        )
    X, words = as_frame(X), check_words(decision_words)
    if len(X) == 0:
        raise VsexploreError("X has no rows. Pass the whole table of applicants.")
    lists = {"published": published, "release": release}
    tables_space = without_lists_identifiers(space, X, lists)
    scored = score_table(model, X, tables_space, groups, recorded, words)
    remarks = list(model_remarks(scored, output_is_stated=getattr(model, "output", "") != "auto"))
    encoded = encode_table(scored, lists, model_class, keep_ignored)
    remarks += table_remarks(scored, encoded, space.identifiers)
    return Population(
        model=scored.model,
        decisions=scored.decisions,
        encoding=encoded.encoding,
        table=encoded.table,
        groups=group_table(groups, X),
        identifiers=X[scored.schema.having("identifier")],
        published=encoded.examples["published"],
        proposed=encoded.examples["release"],
        model_class=encoded.model_class,
        class_reason=encoded.class_reason,
        checked_against=scored.recorded,
        notes=tuple(remark.message for remark in remarks),
        doubts=tuple(remark.message for remark in remarks if remark.is_doubt),
    )
