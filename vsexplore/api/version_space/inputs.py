"""Users' rows and labels, in original units, as a version space takes them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.api.types import infer_dtype

from vsexplore._checks import listing, off_torch
from vsexplore.binding.decisions import Decisions
from vsexplore.binding.respelling import respelled
from vsexplore.data.encoding import Encoding, Numeric
from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import as_frame, has_names, is_unnamed, require_columns


def flattened(rows: Any) -> Any:
    """Inputs with more axes than a table, such as images, get a column for each cell."""
    is_shaped = isinstance(rows, np.ndarray | torch.Tensor) and rows.ndim > 2
    return rows.reshape(len(rows), np.prod(rows.shape[1:])) if is_shaped else rows


@dataclass(frozen=True, eq=False)
class RowReader:
    encoding: Encoding
    table: pd.DataFrame
    """The features of the table that set the scale."""
    all_columns: Sequence[Hashable]
    shape: tuple[int, ...] | None = None
    """Of one row, if it has more axes than a table's."""

    def rows(self, given: Any, name: str) -> pd.DataFrame:
        """With all the features. Those that play no part take the values of the first row."""
        frame, read = self._named(given, name), self._read
        rows = frame[require_columns(frame, read, "The version space", name)].set_axis(read, axis=1)
        rows = respelled(rows, self.table, name)
        for feature in self.encoding.features:
            can_be_missing = isinstance(feature, Numeric) and np.isnan(feature.codes).any()
            if feature.name in read and not can_be_missing:
                self._check_known(rows[feature.name], name)
        first = self.table.iloc[[0] * len(rows)].set_axis(rows.index)
        return pd.DataFrame({x: (rows if x in read else first)[x].array for x in first}, rows.index)

    def points(self, given: Any, name: str = "points") -> np.ndarray:
        return self.encoding.points(self.rows(given, name))

    @property
    def _read(self) -> list[Any]:
        return [feature.name for feature in self.encoding.features if feature.width]

    def _named(self, given: Any, name: str) -> pd.DataFrame:
        """An array holds the features, or all of the table's columns, in the table's order. One
        row may come on its own."""
        if isinstance(given, pd.Series | Mapping):
            is_one_row = all(np.ndim(value) == 0 for _, value in given.items())
            given = pd.DataFrame([dict(given)] if is_one_row else dict(given))
        if has_names(given):
            given = as_frame(given, name)
            if is_unnamed(self.table) or not is_unnamed(given):
                return given
            given = given.to_numpy()
        given = off_torch(given)
        if self.shape and np.shape(given)[1:] != (len(self.all_columns),):
            given = self._unshaped(np.asarray(given), name)
        is_listed = isinstance(given, list | tuple | np.ndarray) and len(given) > 0
        is_one_row = is_listed and np.ndim(given[0]) == 0
        given = [list(given)] if is_one_row else given
        is_whole = is_listed and len(given[0]) == len(self.all_columns)
        return as_frame(given, name, list(self.all_columns if is_whole else self.table.columns))

    def _unshaped(self, given: np.ndarray, name: str) -> np.ndarray:
        if self.shape not in (given.shape, given.shape[1:]):
            raise VsexploreError(
                f"Each row of {name} must be shaped {self.shape}, as the labelled rows are, but "
                f"together they are shaped {given.shape}."
            )
        return given.reshape(-1, len(self.all_columns))

    def _check_known(self, column: pd.Series, name: str) -> None:
        if column.hasnans and not self.table[column.name].hasnans:
            raise VsexploreError(
                f"The column {column.name!r} of {name} is missing in rows "
                f"{listing(column.index[column.isna()])}, but never in the table, so no model has "
                "a place for that. Fill those values, or give a table that has such gaps."
            )


def favourable_among(given: Any, n_rows: int, decisions: Decisions) -> np.ndarray:
    """Whether each label accepts. Labels that could be read either way are refused."""
    labels = np.atleast_1d(off_torch(given))
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise VsexploreError(
            f"decisions must hold one label for each of the {n_rows:,} rows, not be shaped "
            f"{labels.shape}."
        )
    labels, own = labels.ravel(), decisions.labels
    if infer_dtype(labels, skipna=False) == "boolean":
        if infer_dtype(list(own)) == "boolean" and own[False]:
            raise _ambiguous(labels)
        return labels.astype(bool)
    if labels.dtype.kind in "if" and -1 in labels and -1 not in own:
        if not (np.isin(labels, (-1, 1)).all() and own.get(1, True)):
            raise _ambiguous(labels)
        return labels > 0
    return decisions.meaning(pd.Series(labels, name="decisions"), "the rows")


def _ambiguous(labels: np.ndarray) -> VsexploreError:
    return VsexploreError(
        f"decisions holds {listing(pd.unique(labels))}, which beside the model's own labels could "
        "be read either way. Give the words 'accepted' and 'refused'."
    )
