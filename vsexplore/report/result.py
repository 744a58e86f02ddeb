"""What a study found."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from vsexplore.errors import VsexploreError
from vsexplore.report.folder import RunFolder
from vsexplore.report.headline import paragraphs
from vsexplore.report.record import Record, public_tables
from vsexplore.report.storage import write_run


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    summary: Record
    """The verdict with its reason, assumptions, notes and record: what `summary.json` holds."""
    curve: pd.DataFrame
    """Certainty and its 95% bounds by level, radius and metric."""
    release: pd.DataFrame
    """The rows to publish and their decisions, under `X`'s index. Empty unless safe."""
    withheld: pd.DataFrame
    """The other explanations, with their margins and why they are withheld."""
    tables: dict[str, pd.DataFrame]
    """Further tables by name, such as `"attackers"`, `"groups"` and `"diagnostics"`."""
    judged: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The rows that were judged, with their decisions and reasons, whatever the verdict."""
    model_files: dict[str, bytes] = field(default_factory=dict)
    """The reference model that the command trained, by its place in the run's folder."""

    @property
    def verdict(self) -> str:
        """May these rows be published? `"safe"`, `"unsafe"` or `"inconclusive"`."""
        return str(self.summary["verdict"])

    def save(self, directory: str | os.PathLike[str]) -> Path:
        """Write the tables, figures and `report.html` into a folder, replacing any earlier run."""
        save_into(RunFolder(folder_of(directory)), self)
        return folder_of(directory)

    @property
    def _frames(self) -> dict[str, pd.DataFrame]:
        return {
            "curve": self.curve,
            "judged": self.judged,
            "release": self.release,
            "withheld": self.withheld,
        } | self.tables

    def __repr__(self) -> str:
        return "\n".join(paragraphs(self.summary))

    def _repr_html_(self) -> str:
        from vsexplore.report.page import notebook_view

        return notebook_view(self.summary, self._frames)


def save_into(folder: RunFolder, result: Result) -> None:
    from vsexplore.report.page import report_files

    files = report_files(result.summary, result._frames) | result.model_files
    write_run(folder, result.summary, result._frames, files, public_tables(result.summary))


def folder_of(directory: object) -> Path:
    if not isinstance(directory, str | os.PathLike):
        raise VsexploreError(f"A run directory must be a path, not {directory!r}.")
    return Path(directory).expanduser()
