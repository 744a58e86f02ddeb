"""From a model and some labelled rows to their version space."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from vsexplore._cache import NO_CACHE
from vsexplore._checks import check_count
from vsexplore._runtime import Runtime, resolve_device
from vsexplore.adapters.base import adapter_for
from vsexplore.adapters.wrapping.wrapped import Wrapped, wrap
from vsexplore.api.settings import augmentation_of, check_honours, sampler_of
from vsexplore.api.version_space.inputs import RowReader, flattened
from vsexplore.api.version_space.setting import Setting
from vsexplore.api.version_space.space import VersionSpace
from vsexplore.binding.decisions import Decisions, check_words, reason_columns
from vsexplore.binding.population import Population, bind
from vsexplore.binding.schema import read_schema
from vsexplore.certainty.sampling import Prior
from vsexplore.core import Examples, Model, ModelClass, Sampler
from vsexplore.data.encoding import Encoding
from vsexplore.data.space import FeatureSpace, check_space, fit_space
from vsexplore.errors import VsexploreError
from vsexplore.explain.augmentation import Augmentation, can_honour
from vsexplore.models.assumed import ClassChoice, check_class_choice, class_without_a_model
from vsexplore.samplers.choice import DefaultSampler, class_choice
from vsexplore.tables.frames import as_frame, require_columns

_CLASS_OF_SAMPLER = {"posterior": "mlp", "retraining": "mlp", "forest": "trees"}


def version_space(
    model: Model | nn.Module | None,
    rows: Any,
    decisions: Any = None,
    table: Any = None,
    sampler: Sampler | str | None = None,
    model_class: ClassChoice = None,
    space: FeatureSpace | None = None,
    seed: int = 0,
    *,
    augmentation: Augmentation | str | None = None,
    device: str = "auto",
) -> VersionSpace:
    """A sample of the models of one class that fit some labelled rows.

    Args:
        model: gives the class, and any decisions that are left out. It is as in `explore`, or a
            torch module, whose output for class 1 is the favourable one, or None.
        rows: a DataFrame, an array or a tensor, in original units. For a module they may have any
            shape, such as (rows, channels, height, width), and are then not scaled.
        decisions: for each row, True if it is accepted; or the model's own label, or a word. By
            default, the rows' column `decision`, or else the model's.
        table: sets each column's scale. By default it is the rows.
        sampler: by default the class's exact one: the polytope, the posterior or the forest.
        model_class: in place of the model's own. Without a model it is the sampler's, or linear.
        space, augmentation, device: as in `explore`.

    >>> import numpy as np, vsexplore as vs
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> V = vs.version_space(vs.LinearModel([1.0, -0.5], bias=0.2), X[:20], table=X)
    >>> V.rho([[3.0, -1.0], [-3.0, 1.0]])
    array([1., 0.])
    """
    chosen, augmentation = sampler_of(sampler), augmentation_of(augmentation)
    seed = check_count("seed", seed, minimum=0)
    runtime = Runtime(seed, resolve_device(device), NO_CACHE, is_automatic=device == "auto")
    check_class_choice(model_class)
    frame, shape = _scale_setter(rows, table), None
    if isinstance(rows, np.ndarray | torch.Tensor) and rows.ndim > 2:
        shape = tuple(rows.shape[1:])
        space = replace(check_space(space or FeatureSpace("none")), features=list(frame))
    population: Population | _Unlabelled
    if model is None:
        usual = _CLASS_OF_SAMPLER.get(getattr(chosen, "name", ""), "linear")
        population = _without_a_model(frame, check_space(space), model_class or usual)
    else:
        is_augmented = getattr(augmentation, "gives", None) is not None
        choice = class_choice(model_class, chosen, augmented=is_augmented)
        model = _as_model(model, shape)
        # A module is the class, whatever its weights happen to give or ignore today.
        is_module = isinstance(model, Wrapped) and model.adapter.takes_other_weights
        if is_module and decisions is not None:
            model = _read_by_its_last_layer(model, frame, check_space(space))
        population = bind(model, frame, check_space(space), choice, keep_ignored=is_module)
    reader = RowReader(population.encoding, population.table.rows, list(frame), shape)
    setting = setting_of(population, reader, chosen, augmentation, runtime)
    return VersionSpace(setting, setting.labelled(rows, decisions))


class _Unlabelled(NamedTuple):
    """What a `Population` would give, for a table that no model decides."""

    encoding: Encoding
    table: Examples
    model_class: ModelClass
    decisions: Decisions
    class_reason: str = "there is no model"


def setting_of(
    population: Population | _Unlabelled,
    reader: RowReader,
    chosen: Any,
    augmentation: Augmentation,
    runtime: Runtime,
) -> Setting:
    model_class = population.model_class
    asked = population if isinstance(population, Population) and population.can_be_asked else None
    if asked is None and getattr(augmentation, "gives", None) in ("balls", "region"):
        raise VsexploreError(
            f"{type(augmentation).__name__} asks the real model about other rows, and there is "
            "none to ask. Give a model, or use another augmentation."
        )
    sampler = _sampler_for(chosen, model_class, augmentation)
    return Setting(
        prior=Prior(sampler, model_class, population.encoding, runtime.device_for(model_class)),
        model=asked and asked.model,
        margins_at=asked.margins_at if asked else None,
        class_reason=population.class_reason,
        table=population.table,
        reader=reader,
        decisions=population.decisions,
        augmentation=augmentation,
        seed=runtime.seed,
    )


def _scale_setter(rows: Any, table: Any) -> pd.DataFrame:
    """The table, or else the rows without what a release says of them."""
    if table is not None:
        return as_frame(flattened(table), "table")
    frame = as_frame(flattened(rows), "rows")
    if len(frame) == 0:
        raise VsexploreError("With no rows, nothing sets the columns' scale. Give table=X.")
    return frame.drop(columns=["decision", *reason_columns(frame)], errors="ignore")


def _as_model(model: Any, shape: tuple[int, ...] | None) -> Any:
    """A module takes flat rows here, and gives them their shape back itself."""
    is_bare = isinstance(model, nn.Module) and not isinstance(model, Model)
    model = wrap(model, favourable=1) if is_bare else model
    if shape and isinstance(model, Wrapped) and isinstance(model.estimator, nn.Module):
        shaped = nn.Sequential(nn.Unflatten(1, shape), model.estimator)
        model = replace(model, adapter=adapter_for(shaped))
    return model


def _read_by_its_last_layer(model: Any, table: pd.DataFrame, space: FeatureSpace) -> Wrapped:
    """A fresh module's small logits would otherwise be doubted, as a regression's."""
    if model.output != "auto":
        return model
    schema = read_schema(model, table, space)
    inputs = schema.model.input(table[schema.features].iloc[:2])
    return replace(model, output=model.adapter.stated_output(inputs) or "auto")


def _without_a_model(table: pd.DataFrame, space: FeatureSpace, choice: ClassChoice) -> _Unlabelled:
    unused = require_columns(table, space.identifiers, "identifiers")
    names = require_columns(table, space.features or (), "features")
    names = [name for name in table if (name in names if names else name not in unused)]
    encoding = fit_space(space, table, names, centre=choice != "homogeneous")
    points = encoding.points(table)
    model_class = class_without_a_model(points * encoding.stretch, encoding.prior, choice)
    rows = Examples(table[names], points, np.zeros(len(table)))
    return _Unlabelled(encoding, rows, model_class, Decisions.of(None, names, check_words(None)))


def _sampler_for(chosen: Any, model_class: ModelClass, augmentation: Augmentation) -> Sampler:
    sampler = chosen
    if isinstance(chosen, DefaultSampler):
        sampler = chosen.choose(model_class, exact=True)
        if not can_honour(sampler, augmentation):
            sampler = chosen.choose(model_class, exact=False)
    sampler.prior(model_class)
    check_honours(sampler, augmentation)
    return sampler
