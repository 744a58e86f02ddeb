"""The class of models that applicants are taken to assume."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from vsexplore._checks import check_choice
from vsexplore.adapters.base import knock_outs_of, transformed
from vsexplore.adapters.linear import LinearModel
from vsexplore.adapters.wrapping.wrapped import Wrapped, adapter_of
from vsexplore.core import Examples, Model, ModelClass
from vsexplore.data.encoding import Encoding
from vsexplore.errors import VsexploreError, cause_of
from vsexplore.models.classes import CloneClass, ClonedTrees, ForestClass, LinearClass, NetworkClass
from vsexplore.models.clones import fit_clone, fresh_clone
from vsexplore.models.forms import is_linear, is_scorecard
from vsexplore.models.modules import ModuleClass
from vsexplore.models.ranks import Ranks
from vsexplore.models.reliance import reliance

ClassChoice = str | Sequence[int] | None
_NAMED: dict[str, ModelClass] = {
    "linear": LinearClass(),
    "homogeneous": LinearClass(bias=False),
    "mlp": NetworkClass(),
}
_DEPTHS = {"trees": 3, "scorecard": 1}
_TRIAL_ROWS = 30


class Preference(Enum):
    """What the sampler can draw, where the user chose no class."""

    FOREST = "forest"
    RETRAINING = "retraining"


def check_class_choice(choice: ClassChoice) -> None:
    if isinstance(choice, list | tuple):
        NetworkClass(tuple(choice))
    elif choice is not None:
        options = [*_NAMED, *_DEPTHS, "clones"]
        check_choice("model_class (or a list of hidden widths)", choice, options)


def keeps_origin(model: Model, choice: ClassChoice | Preference) -> bool:
    """Whether the class is of models through the origin, which centring would move."""
    if choice in (None, Preference.RETRAINING):
        return isinstance(model, LinearModel) and model.bias is None
    return choice == "homogeneous"


def assumed_class(
    model: Model, table: Examples, encoding: Encoding, choice: ClassChoice | Preference
) -> tuple[ModelClass, str]:
    """The class, and why it was taken. The table's points are those of `encoding`."""
    finder = _ClassFinder(model, table, encoding)
    if choice is Preference.FOREST:
        own = finder.own_forest()
        why = "the model's own kind" if own else "as the forest sampler draws them"
        return finder.forest(own or "trees"), why
    if choice is None or isinstance(choice, Preference):
        return finder.own_class(retrained=choice is Preference.RETRAINING)
    if not isinstance(choice, str):
        return NetworkClass(tuple(choice)), "as you chose"
    if choice == "clones":
        return finder.checked_clones(finder.own_forest()), "as you chose"
    return _NAMED.get(choice) or finder.forest(choice), "as you chose"


def class_without_a_model(
    points: np.ndarray, encoding: Encoding, choice: ClassChoice
) -> ModelClass:
    """For labels that no model gave. A forest then splits on each column equally often."""
    if isinstance(choice, list | tuple):
        return NetworkClass(tuple(choice))
    name = check_choice("model_class, where there is no model,", choice, [*_NAMED, *_DEPTHS])
    if name in _NAMED:
        return _NAMED[name]
    ranks = Ranks.of(encoding, points)
    return ForestClass(_DEPTHS[name], ranks, np.full(len(ranks.names), 1 / len(ranks.names)))


@dataclass(frozen=True)
class _ClassFinder:
    model: Model
    table: Examples
    encoding: Encoding

    def own_class(self, *, retrained: bool) -> tuple[ModelClass, str]:
        model, rows = self.model, self.table.rows
        if isinstance(model, LinearModel):
            return LinearClass(bias=model.bias is not None), "the model's own class"
        if knock_outs_of(model):
            # Clones of the score could not refuse as the rules do.
            return NetworkClass() if retrained else self.forest("trees"), "as it has knock-outs"
        module = ModuleClass.of(model, rows, self.encoding) if isinstance(model, Wrapped) else None
        if not (module and module.is_deep) and is_linear(model, rows, self.encoding):
            return LinearClass(), "the model is linear in the features"
        if module and not module.is_plain_stack(rows):
            return module, "the model's own module"
        can_be_cloned = False
        if isinstance(model, Wrapped):
            last = model.adapter.paths[0][-1]
            layers = last.layers(model.input(rows.iloc[:2]))
            if layers is not None and (hidden := tuple(map(len, layers.biases[:-1]))):
                own = "architecture" if layers.activation else "widths"
                return NetworkClass(hidden, layers.activation or "relu"), f"the model's own {own}"
            # Among three labels, a linear model's favourable region has corners.
            has_corners = len(model.classes) > 2 and last.facts.form == "linear"
            can_be_cloned = last.can_be_cloned and not has_corners
        kind = self.own_forest()
        if kind and not retrained:
            return self.forest(kind), "the model's own kind"
        if can_be_cloned:
            return self.checked_clones(kind), "the model's own kind"
        return NetworkClass(), "a stand-in, as the model's own form is not known"

    def own_forest(self) -> str | None:
        if knock_outs_of(self.model):
            return "trees"
        if is_scorecard(self.model, self.table.rows):
            return "scorecard"
        return "trees" if adapter_of(self.model).facts.has_trees else None

    def forest(self, kind: str) -> ForestClass:
        forest = ForestClass(
            _DEPTHS[kind],
            Ranks.of(self.encoding, self.table.points),
            reliance(self.model, self.table, self.encoding),
        )
        is_tree = adapter_of(self.model).facts.form == "tree" and not knock_outs_of(self.model)
        return replace(forest, clones=self.clones()) if is_tree else forest

    def checked_clones(self, kind: str | None) -> CloneClass:
        clones = self.clones()
        return ClonedTrees(**vars(clones), forest=self.forest(kind)) if kind else clones

    def clones(self) -> CloneClass:
        model = self.model
        if not (isinstance(model, Wrapped) and model.adapter.refitted_steps[-1].can_be_cloned):
            raise VsexploreError(
                "Only a model that follows scikit-learn's conventions, or a booster, can be "
                "refitted as clones. Choose model_class=trees, scorecard, mlp or linear."
            )
        name, to_input = model.adapter.facts.name, _Preprocessing(model, self.encoding)
        label = model.classes.index(model.favourable) if len(model.classes) == 2 else 1
        try:
            recipe = model.adapter.refitted_steps[-1].recipe()
            self._try(recipe, to_input, label)
        except Exception as error:  # a user's estimator may raise anything
            raise VsexploreError(
                f"The model ({name}) cannot be refitted as clones. "
                f"{cause_of(error.__cause__ or error)}. Choose model_class=trees, scorecard, mlp "
                "or linear, with the default sampler."
            ) from error
        return CloneClass(recipe, to_input, self.encoding.free, name, label)

    def _try(self, recipe: Any, to_input: "_Preprocessing", label: int) -> None:
        """One fit on a few rows shows, before any work, whether clones can be made."""
        favourable, rng = self.table.favourable, np.random.default_rng(0)
        if favourable.any() and not favourable.all():
            sides = [np.flatnonzero(side) for side in (favourable, ~favourable)]
            rows = np.concatenate([rng.choice(side, _TRIAL_ROWS) for side in sides])
            labels = (favourable[rows] == label).astype(int)
            fit_clone(fresh_clone(recipe, rng, False), to_input(self.table.points[rows]), labels)


@dataclass(frozen=True)
class _Preprocessing:
    """Points to the input of a model's last step. Applicants are taken to know this part."""

    model: Wrapped
    encoding: Encoding

    def __call__(self, points: np.ndarray) -> Any:
        data = self.model.input(self.encoding.decode(points))
        return transformed(self.model.adapter.refitted_steps[:-1], data)
