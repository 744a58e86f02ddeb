"""The types of the config's keys. Their values are in conf/config.yaml."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries conf/ inside the package; a checkout has it beside it.
CONFIG_DIRECTORY = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@dataclass
class Space:
    scale: str
    steps: Any  # amounts by column
    immutable: Any  # a column, or a list of them
    features: Any
    categorical: Any
    identifiers: Any
    mutable: Any
    directions: Any  # these seven by column
    limits: Any
    special: Any
    derived: Any
    values: Any
    labels: Any
    value_names: Any
    valid: str | None


@dataclass
class Profiles:
    blend: int | None
    rounding: Any  # multiples by column


@dataclass
class Reasons:
    count: int | None  # without one there are no reasons
    reference: Any  # a name, or values by column
    ordered: bool
    rule: str | None  # a function's dotted path


@dataclass
class Config:
    # Each group names a class by `_target_`, which checks its own settings.
    task: Any
    data: Any
    model: Any
    explainer: Any
    augmentation: Any
    sampler: Any

    radius: Any  # a number, or a list of them
    kappa: float
    metric: str
    budget: float | None
    risk: float
    applicants: Any  # `returning`, `signs` and `notice`, or a name
    reasons: Reasons
    lies: str
    seed: int
    device: str
    space: Space
    profiles: Profiles
    groups: Any
    model_class: Any
    decisions: str | None
    decision_words: dict[str, str]
    publisher: str | None
    subject: str | None
    release: str | None
    published: str | None
    strategy: Any  # a name, or a class by `_target_`
    search: str
    min_shown: float
    max_shown: int
    levels: Any
    alpha: Any
    repeats: int
    check: bool
    baseline: bool
    allow_real_rows: bool
    gaming: bool
    anchors: bool
    margin_width: float | None
    fail_unless_safe: bool
    cache: str | None
    threads: int | None
    preset: dict[str, Any]


ConfigStore.instance().store(name="schema", node=Config)
# A config that was saved from Python finds the groups `data` and `model` by this.
OmegaConf.register_new_resolver("vsexplore_configs", lambda: f"file://{CONFIG_DIRECTORY}")


def default_of(key: str) -> Any:
    """The default value of a key, or the default option of a group, with nothing interpolated."""
    config = _plain("config")
    options = {
        k: x for each in config["defaults"] if isinstance(each, dict) for k, x in each.items()
    }
    return config[key] if key in config else _plain(f"{key}/{options[key]}")


@cache
def _plain(name: str) -> Any:
    return OmegaConf.to_container(OmegaConf.load(CONFIG_DIRECTORY / f"{name}.yaml"))


def completed(config: DictConfig) -> DictConfig:
    """The run's own settings. Any key that an older or partial config lacks takes its default."""
    given: Any = OmegaConf.to_container(config)
    # The first keeps the keys' order. This merge spares copies, and plain dicts come to no harm.
    merged: Any = OmegaConf.unsafe_merge(given, _plain("config"), given)
    del merged["defaults"], merged["hydra"]
    return merged
