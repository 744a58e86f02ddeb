"""From a composed config to checked objects. Nothing here reads data or does work."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Protocol

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from vsexplore._checks import check_count, listing
from vsexplore.api.settings import DEFAULTS, SearchSettings
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.cli.arguments import BY_COLUMN, loosely_parsed
from vsexplore.cli.schema import Config, completed, default_of
from vsexplore.cli.sources import Source, check_file
from vsexplore.data.datasets import Dataset
from vsexplore.errors import VsexploreError
from vsexplore.report.folder import RunFolder
from vsexplore.report.storage import read_stored_table
from vsexplore.report.stored_settings import restored, stored_keys

_BY_TARGET = ("task", "data", "model", "explainer", "augmentation", "sampler", "strategy", "check")
_OF_EVERY_TASK = ("task", "device", "cache", "threads", "preset")
_ASKS_FOR_NOTHING = {"check": False, "profiles": {"blend": 1, "rounding": None}}
_KNOWN = {field.name for field in fields(Config)}
LISTS = ("release", "published")


@dataclass(frozen=True)
class Outcome:
    lines: list[str]
    verdict: str | None = None


class Task(Protocol):
    def keys(self, job: "Job") -> Collection[str]:
        """The keys and groups of the config that have an effect on it."""

    def check(self, job: "Job") -> None:
        """Refuse settings that do not go with this task."""

    def run(self, job: "Job", folder: RunFolder) -> Outcome: ...


@dataclass(frozen=True)
class Job:
    task: Task
    data: Source
    model: Any
    settings: SearchSettings
    release: Any
    """A path, or the table that a saved run holds. So is `settings.published`."""
    config: dict[str, Any]

    def read_data(self) -> Dataset:
        return self.data.load(self.settings.seed, self.settings.space.features)


def build(config: DictConfig, overrides: Sequence[str] = (), saved_run: Path = Path()) -> Job:
    """The job. `overrides` are as they were typed, and `saved_run` is the folder whose config this
    is, if it is one's."""
    own = completed(config)
    if missing := " ".join(f"{key}=..." for key in sorted(OmegaConf.missing_keys(own))):
        raise VsexploreError(f"This run needs more settings. Add {missing}")
    plain: Any = OmegaConf.to_container(own, resolve=True)
    for group, option in (key.split(".") for key in BY_COLUMN):
        if isinstance(plain[group], dict) and isinstance(plain[group].get(option), str):
            plain[group][option] = loosely_parsed(plain[group][option])
    tables = {key: read_stored_table(saved_run, key) for key in stored_keys(plain)}
    values = _with_objects(restored(plain, tables))
    settings = SearchSettings(**{key: x for key, x in values.items() if key in DEFAULTS})
    for key in LISTS:
        if plain[key] is None and getattr(values["data"], key):
            raise VsexploreError(f"data.{key} has the options for a file. Name it with {key}=PATH.")
        if plain[key] is not None and key not in tables:
            check_file(key, plain[key])
    if plain["threads"] is not None:
        check_count("threads", plain["threads"])
    job = Job(values["task"], values["data"], values["model"], settings, values["release"], plain)
    job.task.check(job)
    typed = {re.split("[.=@]", each.lstrip("+~"))[0] for each in overrides}
    if refused := [key for key in idle_keys(own, job) if key in typed]:
        raise VsexploreError(
            f"{listing(refused)} would have no effect on this task. Leave it at its default."
        )
    return job


def saved_run_of(hydra: Any) -> Path:
    """The folder above that of the main config, as `--config-path RUN/.hydra` names it."""
    return next(Path(x.path).parent for x in hydra.runtime.config_sources if x.provider == "main")


def idle_keys(config: DictConfig, job: Job) -> list[str]:
    """Those of a completed config that are set, but that the task does not read."""
    given: Any = OmegaConf.to_container(config)
    used = {*_OF_EVERY_TASK, *job.task.keys(job)}
    return [
        key
        for key in given
        if key in _KNOWN
        and key not in used
        and given[key] not in (default_of(key), _ASKS_FOR_NOTHING.get(key))
    ]


def _with_objects(config: dict[str, Any]) -> dict[str, Any]:
    """The config's values as `explore` takes them."""
    values = config | {
        key: _instantiate(key, config[key])
        for key in _BY_TARGET
        if isinstance(config.get(key), dict)
    }
    if isinstance(applicants := config["applicants"], dict):
        notice = _reasons("applicants.notice", applicants.get("notice"))
        values["applicants"] = applicants | {"notice": notice}
    values["reasons"] = _reasons("reasons", config["reasons"])
    blending = {key: x for key, x in (config["profiles"] or {}).items() if x is not None}
    return values | {"profiles": blending or None}


def _reasons(key: str, settings: Any) -> dict[str, Any] | None:
    if not isinstance(settings, dict | None):
        raise VsexploreError(f"{key} has keys of its own. Say {key}.count=4, for example.")
    if settings is None or settings["count"] is None:
        if any(
            value != getattr(Reasons, name)
            for name, value in (settings or {}).items()
            if name != "count"
        ):
            raise VsexploreError(f"Say how many reasons there are, as in {key}.count=4.")
        return None
    made = dict(settings)
    if isinstance(reference := settings["reference"], str) and reference.startswith("{"):
        made["reference"] = loosely_parsed(reference)
    if isinstance(rule := settings["rule"], str):
        made["rule"] = _instantiate(key, {"_target_": "hydra.utils.get_method", "path": rule})
    return made


def _instantiate(group: str, settings: Any) -> Any:
    try:
        return instantiate(settings, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        raise VsexploreError(f"In the settings of {group}: {cause}") from error
