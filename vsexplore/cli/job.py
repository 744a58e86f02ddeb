"""One job of the command, alone or in a sweep."""

import gc
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from threadpoolctl import threadpool_limits

from vsexplore._checks import listing
from vsexplore._version import VERSION
from vsexplore.cli.build import build, idle_keys, saved_run_of
from vsexplore.cli.failures import BAD_INPUT, CRASHED, USER_ERRORS, message_of, refuse
from vsexplore.cli.schema import completed
from vsexplore.cli.sweeps import forget_failure, record_failure, threads_for
from vsexplore.errors import VsexploreWarning
from vsexplore.report.folder import RunFolder
from vsexplore.report.jobs import NOT_SAFE, join_sweep

_log = logging.getLogger("vsexplore")


def run_job(config: DictConfig) -> None:
    settings, config = HydraConfig.get(), completed(config)
    directory = Path(settings.runtime.output_dir)
    if directory.is_relative_to(Path.cwd()):
        directory = directory.relative_to(Path.cwd())
    if settings.mode != RunMode.MULTIRUN:
        try:
            failing_verdict = _run(config, directory, config.threads)
            forget_failure(directory)
        except USER_ERRORS as error:  # before Hydra adds a line of its own
            raise SystemExit(refuse(error)) from error
        if failing_verdict:
            raise SystemExit(NOT_SAFE)
        return

    # No failure may stop the sweep, and a job that is killed must count as one too.
    name = " ".join(settings.overrides.task)
    record_failure(directory, name, CRASHED, "It was stopped before it finished.")
    join_sweep(directory)
    _log.info("Job %s: %s", settings.job.num, name)
    gc.collect()  # Collections are rare, and the last job may have left large arrays in cycles.
    try:
        if verdict := _run(config, directory, config.threads or threads_for(settings.launcher)):
            record_failure(directory, name, NOT_SAFE, f"Its verdict is {verdict}.")
        else:
            forget_failure(directory)
    except USER_ERRORS as error:
        record_failure(directory, name, BAD_INPUT, message_of(error))
    except Exception as error:
        _log.exception("Job %s failed.", settings.job.num)
        record_failure(directory, name, CRASHED, f"{type(error).__name__}: {error}")


def _run(config: DictConfig, directory: Path, threads: int | None) -> str | None:
    """Do one job. Returns its verdict if that has to fail the command."""
    hydra = HydraConfig.get()
    job = build(config, hydra.overrides.task, saved_run_of(hydra))
    if idle := idle_keys(config, job):
        _log.warning("Warning: The config sets %s, which this task does not use.", listing(idle))
    folder = RunFolder(directory, _settings_files(config), list(_input_paths(job.config)))
    folder.check()
    with warnings.catch_warnings(), threadpool_limits(threads):
        warnings.showwarning = lambda message, *_: _log.warning("Warning: %s", message)
        warnings.simplefilter("default", VsexploreWarning)
        if threads is not None:
            torch.set_num_threads(threads)
        outcome = job.task.run(job, folder)
    print("\n".join(outcome.lines), flush=True)
    return outcome.verdict if config.fail_unless_safe and outcome.verdict != "safe" else None


def _settings_files(config: DictConfig) -> dict[str, str]:
    """What Hydra would write before the job, beside an earlier run that may yet stay."""
    return {
        "config.yaml": f"# Run by vsexplore {VERSION}\n{OmegaConf.to_yaml(config)}",
        "hydra.yaml": OmegaConf.to_yaml(HydraConfig.instance().cfg),
        "overrides.yaml": OmegaConf.to_yaml(HydraConfig.get().overrides.task),
    }


def _input_paths(settings: dict[str, Any]) -> Iterator[Path]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _input_paths(value)
        elif key in ("path", "release", "published") and value is not None:
            yield Path(str(value)).expanduser()
