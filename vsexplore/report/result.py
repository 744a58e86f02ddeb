"""What a study found."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from vsexplore.errors import VsexploreError
from vsexplore.report.folder import CONFIG, RunFolder
from vsexplore.report.headline import paragraphs
from vsexplore.report.record import Record, public_tables
from vsexplore.report.storage import write_run
from vsexplore.report.stored_settings import TABLE_PREFIX, config_text, restored


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """What a study found. docs/runs.md describes its summary and its tables."""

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
    aside: dict[str, Any] = field(default_factory=dict)
    """The settings that the record only marks: tables, and a user's own functions and objects."""
    model_files: dict[str, bytes] = field(default_factory=dict)
    """The reference model that the command trained, by its place in the run's folder."""

    @property
    def verdict(self) -> str:
        """May these rows be published? `"safe"`, `"unsafe"` or `"inconclusive"`."""
        return str(self.summary["verdict"])

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords by which `audit` judges a list as this run judged its own.

        They are plain values, mappings and tables, and each call gives a new copy to change.
        `explore` takes them too. A function or an object of your own is not saved, so after
        `load` it must be put back, and `audit` says where.

        >>> import numpy as np, vsexplore as vs
        >>> model, X = vs.LinearModel([1.0, -0.5]), np.random.default_rng(0).normal(size=(200, 2))
        >>> result = vs.audit(model, X, X[:8], radius=0.4, budget=50)
        >>> vs.audit(model, X, X[:6], **result.settings).summary["budget"]
        50.0
        """
        if not self._has_settings:
            raise VsexploreError(
                "This run was saved by an earlier release of vsexplore, which kept its settings "
                "only as text. Read them in summary['record'] and give them to audit yourself, or "
                "run it again."
            )
        return dict(restored(self.summary["record"]["settings"], self.aside))

    def save(self, directory: str | os.PathLike[str]) -> Path:
        """Write the tables, figures and `report.html` into a folder, replacing any earlier run."""
        folder, files = RunFolder(folder_of(directory)), {}
        # The folder may be that of the user's own Hydra program, whose config must stay.
        if self._has_settings and not folder.holds_anothers(CONFIG):
            files[CONFIG] = config_text(self.summary)
        save_into(folder, self, files)
        return folder.path

    @property
    def _has_settings(self) -> bool:
        return "choice" in self.summary["record"]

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


def save_into(folder: RunFolder, result: Result, more_files: Mapping[str, str]) -> None:
    from vsexplore.report.page import report_files

    files = {**report_files(result.summary, result._frames), **result.model_files, **more_files}
    of_settings = {
        TABLE_PREFIX + key: value
        for key, value in result.aside.items()
        if isinstance(value, pd.DataFrame)
    }
    write_run(
        folder, result.summary, result._frames | of_settings, files, public_tables(result.summary)
    )


def folder_of(directory: object) -> Path:
    if not isinstance(directory, str | os.PathLike):
        raise VsexploreError(f"A run directory must be a path, not {directory!r}.")
    return Path(directory).expanduser()
