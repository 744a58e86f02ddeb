"""Making sure, before any work, that our decisions are production's."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore.core import Model
from vsexplore.errors import VsexploreError
from vsexplore.models.calling import blaming_the_model
from vsexplore.models.names import fitted_names
from vsexplore.models.onnx import OnnxFunction
from vsexplore.models.scores import Scores
from vsexplore.models.signature import signature_of
from vsexplore.models.vocabulary import loose
from vsexplore.models.wrapped import Wrapped
from vsexplore.tables.frames import find_column, is_unnamed, require_columns

_PROBED_ROWS = 20_000
_ACCEPTED = ("accept", "accepted", "approve", "approved", "favourable", "yes", 1)
_REFUSED = (
    "refuse", "refused", "decline", "declined", "reject", "rejected", "deny", "denied", "refer",
    "referred", "unfavourable", "no", 0,
)  # fmt: skip


def split_recorded(table: pd.DataFrame, column: Any) -> tuple[pd.DataFrame, pd.Series | None]:
    """The table without the column of recorded decisions, and that column."""
    if column is None:
        return table, None
    if not isinstance(column, str | int):
        raise VsexploreError(
            f"decisions must name a column of the table, not be a {type(column).__name__}."
        )
    name = require_columns(table, [column], "decisions")[0]
    return table.drop(columns=name), table[name]


def check_recorded(recorded: pd.Series, favourable: np.ndarray, own: Mapping[str, bool]) -> None:
    """`own` holds the meanings of the model's labels, which go before the common words."""
    meanings: dict[Hashable, bool] = dict.fromkeys(_ACCEPTED, True) | dict.fromkeys(_REFUSED, False)
    meanings |= {loose(label): meaning for label, meaning in own.items()}
    codes, values = pd.factorize(recorded, use_na_sentinel=False)
    if unknown := [value for value in values if loose(value) not in meanings]:
        raise VsexploreError(
            f"The column {recorded.name!r} holds {listing(unknown)}. Each recorded decision must "
            f"be one of {listing(meanings, 30)}. Correct or drop the other rows."
        )
    differs = np.array([meanings[loose(value)] for value in values])[codes] != favourable
    if differs.any():
        n_ours = int((differs & favourable).sum())
        raise VsexploreError(
            f"The model's decision differs from {recorded.name!r} in {differs.sum():,} of "
            f"{len(differs):,} rows: {listing(recorded.index[differs], 20)}. It accepts {n_ours:,} "
            f"of them, and refuses {differs.sum() - n_ours:,}. Check the favourable label, the "
            "threshold and the columns' order, and add any rule that production applies on top."
        )


def check_repeatable(model: Model, rows: pd.DataFrame, margins: np.ndarray) -> None:
    """Refuses a model whose answer for a row changes between calls, or with the other rows."""
    if isinstance(model, Scores):
        return
    finite = np.abs(margins[np.isfinite(margins)])
    rounding = 1e-6 + 1e-4 * (np.median(finite) if len(finite) else 0)
    spread = np.arange(0, len(rows), -(-len(rows) // _PROBED_ROWS))
    lowest = np.argsort(margins, kind="stable")[: min(_PROBED_ROWS, -(-len(rows) // 2))]
    trials = {"on a second call": spread, "when other rows are passed with them": lowest}
    for when, some in trials.items():
        with blaming_the_model(model, rows):
            again = np.asarray(model.margin(rows.iloc[some]), dtype=np.float64)
            differs = ~np.isclose(again, margins[some], rtol=1e-4, atol=rounding)
        if differs.any():
            raise VsexploreError(
                f"The model answers differently {when}: rows {listing(rows.index[some][differs])}. "
                "A decision must depend on the row alone. Take out any noise, dropout or "
                "statistic of the batch, or export production's scores and use vs.Scores."
            )


def with_one_spelling(model: Any, table: pd.DataFrame, columns: list[Hashable]) -> pd.DataFrame:
    """Values that are one category to the model take the commonest of their spellings.

    As categories of their own, they would make rows look further apart than they are.
    """
    if not isinstance(model, Wrapped):
        return table
    for name, known in signature_of(model, table[columns]).categories.items():
        column = find_column(table, name)
        if known is None or column not in columns:
            continue
        counts = table[column].value_counts(dropna=False)
        spellings = pd.Series(counts.index[counts > 0], name=column)
        groups = pd.factorize(known.spell(spellings), use_na_sentinel=False)[0]
        if groups.max() + 1 < len(spellings):
            commonest = np.unique(groups, return_index=True)[1][groups]
            places = pd.Index(spellings).get_indexer(table[column])
            table = table.copy()
            table[column] = spellings.array.take(commonest[places])
    return table


def order_notes(model: Any, rows: pd.DataFrame) -> list[str]:
    """Says so where a model can only be given the columns in the table's order."""
    if not isinstance(model, Wrapped) or model.columns or is_unnamed(rows) or rows.shape[1] < 2:
        return []
    estimator = model.estimator
    is_framed = model.signature_for(rows).form == "frame"
    if fitted_names(estimator) or (is_framed and not isinstance(estimator, OnnxFunction)):
        return []
    return [
        "The model does not know its columns' names, so their order cannot be checked. It was "
        f"given the table's: {listing(rows.columns, 30)}. State it with columns=, or check the "
        "decisions against production's with decisions=."
    ]
