"""The folders of a sweep's jobs, and which of them hold a result of its latest run."""

import json
from pathlib import Path

from vsexplore._files import write_atomically
from vsexplore.report.folder import PRIVATE, SETTINGS, SUMMARY

FAILURE_FILE = "failure.json"
NOT_SAFE = 3
"""The exit status of a job that has a result, but was told to fail unless that is safe."""
# A sweep's folder may be used again. Each sweep has a mark, which its jobs copy as they start.
SWEEP_MARK, JOB_MARK = ".sweep", ".job"


def finished_jobs(sweep: Path) -> list[Path]:
    return [
        job
        for job in job_folders(sweep)
        if (job / SUMMARY).exists()
        and (job / SETTINGS).exists()
        and not (_has_failed(job) or is_from_earlier_sweep(job))
    ]


def job_folders(sweep: Path) -> list[Path]:
    runs = (path.parent for path in sweep.rglob(SUMMARY))
    found = {run for run in runs if (run / SETTINGS).exists() and PRIVATE not in run.parts}
    found |= {path.parent for name in (JOB_MARK, FAILURE_FILE) for path in sweep.rglob(name)}
    return sorted(found, key=lambda job: (len(str(job)), job))


def join_sweep(directory: Path) -> None:
    write_atomically(directory / JOB_MARK, latest_mark(directory))


def is_from_earlier_sweep(directory: Path) -> bool:
    own = directory / JOB_MARK
    if own.exists():
        return latest_mark(directory) not in (own.read_bytes(), b"")
    # Without a mark, only a sweep's own subfolder counts as one of its jobs.
    return (directory.parent / SWEEP_MARK).exists()


def latest_mark(job: Path) -> bytes:
    marks = (folder / SWEEP_MARK for folder in (job, *job.absolute().parents))
    return next((mark.read_bytes() for mark in marks if mark.exists()), b"")


def _has_failed(directory: Path) -> bool:
    """Whether the job's latest attempt gave no result, so that any result there is older."""
    path = directory / FAILURE_FILE
    return path.exists() and json.loads(path.read_bytes())["status"] != NOT_SAFE
