"""Which of a table's columns are a model's features."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from vsexplore._checks import listing
from vsexplore.binding.giveaways import like_outputs
from vsexplore.binding.non_features import (
    has_identifiers_name,
    like_dates,
    like_identifiers,
    like_scores,
)
from vsexplore.data.space import FeatureSpace, described_columns
from vsexplore.errors import VsexploreError
from vsexplore.models.linear import LinearModel
from vsexplore.models.names import used_names
from vsexplore.models.scores import Scores
from vsexplore.models.signature import category_names
from vsexplore.models.wrapped import Wrapped
from vsexplore.tables.frames import find_column, is_unnamed, require_columns
from vsexplore.tables.text_columns import check_no_numbers_as_text, numbers_as_text
from vsexplore.tables.totals import check_no_totals

_REMEDY = (
    "A column that is no feature hides boundary pairs, and can make a leaking release look "
    "safe: list any such under identifiers."
)


def estimator_of(model: Any) -> Any:
    return model.estimator if isinstance(model, Wrapped) else model


def bind_columns(
    model: Any, table: pd.DataFrame, space: FeatureSpace, groups: Sequence[Hashable]
) -> tuple[Any, list[Hashable], list[str]]:
    """The model, ready for rows that hold only its features; those features; and notes on them."""
    check_no_totals(table, lambda row: f"Row {listing(table.index[[row]])} of the table")
    if isinstance(model, Wrapped):
        model = model.located(_without_identifiers(table, space))
    model = _holding_identifiers(model, table, space)
    columns = feature_columns(model, table, space, groups)
    notes, undo = [], ""
    if isinstance(model, Wrapped):
        model = model.settled(table[columns])
    elif isinstance(model, Scores):
        notes.append(f"Taken as features, and published: {listing(columns, 30)}. {_REMEDY}")
        undo = " To make one a feature, give it a step."
    if unused := [name for name in table.columns if name not in columns]:
        notes.append(f"Not features, so neither used nor published: {listing(unused, 30)}.{undo}")
    return model, columns, notes


def feature_columns(
    model: Any, table: pd.DataFrame, space: FeatureSpace, groups: Sequence[Hashable] = ()
) -> list[Hashable]:
    """The columns that a model (wrapped or bare) reads, in the table's order.

    A column wrongly counted in makes rows look further apart than they are, and hides pairs.
    """
    columns = _columns_read(model, table, space, groups)
    asked = (*space.categorical, *category_names(model, table[columns]))
    categories = {find_column(table, name) for name in asked}
    check_no_numbers_as_text(table, [name for name in columns if name not in categories])
    return columns


def _columns_read(
    model: Any, table: pd.DataFrame, space: FeatureSpace, groups: Sequence[Hashable]
) -> list[Hashable]:
    identifiers = require_columns(table, space.identifiers, "identifiers")
    named = model.columns if isinstance(model, Wrapped | LinearModel) else None
    names = used_names(estimator_of(model)) if named is None else list(named)
    if names is not None and not (is_unnamed(table) and table.shape[1] == len(names)):
        held = dict(model.held) if isinstance(model, Wrapped) else {}
        read = [name for name in require_columns(table, names, "The model") if name not in held]
        if used := [name for name in identifiers if name in read]:
            raise VsexploreError(
                f"{listing(used)} is listed under identifiers, but the model reads it. Take it off "
                "that list, or refit the model without it."
            )
        return [name for name in table.columns if name in read]

    columns = [name for name in table.columns if name not in identifiers]
    declared = {find_column(table, name) for name in described_columns(space)}
    without_groups = [name for name in columns if name in declared or name not in groups]
    if isinstance(model, Scores):
        return _beside_scores(model, table, without_groups, declared)
    for fitting in (without_groups, columns):
        if _n_inputs(model) == len(fitting):
            return fitting
    undeclared = [name for name in columns if name not in declared]
    # This model may need the column, so leaving it out is for the user to do.
    sure, possible = like_identifiers(table, undeclared)
    _refuse_identifiers(sure + possible)
    awkward = {*like_dates(table, undeclared), *numbers_as_text(table, undeclared)}
    unread = [name for name in awkward if _does_without(model, table[columns], name)]
    return [name for name in columns if name not in unread]


def _beside_scores(
    model: Scores, table: pd.DataFrame, columns: list[Hashable], declared: set[Hashable]
) -> list[Hashable]:
    scores = require_columns(table, [model.column], "The scores model")[0]
    check_no_numbers_as_text(table, [scores])
    columns = [name for name in columns if name != scores]
    sure, possible = like_identifiers(table, columns, scores)
    # Amounts that were not read may all differ, but they name nobody.
    unread = numbers_as_text(table, sure)
    sure = [name for name in sure if name not in unread or has_identifiers_name(name)]
    left_out = {*sure, *like_dates(table, columns), *like_scores(table, scores, columns)}
    _refuse_identifiers([name for name in possible if name not in declared | left_out])
    features = [name for name in columns if name in declared or name not in left_out]
    outputs = like_outputs(table, scores, model.margin(table) >= 0, features)
    if doubtful := [name for name in outputs if name not in declared]:
        raise VsexploreError(
            f"The column {listing(doubtful)} looks like the model's output: a decision, a band of "
            "scores or a reason. As a feature it would be published, and would hide boundary "
            f"pairs. List it under identifiers (on the command line, space.identifiers="
            f"[{doubtful[0]}]), or give it a step if the model reads it."
        )
    return features


def _refuse_identifiers(doubtful: list[Hashable]) -> None:
    if doubtful:
        raise VsexploreError(
            f"The column {listing(doubtful)} looks like an identifier: as a feature it would be "
            "published, and would hide boundary pairs. List it under identifiers (on the command "
            f"line, space.identifiers=[{doubtful[0]}]), or give it a step if it is a feature."
        )


def _does_without(model: Any, rows: pd.DataFrame, name: Hashable) -> bool:
    """Whether a function never asks for the column."""
    if not isinstance(model, Wrapped):
        return False
    try:
        without, whole = (model.settled(x).margin(x) for x in (rows.drop(columns=[name]), rows))
        return np.array_equal(without, whole)
    except VsexploreError:
        return False


def _n_inputs(model: Any) -> int | None:
    if isinstance(model, LinearModel):
        return len(model.weights)
    estimator = estimator_of(model)
    if isinstance(estimator, torch.nn.Module):
        widths = [
            part.in_features for part in estimator.modules() if isinstance(part, torch.nn.Linear)
        ]
        return widths[0] if widths else None
    return getattr(estimator, "n_features_in_", None)


def _holding_identifiers(model: Any, table: pd.DataFrame, space: FeatureSpace) -> Any:
    """A pipeline may ask for an identifier only to drop it. Then any one value will do."""
    names = used_names(model.estimator) if isinstance(model, Wrapped) else None
    asked = {find_column(table, name) for name in names or []}
    identifiers = [
        n for n in require_columns(table, space.identifiers, "identifiers") if n in asked
    ]
    if not identifiers:
        return model
    holding = replace(model, held=tuple((name, table[name].iloc[0]) for name in identifiers))
    return holding if np.array_equal(holding.margin(table), model.margin(table)) else model


def with_model_categories(space: FeatureSpace, model: Any, table: pd.DataFrame) -> FeatureSpace:
    """`space`, with the columns that the model treats as categories marked so."""
    coded = sorted(category_names(model, _without_identifiers(table, space)), key=str)
    return replace(space, categorical=(*space.categorical, *coded))


def _without_identifiers(table: pd.DataFrame, space: FeatureSpace) -> pd.DataFrame:
    return table.drop(columns=require_columns(table, space.identifiers, "identifiers"))
