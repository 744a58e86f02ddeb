"""The classes of model that applicants may assume, as functions of feature-space points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from vsexplore._checks import check_choice, check_count, check_widths
from vsexplore.core import ModelClass
from vsexplore.errors import VsexploreError
from vsexplore.models.ranks import Ranks

ACTIVATIONS = ("relu", "tanh", "sigmoid")
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class LinearClass:
    """Half-spaces; without `bias`, only those through the origin."""

    bias: bool = True

    sampler: ClassVar[str] = "polytope"
    check: ClassVar[str | None] = "polytope"

    def __str__(self) -> str:
        return "linear models" if self.bias else "linear models through the origin"


@dataclass(frozen=True)
class NetworkClass:
    """Fully connected networks with these hidden widths and one output."""

    hidden: tuple[int, ...] = (32,)
    activation: str = "relu"

    sampler: ClassVar[str] = "hyperparameters"
    check: ClassVar[str | None] = "posterior"

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, list | tuple) or not self.hidden:
            raise VsexploreError(
                "hidden must list the hidden widths, such as [32] or [32, 16], not "
                f"{self.hidden!r}."
            )
        widths = tuple(check_count("a hidden width", width) for width in self.hidden)
        check_widths(widths)
        object.__setattr__(self, "hidden", widths)
        check_choice("activation", self.activation, ACTIVATIONS)

    def __str__(self) -> str:
        widths = ", ".join(map(str, self.hidden))
        layers = "one hidden layer" if len(self.hidden) == 1 else "hidden layers"
        return f"{self.activation} networks with {layers} of {widths} units"


@dataclass(frozen=True)
class CloneClass:
    """Whatever a scikit-learn style estimator can become when it is fitted afresh."""

    estimator: Any
    to_input: Callable[[np.ndarray], pd.DataFrame | np.ndarray] = field(repr=False)
    """Turns feature-space points into the table that the estimator takes."""
    free: Callable[[np.ndarray], np.ndarray] = field(repr=False)
    """The coordinates along which each point can move smoothly."""
    name: str = "the estimator"
    favourable: int = 1
    """The label, 0 or 1, that stands for acceptance. Monotone constraints go by it."""

    sampler: ClassVar[str] = "clones"
    check: ClassVar[str | None] = None

    def __str__(self) -> str:
        return f"refitted clones of {self.name}"


@dataclass(frozen=True, eq=False)
class ForestClass:
    """Sums of trees of this depth. At depth 1 they are scorecards with unknown bins."""

    depth: int
    ranks: Ranks = field(repr=False)
    reliance: np.ndarray = field(repr=False)
    """The share of the model's reliance that falls on each of the columns of `ranks`."""
    clones: CloneClass | None = None
    """Of a single decision tree, under which a release must pass as well."""

    sampler: ClassVar[str] = "forest"
    check: ClassVar[str | None] = "forest"

    @property
    def always_checked_by(self) -> str | None:
        """One shallow tree is easier to learn than a forest."""
        return None if self.clones is None else "single trees"

    def __str__(self) -> str:
        return "scorecards with any bins" if self.depth == 1 else "tree ensembles"


@dataclass(frozen=True, kw_only=True)
class ClonedTrees(CloneClass):
    """Clones of trees or of a scorecard, which the forest can check."""

    forest: ForestClass

    check: ClassVar[str | None] = "forest"


def require_class(model_class: ModelClass, kind: type[Kind], name: str) -> Kind:
    if not isinstance(model_class, kind):
        remedy = f"Use {model_class.check or 'retraining'}, or leave the sampler to its default."
        raise VsexploreError(f"This sampler draws {name}, not {model_class}. {remedy}")
    return model_class
