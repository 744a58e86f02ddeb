"""Where a run's table and model come from."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_count, check_flag, listing
from vsexplore._runtime import child_seed
from vsexplore.adapters.files import load_estimator
from vsexplore.adapters.points import PointsTable
from vsexplore.adapters.wrapping.wrapped import wrap
from vsexplore.data.datasets import Dataset, credit_default, give_me_some_credit
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import require_columns
from vsexplore.tables.reading import Form, read_for_study, read_rows_like

_OPTIONS = [field.name for field in fields(Form)]


def check_file(key: str, path: object) -> None:
    if not Path(str(path)).expanduser().is_file():
        raise VsexploreError(
            f"{key} is {str(path)!r}, but there is no such file. If the path has a comma, a space "
            f"or a bracket, quote it twice: \"{key}='my folder/a,b.csv'\"."
        )


@dataclass(frozen=True, kw_only=True)
class Source:
    rows: int | None = None
    """Use a random sample of this many rows."""
    release: Mapping[str, Any] | None = None
    published: Mapping[str, Any] | None = None
    """The reader's options for those two lists."""

    def __post_init__(self) -> None:
        if self.rows is not None:
            check_count("data.rows", self.rows)
        for key in ("release", "published"):
            self._list_form(key)

    @property
    def form(self) -> Form:
        return Form(**{name: x for name, x in vars(self).items() if name in _OPTIONS})

    def _list_form(self, key: str) -> Form:
        options = getattr(self, key) or {}
        if not isinstance(options, Mapping) or not set(options) <= set(_OPTIONS):
            raise VsexploreError(
                f"data.{key} takes the reader's options ({listing(_OPTIONS)}), as in "
                f"'data.{key}={{sheet:Q1}}', not {options!r}. The file itself is {key}=PATH."
            )
        return Form(**options)

    def read_list(self, key: str, path: Any, table: pd.DataFrame) -> pd.DataFrame | None:
        """The rows that `release` or `published` names, if it is not None or a table already."""
        if isinstance(path, pd.DataFrame | None):
            return path
        try:
            return read_rows_like(str(path), table, self.form, self._list_form(key))
        except VsexploreError as error:
            raise VsexploreError(
                f"{error} An option for this file goes in data.{key}, as in "
                f"'data.{key}={{header_line:2}}'."
            ) from error

    def read(self, features: Sequence[Hashable] | None = None) -> Dataset:
        raise NotImplementedError

    def load(self, seed: int, features: Sequence[Hashable] | None) -> Dataset:
        dataset = self.read(features)
        if self.rows is None:
            return dataset
        order = np.random.default_rng(child_seed(seed, "rows")).permutation(len(dataset.X))
        parts = {name: getattr(dataset, name) for name in ("X", "outcome", "groups")}
        chosen = np.sort(order[: self.rows])
        return replace(
            dataset, **{name: x.iloc[chosen] for name, x in parts.items() if x is not None}
        )


class CreditDefault(Source):
    def read(self, features: Sequence[Hashable] | None = None) -> Dataset:
        return credit_default()


@dataclass(frozen=True, kw_only=True)
class GiveMeSomeCredit(Source):
    path: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.path is not None:
            check_file("data.path", self.path)

    def read(self, features: Sequence[Hashable] | None = None) -> Dataset:
        return give_me_some_credit(self.path)


@dataclass(frozen=True, kw_only=True)
class TableFile(Source):
    path: str
    outcome: str | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    text: Sequence[str] = ()
    percent: str | None = None
    codes: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_file("data.path", self.path)

    def read(self, features: Sequence[Hashable] | None = None) -> Dataset:
        table = read_for_study(str(self.path), self.form, features)
        name = Path(str(self.path)).name
        if self.outcome is None:
            return Dataset(name, table, None, None)
        outcome = table.pop(require_columns(table, [self.outcome], "data.outcome")[0])
        if not outcome.isin([0, 1]).all():
            raise VsexploreError(
                f"data.outcome must hold 0, or 1 for the unfavourable outcome, in every row. "
                f"It holds {listing(outcome.unique())}."
            )
        return Dataset(name, table, outcome.astype(int), None)


@dataclass(frozen=True, kw_only=True)
class ModelFile:
    path: str
    favourable: Hashable | None = None
    threshold: float | None = None
    cutoff: float | None = None
    output: str = "auto"
    columns: Sequence[str] | None = None
    activation: str | None = None
    missing: float | None = None
    trusted: bool = False
    knock_outs: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        check_file("model.path", self.path)
        check_flag("model.trusted", self.trusted)

    def load(self, *, needs_decisions: bool = True) -> Any:
        """The wrapped model. Coverage takes any number of labels, and needs no favourable one."""
        estimator = load_estimator(
            str(self.path), trusted=self.trusted, activation=self.activation, missing=self.missing
        )
        rule = (self.favourable, self.threshold, self.cutoff, self.columns, self.knock_outs)
        if not needs_decisions and all(part is None for part in rule):
            return estimator
        return wrap(
            estimator,
            self.favourable,
            self.threshold,
            cutoff=self.cutoff,
            output=self.output,
            columns=self.columns,
            knock_outs=self.knock_outs,
        )


def points_file(path: str, **options: Any) -> PointsTable:
    check_file("model.path", path)
    return PointsTable(str(path), **options)
