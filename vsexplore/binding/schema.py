"""The one role that each of a table's columns has in a study.

A column that is wrongly taken for a feature is published, and makes rows look further apart than
they are, which hides boundary pairs.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.adapters.base import knock_outs_of, margins_from, score_alone
from vsexplore.adapters.base.knock_outs import with_knock_outs
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.order import columns_behind
from vsexplore.adapters.wrapping.wrapped import Wrapped, adapter_of, signature_of
from vsexplore.binding.guesses import features_beside_scores, like_dates, refuse_identifiers
from vsexplore.binding.ignored import unread_columns
from vsexplore.core import Model
from vsexplore.data.space import FeatureSpace, by_column, described_columns, with_formula_inputs
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import find_column, is_unnamed, require_columns
from vsexplore.tables.labels import check_no_amounts_as_categories
from vsexplore.tables.remnants import check_no_bytes
from vsexplore.tables.text_columns import check_no_numbers_as_text, named_codes, numbers_as_text


@dataclass(frozen=True)
class Schema:
    roles: Mapping[Hashable, str]
    """In the table's order: feature, identifier, group, score, decision or unused."""
    model: Any
    """The model, ready for rows that hold only the features."""
    space: FeatureSpace
    """The user's, with the columns that the model treats as categories, and the file's codes."""
    only_in_formulas: Sequence[Hashable] = ()
    """The features that the model is not given, but that a derived column or `valid` reads."""

    def having(self, role: str) -> list[Hashable]:
        return [name for name, own in self.roles.items() if own == role]

    @property
    def features(self) -> list[Hashable]:
        return self.having("feature")


def read_schema(
    model: Any,
    table: pd.DataFrame,
    space: FeatureSpace,
    groups: Sequence[Hashable] = (),
    decisions: Sequence[Hashable] = (),
) -> Schema:
    """The features are those that the user names, else the model, and only else are guessed."""
    model, knock_outs = score_alone(model), knock_outs_of(model)
    scores = [model.column] if isinstance(model, Scores) else []
    roles: dict[Hashable, str] = {
        **dict.fromkeys(table, "unused"),
        **dict.fromkeys(groups, "group"),
        **dict.fromkeys(require_columns(table, space.identifiers, "identifiers"), "identifier"),
        **dict.fromkeys(require_columns(table, scores, "The scores model"), "score"),
        **dict.fromkeys(require_columns(table, decisions, "decisions"), "decision"),
    }
    check_no_numbers_as_text(table, [name for name in roles if roles[name] == "score"])
    free = [name for name, role in roles.items() if role in ("unused", "group")]
    described = {find_column(table, name) for name in described_columns(space)}
    declared = None if space.features is None else _declared(table, space.features, roles)
    only_groups = [name for name in groups if name not in (declared or described)]

    model, named = _named_by(model, table, free)
    allowed = declared or free
    inputs = named or declared or _guessed(model, table, free, described, only_groups)
    model, unread = _fixing_unread(
        model, table[inputs], [x for x in inputs if x not in allowed or x in only_groups]
    )
    if refused := [name for name in inputs if name not in allowed and name not in unread]:
        raise VsexploreError(
            f"{listing(refused)} is declared to be no feature, but the model reads it. Name it "
            "under features and not under identifiers, or refit the model without it."
        )
    own = declared or [name for name in inputs if name not in unread]
    stated = table.drop(columns=[x for x in roles if roles[x] in ("score", "decision")])
    ruled = knock_outs.inputs(stated)
    features = with_formula_inputs(space, stated, own, ruled)
    check_no_bytes(table, features)
    if isinstance(model, Wrapped):
        if features != own and not named:
            model = replace(model, columns=tuple(inputs))
        model = model.fitted_to(table[features])
    coded = [
        find_column(table[features], x) for x in signature_of(model, table[features]).categories
    ]
    listed = require_columns(table, space.categorical, "categorical")
    check_no_amounts_as_categories(table, [name for name in features if name not in listed], coded)
    categorical = [name for name in (*listed, *coded) if name is not None]
    special = named_codes(table[features]) | by_column(space, "special", table)
    space = replace(space, categorical=categorical, special=special)
    check_no_numbers_as_text(table, [name for name in features if name not in categorical])
    added = [name for name in features if name not in (*own, *ruled)]
    model = with_knock_outs(model, knock_outs)
    return Schema(roles | dict.fromkeys(features, "feature"), model, space, added)


def _declared(
    table: pd.DataFrame, names: Sequence[Hashable], roles: Mapping[Hashable, str]
) -> list[Hashable]:
    declared = require_columns(table, names, "features")
    if not declared:
        raise VsexploreError("features is empty. Name the columns that the model reads.")
    for name in declared:
        if roles[name] not in ("unused", "group"):
            raise VsexploreError(
                f"{name!r} is named under features, but also as the {roles[name]}. Choose one."
            )
    return [name for name in table if name in declared]


def _named_by(model: Any, table: pd.DataFrame, free: list[Hashable]) -> tuple[Any, list[Hashable]]:
    """The columns that the model asks for by name, if it does, in the table's order."""
    adapter = adapter_of(model)
    if isinstance(model, Wrapped) and model.columns is None:
        found = columns_behind(adapter, table[free])
        model = replace(model, columns=found) if found and len(found) < len(free) else model
    stated = model.columns if isinstance(model, Wrapped) else None
    names = adapter.renamed_columns(table, stated) or stated or adapter.facts.read
    if names is None or (is_unnamed(table) and table.shape[1] == len(names)):
        return model, []
    named = require_columns(table, names, "The model")
    return model, [name for name in table if name in named]


def _guessed(
    model: Any,
    table: pd.DataFrame,
    free: list[Hashable],
    described: set[Hashable],
    only_groups: list[Hashable],
) -> list[Hashable]:
    without_groups = [name for name in free if name not in only_groups]
    if isinstance(model, Scores):
        return features_beside_scores(model, table, without_groups, described)
    for columns in (without_groups, free):
        if adapter_of(model).facts.n_inputs == len(columns):
            return columns
    undescribed = [name for name in free if name not in described]
    refuse_identifiers(table, free, undescribed)
    spare = {*only_groups, *like_dates(table, undescribed), *numbers_as_text(table, undescribed)}
    return [
        name for name in free if not (name in spare and _does_without(model, table[free], name))
    ]


def _does_without(model: Any, rows: pd.DataFrame, name: Hashable) -> bool:
    """Whether a function never asks for the column."""

    def margins(given: pd.DataFrame) -> np.ndarray:
        return margins_from(model.settled(given) if isinstance(model, Wrapped) else model, given)

    try:
        return isinstance(model, Model) and np.array_equal(
            margins(rows.drop(columns=[name])), margins(rows)
        )
    except VsexploreError:
        return False


def _fixing_unread(
    model: Any, rows: pd.DataFrame, names: list[Hashable]
) -> tuple[Any, list[Hashable]]:
    """A model may ask for a column and never read it. Any one value of it will then do."""
    if not (names and isinstance(model, Wrapped)):
        return model, []
    unread = unread_columns(model.settled(rows), rows, names)
    constants = tuple((list(rows).index(name), rows[name].iloc[:1]) for name in unread)
    return replace(model, constants=constants), unread
