"""A model bound to its table: features, decisions, groups and the class that applicants assume."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._rows import check_consistent, nearest_rows
from vsexplore.binding.decisions import Decisions, margins_of
from vsexplore.binding.giveaways import giveaway_doubts
from vsexplore.binding.ignored import ignored_columns
from vsexplore.binding.production import (
    check_recorded,
    check_repeatable,
    order_notes,
    split_recorded,
    with_one_spelling,
)
from vsexplore.binding.schema import bind_columns, with_model_categories
from vsexplore.core import Examples, Model, ModelClass
from vsexplore.data.codes import undeclared_codes
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.data.groups import group_names, group_table
from vsexplore.data.space import FeatureSpace, fit_space
from vsexplore.errors import VsexploreError
from vsexplore.models.assumed import ClassChoice, Preference, assumed_class, keeps_origin
from vsexplore.models.classes import ForestClass
from vsexplore.models.forms import is_linear
from vsexplore.models.linear import LinearModel
from vsexplore.models.scores import Scores
from vsexplore.models.wrapped import Wrapped
from vsexplore.tables.frames import as_frame

_COORDINATES_AT_ONCE = 1 << 19


@dataclass(frozen=True, eq=False, kw_only=True)
class Population:
    model: Model
    decisions: Decisions
    encoding: Encoding
    table: Examples
    cells: np.ndarray | None
    """Equal for the table's rows that agree on every immutable column."""
    groups: pd.DataFrame | None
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

    _lock: Lock = field(default_factory=Lock)

    @property
    def can_be_asked(self) -> bool:
        return not isinstance(self.model, Scores)

    @cached_property
    def is_linear(self) -> bool:
        """Of the real model, whatever applicants assume."""
        if isinstance(self.model, Wrapped):
            return is_linear(self.model, self.table.rows, self.encoding.prior)
        return isinstance(self.model, LinearModel)

    def typed_rows(self, values: np.ndarray, encoding: Encoding) -> pd.DataFrame:
        dtypes = self.table.rows.dtypes
        if (dtypes == np.float64).all() and all(isinstance(f, Numeric) for f in encoding.features):
            return pd.DataFrame(values.copy(), columns=self.table.rows.columns, copy=False)
        columns = zip(encoding.features, values.T, dtypes, strict=True)
        return pd.DataFrame({f.name: _typed(f.column(own), dtype) for f, own, dtype in columns})

    def margins_at(self, values: np.ndarray) -> np.ndarray:
        """Of invented profiles. One that the model cannot score counts as just accepted."""
        if not (self.can_be_asked and len(values)):
            return np.zeros(len(values))
        rows = self.typed_rows(values, self.encoding)
        with self._lock:  # a user's model need not be safe for threads
            margins = np.asarray(self.model.margin(rows), dtype=np.float64)
        return np.nan_to_num(margins, posinf=1e300, neginf=-1e300)

    def accepts(self, values: np.ndarray) -> np.ndarray:
        return self.margins_at(values) >= 0

    def by_values(
        self, score: Callable[[np.ndarray], np.ndarray]
    ) -> Callable[[np.ndarray], np.ndarray]:
        """A function of points as one of profiles."""
        size = max(1, _COORDINATES_AT_ONCE // self.encoding.dims)
        return lambda values: np.concatenate(
            [
                score(self.encoding.encode(part))
                for part in np.split(values, range(size, len(values), size))
            ]
        )

    def digest(self) -> str:
        """A hash of the features and the decisions."""
        hashes = pd.util.hash_pandas_object(self.table.rows, index=False).to_numpy()
        digest = hashlib.sha256(repr(self.encoding.columns).encode())
        digest.update(hashes.tobytes() + self.table.favourable.tobytes())
        return digest.hexdigest()


def bind(
    model: Any,
    X: Any,
    space: FeatureSpace,
    model_class: ClassChoice | Preference = None,
    *,
    groups: Any = None,
    published: Any = None,
    release: Any = None,
    recorded: Hashable | None = None,
) -> Population:
    if not isinstance(model, Model):
        raise VsexploreError(
            f"A {type(model).__name__} does not say which decision applicants want. "
            "Wrap it first: vs.wrap(model, favourable=...)."
        )
    frame, production = split_recorded(as_frame(X), recorded)
    if len(frame) == 0:
        raise VsexploreError("X has no rows. Pass the whole table of applicants.")
    model, columns, notes = bind_columns(model, frame, space, group_names(groups, as_frame(X)))
    frame = with_one_spelling(model, frame, columns)
    rows, decisions = frame[columns], Decisions.of(model, columns)
    margins = margins_of(model, frame if isinstance(model, Scores) else rows, "the table")
    check_repeatable(model, rows, margins)
    if production is None:
        notes += order_notes(model, rows)
    else:
        check_recorded(production, margins >= 0, decisions.meanings)
    lists = [
        decisions.read(listed, name, model, frame, margins)
        for name, listed in (("published", published), ("release", release))
    ]
    encoding = fit_space(
        with_model_categories(space, model, frame),
        frame,
        columns,
        others=[listed.rows for listed in lists],
        centre=not keeps_origin(model, model_class),
    )
    if ignored := ignored_columns(model, frame, encoding):
        encoding = encoding.ignoring(rows[ignored].iloc[:1])
        notes.append(
            f"The model seems to ignore {listing(ignored, 30)}, which applicants are taken to know "
            "too. Such a column is still published, unless you list it under identifiers."
        )
    code_notes, code_doubts = undeclared_codes(frame, encoding, space)
    table = Examples(rows, encoding.points(rows), margins)
    earlier, proposed = (Examples(x.rows, encoding.points(x.rows), x.margins) for x in lists)
    for each, whose in ((table, "The table's rows"), (earlier + proposed, "The published rows")):
        check_consistent(each.points, each.favourable, each.rows.index, whose)
    proposed = _with_known_margins(proposed, table)
    doubts = giveaway_doubts(lists[1].further, proposed.margins, columns, by_name=True)
    doubts += giveaway_doubts(rows[ignored], margins, (), by_name=False)
    in_prior = replace(table, points=table.points * encoding.stretch)
    assumed, reason = assumed_class(model, in_prior, encoding.prior, model_class)
    if isinstance(assumed, ForestClass):  # trees go by ranks, so the scale blurs no prior
        code_notes += code_doubts
    else:
        doubts = code_doubts + doubts
    return Population(
        model=model,
        decisions=decisions,
        encoding=encoding,
        table=table,
        cells=encoding.cells(rows),
        groups=group_table(groups, as_frame(X)),
        published=_with_known_margins(earlier, table),
        proposed=proposed,
        model_class=assumed,
        class_reason=reason,
        checked_against=None if production is None else production.name,
        notes=(*notes, *code_notes, *doubts, *lists[0].notes, *lists[1].notes),
        doubts=tuple(doubts),
    )


def _typed(column: Any, dtype: Any) -> Any:
    """Invented amounts in the table's own type, or a wider integer."""
    if not isinstance(column, np.ndarray) or dtype.kind not in "iuf":
        return column
    if (
        dtype.kind != "f"
        and ((column % 1 > 0) | (np.isnan(column) & isinstance(dtype, np.dtype))).any()
    ):
        return column  # a published row has fractions or gaps
    if isinstance(dtype, np.dtype):
        return column.astype(dtype if dtype.kind == "f" else np.int64)
    return pd.array(column, dtype=dtype if dtype.kind == "f" else "Int64")


def _with_known_margins(listed: Examples, table: Examples) -> Examples:
    """An edited row has no exported score, so it takes that of the nearest row decided alike."""
    margins = listed.margins.copy()
    for side in (True, False):
        unknown = np.isinf(margins) & (listed.favourable == side)
        if unknown.any() and len(alike := table[table.favourable == side]):
            margins[unknown] = alike.margins[nearest_rows(listed.points[unknown], alike.points)]
    return replace(listed, margins=margins)
