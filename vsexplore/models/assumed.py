"""The class of models that applicants are taken to assume."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from vsexplore._checks import check_choice
from vsexplore.core import Model, ModelClass
from vsexplore.data.encoding import Encoding
from vsexplore.errors import VsexploreError
from vsexplore.models.calling import is_booster, name_of, outputs
from vsexplore.models.classes import CloneClass, LinearClass, NetworkClass
from vsexplore.models.linear import LinearModel
from vsexplore.models.structure import library_of, network_layers, steps_of, transformed
from vsexplore.models.wrapped import Wrapped

ClassChoice = str | Sequence[int] | None
_NAMED: dict[str, ModelClass] = {
    "linear": LinearClass(),
    "homogeneous": LinearClass(bias=False),
    "mlp": NetworkClass(),
}


def check_class_choice(choice: ClassChoice) -> None:
    if isinstance(choice, list | tuple):
        NetworkClass(tuple(choice))
    elif choice is not None:
        check_choice("model_class (or a list of hidden widths)", choice, [*_NAMED, "clones"])


def keeps_origin(model: Model, choice: ClassChoice) -> bool:
    """Whether the class is of models through the origin, which centring would move."""
    if choice is None:
        return isinstance(model, LinearModel) and model.bias is None
    return choice == "homogeneous"


def assumed_class(
    model: Model, rows: pd.DataFrame, points: np.ndarray, encoding: Encoding, choice: ClassChoice
) -> tuple[ModelClass, str]:
    """The class, and why it was taken."""
    if choice == "clones":
        return _clones(model, encoding), "as you chose"
    if choice is not None:
        chosen = _NAMED[choice] if isinstance(choice, str) else NetworkClass(tuple(choice))
        return chosen, "as you chose"
    if isinstance(model, LinearModel):
        return LinearClass(bias=model.bias is not None), "the model's own class"
    if isinstance(model, Wrapped):
        estimator = model.estimator
        layers = network_layers(estimator, rows.shape[1])
        if _is_linear(model, *_enough(rows, points, encoding)):
            return LinearClass(), "the model is linear in the features"
        if layers is not None and layers.hidden:
            own = "the model's own architecture" if layers.activation else "the model's own widths"
            return NetworkClass(layers.hidden, layers.activation or "relu"), own
        if is_booster(estimator) or hasattr(steps_of(estimator)[-1], "get_params"):
            return _clones(model, encoding), "the model's own kind"
    return NetworkClass(), "a stand-in, as the model's own form is not known"


def _enough(
    rows: pd.DataFrame, points: np.ndarray, encoding: Encoding
) -> tuple[pd.DataFrame, np.ndarray]:
    """Any score fits a line through few rows, so a short table's values are recombined."""
    if len(rows) >= 10 * encoding.dims:
        return rows, points
    rng = np.random.default_rng(0)
    picks = {
        name: rows[name].iloc[rng.integers(len(rows), size=10 * encoding.dims)] for name in rows
    }
    mixed = pd.DataFrame({name: column.reset_index(drop=True) for name, column in picks.items()})
    rows = pd.concat([rows, mixed], ignore_index=True)
    return rows, encoding.points(rows)


def _is_linear(model: Wrapped, rows: pd.DataFrame, points: np.ndarray) -> bool:
    """Whether a linear last step sees only linear functions of the points."""
    estimator = model.estimator
    data = model.input(rows)
    if isinstance(estimator, torch.nn.Module):
        layers = network_layers(estimator, rows.shape[1])
        if layers is not None and layers.activation is not None:
            return False
        scores = outputs(estimator, data).astype(np.float64).reshape(len(rows), -1)
        if model.output == "probability":
            open_ = ((scores > 1e-3) & (scores < 1 - 1e-3)).all(axis=1)
            scores, points = np.log(scores[open_] / (1 - scores[open_])), points[open_]
        score = scores[:, -1] - (scores[:, 0] if scores.shape[1] == 2 else 0)
    else:
        *transformers, final = steps_of(estimator)
        calibrated = getattr(final, "calibrated_classifiers_", [])
        if len(calibrated) == 1:  # a monotone map of one model's score
            *inner, final = steps_of(calibrated[0].estimator)
            transformers += inner
        if not (hasattr(final, "coef_") and hasattr(final, "decision_function")):
            return False
        score = outputs(final, transformed(transformers, data), "decision_function")
    design = np.column_stack([points - points.mean(axis=0), np.ones(len(points))])
    residual = score - design @ np.linalg.lstsq(design, score, rcond=None)[0]
    return len(score) > 0 and bool(np.abs(residual).max() <= 1e-4 * np.abs(score).max())


@dataclass(frozen=True)
class _Preprocessing:
    """Points to the input of a model's last step. Applicants are taken to know this part."""

    model: Wrapped
    encoding: Encoding

    def __call__(self, points: np.ndarray) -> Any:
        data = self.model.input(self.encoding.decode(points))
        return transformed(steps_of(self.model.estimator)[:-1], data)


def _clones(model: Model, encoding: Encoding) -> CloneClass:
    final = steps_of(model.estimator)[-1] if isinstance(model, Wrapped) else None
    final = _booster_recipe(final) if is_booster(final) else final
    if not (isinstance(model, Wrapped) and hasattr(final, "get_params")):
        raise VsexploreError(
            "Only a scikit-learn, LightGBM or XGBoost model can be refitted as clones. "
            "Choose model_class=mlp or model_class=linear."
        )
    return CloneClass(
        final, _Preprocessing(model, encoding), encoding.free, name_of(model.estimator)
    )


def _booster_recipe(booster: Any) -> Any:
    """An unfitted classifier with as many trees as a bare booster has."""
    if library_of(booster) == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_estimators=booster.num_boosted_rounds(), enable_categorical=True)
    from lightgbm import LGBMClassifier

    shape = ("num_leaves", "learning_rate", "max_depth")
    known = {name: booster.params[name] for name in shape if name in booster.params}
    return LGBMClassifier(n_estimators=booster.current_iteration(), **known)
