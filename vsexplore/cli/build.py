"""From a composed config to checked objects. Nothing here reads data or does work."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from vsexplore._checks import check_count
from vsexplore.api.settings import SearchSettings
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.cli.arguments import BY_COLUMN, loosely_parsed
from vsexplore.cli.schema import completed
from vsexplore.cli.sources import Source, check_file
from vsexplore.data.datasets import Dataset
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError
from vsexplore.explain.profiles import Profiles
from vsexplore.report.folder import RunFolder

_GROUPS = ("task", "data", "model", "explainer", "augmentation", "sampler")
_APPLICANTS = {"_target_": "vsexplore.Applicants"}


@dataclass(frozen=True)
class Outcome:
    lines: list[str]
    verdict: str | None = None


class Task(Protocol):
    def check(self, job: "Job") -> None:
        """Refuse settings that do not go with this task."""

    def run(self, job: "Job", folder: RunFolder) -> Outcome: ...


@dataclass(frozen=True)
class Job:
    task: Task
    data: Source
    model: Any
    settings: SearchSettings
    config: dict[str, Any]

    def read_data(self) -> Dataset:
        return self.data.load(self.settings.seed, self.settings.space.features)


def build(config: DictConfig) -> Job:
    own = completed(config)
    if missing := " ".join(f"{key}=..." for key in sorted(OmegaConf.missing_keys(own))):
        raise VsexploreError(f"This run needs more settings. Add {missing}")
    plain: Any = OmegaConf.to_container(own, resolve=True)
    for group, option in (key.split(".") for key in BY_COLUMN):
        if isinstance(plain[group], dict) and isinstance(plain[group].get(option), str):
            plain[group][option] = loosely_parsed(plain[group][option])
    built = {group: _instantiate(group, plain[group]) for group in _GROUPS}
    values = plain | built | {"space": FeatureSpace(**plain["space"])}
    if isinstance(plain["applicants"], dict):
        stated = plain["applicants"] | _APPLICANTS | {"notice": None}
        notice = _reasons("applicants.notice", plain["applicants"].get("notice"))
        values["applicants"] = replace(_instantiate("applicants", stated), notice=notice)
    values["reasons"] = _reasons("reasons", plain["reasons"])
    blending = {key: value for key, value in plain["profiles"].items() if value is not None}
    values["profiles"] = Profiles(**blending) if blending else None
    if not isinstance(plain["strategy"], str):
        values["strategy"] = _instantiate("strategy", plain["strategy"])
    settings = SearchSettings.among(values)
    for key in ("release", "published"):
        if plain[key] is not None:
            check_file(key, plain[key])
    if plain["threads"] is not None:
        check_count("threads", plain["threads"])
    job = Job(built["task"], built["data"], built["model"], settings, plain)
    job.task.check(job)
    return job


def _reasons(key: str, settings: Any) -> Reasons | None:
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
    made = settings | {"_target_": "vsexplore.Reasons"}
    if isinstance(reference := settings["reference"], str) and reference.startswith("{"):
        made["reference"] = loosely_parsed(reference)
    if settings["rule"] is not None:
        made["rule"] = {"_target_": "hydra.utils.get_method", "path": settings["rule"]}
    return _instantiate(key, made)


def _instantiate(group: str, settings: Any) -> Any:
    try:
        return instantiate(settings, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        raise VsexploreError(f"In the settings of {group}: {cause}") from error
