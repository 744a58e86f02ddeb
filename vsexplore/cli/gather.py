"""`task=gather`: a sweep's jobs as one table and one figure."""

from dataclasses import dataclass
from pathlib import Path

from omegaconf import OmegaConf

from vsexplore._checks import check_choice, listing
from vsexplore.cli.build import Job, Outcome
from vsexplore.cli.sweeps import has_failed, is_from_earlier_sweep, job_folders
from vsexplore.errors import VsexploreError
from vsexplore.results.folder import SETTINGS, SUMMARY, RunFolder
from vsexplore.results.gather import KINDS, gather
from vsexplore.results.result import load
from vsexplore.tables.export import write_csv


@dataclass(frozen=True)
class Gather:
    path: str | None
    table: str

    def check(self, job: Job) -> None:
        check_choice("task.table", self.table, KINDS)
        self._finished()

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

    def _finished(self) -> list[Path]:
        sweep = self._sweep()
        jobs = [
            job
            for job in job_folders(sweep)
            if (job / SUMMARY).exists()
            and (job / SETTINGS).exists()
            and not (has_failed(job) or is_from_earlier_sweep(job))
        ]
        if not jobs:
            raise VsexploreError(
                f"{str(sweep)!r} holds no finished explore or audit job of its latest sweep. Check "
                "task.path."
            )
        return jobs

    def run(self, job: Job, folder: RunFolder) -> Outcome:
        from vsexplore.results.figures.comparison import comparison_figure
        from vsexplore.results.figures.style import save_figure

        sweep, finished = self._sweep(), self._finished()
        if any(path.samefile(folder.path) for path in finished):
            raise VsexploreError(
                f"{str(folder.path)!r} is one of the jobs to gather, and would be replaced. Choose "
                "another folder with hydra.run.dir=FOLDER."
            )
        names = {path: str(path.relative_to(sweep)) for path in job_folders(sweep)}
        table = gather(
            {names[path]: (_overrides(path), load(path)) for path in finished}, self.table
        )
        with folder.replacing() as directory:
            write_csv(table, directory / "comparison.csv")
            save_figure(comparison_figure(table, self.table), directory / "comparison.png")
        lines = [f"Gathered {len(finished)} jobs of {sweep}."]
        others = [path for path in names if path not in finished and not path.samefile(folder.path)]
        for earlier, why in ((False, "did not finish"), (True, "belong to an earlier sweep")):
            if left := [names[path] for path in others if is_from_earlier_sweep(path) == earlier]:
                lines.append(f"Left out, as they {why}: {listing(left, 100)}.")
        return Outcome(
            [
                *lines,
                f"Table:  {folder.path / 'comparison.csv'}",
                f"Figure: {folder.path / 'comparison.png'}",
            ]
        )


def _overrides(job: Path) -> dict[str, str]:
    given = (str(line).partition("=") for line in OmegaConf.load(job / SETTINGS / "overrides.yaml"))
    return {key.lstrip("+"): value for key, _, value in given}
