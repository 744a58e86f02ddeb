"""Hashes by which a reader can check that they hold the inputs of a run."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.errors import VsexploreError
from vsexplore.tables.frames import as_frame


def sha256(source: Any) -> str:
    """The SHA-256 of a file, a table or one column, as a run's record gives it.

    For a path it is that of the file's bytes, which `sha256sum` gives too. For a table it is that
    of the columns' names and values, in their order. The index does not count, nor whether a
    number is stored as a whole one, so a table keeps its hash when it is saved with every digit.

    >>> table = pd.DataFrame({"age": [30, 41], "home": ["own", None]})
    >>> sha256(table) == sha256(table.astype({"age": float, "home": "category"}))
    True
    """
    if isinstance(source, str | os.PathLike):
        return _of_file(Path(source).expanduser())
    is_column = getattr(source, "ndim", None) == 1 and not getattr(source.dtype, "names", None)
    table = as_frame(np.asarray(source)[:, None] if is_column else source)
    digest = hashlib.sha256(json.dumps([len(table), *map(str, table.columns)]).encode())
    for _, column in table.items():
        digest.update(_content(column))
    return digest.hexdigest()


def _of_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise VsexploreError(
            f"{str(path)!r} cannot be read ({error.strerror}). Check the path."
        ) from error


def _content(column: pd.Series) -> bytes | memoryview:
    """Numbers as doubles. Anything else as its distinct texts, and which one each row has."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.asarray(column))
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        # A gap has many bit patterns, and zero has two.
        doubles = np.add(numbers, 0.0).astype("<f8", copy=False)
        doubles[np.isnan(doubles)] = np.nan
        return doubles.data
    codes, texts = pd.factorize(column.astype("string"))
    return json.dumps(list(texts)).encode() + codes.astype("<i8").tobytes()
