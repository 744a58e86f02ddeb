"""Which of a table's columns are a model's features."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from vsexplore._checks import listing
from vsexplore.data.frames import find_column, is_unnamed, require_columns
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError
from vsexplore.models.calling import category_names, used_names
from vsexplore.models.linear import LinearModel
from vsexplore.models.scores import Scores
from vsexplore.models.wrapped import Wrapped

_LIKE_AN_IDENTIFIER = re.compile(
    r"(.*[ _.-])?(id|key|ref|no|number)|index|row|unnamed.*|(?-i:.*[a-z]I[dD])", re.I
)


def estimator_of(model: Any) -> Any:
    return model.estimator if isinstance(model, Wrapped) else model


def feature_columns(
    model: Any, table: pd.DataFrame, space: FeatureSpace, groups: Sequence[Hashable] = ()
) -> list[Hashable]:
    """The columns that a model (wrapped or bare) reads, in the table's order.

    A column wrongly counted in makes rows look further apart than they are, and hides pairs.
    """
    identifiers = require_columns(table, space.identifiers, "identifiers")
    named = model.columns if isinstance(model, Wrapped | LinearModel) else None
    names = used_names(estimator_of(model)) if named is None else list(named)
    if names is not None and not (is_unnamed(table) and table.shape[1] == len(names)):
        read = require_columns(table, names, "The model")
        if used := [name for name in identifiers if name in read]:
            raise VsexploreError(
                f"{listing(used)} is listed under identifiers, but the model reads it. Take it off "
                "that list, or refit the model without it."
            )
        return [name for name in table.columns if name in read]

    columns = [name for name in table.columns if name not in identifiers]
    described = [*space.immutable, *space.categorical, *(space.steps or {})]
    declared = {find_column(table, name) for name in described}
    without_groups = [name for name in columns if name in declared or name not in groups]
    if isinstance(model, Scores):
        scores = require_columns(table, [model.column], "The scores model")
        columns = [name for name in without_groups if name not in scores]
    elif _n_inputs(model) == len(without_groups):
        columns = without_groups
    if _n_inputs(model) != len(columns):
        _refuse_identifiers(table, [name for name in columns if name not in declared])
    return columns


def _n_inputs(model: Any) -> int | None:
    if isinstance(model, LinearModel):
        return len(model.weights)
    return getattr(estimator_of(model), "n_features_in_", None)


def _refuse_identifiers(table: pd.DataFrame, columns: list[Hashable]) -> None:
    suspects = [
        name
        for name in columns
        if _LIKE_AN_IDENTIFIER.fullmatch(str(name)) and table[name].is_unique
    ]
    if suspects:
        raise VsexploreError(
            f"The column {listing(suspects)} looks like an identifier: as a feature it would be "
            "published, and would hide boundary pairs. List it under identifiers (on the command "
            f"line, space.identifiers=[{suspects[0]}]), or give it a step if it is a feature."
        )


def with_model_categories(space: FeatureSpace, model: Any, table: pd.DataFrame) -> FeatureSpace:
    """`space`, with the columns that the model treats as categories marked so."""
    found = [find_column(table, name) for name in category_names(estimator_of(model))]
    coded = sorted((name for name in found if name is not None), key=str)
    return replace(space, categorical=(*space.categorical, *coded))
