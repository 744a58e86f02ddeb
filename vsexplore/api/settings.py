"""The keywords of `explore` and `audit`, checked and tidied before any work starts."""

import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vsexplore._cache import Cache
from vsexplore._checks import check_choice, check_count, check_flag, check_number
from vsexplore._runtime import Runtime, resolve_device
from vsexplore.api.plain import revived
from vsexplore.applicants.kinds import check_applicants
from vsexplore.applicants.reasons.method import check_reasons
from vsexplore.binding.decisions import check_words
from vsexplore.certainty.metrics import METRICS
from vsexplore.core import Explainer, ModelClass, Sampler, Traits
from vsexplore.core.strategy import Strategy
from vsexplore.data.space import check_space
from vsexplore.design.designer import LEAST_OF_EACH
from vsexplore.distancing.percentile import Percentile
from vsexplore.distancing.strategy import Audit, OwnStrategy, Searcher
from vsexplore.distancing.targeted import Targeted
from vsexplore.errors import VsexploreError
from vsexplore.explain.anchors import Anchors
from vsexplore.explain.augmentation import (
    Augmentation,
    FullRegion,
    GaussianBall,
    NoAugmentation,
    can_honour,
)
from vsexplore.explain.kmedoids import KMedoids
from vsexplore.explain.mmd_critic import MMDCritic
from vsexplore.explain.pool import Pool
from vsexplore.explain.profiles import Profiles
from vsexplore.game.playing import MOST_RISK
from vsexplore.models.assumed import ClassChoice, Preference, check_class_choice
from vsexplore.samplers.choice import (
    SAMPLERS,
    DefaultSampler,
    can_compare,
    checker_for,
    class_choice,
)

DEFAULT_BUDGET = 20
_STRATEGIES = ("margin", "targeted", "designed")
_EXPLAINERS: dict[str, Callable[[], Explainer]] = {
    "kmedoids": partial(KMedoids, 300),
    "mmd_critic": partial(MMDCritic, 300),
    "pool": Pool,
}
_AUGMENTATIONS: dict[str, Callable[[], Augmentation]] = {
    "none": NoAugmentation,
    "gaussian_ball": GaussianBall,
    "full_region": FullRegion,
    "anchors": Anchors,
}


@dataclass
class Settings:
    """The keywords that `explore` and `audit` share, with their defaults."""

    radius: Any = (0.1, 0.2, 0.3)
    kappa: float = 0.3
    seed: int = 0
    _: KW_ONLY
    applicants: Any = None
    budget: float | None = None
    risk: float = MOST_RISK
    reasons: Any = None
    lies: str = "any"
    sampler: Any = None
    augmentation: Any = None
    space: Any = None
    metric: Any = "max"
    groups: Any = None
    published: Any = None
    model_class: ClassChoice = None
    decisions: Any = None
    decision_words: Any = None
    publisher: str | None = None
    subject: str | None = None
    check: Any = True
    allow_real_rows: bool = False
    gaming: bool = True
    anchors: bool = False
    margin_width: float | None = None
    device: Any = "auto"
    cache: Any = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            setattr(self, name, revived(value, name))
        self._check()

    def _check(self) -> None:
        self.radius = _ascending("radius", self.radius, above=0)
        self.kappa = check_number("kappa", self.kappa, at_least=0, at_most=1)
        self.seed = check_count("seed", self.seed, minimum=0)
        if not callable(self.metric):
            check_choice("metric (unless it is a function)", self.metric, METRICS)
        self.applicants = check_applicants(self.applicants)
        if self.budget is not None:
            self.budget = check_number("budget", self.budget, at_least=0, at_most=1000)
        self.risk = check_number("risk", self.risk, at_least=1e-6, at_most=MOST_RISK)
        self.allow_real_rows = check_flag("allow_real_rows", self.allow_real_rows)
        self.gaming = check_flag("gaming", self.gaming)
        self.anchors = check_flag("anchors", self.anchors)
        self.reasons = check_reasons("reasons", self.reasons)
        check_choice("lies", self.lies, ("any", "table"))
        self.augmentation = augmentation_of(self.augmentation)
        self.sampler = sampler_of(self.sampler)
        if not isinstance(self.sampler, DefaultSampler):
            self._check_suits(self.sampler)
        self.space = check_space(self.space)
        self.decision_words = check_words(self.decision_words)
        self.publisher = _words("publisher", self.publisher)
        self.subject = _words("subject", self.subject)
        check_class_choice(self.model_class)
        is_exact = isinstance(self.check, Sampler) and Traits.of(self.check).exact
        if not (is_exact or isinstance(self.check, bool)):
            raise VsexploreError(
                "check must be True, False or an exact sampler such as vs.Posterior(), not "
                f"{self.check!r}."
            )
        if self.margin_width is not None:
            check_number("margin_width", self.margin_width, above=0)
        resolve_device(self.device)
        if not isinstance(self.cache, str | os.PathLike | None):
            raise VsexploreError(f"cache must be a folder or None, not {self.cache!r}.")

    @property
    def runtime(self) -> Runtime:
        cache = Cache(None if self.cache is None else Path(self.cache))
        return Runtime(self.seed, resolve_device(self.device), cache, self.device == "auto")

    @property
    def allowed_wins(self) -> float:
        """The budget that the verdict goes by."""
        return DEFAULT_BUDGET if self.budget is None else self.budget

    @property
    def bounded_metric(self) -> str:
        """The one that is held to kappa. A function has no bound, so it is only reported."""
        return "max" if callable(self.metric) else self.metric

    @property
    def asks_kappa(self) -> bool:
        """Whether the paper's question is asked. It has no place for a notice."""
        return self.budget is None and self.applicants.notice is None

    @property
    def needs_exact(self) -> bool:
        return self.asks_kappa and getattr(self.built_strategy(), "needs_exact", False)

    def built_strategy(self) -> Searcher:
        """The one that searches by certainty."""
        return Audit()

    @property
    def class_choice(self) -> ClassChoice | Preference:
        augmented = getattr(self.augmentation, "gives", None) is not None
        return class_choice(self.model_class, self.sampler, augmented=augmented)

    def sampler_for(self, model_class: ModelClass) -> Sampler:
        """The sampler chosen, or the default for the class."""
        sampler = self.sampler
        if isinstance(sampler, DefaultSampler):
            sampler = sampler.choose(model_class, exact=self.needs_exact)
        sampler.prior(model_class)
        self._check_suits(sampler)
        return sampler

    def judges_for(
        self, model_class: ModelClass, *, compared: bool
    ) -> tuple[Sampler, Sampler | None]:
        """The sampler and its check. If the evidence has comparisons that the sampler cannot fit,
        the check takes its place."""
        sampler = self.sampler_for(model_class)
        checker = checker_for(sampler, model_class, self.check)
        if can_compare(sampler) or not compared:
            return sampler, checker
        if checker is not None and can_compare(checker) and can_honour(checker, self.augmentation):
            return checker, None
        raise VsexploreError(
            f"The {Traits.of(sampler).name} sampler cannot honour reasons or the applicants' "
            "signs, which include the feature space's directions, and no check can do so for it. "
            "Use the polytope, the forest or the posterior, with an augmentation that it can fit, "
            "or set those signs to None."
        )

    def _check_suits(self, sampler: Sampler) -> None:
        if self.needs_exact and not Traits.of(sampler).exact:
            raise VsexploreError(
                "This strategy needs an exact sampler, such as the polytope or the posterior. "
                "Leave the sampler to its default, and for a model that would be cloned say "
                "model_class='trees' or 'mlp'."
            )
        check_honours(sampler, self.augmentation)


@dataclass(kw_only=True)
class SearchSettings(Settings):
    """With those by which `explore` looks for a release."""

    strategy: Any = "margin"
    explainer: Any = None
    profiles: Profiles | None = None
    levels: Any = tuple(range(0, 80, 5))
    alpha: Any = None
    search: str = "scan"
    min_shown: float = 0.2
    max_shown: int = 30
    repeats: int = 1
    baseline: bool = True

    def _check(self) -> None:
        usual = "pool" if self.strategy == "designed" else "kmedoids"
        self.explainer = _component("explainer", _or(self.explainer, usual), Explainer, _EXPLAINERS)
        if not isinstance(self.profiles, Profiles | None):
            raise VsexploreError(
                f"profiles must be like vs.Profiles(blend=10), not {self.profiles!r}."
            )
        if self.profiles is None and self.strategy == "designed":
            self.profiles = Profiles()
        self.levels = _ascending("levels", self.levels, at_least=0, at_most=100)
        if self.alpha is not None:
            self.alpha = _ascending("alpha", self.alpha, at_least=0)
        check_choice("search", self.search, ("scan", "bisection"))
        self.min_shown = check_number("min_shown", self.min_shown, at_least=0, at_most=1)
        check_count("max_shown", self.max_shown, minimum=2 * LEAST_OF_EACH)
        check_count("repeats", self.repeats)
        self.baseline = check_flag("baseline", self.baseline)
        if isinstance(self.strategy, type) or not isinstance(self.strategy, Strategy):
            check_choice("strategy (unless it is an object)", self.strategy, _STRATEGIES)
        super()._check()
        if self.strategy in ("targeted", "designed") and isinstance(self.augmentation, FullRegion):
            raise VsexploreError(
                f"full_region needs a margin cut-off, and a {self.strategy} release has none. "
                "Use strategy='margin', or another augmentation."
            )

    @property
    def asks_kappa(self) -> bool:
        return super().asks_kappa and self.strategy != "designed"

    def built_strategy(self) -> Searcher:
        bisection = self.search == "bisection"
        percentile = Percentile(
            levels=self.levels, alpha=self.alpha, bisection=bisection, baseline=self.baseline
        )
        if self.strategy == "targeted":
            return Targeted(percentile, self.min_shown)
        return percentile if self.strategy == "margin" else OwnStrategy(self.strategy)


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(SearchSettings)}
SHARED = tuple(field.name for field in fields(Settings))
SEARCH_ONLY = tuple(name for name in DEFAULTS if name not in SHARED)


def sampler_of(given: Any) -> Sampler | DefaultSampler:
    if isinstance(given, DefaultSampler):
        return given
    return _component("sampler", _or(given, "auto"), Sampler, {"auto": DefaultSampler, **SAMPLERS})


def augmentation_of(given: Any) -> Augmentation:
    return _component("augmentation", _or(given, "none"), Augmentation, _AUGMENTATIONS)


def check_honours(sampler: Sampler, augmentation: Augmentation) -> None:
    if not can_honour(sampler, augmentation):
        raise VsexploreError(
            f"The evidence that {type(augmentation).__name__} adds is out of reach for the "
            f"{Traits.of(sampler).name} sampler. Use sampler=hyperparameters, or another "
            "augmentation."
        )


def _words(name: str, text: Any) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str) or not text.strip():
        raise VsexploreError(f"{name} must be words for the public page, or None, not {text!r}.")
    return " ".join(text.split())


def _or(value: Any, default: str) -> Any:
    """The default in place of None, False or an empty text. A plain `or` fails on an array."""
    return default if value is None or (isinstance(value, str | bool) and not value) else value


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
    if not several:
        raise VsexploreError(f"{name} must be a number or a list of numbers, not an empty list.")
    return tuple(sorted({check_number(name, value, **limits) for value in several}))
