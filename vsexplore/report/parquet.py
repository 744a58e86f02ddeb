"""Any DataFrame as a Parquet file, with its index and every dtype."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from vsexplore.tables.frames import index_levels


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    _storable(frame).to_parquet(path)


def read_frame(path: Path) -> pd.DataFrame:
    return _restored(pd.read_parquet(path))


def json_value(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet wants text for names and one type in a column, so the rest travels beside it."""
    columns = [
        *(pd.Series(level) for level in index_levels(frame)),
        *(frame.iloc[:, i] for i in range(frame.shape[1])),
    ]
    stored, categories = {}, {}
    for place, column in enumerate(columns):
        if isinstance(column.dtype, pd.CategoricalDtype):
            categories[str(place)] = (column.cat.categories.tolist(), column.cat.ordered)
            column = column.cat.codes
        elif pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer", "unknown-array"):
            column = column.map(str, na_action="ignore")
        stored[str(place)] = column.reset_index(drop=True)
    result = pd.DataFrame(stored)
    layout = {
        "index": list(frame.index.names),
        "columns": frame.columns.tolist(),
        "categories": categories,
        "objects": [place for place, column in stored.items() if column.dtype == object],
    }
    result.attrs = json.loads(json.dumps(layout, default=json_value))
    return result


def _restored(stored: pd.DataFrame) -> pd.DataFrame:
    layout, stored.attrs = stored.attrs, {}
    stored = stored.astype(dict.fromkeys(layout["objects"], object))
    for place, (categories, ordered) in layout["categories"].items():
        stored[place] = pd.Categorical.from_codes(stored[place], categories, ordered)
    frame = stored.set_index(list(stored.columns[: len(layout["index"])]))
    return frame.rename_axis(layout["index"]).set_axis(layout["columns"], axis=1)
