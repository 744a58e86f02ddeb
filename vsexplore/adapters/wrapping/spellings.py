"""Catching values that a model takes as unseen only because of how the table spells them.

A file makes 20 of "20" and trims padding, and most encoders say nothing of an unseen value. Yet
any model shows it: it answers for that value as for nonsense, and otherwise for another spelling.
"""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._warnings import silenced
from vsexplore.adapters.base import margins_from
from vsexplore.core import Model
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import MISSING_WORDS
from vsexplore.tables.frames import find_column, thinned
from vsexplore.tables.remnants import came_as_bytes
from vsexplore.tables.spelling import loose, spellings

_PROBED_ROWS = 1000
# They sort and hash far apart, so a model that compares or hashes text answers unlike for them.
_NONSENSE = ("no such category", " ?", "~~", "Qx", "0z0", "zq7")


def check_spellings(model: Model, rows: pd.DataFrame, names: Iterable[Hashable]) -> None:
    probes = thinned(rows, _PROBED_ROWS).reset_index(drop=True)
    for name in (name for each in names if (name := find_column(rows, each)) is not None):
        if (found := _misspelled(model, probes, name)) is not None:
            if isinstance(found[1], bytes):
                raise VsexploreError(
                    f"In the column {name!r}, the model looks for bytes such as {found[1]!r}, but "
                    "a table's bytes are read as text. Read the file with vs.read_table, and make "
                    f"the model look for {found[0]!r}."
                )
            raise VsexploreError(
                f"In the column {name!r}, the model takes {listing(found[:1])} as a value that it "
                f"never saw, but knows {found[1]!r}. Give the column the spelling and dtype that "
                f"production does: vs.read_table keeps a file's with text=[{name!r}]. If these are "
                "production's, confirm it with decisions=."
            )


def _misspelled(model: Model, probes: pd.DataFrame, name: Hashable) -> tuple[Any, Any] | None:
    """A value of the column that the model takes as unseen, and the spelling that it knows."""
    unseen = _margins(model, probes, name, [_NONSENSE[:1]] * len(probes))
    if unseen is None:
        return None
    others = _margins(model, probes, name, [_NONSENSE[1:]] * len(probes))
    if others is None or not _same(others, unseen[others.index]).all():
        return None
    kinds, values = pd.factorize(probes[name], use_na_sentinel=False)
    is_lost = _same(margins_from(model, probes), unseen).groupby(kinds).all()
    further = [_as_bytes] if came_as_bytes(probes, name) else []
    for spell in (_as_texts, _as_whole_number, *further):
        tried = [spell(x) if lost else [] for x, lost in zip(values, is_lost, strict=True)]
        margins = _margins(model, probes, name, [tried[kind] for kind in kinds])
        if margins is not None and not (same := _same(margins, unseen[margins.index])).all():
            pairs = [(values[kind], other) for kind in kinds for other in tried[kind]]
            return pairs[int(same.argmin())]
    return None


def _as_texts(value: Any) -> list[Any]:
    return list(MISSING_WORDS) if pd.isna(value) else sorted(spellings(value))


def _as_whole_number(value: Any) -> list[Any]:
    number = loose(value)
    return [int(number)] if isinstance(number, Decimal) and number == int(number) else []


def _as_bytes(value: Any) -> list[Any]:
    # Bytes with no text beside them would be decoded on their way to the model.
    return [value.encode(), _NONSENSE[0]] if isinstance(value, str) else []


def _margins(
    model: Model, probes: pd.DataFrame, name: Hashable, values: Sequence[Sequence[Any]]
) -> pd.Series | None:
    """By probe, its margin with each of its own list of values. None if the model fails."""
    places = np.repeat(np.arange(len(probes)), [len(own) for own in values])
    rows = probes.iloc[places].reset_index(drop=True)
    rows[name] = [value for own in values for value in own]
    try:
        with silenced():
            return pd.Series(margins_from(model, rows), places)
    except VsexploreError:
        return None


def _same(first: Any, second: pd.Series) -> pd.Series:
    """Calls of different sizes may round differently."""
    return pd.Series(np.isclose(first, second, rtol=1e-5, atol=1e-6, equal_nan=True))
