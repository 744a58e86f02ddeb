"""The settings of a study, checked before any work starts."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vsexplore._cache import Cache
from vsexplore._checks import check_choice, check_count, check_number
from vsexplore._runtime import resolve_device
from vsexplore.certainty.metrics import METRICS
from vsexplore.data.space import check_space
from vsexplore.errors import VsexploreError
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.augmentation import Augmentation, FullRegion, GaussianBall, NoAugmentation
from vsexplore.explain.base import Explainer
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.explain.mmd_critic import MMDCritic
from vsexplore.models.assumed import ClassChoice, check_class_choice
from vsexplore.models.classes import CloneClass, LinearClass, ModelClass
from vsexplore.samplers.base import Sampler
from vsexplore.samplers.polytope import Polytope
from vsexplore.samplers.posterior import Posterior
from vsexplore.samplers.retrain import Retrain

RADII = (0.1, 0.2, 0.3)
LEVELS = tuple(range(0, 80, 5))

_TARGETED_NEEDS = (
    "strategy='targeted' needs the polytope or the posterior sampler. Leave the sampler to its "
    "default, and for a model that is neither linear nor a network say model_class='mlp'."
)
_EXPLAINERS: dict[str, Callable[[], Explainer]] = {
    "kmedoids": partial(KMedoids, 300),
    "mmd_critic": partial(MMDCritic, 300),
}
_SAMPLERS: dict[str, Callable[[], Sampler]] = {
    "polytope": Polytope,
    "john": partial(Polytope, walk="john"),
    "random_init": partial(Retrain, vary="init"),
    "hyperparameters": Retrain,
    "posterior": Posterior,
}
_AUGMENTATIONS: dict[str, Callable[[], Augmentation]] = {
    "none": NoAugmentation,
    "gaussian_ball": GaussianBall,
    "full_region": FullRegion,
    "anchors": Anchors,
}


@dataclass(frozen=True)
class DefaultSampler:
    """Whichever sampler suits the model class, resized by the setting that it has."""

    n_models: int | None = None
    n_samples: int | None = None

    def __post_init__(self) -> None:
        for name, size in vars(self).items():
            if size is not None:
                check_count(name, size)

    def choose(self, model_class: ModelClass, exact: bool) -> Sampler:
        if isinstance(model_class, CloneClass):
            return Retrain(self.n_models or 100)  # clones are fitted one by one
        if isinstance(model_class, LinearClass):
            return Polytope(self.n_samples) if self.n_samples else Polytope()
        if exact:
            return Posterior(self.n_samples) if self.n_samples else Posterior()
        return Retrain(self.n_models) if self.n_models else Retrain()


@dataclass
class Options:
    """What `explore` and `audit` share. Takes their arguments as given, and tidies them."""

    radius: Any
    kappa: float
    seed: int
    metric: str
    sampler: Any
    augmentation: Any
    space: Any
    model_class: ClassChoice
    check: Any
    gaming: bool
    anchors: bool
    margin_width: float | None
    device: Any
    cache: Any

    def __post_init__(self) -> None:
        self.radius = _ascending("radius", self.radius, above=0)
        self.kappa = check_number("kappa", self.kappa, at_least=0, at_most=1)
        self.seed = check_count("seed", self.seed, minimum=0)
        check_choice("metric", self.metric, METRICS)
        self.sampler = self.sampler or DefaultSampler()
        if not isinstance(self.sampler, DefaultSampler):
            self.sampler = _component("sampler", self.sampler, Sampler, _SAMPLERS)
        self.augmentation = _component(
            "augmentation", self.augmentation or "none", Augmentation, _AUGMENTATIONS
        )
        self.space = check_space(self.space)
        check_class_choice(self.model_class)
        if not isinstance(self.check, bool) and not is_exact(self.check):
            raise VsexploreError(
                "check must be True, False or a sampler such as vs.Posterior(), not "
                f"{self.check!r}."
            )
        if self.margin_width is not None:
            check_number("margin_width", self.margin_width, above=0)
        if isinstance(self.sampler, Posterior) and isinstance(self.augmentation, FullRegion):
            raise VsexploreError(
                "The posterior sampler fits every label exactly, which is out of reach under "
                "full_region. Use sampler=hyperparameters there, or another augmentation."
            )
        self.device = resolve_device(self.device)
        if not isinstance(self.cache, str | os.PathLike | None):
            raise VsexploreError(f"cache must be a folder or None, not {self.cache!r}.")
        self.cache = Cache(None if self.cache is None else Path(self.cache))

    def sampler_for(self, model_class: ModelClass, *, exact: bool = False) -> Sampler:
        """The sampler chosen, or the default for the class. `exact` asks for a true posterior."""
        sampler = self.sampler
        if isinstance(sampler, DefaultSampler):
            sampler = sampler.choose(model_class, exact)
        sampler.prior(model_class)
        if exact and not is_exact(sampler):
            raise VsexploreError(_TARGETED_NEEDS)
        return sampler

    def checker_for(self, model_class: ModelClass, sampler: Sampler) -> Sampler | None:
        """The sampler that must agree with one that does not span the whole version space."""
        if self.check is False or is_exact(sampler) or isinstance(model_class, CloneClass):
            return None
        checker = (
            DefaultSampler().choose(model_class, exact=True) if self.check is True else self.check
        )
        checker.prior(model_class)
        return checker


@dataclass
class Plan:
    """How `explore` looks for a release."""

    explainer: Any
    strategy: str
    levels: Any
    alpha: Any
    search: str
    repeats: int
    baseline: bool

    def __post_init__(self) -> None:
        self.explainer = _component(
            "explainer", self.explainer or "kmedoids", Explainer, _EXPLAINERS
        )
        check_choice("strategy", self.strategy, ("margin", "targeted"))
        self.levels = _ascending("levels", self.levels, at_least=0, at_most=100)
        if self.alpha is not None:
            self.alpha = _ascending("alpha", self.alpha, at_least=0)
        check_choice("search", self.search, ("scan", "bisection"))
        check_count("repeats", self.repeats)


def check_compatible(options: Options, plan: Plan) -> None:
    if plan.strategy != "targeted":
        return
    if isinstance(options.augmentation, FullRegion):
        raise VsexploreError(
            "full_region needs a margin cut-off, and a targeted release has none. "
            "Use strategy='margin', or another augmentation."
        )
    if not (isinstance(options.sampler, DefaultSampler) or is_exact(options.sampler)):
        raise VsexploreError(_TARGETED_NEEDS)


def is_exact(sampler: object) -> bool:
    """Whether its draws follow a prior restricted to the version space."""
    return isinstance(sampler, Sampler) and getattr(sampler, "exact", False)


def _component(
    name: str, value: Any, protocol: type, named: Mapping[str, Callable[[], Any]]
) -> Any:
    if isinstance(value, protocol) and not isinstance(value, type):
        return value
    return named[check_choice(f"{name} (unless it is an object)", value, named)]()


def _ascending(name: str, values: Any, **limits: float) -> tuple[float, ...]:
    if isinstance(values, np.ndarray | torch.Tensor):
        values = values.tolist()
    several = values if isinstance(values, list | tuple | range) else [values]
    if len(several) == 0:
        raise VsexploreError(f"{name} must be a number or a list of numbers, not an empty list.")
    return tuple(sorted({check_number(name, value, **limits) for value in several}))
