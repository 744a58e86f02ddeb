"""One pass over a model and its table, in two halves: score the rows, then encode them.

The model is checked between the halves, since a fault of its own would mislead the second.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._rows import nearest_rows
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.wrapped import Wrapped, signature_of
from vsexplore.binding.decisions import Decisions, Listed, margins_of
from vsexplore.binding.ignored import ignored_columns
from vsexplore.binding.respelling import with_one_spelling
from vsexplore.binding.schema import Schema, read_schema
from vsexplore.core import Examples, Model, ModelClass
from vsexplore.data.encoding import Encoding
from vsexplore.data.groups import group_names
from vsexplore.data.space import FeatureSpace, fit_space
from vsexplore.models.assumed import ClassChoice, Preference, assumed_class, keeps_origin
from vsexplore.tables.frames import as_frame, find_column, has_names, index_columns
from vsexplore.tables.totals import check_no_totals


@dataclass(frozen=True, eq=False)
class Scored:
    """A table whose columns have their roles, and the model's margin for each row."""

    X: pd.DataFrame
    schema: Schema
    model: Model
    frame: pd.DataFrame
    """The whole table, with one spelling of each category."""
    rows: pd.DataFrame
    """Its features."""
    margins: np.ndarray
    decisions: Decisions
    recorded: Hashable | None
    """The column of production's decisions."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """The table and the lists as points, and the class of models that applicants assume."""

    encoding: Encoding
    table: Examples
    lists: dict[str, Listed]
    """Under `published` and `release`, as `examples` are."""
    examples: dict[str, Examples]
    model_class: ModelClass
    class_reason: str


def score_table(
    model: Model,
    X: pd.DataFrame,
    space: FeatureSpace,
    groups: Any,
    recorded: Hashable | None,
    words: Mapping[str, str],
) -> Scored:
    """A row of totals is refused first, as its gaps and labels would cause errors of their own."""

    def place(row: int) -> str:
        return f"Row {listing(X.index[[row]])} of the table"

    if space.features is None:
        check_no_totals(X, place)
    schema = read_schema(
        model, X, space, group_names(groups, X), [] if recorded is None else [recorded]
    )
    model, features = schema.model, X[schema.features]
    if space.features is not None:
        check_no_totals(features, place)
    if isinstance(model, Wrapped):
        model = model.settled(features)
    frame = with_one_spelling(X, signature_of(model, features).categories)
    rows = frame[schema.features]
    margins = margins_of(model, frame if isinstance(model, Scores) else rows, "the table")
    decisions = Decisions.of(model, schema.features, words)
    recorded = next(iter(schema.having("decision")), None)
    return Scored(X, schema, model, frame, rows, margins, decisions, recorded)


def encode_table(
    scored: Scored, lists: Mapping[str, Any], choice: ClassChoice | Preference, keep_ignored: bool
) -> Encoded:
    """With `keep_ignored`, the columns that the model never reads keep their coordinates."""
    model, schema, frame, rows = scored.model, scored.schema, scored.frame, scored.rows
    centre = not keeps_origin(model, choice)
    encoding = fit_space(schema.space, frame, schema.features, centre=centre)

    # Scores only hint at which columns play no part, so a declaration goes before them.
    is_declared = isinstance(model, Scores) and schema.space.features is not None
    ignored = [] if is_declared or keep_ignored else ignored_columns(model, frame, encoding)
    constants = rows.iloc[:1][list(dict.fromkeys([*ignored, *schema.only_in_formulas]))]
    encoding = encoding.ignoring(constants)

    undecided, shown = frame.drop(columns=schema.having("decision")), encoding.published
    listed = {
        name: scored.decisions.read(given, name, model, undecided, scored.margins, shown)
        for name, given in lists.items()
    }
    # A list may bring categories and gaps that the table lacks.
    if others := [each.rows for each in listed.values() if len(each.rows)]:
        encoding = fit_space(schema.space, frame, schema.features, others=others, centre=centre)
        encoding = encoding.ignoring(constants)

    table = Examples(rows, encoding.points(rows), scored.margins)
    examples = {name: _as_examples(each, encoding, table) for name, each in listed.items()}
    in_prior = replace(table, points=table.points * encoding.stretch)
    model_class, reason = assumed_class(model, in_prior, encoding.prior, choice)
    return Encoded(encoding, table, listed, examples, model_class, reason)


def without_lists_identifiers(
    space: FeatureSpace, X: pd.DataFrame, lists: Mapping[str, Any]
) -> FeatureSpace:
    """The space without the identifiers that only a list has, such as its own references."""
    frames = [as_frame(x, name) for name, x in lists.items() if has_names(x)]
    identifiers = [
        name
        for name in space.identifiers
        if find_column(X, name) is not None
        or all(find_column(x.assign(**index_columns(x)), name) is None for x in frames)
    ]
    return replace(space, identifiers=identifiers)


def _as_examples(listed: Listed, encoding: Encoding, table: Examples) -> Examples:
    """An edited row has no exported score, so it takes that of the nearest row decided alike."""
    points, margins = encoding.points(listed.rows), listed.margins.copy()
    for side in (True, False):
        unknown = np.isinf(margins) & ((margins >= 0) == side)
        if unknown.any() and len(alike := table[table.favourable == side]):
            margins[unknown] = alike.margins[nearest_rows(points[unknown], alike.points)]
    return Examples(listed.rows, points, margins)
