"""Sweeps: every job is checked before the first starts, and every failure is named at the end."""

import itertools
import json
import os
import sys
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from vsexplore._files import write_atomically
from vsexplore.cli.build import build
from vsexplore.cli.failures import CRASHED, USER_ERRORS, refuse

FAILURE_FILE = "failure.json"


def record_failure(directory: Path, job: str, status: int, message: str) -> None:
    write_atomically(
        directory / FAILURE_FILE, json.dumps({"job": job, "status": status, "message": message})
    )


class SweepGuard(Callback):
    # Hydra makes the instance, and calls no hook when a launcher raises. So `main` reads these.
    directory: ClassVar[Path | None] = None
    n_jobs: ClassVar[int] = 0

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        loader = GlobalHydra.instance().config_loader()
        given = [
            f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()
        ]
        overrides = OverridesParser.create(loader).parse_overrides(
            [*given, *config.hydra.overrides.task]
        )
        choices = {
            override.get_key_element(): (
                list(override.sweep_string_iterator())
                if override.is_sweep_override()
                else [override.get_value_element_as_str()]
            )
            for override in overrides
        }
        jobs = [
            list(map("=".join, zip(choices, values, strict=True)))
            for values in itertools.product(*choices.values())
        ]
        for job in jobs:
            try:
                build(loader.load_sweep_config(config, job))
            except USER_ERRORS as error:  # Hydra turns a callback's exceptions into warnings
                raise SystemExit(refuse(error, f"In the job {' '.join(job)}: ")) from error
        SweepGuard.directory, SweepGuard.n_jobs = Path(config.hydra.sweep.dir), len(jobs)
        for stale in SweepGuard.directory.rglob(FAILURE_FILE):
            stale.unlink()


def report_sweep() -> int:
    """Name the jobs of the sweep that failed, and return the exit status."""
    directory, SweepGuard.directory = SweepGuard.directory, None
    if directory is None:
        return 0
    failures = {
        path.parent: json.loads(path.read_text(encoding="utf-8"))
        for path in sorted(directory.rglob(FAILURE_FILE))
    }
    n_unstarted = SweepGuard.n_jobs - len(list(directory.rglob("vsexplore.log")))
    if not failures and n_unstarted <= 0:
        print(
            f"All {SweepGuard.n_jobs} jobs finished, in {directory}. Compare them with: vsexplore "
            "task=gather"
        )
        return 0
    lines = [
        f"{len(failures)} of {SweepGuard.n_jobs} jobs failed. The results of the others are whole."
    ]
    lines += [
        f"  {folder} ({failure['job']}): {failure['message']}"
        for folder, failure in failures.items()
    ]
    lines += [f"  {n_unstarted} more never started."] if n_unstarted > 0 else []
    print("\n".join(lines), file=sys.stderr)
    return min((failure["status"] for failure in failures.values()), default=CRASHED)


def threads_for(launcher: DictConfig | None) -> int | None:
    """A job's share of the cores under a parallel launcher; None if it has them all."""
    from joblib import cpu_count, effective_n_jobs

    if launcher is not None and "n_jobs" in launcher:
        return max(1, cpu_count() // effective_n_jobs(launcher.n_jobs))
    if launcher is not None and "cpus_per_task" in launcher:
        return int(launcher.cpus_per_task or os.environ.get("SLURM_CPUS_PER_TASK", 1))
    return None
