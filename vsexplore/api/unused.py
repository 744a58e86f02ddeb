"""Settings that would have no effect on a run. They are refused unless they are as by default."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vsexplore._checks import suggestion
from vsexplore.api.settings import DEFAULTS, SEARCH_ONLY, SearchSettings, Settings
from vsexplore.errors import VsexploreError
from vsexplore.samplers.choice import DefaultSampler

_USUAL: dict[str, Any] = DEFAULTS | {"sampler": DefaultSampler()}
_IN_AN_AUDIT = "an audit judges the rows as they are, and only explore chooses them"
_WITHOUT_CERTAINTY = (
    "with a budget, a notice or a designed release, the game judges and no certainty is measured"
)


def unused(settings: Settings) -> dict[str, str]:
    """For each setting that the run has no use for, why not."""
    found: dict[str, str] = {}
    if not settings.asks_kappa:
        found |= dict.fromkeys(("metric", "lies", "sampler", "repeats"), _WITHOUT_CERTAINTY)
        # To turn off what does not run anyway is to get what was asked for.
        if settings.check is not False:
            found["check"] = _WITHOUT_CERTAINTY
    if not isinstance(settings, SearchSettings):
        return found | dict.fromkeys(SEARCH_ONLY, _IN_AN_AUDIT)
    if settings.strategy != "designed":
        found["max_shown"] = "only strategy='designed' limits the number of rows"
    if settings.strategy != "targeted":
        found["min_shown"] = "only strategy='targeted' keeps a share of each decision"
    if settings.strategy not in ("margin", "targeted"):
        by_levels = "only the margin and targeted strategies withhold by levels"
        return found | dict.fromkeys(("levels", "alpha", "search"), by_levels)
    if settings.alpha is not None:
        found["levels"] = "alpha takes its place"
    if settings.strategy == "targeted" and not settings.asks_kappa:
        found["search"] = "a targeted search by the game tries every level"
    return found


def refuse_unused(settings: Settings, given: Mapping[str, Any]) -> None:
    """Stop at any of the `given` settings that has no effect, unless it has its default value."""
    for name, why in unused(settings).items():
        if name in given and not np.array_equal(given[name], _USUAL[name]):
            raise VsexploreError(
                f"{name}={given[name]!r} would have no effect: {why}. Leave it at its default."
            )


def refuse_unknown(function: str, keywords: Mapping[str, Any]) -> None:
    for name in keywords:
        if name not in DEFAULTS:
            raise VsexploreError(f"{function} has no setting {name!r}.{suggestion(name, DEFAULTS)}")
