"""What a reader needs to identify a run, and to repeat it."""

import hashlib
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from vsexplore._version import VERSION
from vsexplore.recording.study import Study
from vsexplore.report.provenance import Provenance

_PACKAGES = ("torch", "numpy", "scipy", "pandas", "scikit-learn")


def provenance(study: Study, settings: Mapping[str, Any]) -> Provenance:
    runtime = study.publication.runtime
    used: dict[str, Any] = {"device": str(runtime.device)}
    if study.measurement:
        judges = study.measurement.question.judges
        used |= {"sampler": judges.sampler, "check": judges.checker or False}
    created, digest = datetime.now(UTC).isoformat(timespec="seconds"), study.population.digest()
    return {
        "id": hashlib.sha256(f"{created} {digest}".encode()).hexdigest()[:12],
        "created": created,
        "data_sha256": digest,
        "seed": runtime.seed,
        "settings": {k: _as_json(x) for k, x in {**settings, **used}.items() if k != "cache"},
        "versions": {
            "python": platform.python_version(),
            "vsexplore": VERSION,
            **{name: version(name) for name in _PACKAGES},
        },
    }


def _as_json(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return value if isinstance(value, str | int | float | None) else repr(value)
