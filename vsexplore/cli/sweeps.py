"""Sweeps: every job is checked before the first starts, and every failure is named at the end."""

import itertools
import json
import os
import shutil
import sys
import uuid
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from vsexplore._files import write_atomically
from vsexplore.cli.failures import CRASHED, USER_ERRORS, refuse
from vsexplore.cli.startup import import_libraries
from vsexplore.errors import VsexploreError
from vsexplore.report.jobs import FAILURE_FILE, JOB_MARK, SWEEP_MARK, latest_mark

_LOCAL_LAUNCHERS = ("BasicLauncher", "JoblibLauncher", "LocalLauncher")


def record_failure(directory: Path, job: str, status: int, message: str) -> None:
    write_atomically(
        directory / FAILURE_FILE, json.dumps({"job": job, "status": status, "message": message})
    )


def forget_failure(directory: Path) -> None:
    (directory / FAILURE_FILE).unlink(missing_ok=True)


class SweepGuard(Callback):
    # Hydra makes the instance, and calls no hook when a launcher raises. So `main` reads these.
    directory: ClassVar[Path | None] = None
    n_jobs: ClassVar[int] = 0

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        import_libraries()
        from vsexplore.cli.build import build, saved_run_of

        loader = GlobalHydra.instance().config_loader()
        given = [
            f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()
        ]
        overrides = OverridesParser.create(loader).parse_overrides(
            [*given, *config.hydra.overrides.task]
        )
        launcher = config.hydra.launcher._target_.rpartition(".")[2]
        try:
            _refuse_repeats(overrides[len(given) :])
            if launcher == "SlurmLauncher" and shutil.which("srun") is None:
                raise VsexploreError("Slurm's srun is not on the PATH. Submit from a login node.")
        except VsexploreError as error:  # Hydra turns a callback's exceptions into warnings
            raise SystemExit(refuse(error)) from error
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
                own = loader.load_sweep_config(config, job)
                if launcher not in _LOCAL_LAUNCHERS and own.get("device") == "cuda":
                    own.device = "cpu"  # Only the machine that runs the job knows if it has a GPU.
                build(own, job, saved_run_of(config.hydra))
            except USER_ERRORS as error:
                raise SystemExit(refuse(error, f"In the job {' '.join(job)}: ")) from error
        SweepGuard.directory, SweepGuard.n_jobs = Path(config.hydra.sweep.dir), len(jobs)
        write_atomically(SweepGuard.directory / SWEEP_MARK, uuid.uuid4().hex)


def _refuse_repeats(overrides: list[Override]) -> None:
    """Of a key that is given twice, Hydra would drop the first, with all the jobs that it makes."""
    seen: dict[str, Override] = {}
    for override in overrides:
        earlier = seen.setdefault(key := override.get_key_element().lstrip("+"), override)
        if earlier.input_line != override.input_line:
            raise VsexploreError(
                f"{key} is given twice, as {earlier.input_line} and {override.input_line}. Give "
                "it once, with commas between the values to sweep over."
            )


def report_sweep() -> int:
    """Name the jobs of the sweep that failed, and return the exit status."""
    directory, SweepGuard.directory = SweepGuard.directory, None
    if directory is None:
        return 0
    marks = sorted(directory.rglob(JOB_MARK))
    started = [path.parent for path in marks if path.read_bytes() == latest_mark(directory)]
    failures = {
        job: json.loads((job / FAILURE_FILE).read_bytes())
        for job in started
        if (job / FAILURE_FILE).exists()
    }
    n_unstarted = SweepGuard.n_jobs - len(started)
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
