"""What a reader needs to identify a run, and to repeat it."""

import hashlib
import platform
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from vsexplore._version import VERSION
from vsexplore.core import Traits
from vsexplore.recording import tables
from vsexplore.recording.study import Study
from vsexplore.report.provenance import InputFile, Provenance
from vsexplore.tables.digest import sha256
from vsexplore.tables.export import csv_text

_PACKAGES = ("torch", "numpy", "scipy", "pandas", "scikit-learn")


@dataclass(frozen=True, kw_only=True)
class Sources:
    """What the command knows of where a run's inputs came from. From Python, nothing is known."""

    config: dict[str, Any] | None = None
    files: dict[str, InputFile] = field(default_factory=dict)
    about_model: Any = field(default_factory=dict)
    """The description and the quality of a reference model."""
    model_files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a study was given. `Provenance` describes the fields."""

    data_sha256: str
    settings: dict[str, Any]
    choice: dict[str, Any]
    aside: dict[str, Any]
    sources: Sources


def provenance(study: Study, inputs: Inputs) -> Provenance:
    runtime, is_safe = study.publication.runtime, study.verdict == "safe"
    used: dict[str, Any] = {"device": str(runtime.device)}
    if study.measurement:
        judges = study.measurement.question.judges
        samplers = {"sampler": judges.sampler, "check": judges.checker}
        used |= {role: _named(sampler) for role, sampler in samplers.items() if sampler}
    record: Provenance = {
        "id": secrets.token_bytes(6).hex("-", 2),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": runtime.seed,
        "data_sha256": inputs.data_sha256,
        "decisions_sha256": sha256(study.population.table.favourable),
        "release_sha256": _sha256_of_the_release(study) if is_safe else None,
        "files": inputs.sources.files,
        "settings": inputs.settings | {"risk": study.choice.judgement.risk},
        "choice": inputs.choice,
        "used": used,
        "versions": {"python": platform.python_version(), "vsexplore": VERSION} | _libraries(),
    }
    if inputs.sources.config is not None:
        record["config"] = inputs.sources.config
    return record


@cache
def _libraries() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}


def _named(sampler: Any) -> dict[str, Any]:
    """Its name and its size, which the settings may have left to the model's class."""
    sizes = {name: getattr(sampler, name, None) for name in ("n_samples", "n_models")}
    return {"name": Traits.of(sampler).name} | {key: size for key, size in sizes.items() if size}


def _sha256_of_the_release(study: Study) -> str:
    text = csv_text(tables.published(study.publication, study.judged))
    return hashlib.sha256(text.encode()).hexdigest()
