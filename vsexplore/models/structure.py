"""Looking inside users' estimators and modules."""

import json
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from vsexplore.models.classes import ACTIVATIONS

THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
_COMMITTEES = ("VotingClassifier", "StackingClassifier", "OneVsRestClassifier")
_BOOSTING = ("lightgbm", "xgboost", "catboost")
_KNOWN = (*_BOOSTING, "sklearn", "imblearn", "interpret", "optbinning", "vsexplore")


def library_of(estimator: Any) -> str:
    """`"sklearn"`, `"lightgbm"`, `"xgboost"` and so on, without importing any of them.

    A subclass of a boosting library's model still needs its input in that library's form.
    """
    own, *inherited = (kind.__module__.partition(".")[0] for kind in type(estimator).__mro__)
    return next((library for library in inherited if library in _BOOSTING), own)


def unwrapped(estimator: Any) -> Any:
    """The fitted estimator inside a search, a threshold or a freezer."""
    if type(estimator).__name__ in (*THRESHOLDS, "FrozenEstimator"):
        return unwrapped(getattr(estimator, "estimator_", estimator.estimator))
    if hasattr(estimator, "best_estimator_"):
        return unwrapped(estimator.best_estimator_)
    return estimator


def steps_of(estimator: Any) -> list[Any]:
    """A pipeline's transformers and then its classifier, flattened; else the estimator alone."""
    estimator = unwrapped(estimator)
    if not (hasattr(estimator, "named_steps") and hasattr(estimator, "steps")):
        return [estimator]
    # imbalanced-learn's resamplers act at fitting only.
    active = [
        step
        for _, step in estimator.steps
        if step not in (None, "passthrough") and not hasattr(step, "fit_resample")
    ]
    return [inner for step in active for inner in steps_of(step)] or ["passthrough"]


def paths_of(estimator: Any) -> list[list[Any]]:
    """The steps from the input to each classifier inside, through calibration and committees."""
    *transformers, final = steps_of(estimator)
    if hasattr(final, "calibrated_classifiers_"):
        members = [each.estimator for each in final.calibrated_classifiers_]
    elif type(final).__name__ in _COMMITTEES:
        members = list(final.estimators_)
        members += [final.final_estimator_] if getattr(final, "passthrough", False) else []
    else:
        return [[*transformers, final]]
    return [[*transformers, *path] for member in members for path in paths_of(member)]


def held_by(estimator: Any) -> Any | None:
    """The one model that a classifier of the user's own keeps in an attribute."""
    if library_of(estimator) in _KNOWN or not hasattr(estimator, "predict"):
        return None
    parts = getattr(estimator, "__dict__", {}).values()
    held = [part for part in parts if is_booster(part) or hasattr(part, "classes_")]
    return held[0] if len(held) == 1 else None


def transformed(transformers: list[Any], data: Any) -> Any:
    return reduce(lambda rows, step: step.transform(rows), transformers, data)


def is_booster(estimator: Any) -> bool:
    return type(estimator).__name__ == "Booster"


def is_estimator(model: Any) -> bool:
    """Whether it has a `predict` that gives labels."""
    gives_scores = is_booster(model) or isinstance(model, torch.nn.Module)
    return hasattr(model, "predict") and not gives_scores


def classes_of(estimator: Any) -> list[Hashable] | None:
    """A fitted classifier's labels."""
    # optbinning's Scorecard leaves them on the classifier inside.
    is_scorecard = hasattr(estimator, "binning_process_")
    holder = getattr(estimator, "estimator_", None) if is_scorecard else estimator
    classes = getattr(holder, "classes_", None)
    return None if classes is None else np.asarray(classes).tolist()


def booster_of(estimator: Any) -> Any:
    """The booster of a LightGBM or XGBoost model."""
    if is_booster(estimator):
        return estimator
    return estimator.booster_ if library_of(estimator) == "lightgbm" else estimator.get_booster()


def is_linear_booster(estimator: Any) -> bool:
    """XGBoost's `gblinear` has no trees."""
    if library_of(estimator) != "xgboost":
        return False
    learner = json.loads(booster_of(estimator).save_config())["learner"]
    return learner["gradient_booster"]["name"] == "gblinear"


def name_of(estimator: Any) -> str:
    if hasattr(estimator, "__name__"):
        return f"function {estimator.__name__}"
    if is_booster(estimator):
        return f"{library_of(estimator)} booster"
    steps = steps_of(estimator)
    return type(steps[-1]).__name__ + (" pipeline" if len(steps) > 1 else "")


@dataclass(frozen=True)
class Layers:
    """The dense layers that a network runs. What else it does is for the caller to verify."""

    weights: list[np.ndarray]  # each (inputs, outputs), float64
    biases: list[np.ndarray]
    activation: str | None
    """The one activation between the layers; None if there is none, or not one we know."""

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(bias) for bias in self.biases[:-1])


def network_layers(estimator: Any, rows: Any) -> Layers | None:
    """The layers of a torch module, or of a scikit-learn MLP at the end of a pipeline.

    A module is run on `rows`, an array of inputs that it takes.
    """
    if isinstance(estimator, torch.nn.Module):
        return _traced_layers(estimator, rows)
    final = steps_of(estimator)[-1]
    if not hasattr(final, "coefs_"):
        return None
    activation = {"logistic": "sigmoid", "identity": None}.get(final.activation, final.activation)
    return Layers(
        [np.asarray(weight, dtype=np.float64) for weight in final.coefs_],
        [np.asarray(bias, dtype=np.float64) for bias in final.intercepts_],
        activation,
    )


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[Callable[[np.ndarray], torch.Tensor]]:
    """Call a module as production does: no dropout, in its own dtype and on its own device."""
    # Frozen TorchScript has no modes.
    modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]
    like = next((p for p in module.parameters() if p.is_floating_point()), torch.zeros(()))
    try:
        for part, _ in modes:
            part.training = False
        with torch.no_grad():
            yield lambda rows: module(torch.tensor(rows, dtype=like.dtype, device=like.device))
    finally:
        for part, training in modes:
            part.training = training


class _Recorder(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[str, tuple[Any, ...]]] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.calls.append((getattr(func, "__name__", "").rstrip("_"), args))
        return func(*args, **(kwargs or {}))


def traced_calls(module: torch.nn.Module, rows: np.ndarray) -> list[tuple[str, tuple[Any, ...]]]:
    """The torch functions that a forward pass calls, with their arguments."""
    with evaluating(module) as call, _Recorder() as recorder:
        call(rows[:2])
    return recorder.calls


def call_names(module: torch.nn.Module, rows: np.ndarray) -> list[str]:
    """The names of the torch functions that a forward pass calls, also inside TorchScript."""
    if not isinstance(module, torch.jit.ScriptModule):
        return [name for name, _ in traced_calls(module, rows)]
    kinds = [node.kind() for node in module.inlined_graph.nodes()]
    ours = [kind for kind in kinds if kind.startswith("aten::") or kind == "prim::If"]
    return [kind.removeprefix("aten::").rstrip("_") for kind in ours]


def _traced_layers(module: torch.nn.Module, rows: np.ndarray) -> Layers | None:
    calls = traced_calls(module, rows)
    dense = [i for i, (name, _) in enumerate(calls) if name == "linear"]
    if not dense:
        return None
    weights, biases = [], []
    for i in dense:
        _, weight, bias, *_ = (*calls[i][1], None)
        weights.append(weight.detach().cpu().double().numpy().T)
        biases.append(
            np.zeros(len(weight)) if bias is None else bias.detach().cpu().double().numpy()
        )
    between = {name for name, _ in calls[dense[0] : dense[-1]] if name in ACTIVATIONS}
    return Layers(weights, biases, between.pop() if len(between) == 1 else None)
