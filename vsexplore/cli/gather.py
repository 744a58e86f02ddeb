"""`task=gather`: a sweep's verdicts, and one table of all its jobs."""

from dataclasses import dataclass
from pathlib import Path

from omegaconf import OmegaConf

from vsexplore._checks import listing
from vsexplore.cli.build import Job, Outcome
from vsexplore.cli.sweeps import has_failed, is_from_earlier_sweep, job_folders
from vsexplore.errors import VsexploreError
from vsexplore.results.folder import SETTINGS, SUMMARY, RunFolder
from vsexplore.results.gather import Sweep
from vsexplore.results.result import load


@dataclass(frozen=True)
class Gather:
    path: str | None
    table: str

    def check(self, job: Job) -> None:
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
        from vsexplore.results.sweep_page import comparison_file, save_sweep

        sweep, finished = self._sweep(), self._finished()
        if any(path.samefile(folder.path) for path in finished):
            raise VsexploreError(
                f"{str(folder.path)!r} is one of the jobs to gather, and would be replaced. Choose "
                "another folder with hydra.run.dir=FOLDER."
            )
        names = {path: str(path.relative_to(sweep)) for path in job_folders(sweep)}
        gathered = Sweep(
            {names[path]: load(path) for path in finished},
            {names[path]: _overrides(path) for path in finished},
        )
        left_out = []
        others = [path for path in names if path not in finished and not path.samefile(folder.path)]
        for earlier, why in ((False, "did not finish"), (True, "belong to an earlier sweep")):
            if left := [names[path] for path in others if is_from_earlier_sweep(path) == earlier]:
                left_out.append(f"Left out, as they {why}: {listing(left, 100)}.")
        with folder.replacing() as directory:
            lines = save_sweep(directory, gathered, str(self.table), left_out)
        return Outcome(
            [
                f"Gathered {len(finished)} jobs of {sweep}.",
                *lines,
                f"Page:   {folder.path / 'comparison.html'}",
                f"Tables: {folder.path / comparison_file(str(self.table))}, and verdicts.csv",
            ]
        )


def _overrides(job: Path) -> dict[str, str]:
    given = (str(line).partition("=") for line in OmegaConf.load(job / SETTINGS / "overrides.yaml"))
    return {key.lstrip("+"): value for key, _, value in given}
