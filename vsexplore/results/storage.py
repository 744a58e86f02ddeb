"""The run directory. docs/outputs.md describes the format.

CSV files are for people. A run reopens from the Parquet copies under `tables/`, which keep the
index and every dtype. `summary.json` is written last, so a folder that has one is whole.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from vsexplore._files import atomic_path, write_atomically
from vsexplore.data.export import write_csv
from vsexplore.errors import VsexploreError

FORMAT_VERSION = 1


def write_run(
    directory: Path,
    summary: Mapping[str, Any],
    frames: Mapping[str, pd.DataFrame],
    files: Mapping[str, str | bytes],
) -> None:
    sheets = {
        f"{name}.csv": name for name in frames if name != "release" or summary["verdict"] == "safe"
    }
    stores = {f"tables/{name}.parquet": name for name in frames}
    written = [*sheets, *stores, *files]
    try:
        _clear_earlier_run(directory, written)
        for path, name in stores.items():
            with atomic_path(directory / path) as scratch:
                _storable(frames[name]).to_parquet(scratch)
        for path, content in files.items():
            write_atomically(directory / path, content)
        for path, name in sheets.items():
            write_csv(frames[name], directory / path, index=name == "withheld")
        manifest = {"format_version": FORMAT_VERSION, **summary, "files": written}
        text = json.dumps(manifest, indent=2, ensure_ascii=False, allow_nan=False, default=_plain)
        write_atomically(directory / "summary.json", text + "\n")
    except OSError as error:
        raise VsexploreError(
            f"The run cannot be saved in {str(directory)!r} ({error.strerror}). Choose another "
            "folder."
        ) from error


def _clear_earlier_run(directory: Path, to_write: list[str]) -> None:
    """Removes our own earlier files, so that no stale release.csv outlives its verdict."""
    try:
        earlier = _manifest(directory)["files"]
    except VsexploreError:
        # A save that was cut short left its tables, which come first.
        cut_short = (directory / "tables" / "curve.parquet").exists()
        earlier = [*to_write, "release.csv"] if cut_short else []
        if (directory / "summary.json").exists():
            to_write, earlier = ["summary.json"], []
    foreign = [
        n for n in (*to_write, "release.csv") if (directory / n).exists() and n not in earlier
    ]
    if foreign:
        raise VsexploreError(
            f"{str(directory)!r} already holds {foreign[0]}, which no earlier run of this version "
            "wrote. Save into another folder."
        )
    for name in ("release.csv", "summary.json", *earlier):
        if (directory / name).resolve().is_relative_to(directory.resolve()):
            (directory / name).unlink(missing_ok=True)


def read_run(directory: Path) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    summary = _manifest(directory)
    del summary["format_version"]
    frames = {}
    for path in map(Path, summary.pop("files")):
        if path.suffix == ".parquet":
            try:
                frames[path.stem] = _restored(pd.read_parquet(directory / path))
            except (OSError, pyarrow.ArrowException, KeyError) as error:
                raise VsexploreError(
                    f"{str(directory / path)!r} is missing or damaged. Copy the whole run "
                    "directory."
                ) from error
    return summary, frames


def _manifest(directory: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((directory / "summary.json").read_text(encoding="utf-8"))
        is_newer = manifest["format_version"] > FORMAT_VERSION
        manifest["files"] = [] if is_newer else list(manifest["files"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise VsexploreError(
            f"{str(directory)!r} is not a finished run: it has no readable summary.json. Give the "
            "folder of one run; a sweep has one for each job."
        ) from error
    if is_newer:
        raise VsexploreError(
            f"{str(directory)!r} was saved by a newer vsexplore. Upgrade to open it."
        )
    return dict(manifest)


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
