"""Following a table's columns through a model, to the steps that read them as categories."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.errors import VsexploreError
from vsexplore.models.boosters import lightgbm_categories, xgboost_categories
from vsexplore.models.calling import blaming_the_model
from vsexplore.models.catboost_categories import catboost_categories
from vsexplore.models.names import branches, names_held_by, own_names
from vsexplore.models.structure import held_by, library_of, paths_of, steps_of
from vsexplore.models.vocabulary import Vocabulary

Found = dict[Hashable, Vocabulary | None]
"""By input column. None for codes that the model takes as they are."""


@dataclass(frozen=True)
class _Column:
    """One input of a step."""

    source: Hashable | None = None
    """The model's input column that it still equals, if any."""
    imputed: tuple[Any, ...] = ()
    """The values that an imputer on the way replaces."""


def vocabularies(estimator: Any, rows: pd.DataFrame) -> Found:
    """`rows` has the model's columns in the model's order."""
    walk = _Walk(rows, {})
    with blaming_the_model(estimator, rows):
        for path in paths_of(estimator):
            walk.along(path, [_Column(name) for name in rows])
        return {name: known and known.for_column(rows[name]) for name, known in walk.found.items()}


@dataclass(frozen=True)
class _Walk:
    rows: pd.DataFrame
    found: Found

    def along(self, steps: list[Any], columns: list[_Column]) -> list[_Column]:
        """The last step's outputs. Empty once none of them is an input column."""
        names = [column.source for column in columns]
        for step in steps:
            if all(column.source is None for column in columns):
                return []
            names = own_names(step) or names
            columns, names = self._through(step, columns, names)
        return columns

    def _through(
        self, step: Any, columns: list[_Column], names: list[Hashable]
    ) -> tuple[list[_Column], list[Hashable]]:
        kind = type(step).__name__
        if isinstance(step, str) or (kind == "FunctionTransformer" and step.func is None):
            return columns, names
        if kind == "SimpleImputer":
            kept = step.keep_empty_features | ~pd.isna(step.statistics_)
            filled = [replace(c, imputed=(step.missing_values,)) for c in columns]
            flags = [_Column()] * len(getattr(step.indicator_, "features_", ()))
            return [c for c, keep in zip(filled, kept, strict=False) if keep] + flags, []
        if hasattr(step, "estimators_features_") and len(columns) == step.n_features_in_:
            for member, places in zip(step.estimators_, step.estimators_features_, strict=True):
                for path in paths_of(member) if not hasattr(member, "tree_") else ():
                    self.along(path, [columns[place] for place in places])
        by_source = {column.source: column for column in columns}
        if library_of(step) == "optbinning" and set(names) <= set(by_source):
            columns = [by_source[name] for name in names]  # it reads a frame by name
        if hasattr(step, "transformers_"):
            return self._side_by_side(step, columns, names), []
        if kind == "FeatureUnion":
            for _, part in step.transformer_list:
                self.along(steps_of(part), columns)
            return [], []
        if hasattr(step, "transform") and (kind == "FunctionTransformer" or _is_custom(step)):
            return self._by_trying(step, columns, names)
        if names_held_by(step) == names:
            for path in paths_of(held_by(step)):
                self.along(path, columns)
        if library_of(step) == "sklearn" and hasattr(step, "get_support"):
            return [c for c, keep in zip(columns, step.get_support(), strict=False) if keep], []
        for place, known in _categories(step, self._frame(columns)).items():
            if place < len(columns) and columns[place].source is not None:
                self._note(columns[place], known)
        return [], []

    def _note(self, column: _Column, known: Vocabulary | None) -> None:
        if known is None:
            self.found.setdefault(column.source, None)
            return
        if column.imputed:
            known = replace(known, values=(*known.values, *column.imputed))
        earlier = self.found.get(column.source)
        self.found[column.source] = known if earlier is None else earlier.merged(known)

    def _side_by_side(
        self, step: Any, columns: list[_Column], names: list[Hashable]
    ) -> list[_Column]:
        if len(columns) != step.n_features_in_:
            return []  # the model will say what it lacks
        out = [_Column()] * max(block.stop for block in step.output_indices_.values())
        for name, part, places in branches(step, names or range(len(columns))):
            kept = self.along(steps_of(part), [columns[place] for place in places])
            block = step.output_indices_[name]
            if len(kept) == block.stop - block.start:
                out[block] = kept
        return out

    def _by_trying(
        self, step: Any, columns: list[_Column], names: list[Hashable]
    ) -> tuple[list[_Column], list[Hashable]]:
        """Nothing is known of a user's own step, but the columns that come out as they went in."""
        given = self._frame(columns)
        given = given.set_axis(names, axis=1) if len(names) == len(columns) else given
        try:
            with blaming_the_model(step, given):
                out = step.transform(given.copy())
        except VsexploreError:
            return [], []
        if not isinstance(out, pd.DataFrame):
            return [], []
        by_name = dict(zip(given, columns, strict=True))
        same = [n in by_name and _same(out[n], given[n]) for n in out]
        kept = [by_name[n] if is_same else _Column() for n, is_same in zip(out, same, strict=True)]
        return kept, list(out)

    def _frame(self, columns: list[_Column]) -> pd.DataFrame:
        blank = pd.Series(0.5, self.rows.index)
        parts = [blank if c.source is None else self.rows[c.source] for c in columns]
        return pd.concat(parts, axis=1)


def _is_custom(step: Any) -> bool:
    return library_of(step) not in ("sklearn", "optbinning", "lightgbm", "xgboost", "catboost")


def _same(first: pd.Series, second: pd.Series) -> bool:
    first, second = (column.astype(object).reset_index(drop=True) for column in (first, second))
    return bool(((first == second) | (first.isna() & second.isna())).all())


def _categories(step: Any, rows: pd.DataFrame) -> dict[int, Vocabulary | None]:
    """What one step reads as categories, by position."""
    by_library = {
        "lightgbm": lightgbm_categories,
        "xgboost": xgboost_categories,
        "catboost": catboost_categories,
    }
    if (library := library_of(step)) in by_library:
        return by_library[library](step, rows)
    if library == "vsexplore":
        return dict(getattr(step, "vocabularies", {}))
    readers = {"interpret": _ebm, "optbinning": _binning}
    return dict(readers.get(library, _encoder)(step))


def _encoder(step: Any) -> Iterator[tuple[int, Vocabulary]]:
    if getattr(step, "is_categorical_", None) is not None:  # HistGradientBoostingClassifier
        lists = step._preprocessor.named_transformers_["encoder"].categories_
        for place, values in zip(np.flatnonzero(step.is_categorical_).tolist(), lists, strict=True):
            yield place, Vocabulary(tuple(values.tolist()))
    elif type(step).__name__.endswith("Encoder"):
        for place, values in enumerate(getattr(step, "categories_", [])):
            yield place, Vocabulary(tuple(values.tolist()), takes_missing=False)


def _ebm(step: Any) -> Iterator[tuple[int, Vocabulary]]:
    for place, levels in enumerate(getattr(step, "bins_", [])):
        if levels and isinstance(levels[0], dict):
            yield place, Vocabulary(tuple(levels[0]))


def _binning(step: Any) -> Iterator[tuple[int, Vocabulary]]:
    process = getattr(step, "binning_process_", step)
    for place, name in enumerate(getattr(process, "variable_names", [])):
        binning = process.get_binned_variable(name)
        if getattr(binning, "dtype", None) == "categorical":
            special = binning.special_codes
            groups = special.values() if isinstance(special, dict) else [special or []]
            lists = [*binning.splits, *(g if isinstance(g, list) else [g] for g in groups)]
            values = [value for group in lists for value in np.asarray(group, object).tolist()]
            yield place, Vocabulary(tuple(dict.fromkeys(values)))
