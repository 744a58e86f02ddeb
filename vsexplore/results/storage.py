"""The run directory. docs/outputs.md describes the format.

CSV files are for people. A run reopens from the Parquet copies under `tables/`, which keep the
index and every dtype.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from vsexplore._files import write_atomically
from vsexplore.data.export import write_csv
from vsexplore.errors import VsexploreError
from vsexplore.results.folder import FORMAT_VERSION, SUMMARY, RunFolder


def write_run(
    folder: RunFolder,
    summary: Mapping[str, Any],
    frames: Mapping[str, pd.DataFrame],
    files: Mapping[str, str | bytes],
) -> None:
    sheets = {
        f"{name}.csv": name for name in frames if name != "release" or summary["verdict"] == "safe"
    }
    stores = {f"tables/{name}.parquet": name for name in frames}
    written = [*sheets, *stores, *files]
    manifest = {"format_version": FORMAT_VERSION, **summary, "files": written}
    text = json.dumps(manifest, indent=2, ensure_ascii=False, allow_nan=False, default=_plain)
    folder.check([*written, SUMMARY])
    with folder.replacing() as directory:
        (directory / "tables").mkdir()
        for path, name in stores.items():
            _storable(frames[name]).to_parquet(directory / path)
        for path, content in {**files, SUMMARY: text + "\n"}.items():
            write_atomically(directory / path, content)
        for path, name in sheets.items():
            write_csv(frames[name], directory / path, index=name == "withheld")


def read_run(directory: Path) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    manifest, frames = RunFolder(directory).manifest(), {}
    for path in map(Path, manifest["files"]):
        if path.suffix == ".parquet":
            try:
                frames[path.stem] = _restored(pd.read_parquet(directory / path))
            except (OSError, pyarrow.ArrowException, KeyError) as error:
                raise VsexploreError(
                    f"{str(directory / path)!r} is missing or damaged. Copy the whole run "
                    "directory."
                ) from error
    if RunFolder(directory).manifest() != manifest:
        raise VsexploreError(f"{str(directory)!r} was replaced while it was read. Load it again.")
    summary = {key: x for key, x in manifest.items() if key not in ("format_version", "files")}
    return summary, frames


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet wants text for names and one type in a column, so the rest travels beside it."""
    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    columns = [
        *(pd.Series(level) for level in levels),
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
    result.attrs = json.loads(json.dumps(layout, default=_plain))
    return result


def _restored(stored: pd.DataFrame) -> pd.DataFrame:
    layout, stored.attrs = stored.attrs, {}
    stored = stored.astype(dict.fromkeys(layout["objects"], object))
    for place, (categories, ordered) in layout["categories"].items():
        stored[place] = pd.Categorical.from_codes(stored[place], categories, ordered)
    frame = stored.set_index(list(stored.columns[: len(layout["index"])]))
    return frame.rename_axis(layout["index"]).set_axis(layout["columns"], axis=1)
