"""A folder that holds one whole run, whatever stops a save and however many save at once.

A new run is written aside and then moved in, under a lock. A ledger lists the files that runs
wrote, so that the next save can tell what a stopped one left from a user's own files.
"""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from vsexplore._files import write_atomically
from vsexplore.errors import VsexploreError

FORMAT_VERSION = 2
SUMMARY, RELEASE, PAGE = "summary.json", "release.csv", "release.html"
SETTINGS, PRIVATE = ".hydra", ".vsexplore"
CONFIG = f"{SETTINGS}/config.yaml"
# Last in and first out, so that neither a verdict nor a release outlives what it rests on.
_ORDER = {SUMMARY: 1, "anchors.csv": 2, PAGE: 2, RELEASE: 3}


@dataclass(frozen=True)
class RunFolder:
    path: Path
    settings: Mapping[str, str] = field(default_factory=dict)
    """The command's settings by file name, which are saved with the run."""
    inputs: Collection[Path] = ()

    def check(self, names: Collection[str] = ()) -> None:
        """Refuse early if replacing the run with these files would destroy one of the user's."""
        try:
            self._replaceable(names)
        except VsexploreError:
            if not (self.path / PRIVATE).exists():
                raise
            with self._lock():  # another save may have been half way
                self._replaceable(names)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """An empty folder to write the new run in. It replaces the old once the block ends well."""
        aside = self.path / PRIVATE / "new"
        try:
            aside.parent.mkdir(parents=True, exist_ok=True)
            with self._lock():
                shutil.rmtree(aside, ignore_errors=True)
                try:
                    aside.mkdir()
                    yield aside
                    for name, text in self.settings.items():
                        write_atomically(aside / SETTINGS / name, text)
                    self._move_in(aside)
                finally:
                    shutil.rmtree(aside, ignore_errors=True)
        except OSError as error:
            raise VsexploreError(
                f"The run cannot be saved in {str(self.path)!r} ({error.strerror}). Choose another "
                "folder."
            ) from error

    def manifest(self) -> dict[str, Any]:
        """The content of summary.json, if the run is whole."""
        manifest = self._summary()
        missing = [name for name in manifest["files"] if not (self.path / name).exists()]
        if missing and self._ledger().get("saving"):
            raise VsexploreError(
                f"{str(self.path)!r} is not a finished run: a save into it was stopped, or is "
                "under way. Save or run it again."
            )
        return manifest

    def holds_anothers(self, name: str) -> bool:
        """Whether there is such a file that no run wrote."""
        return (self.path / name).exists() and name not in self._written([SUMMARY])

    def _lock(self) -> FileLock:
        return FileLock(self.path / PRIVATE / "lock")

    def _move_in(self, aside: Path) -> None:
        new = [path.relative_to(aside).as_posix() for path in aside.rglob("*") if path.is_file()]
        old = self._replaceable(new)
        before, after = (_digests(folder / RELEASE, folder / PAGE) for folder in (self.path, aside))
        self._record([*old, *new], before + after, saving=True)
        for name in sorted(old, key=_rank, reverse=True):
            (self.path / name).unlink(missing_ok=True)
        for name in sorted(new, key=_rank):
            (self.path / name).parent.mkdir(exist_ok=True)
            (aside / name).replace(self.path / name)
        self._record(new, after, saving=False)

    def _replaceable(self, new: Collection[str]) -> set[str]:
        """The files that earlier runs wrote, once it is clear that no other is in the way."""
        old, ledger, root = self._written(new), self._ledger(), self.path.resolve()
        # A release that is not the run's own would pass for it.
        claimed = {*new, RELEASE, PAGE} if SUMMARY in new else set(new)
        for name in sorted(name for name in old | claimed if (root / name).exists()):
            if any(path.exists() and path.samefile(root / name) for path in self.inputs):
                why = "is an input of this run"
            elif name not in old:
                why = "no earlier run of this version wrote"
            elif name in (RELEASE, PAGE) and _was_edited(root / name, ledger):
                why = "was edited after its run"
            else:
                continue
            raise VsexploreError(
                f"{str(self.path)!r} already holds {name}, which {why}. Saving here would destroy "
                "it. Move it, or choose another folder."
            )
        return old

    def _written(self, new: Collection[str]) -> set[str]:
        """The files within the folder that earlier runs wrote."""
        ledger, root = self._ledger(), self.path.resolve()
        old = {*ledger.get("files", ()), *self._listed_elsewhere(new, has_ledger=bool(ledger))}
        return {name for name in old if (root / name).parent.resolve().is_relative_to(root)}

    def _listed_elsewhere(self, new: Collection[str], *, has_ledger: bool) -> list[str]:
        """A run that was copied, or saved before there were ledgers, has none."""
        settings = [f"{SETTINGS}/{name}.yaml" for name in ("config", "hydra", "overrides")]
        # From Python, the folder may be that of the user's own Hydra program.
        found = settings if self.settings else []
        try:
            manifest = self._summary()
        except VsexploreError:
            is_rerun = not has_ledger and SUMMARY not in new and (self.path / SETTINGS).exists()
            return [*found, *new] if is_rerun else found
        by_command = "config" in manifest.get("record", {})
        return [
            *(settings if by_command and not has_ledger else found),
            SUMMARY,
            *manifest["files"],
        ]

    def _summary(self) -> dict[str, Any]:
        try:
            manifest = json.loads((self.path / SUMMARY).read_text(encoding="utf-8"))
            is_newer = manifest["format_version"] > FORMAT_VERSION
            manifest["files"] = [] if is_newer else list(map(str, manifest["files"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise VsexploreError(
                f"{str(self.path)!r} is not a finished run: it has no readable summary.json. Give "
                "the folder of one run; a sweep has one for each job."
            ) from error
        if is_newer:
            raise VsexploreError(
                f"{str(self.path)!r} was saved by a newer vsexplore. Upgrade to open it."
            )
        return dict(manifest)

    def _ledger(self) -> dict[str, Any]:
        try:
            ledger = json.loads((self.path / PRIVATE / "ledger.json").read_bytes())
            return {key: ledger[key] for key in ("files", "releases", "saving")}
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def _record(self, files: list[str], releases: list[str], *, saving: bool) -> None:
        ledger = {"files": sorted(set(files)), "releases": releases, "saving": saving}
        write_atomically(self.path / PRIVATE / "ledger.json", json.dumps(ledger))


def _rank(name: str) -> tuple[int, str]:
    return _ORDER.get(name, 0), name


def _digests(*paths: Path) -> list[str]:
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()]


def _was_edited(path: Path, ledger: Mapping[str, Any]) -> bool:
    if ledger:
        return not set(_digests(path)) & set(ledger["releases"])
    stored = path.parent / "tables" / "release.parquet"
    if path.name != RELEASE or not stored.is_file():
        return False
    # Slow imports, and the command loads this module even for --help.
    from vsexplore.report.parquet import read_frame
    from vsexplore.tables.export import csv_text

    try:
        return path.read_bytes() != csv_text(read_frame(stored)).encode()
    except (OSError, ValueError, KeyError):
        return True  # it may be the only copy
