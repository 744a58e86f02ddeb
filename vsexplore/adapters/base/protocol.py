"""What an adapter tells of a model, and how a model finds its adapter."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from vsexplore._checks import off_torch
from vsexplore.adapters.base.door import users_code
from vsexplore.adapters.base.tracing import Column, Walk
from vsexplore.adapters.base.vocabulary import Vocabulary
from vsexplore.errors import VsexploreError, cause_of

METHODS = ("predict_proba", "decision_function", "predict")
"""The ways to ask a classifier, the most telling first."""
TRUST = "If you know where the file comes from, say model.trusted=true."
ADAPTERS: list[type["Adapter"]] = []
"""The latest comes first, so an adapter is tried before the one that it extends."""


@dataclass(frozen=True, kw_only=True)
class ModelFacts:
    """What a fitted model says of itself. A fact that is None is unknown."""

    name: str
    columns: list[Hashable] | None = None
    """Those that it was fitted on, in order."""
    dropped: frozenset[int] = frozenset()
    """The positions of the columns that it asks for and never reads."""
    n_inputs: int | None = None
    takes: str = "array"
    """What it gets if it knows no names: an `"array"`, one of `"numbers"`, or the `"table"`."""
    methods: tuple[str, ...] = ()
    """Those of `METHODS` that it has. Without `predict`, it is simply called."""
    labels: list[Hashable] | None = None
    output: str | None = None
    """Whether its score is a `"probability"`, a `"logit"` or a `"label"`."""
    output_doubt: str = ""
    """Why only the user can say what the score is."""
    decides_by: str | None = None
    """The method whose score `predict` cuts, if that is not the first of `methods`."""
    threshold: float | None = None
    """Where it cuts the score for `positive`, which by default is the second label."""
    positive: Hashable | None = None
    only_cuts: bool = False
    """Its `predict` is that cut and nothing more, so it need not be asked as well."""
    form: str | None = None
    """`"tree"`, `"trees"`, `"scorecard"`, or `"linear"` if it may be so in its inputs."""

    @property
    def read(self) -> list[Hashable] | None:
        """The columns that are not dropped."""
        return self.columns and [x for i, x in enumerate(self.columns) if i not in self.dropped]

    @property
    def gives_labels(self) -> bool:
        return "predict" in self.methods

    @property
    def has_trees(self) -> bool:
        return self.form in ("tree", "trees")


@dataclass(frozen=True)
class Layers:
    """The dense layers that a model runs. A linear model has one."""

    weights: list[np.ndarray]  # each (outputs, inputs), float64
    biases: list[np.ndarray]
    activation: str | None = None
    """The one activation between the layers; None if there is none, or not one that we know."""
    precision: float | None = None
    """The epsilon of their arithmetic, if they and ReLUs are all that the model computes."""


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """What a model file does not record. docs/models.md describes each."""

    trusted: bool = False
    activation: str | None = None
    missing: float | None = None


class Adapter:
    """All that is known of one library. To define a subclass with a `library` is to register it.

    This class itself serves what cannot be seen into, such as a function, and calls it as it is.
    """

    library: ClassVar[str] = ""
    endings: ClassVar[tuple[str, ...]] = ()
    """The endings of the files that `load` reads."""
    harmless_types: ClassVar[tuple[str, ...]] = ()
    """Those that run no code when they are loaded from a skops file."""
    made_up_name: ClassVar[str] = ""
    """The pattern of the names that the library gives to an array's columns."""
    model: Any = None
    tree: Any = None
    """The arrays of a lone decision tree."""
    can_be_cloned = False
    takes_other_weights = False
    """It is a torch module that `torch.func` can call."""
    is_stock = True
    """The model's class is the library's own, and not someone's subclass or imitation."""

    def __init_subclass__(cls) -> None:
        if "library" in vars(cls):
            ADAPTERS.insert(0, cls)

    def __init__(self, model: Any) -> None:
        self.model = model
        self.is_stock = package_of(type(model)) == self.library

    @classmethod
    def owns(cls, model: Any) -> bool:
        return any(package_of(kind) == cls.library for kind in type(model).__mro__)

    @classmethod
    def load(cls, path: Path, options: FileOptions) -> Any:
        raise NotImplementedError

    def inspect(self) -> ModelFacts:
        own_name = getattr(self.model, "__name__", None)
        return ModelFacts(
            name=f"function {own_name}" if own_name else type(self.model).__name__,
            columns=self.real_names(getattr(self.model, "feature_names_in_", None)),
            n_inputs=getattr(self.model, "n_features_in_", None),
            takes="table",
            form="trees" if self.held and self.held.facts.has_trees else None,
        )

    def run(self, data: Any, method: str) -> Any:
        """Call one of the model's methods, or with `""` the model itself."""
        return getattr(self.model, method)(data) if method else self.model(data)

    def renamed_columns(
        self, table: pd.DataFrame, stated: Sequence[Hashable] | None
    ) -> tuple[Hashable, ...] | None:
        """The table's name for each input, if the library changes names. `stated` is `columns=`."""
        return None

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        """By position, the inputs that it reads as categories. None stands for plain codes."""
        return {}

    def trace(self, walk: Walk, columns: list[Column]) -> list[Column]:
        """Tell `walk` what the model knows of these inputs, and return its outputs, if any."""
        walk.note(columns, self.categories(walk.frame(columns)))
        return [] if self.is_stock else walk.through_unknown(self, columns)

    def stated_output(self, data: Any) -> str | None:
        return self.facts.output

    def layers(self, data: Any) -> Layers | None:
        return None

    def is_affine(self) -> bool:
        return False

    def recipe(self) -> Any:
        """An unfitted copy that can learn decisions in place of outcomes."""
        raise NotImplementedError

    def with_settings(self, changes: Mapping[str, Any]) -> Any:
        """A new copy of a recipe."""
        raise NotImplementedError

    def notes(self, rows: pd.DataFrame, codes: Mapping[Hashable, Any]) -> Iterable[str]:
        """What the report should say of the model, on a table with these special codes."""
        return ()

    @property
    def steps(self) -> list["Adapter"]:
        """A pipeline's transformers and then its classifier; else the model alone."""
        return [self]

    @property
    def refitted_steps(self) -> list["Adapter"]:
        """The steps up to the one that clones copy."""
        return [self]

    @property
    def members(self) -> list["Adapter"]:
        """The classifiers of a committee."""
        return []

    @cached_property
    def held(self) -> "Adapter | None":
        """The model that users' own code seems to pass the rows to, as a bound method does."""
        owner = getattr(self.model, "__self__", None)
        return None if owner is None else adapter_for(owner)

    @cached_property
    def paths(self) -> list[list["Adapter"]]:
        """The steps from the input to each classifier inside."""
        *front, last = steps = self.steps
        return [[*front, *path] for member in last.members for path in member.paths] or [steps]

    @cached_property
    def facts(self) -> ModelFacts:
        try:
            return self.inspect()
        except VsexploreError:
            raise
        except Exception as error:  # each library has its own error for a model that is not fitted
            raise VsexploreError(
                f"The model ({type(self.model).__name__}) is not a fitted classifier that can be "
                f"read ({cause_of(error)}). Fit it first, or wrap a function that gives its score."
            ) from error

    def outputs(self, data: Any, method: str = "") -> np.ndarray:
        with users_code(self.facts.name, data):
            return np.asarray(off_torch(self.run(data, method)))

    def real_names(self, names: Any) -> list[Hashable] | None:
        if names is None or all(re.fullmatch(self.made_up_name, str(name)) for name in names):
            return None
        return np.asarray(names, dtype=object).tolist()


def adapter_for(model: Any) -> Adapter:
    if isinstance(model, Adapter):
        return model
    return next((kind for kind in ADAPTERS if kind.owns(model)), Adapter)(model)


def package_of(kind: type) -> str:
    """Tells a class's library without importing it."""
    return str(kind.__module__).partition(".")[0]


def transformed(steps: list[Adapter], data: Any) -> Any:
    for step in steps:
        with users_code(step.facts.name, data):
            data = step.run(data, "transform")
    return data
