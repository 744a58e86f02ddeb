"""A user's own model, with the decision rule that production applies to it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from vsexplore._checks import check_choice, check_number, listing, suggestion
from vsexplore.core import signed
from vsexplore.data.frames import as_frame
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError
from vsexplore.models.calling import as_input, is_booster, name_of, outputs
from vsexplore.models.structure import own_threshold, traced_calls

OUTPUTS = ("auto", "probability", "logit", "label")


def wrap(
    estimator: Any,
    favourable: Hashable | None = None,
    threshold: float | None = None,
    *,
    cutoff: float | None = None,
    output: str = "auto",
    columns: Sequence[Hashable] | None = None,
) -> "Wrapped":
    """Make a fitted binary classifier into a model that vsexplore can study.

    Args:
        estimator: a scikit-learn estimator or Pipeline, a LightGBM or XGBoost model, a torch
            module, or a function of the table.
        favourable: the label that applicants want. It is never guessed. For a module, a booster
            or a function of scores it is 0 or 1, where a single output is the score of class 1.
        threshold: favourable where P(favourable) >= threshold.
        cutoff: or, favourable where P(the other label) < cutoff, as with a probability of
            default. With neither, an estimator's own `predict` decides; for others it is 0.5.
        output: whether a module or function gives a `"probability"`, a `"logit"` or a `"label"`.
            `"auto"` tells from its last layer, or from its values on the whole table.
        columns: the table's columns in the order that the model takes, if it does not know them.

    >>> import vsexplore as vs
    >>> from sklearn.linear_model import LogisticRegression
    >>> fitted = LogisticRegression().fit([[1], [2], [8], [9]], ["default"] * 2 + ["repaid"] * 2)
    >>> model = vs.wrap(fitted, favourable="repaid", cutoff=0.08)
    >>> model.margin([[6], [12]]) >= 0
    array([False,  True])
    """
    if not (callable(estimator) or hasattr(estimator, "predict")) or isinstance(estimator, type):
        raise VsexploreError(
            f"wrap takes a fitted estimator, a torch module or a function, not {estimator!r:.60}."
        )
    if threshold is not None and cutoff is not None:
        raise VsexploreError("Give threshold or cutoff, not both: each states the whole rule.")
    for name, value in (("threshold", threshold), ("cutoff", cutoff)):
        if value is not None:
            check_number(f"{name}, a probability,", value, at_least=0, at_most=1)
    check_choice("output", output, OUTPUTS)
    classes = _classes(estimator)
    if favourable is None:
        options = f"one of {listing(classes)}" if classes else "0 or 1, or a label that it returns"
        raise VsexploreError(
            f"Say which of the model's labels applicants want: favourable must be {options}."
        )
    if classes:
        favourable = _matching(favourable, classes)
    names = None if columns is None else column_names(columns)
    return Wrapped(estimator, favourable, threshold, cutoff, output, names, tuple(classes))


def _classes(estimator: Any) -> list[Hashable]:
    if is_booster(estimator) or not hasattr(estimator, "predict"):
        return []
    if isinstance(estimator, torch.nn.Module):
        return []
    if not hasattr(estimator, "classes_"):
        raise VsexploreError(
            f"The model ({name_of(estimator)}) is not a fitted classifier: it has no classes_. Fit "
            "it first, or wrap a function that returns its score."
        )
    classes = np.asarray(estimator.classes_).tolist()
    if len(classes) != 2:
        raise VsexploreError(
            f"The model has the labels {listing(classes)}, but a release needs two. Wrap a "
            "function that returns the probability of the favourable ones."
        )
    return classes


def _matching(favourable: Hashable, labels: Sequence[Hashable]) -> Hashable:
    """The model's own spelling of a label: a command line cannot tell 1 from '1'."""
    for label in labels:
        if label == favourable or str(label) == str(favourable):
            return label
    raise VsexploreError(
        f"favourable is {favourable!r}, but the model's labels are {listing(labels)}."
        f"{suggestion(favourable, labels)}"
    )


@dataclass(frozen=True)
class Wrapped:
    """What `wrap` returns. Its margin is the distance of the probability from the cut-off."""

    estimator: Any
    favourable: Hashable
    threshold: float | None
    cutoff: float | None
    output: str
    columns: tuple[Hashable, ...] | None
    classes: tuple[Hashable, ...]
    """An estimator's two labels; empty for the other kinds until `settled` has seen them."""

    held: tuple[tuple[Hashable, Any], ...] = ()
    """Columns that the estimator asks for but ignores, each with a value to give it."""

    def input(self, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        if self.held:
            rows = rows.copy()
            for name, value in self.held:
                rows[name] = value
        return as_input(self.estimator, rows, self.columns)

    def margin(self, X: Any) -> np.ndarray:
        rows = as_frame(X)
        if len(rows) == 0:
            return np.empty(0)
        data = self.input(rows)
        if hasattr(self.estimator, "classes_"):
            return self._estimator_margin(data)
        values = self._values(data)
        model = self._settled_on(
            values, rows.shape[1] if self.columns is None else len(self.columns)
        )
        if model.output == "label":
            return np.where(values == model.favourable, 1.0, -1.0)
        values = values if values.dtype.kind == "f" else values.astype(np.float64)
        if model.output == "probability":
            return model._probability_margin(_both_classes(values))
        return model._logit_margin(values)

    def settled(self, rows: pd.DataFrame) -> "Wrapped":
        """The same model, with what its output means decided once, on the whole table."""
        if hasattr(self.estimator, "classes_"):
            return self
        data = self.input(rows)
        return self._settled_on(self._values(data), data.shape[1])

    @property
    def required_probability(self) -> float:
        """The P(favourable) at which the decision changes."""
        if self.cutoff is not None:
            return 1 - self.cutoff
        if self.threshold is not None:
            return self.threshold
        own, positive = own_threshold(self.estimator)
        if own is None or not 0 < own < 1 or not self.classes:
            return 0.5
        positive = self.classes[1] if positive is None else positive
        return own if positive == self.favourable else 1 - own

    def _estimator_margin(self, data: Any) -> np.ndarray:
        own_rule = self.threshold is None and self.cutoff is None
        if hasattr(self.estimator, "predict_proba"):
            margin = self._probability_margin(outputs(self.estimator, data, "predict_proba"))
        elif not own_rule and self.required_probability != 0.5:
            raise VsexploreError(
                f"The model ({name_of(self.estimator)}) gives no probabilities, so it takes no "
                "threshold or cutoff. Leave it out, or wrap a function: your score less its "
                "cut-off."
            )
        else:
            own_rule, scored = True, hasattr(self.estimator, "decision_function")
            margin = outputs(self.estimator, data, "decision_function") if scored else np.ones(1)
        if own_rule:
            return signed(margin, outputs(self.estimator, data, "predict") == self.favourable)
        return margin

    def _probability_margin(self, both: np.ndarray, exact: np.ndarray | None = None) -> np.ndarray:
        """Decides in the probabilities' own precision, as `p >= 0.92` does in production."""
        side = self.classes.index(self.favourable)
        if self.cutoff is not None:
            accepted = both[:, 1 - side] < both.dtype.type(self.cutoff)
        else:
            accepted = both[:, side] >= both.dtype.type(self.required_probability)
        chance = (both if exact is None else exact)[:, side].astype(np.float64)
        return signed(chance - self.required_probability, accepted)

    def _logit_margin(self, values: np.ndarray) -> np.ndarray:
        scores = torch.tensor(values)
        logit = (scores if scores.ndim == 1 else scores[:, 1] - scores[:, 0]).double().numpy()
        if self.threshold is None and self.cutoff is None:
            towards = logit if self.favourable == 1 else -logit
            return signed(expit(towards) - 0.5, towards >= 0)
        both = scores.sigmoid() if scores.ndim == 1 else scores.softmax(1)
        return self._probability_margin(_both_classes(both.numpy()), _both_classes(expit(logit)))

    def _values(self, data: Any) -> np.ndarray:
        values = outputs(self.estimator, data)
        if values.shape == (len(data), 1):
            values = values[:, 0]
        if values.shape not in ((len(data),), (len(data), 2)):
            raise VsexploreError(
                f"For {len(data)} rows the model must return (n,), (n, 1) or (n, 2) values, "
                f"not {values.shape}."
            )
        return values

    def _settled_on(self, values: np.ndarray, n_inputs: int) -> "Wrapped":
        output = self._guess_output(values, n_inputs) if self.output == "auto" else self.output
        if output == "probability" and not _are_probabilities(values):
            raise VsexploreError(
                "The model's output is taken as a probability, but it is not always within 0 and "
                "1. If it is a logit, say output='logit'."
            )
        if self.classes:
            return self
        labels = pd.unique(values).tolist() if output == "label" else [0, 1]
        if output == "label" and len(labels) > 2:
            raise VsexploreError(
                f"The model returns {listing(labels)}, but a release needs two labels."
            )
        if len(labels) == 1 and str(labels[0]) != str(self.favourable):
            labels.append(self.favourable)
        favourable = _matching(self.favourable, labels)
        return replace(self, output=output, favourable=favourable, classes=tuple(labels))

    def _are_labels(self, values: np.ndarray) -> bool:
        labels = set(np.unique(values).tolist())
        return values.ndim == 1 and len(labels | {self.favourable}) <= 2

    def _guess_output(self, values: np.ndarray, n_inputs: int) -> str:
        whole = values.dtype.kind in "iu"
        if values.dtype.kind not in "iuf" or (whole and self._are_labels(values)):
            return "label"
        if isinstance(self.estimator, torch.nn.Module):
            calls = [name for name, _ in traced_calls(self.estimator, n_inputs)]
            after = set(
                calls[len(calls) - calls[::-1].index("linear") :] if "linear" in calls else "?"
            )
            if after <= {"squeeze", "flatten", "view", "reshape", "__getitem__", "log_softmax"}:
                return "logit"
        if _are_probabilities(values):
            return "probability"
        if not isinstance(self.estimator, torch.nn.Module) and self.required_probability != 0.5:
            raise VsexploreError(
                "The model's output is not always within 0 and 1, but threshold and cutoff are "
                "probabilities. Say output='logit', or return your score less its cut-off."
            )
        return "logit"

    def __str__(self) -> str:
        if self.cutoff is not None:
            rule = f"the probability of the other label is below {self.cutoff:g}"
        elif self.threshold is None and (
            hasattr(self.estimator, "classes_") or self.output == "label"
        ):
            rule = "it predicts so"
        else:
            rule = f"its probability is at least {self.required_probability:g}"
        read = f", read as a {self.output}" if self.output != "auto" else ""
        return f"{name_of(self.estimator)}{read}: favourable ({self.favourable}) where {rule}"


def _both_classes(chance: np.ndarray) -> np.ndarray:
    return chance if chance.ndim == 2 else np.column_stack([1 - chance, chance])


def _are_probabilities(values: np.ndarray) -> bool:
    return not ((values < 0) | (values > 1)).any()
