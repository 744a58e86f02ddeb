"""Which sampler a study uses, and which one checks it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from vsexplore._checks import check_count
from vsexplore.core import ModelClass, Sampler, Traits
from vsexplore.models.assumed import ClassChoice, Preference
from vsexplore.samplers.forest.sampler import Forest
from vsexplore.samplers.linear.polytope import Polytope
from vsexplore.samplers.networks.posterior import Posterior
from vsexplore.samplers.retrain import Retrain

SAMPLERS: dict[str, Callable[[], Any]] = {
    "polytope": Polytope,
    "john": partial(Polytope, walk="john"),
    "random_init": partial(Retrain, vary="init"),
    "hyperparameters": Retrain,
    "unfiltered": partial(
        Retrain,
        learning_rate=(1e-4, 1e-2),
        momentum=(0.5, 0.99),
        l2=(1e-5, 1e-3),
        batch_size=(32, 256),
        epochs=200,
        keep_misfits=True,
    ),
    "posterior": Posterior,
    "forest": Forest,
}
_DEFAULTS = SAMPLERS | {
    "clones": partial(Retrain, 100),  # they are fitted one by one
    "single trees": partial(Retrain, 300),  # which are quick to fit
}


@dataclass(frozen=True)
class DefaultSampler:
    """Whichever sampler the model class names, resized by the setting that it has."""

    n_models: int | None = None
    n_samples: int | None = None

    # The forest fits no augmentation, so trees are then cloned.
    prefers_if_augmented: ClassVar[Preference] = Preference.RETRAINING

    def __post_init__(self) -> None:
        for name, size in vars(self).items():
            if size is not None:
                check_count(name, size)

    def choose(self, model_class: ModelClass, *, exact: bool) -> Sampler:
        sampler = _DEFAULTS[(exact and model_class.check) or model_class.sampler]()
        sizes = {name: size for name, size in vars(self).items() if size and hasattr(sampler, name)}
        return replace(sampler, **sizes)


def class_choice(
    chosen: ClassChoice, sampler: object, *, augmented: bool
) -> ClassChoice | Preference:
    """The user's model class, or else the kind that their sampler and augmentation call for."""
    if chosen is not None:
        return chosen
    preferred = getattr(sampler, "prefers", None)
    return getattr(sampler, "prefers_if_augmented", preferred) if augmented else preferred


def checker_for(sampler: Sampler, model_class: ModelClass, check: bool | Sampler) -> Sampler | None:
    """The sampler that must agree with one that does not span the whole version space."""
    if check and (second := getattr(model_class, "always_checked_by", None)):
        return _DEFAULTS[second]()
    if check is False or Traits.of(sampler).exact or model_class.check is None:
        return None
    checker = _DEFAULTS[model_class.check]() if check is True else check
    checker.prior(model_class)
    return checker


def exact_sampler(model_class: ModelClass) -> Sampler | None:
    """The class's own, at its default size. Clones have none."""
    return _DEFAULTS[model_class.check]() if model_class.check else None


def can_compare(sampler: Sampler) -> bool:
    return "comparisons" in Traits.of(sampler).honours
