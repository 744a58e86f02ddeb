"""What a reader needs to repeat a run."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from vsexplore.study.case import Case
from vsexplore.study.judge import Judge
from vsexplore.study.options import Options, Plan

_PACKAGES = ("vsexplore", "torch", "numpy", "scipy", "pandas", "scikit-learn")


def record_of(case: Case, options: Options, plan: Plan | None, judge: Judge) -> dict[str, Any]:
    settings = vars(options) | (vars(plan) if plan else {})
    settings |= {
        "sampler": judge.sampler,
        "check": judge.checker or False,
        "device": str(options.device),
    }
    del settings["cache"]
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "data_sha256": case.digest(),
        "seed": options.seed,
        "settings": {name: _as_json(value) for name, value in settings.items()},
        "versions": {
            "python": platform.python_version(),
            **{name: version(name) for name in _PACKAGES},
        },
    }


def _as_json(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return value if isinstance(value, str | int | float | None) else repr(value)
