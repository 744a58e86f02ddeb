"""The run directory. docs/runs.md describes the format.

CSV files are for people. A run reopens from the Parquet copies under `tables/` and
`private/`, which keep the index and every dtype.
"""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from vsexplore._files import write_atomically
from vsexplore.errors import VsexploreError
from vsexplore.report.folder import FORMAT_VERSION, SUMMARY, RunFolder
from vsexplore.report.parquet import json_value, read_frame, write_frame
from vsexplore.report.stored_settings import TABLE_PREFIX
from vsexplore.tables.export import write_csv

PRIVATE = "private"
MAY_HOLD_PEOPLE = ("judged", "release", "withheld", "pairs", "riskiest_lies", "privacy", "anchors")
MODEL_FILES = (f"{PRIVATE}/model.pt", f"{PRIVATE}/model.skops")
PRIVATE_WARNING = (
    "PERSONAL DATA. The files in this folder may hold real applicants' rows and labels. Do not "
    "publish them, and do not pass them on with the report.\n"
)


def stored_table(key: str) -> str:
    """Where in a run's folder the table of a setting is kept."""
    return f"{PRIVATE}/{TABLE_PREFIX}{key}.parquet"


def write_run(
    folder: RunFolder,
    summary: Mapping[str, Any],
    frames: Mapping[str, pd.DataFrame],
    files: Mapping[str, str | bytes],
    public: Collection[str] = (),
) -> None:
    """`public` names the tables that may be published."""
    of_settings = {name for name in frames if name.startswith(TABLE_PREFIX)}
    apart = {*MAY_HOLD_PEOPLE, *of_settings} - {*public}
    sheets = {
        f"{PRIVATE}/{name}.csv" if name in apart else f"{name}.csv": name
        for name in frames
        if name not in of_settings and (name != "release" or name not in apart)
    }
    stores = {f"{PRIVATE if name in apart else 'tables'}/{name}.parquet": name for name in frames}
    files = {**files, f"{PRIVATE}/README.txt": PRIVATE_WARNING}
    written = [*sheets, *stores, *files]
    manifest = {"format_version": FORMAT_VERSION, **summary, "files": written}
    text = json.dumps(manifest, indent=2, ensure_ascii=False, allow_nan=False, default=json_value)
    folder.check([*written, SUMMARY])
    with folder.replacing() as directory:
        (directory / "tables").mkdir()
        (directory / PRIVATE).mkdir()
        for path, name in stores.items():
            write_frame(frames[name], directory / path)
        for path, content in {**files, SUMMARY: text + "\n"}.items():
            write_atomically(directory / path, content)
        for path, name in sheets.items():
            write_csv(frames[name], directory / path, index=name in ("judged", "withheld"))


def read_run(directory: Path) -> tuple[dict[str, Any], dict[str, pd.DataFrame], dict[str, bytes]]:
    """The summary, the tables and the files of any reference model."""
    manifest, frames = RunFolder(directory).manifest(), {}
    for path in map(Path, manifest["files"]):
        if path.suffix == ".parquet":
            frames[path.stem] = _read_table(directory / path)
    if RunFolder(directory).manifest() != manifest:
        raise VsexploreError(f"{str(directory)!r} was replaced while it was read. Load it again.")
    summary = {key: x for key, x in manifest.items() if key not in ("format_version", "files")}
    models = [x for x in manifest["files"] if x in MODEL_FILES and (directory / x).exists()]
    return summary, frames, {name: (directory / name).read_bytes() for name in models}


def read_stored_table(directory: Path, key: str) -> pd.DataFrame:
    return _read_table(directory / stored_table(key))


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return read_frame(path)
    except (OSError, pyarrow.ArrowException, KeyError) as error:
        raise VsexploreError(
            f"{str(path)!r} is missing or damaged. Copy the whole run directory."
        ) from error
