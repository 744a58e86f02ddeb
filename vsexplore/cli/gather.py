"""`task=gather`: a sweep's jobs as one table and one figure."""

from dataclasses import dataclass
from pathlib import Path

from omegaconf import OmegaConf

from vsexplore._checks import check_choice, listing
from vsexplore.cli.build import Job, Outcome
from vsexplore.data.export import write_csv
from vsexplore.errors import VsexploreError
from vsexplore.results.gather import KINDS, gather
from vsexplore.results.result import load


@dataclass(frozen=True)
class Gather:
    path: str | None
    table: str

    def check(self, job: Job) -> None:
        check_choice("task.table", self.table, KINDS)
        self._jobs()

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

    def _jobs(self) -> list[Path]:
        sweep = self._sweep()
        jobs = [path.parents[1] for path in sweep.rglob(".hydra/overrides.yaml")]
        if not any((job / "summary.json").exists() for job in jobs):
            raise VsexploreError(
                f"{str(sweep)!r} holds no finished explore or audit job. Check task.path."
            )
        return sorted(jobs, key=lambda job: (len(str(job)), job))

    def run(self, job: Job, directory: Path) -> Outcome:
        from vsexplore.results.figures.comparison import comparison_figure
        from vsexplore.results.figures.style import save_figure

        sweep = self._sweep()
        jobs = {
            str(path.relative_to(sweep)): path
            for path in self._jobs()
            if path.resolve() != directory.resolve()
        }
        finished = {
            name: (_overrides(path), load(path))
            for name, path in jobs.items()
            if (path / "summary.json").exists()
        }
        table = gather(finished, self.table)
        write_csv(table, directory / "comparison.csv")
        save_figure(comparison_figure(table, self.table), directory / "comparison.png")
        lines = [f"Gathered {len(finished)} jobs of {sweep}."]
        if unfinished := [name for name in jobs if name not in finished]:
            lines.append(f"Left out, as they did not finish: {listing(unfinished, 100)}.")
        return Outcome(
            [
                *lines,
                f"Table:  {directory / 'comparison.csv'}",
                f"Figure: {directory / 'comparison.png'}",
            ]
        )


def _overrides(job: Path) -> dict[str, str]:
    given = (str(line).partition("=") for line in OmegaConf.load(job / ".hydra" / "overrides.yaml"))
    return {key.lstrip("+"): value for key, _, value in given}
