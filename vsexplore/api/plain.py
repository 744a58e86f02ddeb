"""Settings as plain data, and back. report/stored_settings.py describes the form."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from vsexplore._checks import check_choice, listing, suggestion
from vsexplore.applicants.kinds import Applicants
from vsexplore.applicants.reasons.method import Reasons
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.augmentation import FullRegion, GaussianBall, NoAugmentation
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.explain.mmd_critic import MMDCritic
from vsexplore.explain.pool import Pool
from vsexplore.explain.profiles import Profiles
from vsexplore.report.storage import stored_table
from vsexplore.report.stored_settings import OWN, PAIRS, STORED, NotSaved, dotted
from vsexplore.samplers.choice import DefaultSampler
from vsexplore.samplers.forest.sampler import Forest
from vsexplore.samplers.linear.polytope import Polytope
from vsexplore.samplers.networks.posterior import Posterior
from vsexplore.samplers.retrain import Retrain

_CLASS_BY_KEY = {
    "space": FeatureSpace,
    "applicants": Applicants,
    "applicants.notice": Reasons,
    "reasons": Reasons,
    "profiles": Profiles,
}
_SAMPLERS = (Forest, Polytope, Posterior, Retrain)
_EXPLAINING = (KMedoids, MMDCritic, Anchors, FullRegion, GaussianBall)
# These are all that a saved `_target_` can name, so that opening a run never imports anything.
_CLASS_BY_TARGET: dict[str, type] = {
    **{f"vsexplore.{kind.__name__}": kind for kind in (*_SAMPLERS, *_EXPLAINING)},
    "vsexplore.explain.augmentation.NoAugmentation": NoAugmentation,
    "vsexplore.explain.pool.Pool": Pool,
    "vsexplore.samplers.choice.DefaultSampler": DefaultSampler,
}
_TARGETS = {kind: target for target, kind in _CLASS_BY_TARGET.items()}


def as_plain(value: Any, aside: dict[str, Any], key: str = "") -> Any:
    """The value as JSON can hold it. Its tables, and a user's own objects, are put `aside`."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and math.isinf(value):
        return None  # Only the open end of a limit is infinite.
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, torch.device):
        return str(value)
    if isinstance(value, list | tuple) and _are_scalars(value):
        return [as_plain(item, aside, key) for item in value]
    if isinstance(value, Mapping) and key.endswith(("reasons.reference", "notice.reference")):
        value = pd.DataFrame([value])  # It may be a real person's row.
    if isinstance(value, pd.DataFrame):
        aside[key] = value.copy()
        return {STORED: stored_table(key)}
    if isinstance(value, Mapping) and _are_scalars(value):
        pairs = [
            [as_plain(name, aside, key), as_plain(item, aside, dotted(key, name))]
            for name, item in value.items()
        ]
        return dict(pairs) if all(isinstance(name, str) for name in value) else {PAIRS: pairs}
    if type(value) in _TARGETS:
        return {"_target_": _TARGETS[type(value)]} | as_plain(_fields_of(value), aside, key)
    if type(value) is _CLASS_BY_KEY.get(key):
        return as_plain(_fields_of(value), aside, key)
    aside[key] = value
    return _description(value)


def _are_scalars(items: Iterable[Any]) -> bool:
    return all(isinstance(item, str | int | float | np.number | None) for item in items)


def _fields_of(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value) if field.init}


def _description(own: Any) -> dict[str, Any]:
    """Its name, and any fields that are numbers. Others could hold people's rows."""
    named = own if hasattr(own, "__qualname__") else type(own)
    options = _fields_of(own) if is_dataclass(type(own)) else {}
    numbers = {k: x for k, x in options.items() if isinstance(x, int | float) and math.isfinite(x)}
    return {OWN: named.__qualname__} | numbers


def revived(value: Any, key: str) -> Any:
    """The object that a mapping spells out, such as a `FeatureSpace`. Any other value stays."""
    if isinstance(value, NotSaved):
        raise VsexploreError(
            f"The run had {key}={value.name}, which is not saved with it. Without it, the rows "
            f"would be judged differently. Give it again, as in {_assignment(key)}."
        )
    if not isinstance(value, Mapping):
        return value
    options = {name: revived(item, dotted(key, name)) for name, item in value.items()}
    kind = _CLASS_BY_KEY.get(key)
    if "_target_" in options:
        target = check_choice(f"{key}._target_", options.pop("_target_"), _CLASS_BY_TARGET)
        kind = _CLASS_BY_TARGET[target]
    if kind is None:
        return options
    known = [field.name for field in fields(kind)]
    if unknown := [name for name in options if name not in known]:
        raise VsexploreError(
            f"{key} has no option {listing(unknown)}.{suggestion(unknown[0], known)}"
        )
    return kind(**options)


def _assignment(key: str) -> str:
    places = "".join(f"[{part!r}]" for part in key.split(".", 2))
    return f"settings = result.settings; settings{places} = ..."
