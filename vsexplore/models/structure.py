"""Looking inside users' estimators and modules."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from vsexplore.models.classes import ACTIVATIONS

_THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


def library_of(estimator: Any) -> str:
    """`"sklearn"`, `"lightgbm"`, `"xgboost"` and so on, without importing any of them."""
    return type(estimator).__module__.partition(".")[0]


def unwrapped(estimator: Any) -> Any:
    """The fitted estimator inside a search, a threshold or a freezer."""
    if type(estimator).__name__ in (*_THRESHOLDS, "FrozenEstimator"):
        return unwrapped(getattr(estimator, "estimator_", estimator.estimator))
    if hasattr(estimator, "best_estimator_"):
        return unwrapped(estimator.best_estimator_)
    return estimator


def steps_of(estimator: Any) -> list[Any]:
    """A pipeline's transformers and then its classifier, flattened; else the estimator alone."""
    estimator = unwrapped(estimator)
    if not (hasattr(estimator, "named_steps") and hasattr(estimator, "steps")):
        return [estimator]
    active = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in active for inner in steps_of(step)]


def transformed(transformers: list[Any], data: Any) -> Any:
    return reduce(lambda rows, step: step.transform(rows), transformers, data)


def own_threshold(estimator: Any) -> tuple[float | None, Hashable | None]:
    """The threshold that scikit-learn's `predict` applies, if any, and the label it is for."""
    if type(estimator).__name__ in _THRESHOLDS:
        given = estimator.get_params()
        threshold = getattr(estimator, "best_threshold_", None) or given.get("threshold")
        return threshold if isinstance(threshold, float) else None, given.get("pos_label")
    if hasattr(estimator, "named_steps"):
        return own_threshold(estimator.steps[-1][1])
    if hasattr(estimator, "best_estimator_"):
        return own_threshold(estimator.best_estimator_)
    return None, None


def column_roles(estimator: Any) -> tuple[set[Hashable], set[Hashable]]:
    """The named columns that a pipeline drops, and those that it one-hot encodes."""

    def encodes(transformer: Any) -> bool:
        kinds = [type(step).__name__ for step in steps_of(transformer)]
        return next((k for k in kinds if k != "SimpleImputer"), None) == "OneHotEncoder"

    first = steps_of(estimator)[0]
    names = np.asarray(getattr(first, "feature_names_in_", []), dtype=object)
    if not hasattr(first, "transformers_") or not len(names):
        return set(), set(names) if encodes(estimator) else set()
    used: set[Hashable] = set()
    encoded: set[Hashable] = set()
    for _, transformer, selector in first.transformers_:
        if not (isinstance(transformer, str) and transformer == "drop"):
            chosen = _selected(names, selector)
            used |= chosen
            encoded |= chosen if encodes(transformer) else set()
    return set(names) - used, encoded


def _selected(names: np.ndarray, selector: Any) -> set[Hashable]:
    if isinstance(selector, slice):
        by_name = isinstance(selector.start, str) or isinstance(selector.stop, str)
        if by_name:
            start = 0 if selector.start is None else list(names).index(selector.start)
            stop = None if selector.stop is None else list(names).index(selector.stop) + 1
            selector = slice(start, stop)
        return set(names[selector])
    chosen = np.atleast_1d(np.asarray(selector))
    return set(names[chosen]) if chosen.dtype.kind in "biu" else set(chosen.tolist())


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


def network_layers(estimator: Any, n_inputs: int) -> Layers | None:
    """The layers of a torch module, or of a scikit-learn MLP at the end of a pipeline."""
    if isinstance(estimator, torch.nn.Module):
        return _traced_layers(estimator, n_inputs)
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
    modes = [(part, part.training) for part in module.modules()]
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


def traced_calls(module: torch.nn.Module, n_inputs: int) -> list[tuple[str, tuple[Any, ...]]]:
    """The torch functions that a forward pass calls, with their arguments."""
    with evaluating(module) as call, _Recorder() as recorder:
        call(np.zeros((2, n_inputs)))
    return recorder.calls


def _traced_layers(module: torch.nn.Module, n_inputs: int) -> Layers | None:
    calls = traced_calls(module, n_inputs)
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
