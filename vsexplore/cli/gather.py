"""`task=gather`: a sweep's verdicts, and one table of all its jobs."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from vsexplore._checks import listing
from vsexplore.cli.build import Job, Outcome
from vsexplore.errors import VsexploreError
from vsexplore.report.folder import RunFolder
from vsexplore.report.jobs import is_from_earlier_sweep, job_folders
from vsexplore.report.loading import jobs_to_gather, load_sweep


@dataclass(frozen=True)
class Gather:
    path: str | None
    table: str | None

    def keys(self, job: Job) -> Collection[str]:
        return ()

    def check(self, job: Job) -> None:
        jobs_to_gather(self._sweep())

    def _sweep(self) -> Path:
        if self.path is not None:
            return Path(str(self.path)).expanduser()
        sweeps = sorted(
            Path("outputs").glob("*/multirun.yaml"), key=lambda path: path.stat().st_mtime
        )
        if not sweeps:
            raise VsexploreError(
                "There is no sweep under outputs/. Name its folder with task.path=FOLDER."
            )
        return sweeps[-1].parent

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        from vsexplore.report.sweep_page import comparison_file, save_sweep

        sweep = self._sweep()
        finished = jobs_to_gather(sweep)
        if any(path.samefile(folder.path) for path in finished):
            raise VsexploreError(
                f"{str(folder.path)!r} is one of the jobs to gather, and would be replaced. Choose "
                "another folder with hydra.run.dir=FOLDER."
            )
        names = {path: str(path.relative_to(sweep)) for path in job_folders(sweep)}
        gathered = load_sweep(sweep)
        table = str(self.table or ("curve" if len(gathered.verdicts) else "multiplicity"))
        left_out = []
        others = [path for path in names if path not in finished and not path.samefile(folder.path)]
        for earlier, why in ((False, "did not finish"), (True, "belong to an earlier sweep")):
            if left := [names[path] for path in others if is_from_earlier_sweep(path) == earlier]:
                left_out.append(f"Left out, as they {why}: {listing(left, 100)}.")
        with folder.replacing() as directory:
            lines = save_sweep(directory, gathered, table, left_out)
        beside = ", and verdicts.csv" if len(gathered.verdicts) else ""
        return Outcome(
            [
                f"Gathered {len(finished)} jobs of {sweep}.",
                *lines,
                f"Page:   {folder.path / 'comparison.html'}",
                f"Tables: {folder.path / comparison_file(table)}{beside}",
            ]
        )
