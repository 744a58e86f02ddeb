"""Reopening a run, or all the runs of a sweep."""

import os
from pathlib import Path
from typing import Any

import yaml

from vsexplore.errors import VsexploreError
from vsexplore.report.folder import SETTINGS, SUMMARY
from vsexplore.report.gather import Sweep
from vsexplore.report.jobs import finished_jobs
from vsexplore.report.result import Result, folder_of
from vsexplore.report.storage import read_run
from vsexplore.report.stored_settings import TABLE_PREFIX
from vsexplore.report.survey import TASK, Survey
from vsexplore.report.upgrade import upgraded


def load(run_directory: str | os.PathLike[str]) -> Any:
    """The `Result` that `Result.save` or the `vsexplore` command wrote in this folder.

    A run of `task=version_space` has only a `summary` and `tables`. A sweep's folder gives its
    jobs' `results` by name, their `verdicts`, and `gather(name)` for all their tables of a name.
    """
    directory = folder_of(run_directory)
    if (directory / "multirun.yaml").exists() and not (directory / SUMMARY).exists():
        return load_sweep(directory)
    return _load_run(directory)


def load_sweep(directory: Path) -> Sweep:
    jobs = {str(job.relative_to(directory)): job for job in jobs_to_gather(directory)}
    return Sweep(
        {name: _load_run(job) for name, job in jobs.items()},
        {name: _overrides(job) for name, job in jobs.items()},
    )


def jobs_to_gather(sweep: Path) -> list[Path]:
    if not (jobs := finished_jobs(sweep)):
        raise VsexploreError(
            f"{str(sweep)!r} holds no finished explore, audit or version_space job of its latest "
            "sweep. Check the folder, or task.path."
        )
    return jobs


def _load_run(directory: Path) -> Result | Survey:
    summary, frames, model_files = read_run(directory)
    if summary.get("task") == TASK:
        return Survey(summary, frames)
    main = {name: frames.pop(name) for name in ("curve", "release", "withheld")}
    judged = frames.pop("judged", main["release"])  # Earlier versions kept only safe rows.
    of_settings = [name for name in frames if name.startswith(TABLE_PREFIX)]
    aside = {name.removeprefix(TABLE_PREFIX): frames.pop(name) for name in of_settings}
    record = upgraded(summary)
    return Result(
        summary=record, judged=judged, tables=frames, aside=aside, model_files=model_files, **main
    )


def _overrides(job: Path) -> dict[str, str]:
    lines = yaml.safe_load((job / SETTINGS / "overrides.yaml").read_text(encoding="utf-8"))
    given = (str(line).partition("=") for line in lines or ())
    return {key.lstrip("+"): value for key, _, value in given}
