"""A user's own model, with the decision rule that production applies to it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_choice, check_number, listing, suggestion
from vsexplore.core import signed
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError
from vsexplore.models.boosters import gives_raw_scores
from vsexplore.models.boundary import Boundary
from vsexplore.models.calling import outputs
from vsexplore.models.meaning import are_probabilities, evident_output, stated_output
from vsexplore.models.names import columns_behind
from vsexplore.models.onnx import from_session, is_session
from vsexplore.models.rule import Rule
from vsexplore.models.signature import Signature
from vsexplore.models.structure import classes_of, is_estimator, name_of
from vsexplore.tables.frames import as_frame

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
    """Make a fitted classifier into a model that vsexplore can study.

    Args:
        estimator: a scikit-learn estimator or Pipeline, a LightGBM, XGBoost or CatBoost model,
            an EBM, a scorecard, an ONNX session, a torch module, or a function of the table.
        favourable: the label that applicants want, against all others. It is never guessed. For
            a module, a booster or a function of scores it is the position of an output, or 0 or
            1, where a single output is the score of class 1.
        threshold: favourable where P(favourable) >= threshold.
        cutoff: or, favourable where P(the other label) < cutoff, as with a probability of
            default. With neither, an estimator's own `predict` decides; for others it is 0.5.
        output: whether a module or function gives a `"probability"`, a `"logit"` or a `"label"`.
            `"auto"` tells from its last layer or its objective, and asks if that leaves a doubt.
        columns: the table's columns in the order that the model takes, if it does not know them.

    >>> import vsexplore as vs
    >>> from sklearn.linear_model import LogisticRegression
    >>> fitted = LogisticRegression().fit([[1], [2], [8], [9]], ["default"] * 2 + ["repaid"] * 2)
    >>> model = vs.wrap(fitted, favourable="repaid", cutoff=0.08)
    >>> model.margin([[6], [12]]) >= 0
    array([False,  True])
    """
    if is_session(estimator):
        estimator = from_session(estimator)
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
    if not is_estimator(estimator):
        return []
    if not (classes := classes_of(estimator)):
        raise VsexploreError(
            f"The model ({name_of(estimator)}) is not a fitted classifier: it has no classes_. Fit "
            "it first, or wrap a function that returns its score."
        )
    if len(classes) < 2 or not isinstance(classes[0], Hashable):
        raise VsexploreError(
            f"The model has the labels {listing(classes)}, but a release needs two or more, of one "
            "outcome. Wrap a function that returns the decision."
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
    """What `wrap` returns. Its margin is the distance of its score from the decision boundary."""

    estimator: Any
    favourable: Hashable
    threshold: float | None
    cutoff: float | None
    output: str
    columns: tuple[Hashable, ...] | None
    classes: tuple[Hashable, ...]
    """An estimator's labels; empty for the other kinds until `settled` has seen them."""

    held: tuple[tuple[Hashable, Any], ...] = ()
    """Columns that the estimator asks for but ignores, each with a value to give it."""
    signature: Signature | None = None
    boundary: Boundary | None = None
    _first_reading: list[str] = field(default_factory=list, compare=False, repr=False)
    """What `margin` first took a score to be. It holds for all later rows."""

    def located(self, table: pd.DataFrame) -> "Wrapped":
        """The same model, with `columns` set if a pipeline that hides them reads only some."""
        found = None if self.columns else columns_behind(self.estimator, table)
        return replace(self, columns=found) if found and len(found) < table.shape[1] else self

    def settled(self, rows: pd.DataFrame) -> "Wrapped":
        """The same model, with its input, output and boundary decided once, on the table."""
        model = replace(self, signature=self.signature_for(rows))
        data = model.input(rows)
        if not is_estimator(self.estimator):
            return model._settled_on(data, self._values(data), whole=True)
        if not self._has_own_rule:
            return model
        return replace(
            model, boundary=self._boundary.checked(self.estimator, data, self._predicts(data))
        )

    def signature_for(self, rows: pd.DataFrame) -> Signature:
        return self.signature or Signature.of(self.estimator, self._with_held(rows), self.columns)

    def input(self, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        return self.signature_for(rows)(self._with_held(rows))

    def _with_held(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.held:
            rows = rows.copy()
            for name, value in self.held:
                rows[name] = value
        return rows

    def margin(self, X: Any) -> np.ndarray:
        rows = as_frame(X)
        if len(rows) == 0:
            return np.empty(0)
        data = self.input(rows)
        if is_estimator(self.estimator):
            return self._own_margin(data) if self._has_own_rule else self._ruled_margin(data)
        values = self._values(data)
        model = self._settled_on(data, values, whole=False)
        if model.output == "label":
            return np.where(pd.isna(values), np.nan, np.where(values == model.favourable, 1, -1))
        return model._score_margin(values, model.output)

    @property
    def required_probability(self) -> float:
        """The P(favourable) at which the decision between two labels changes."""
        if is_estimator(self.estimator) and not self._rule.is_stated:
            return self._boundary.probability
        return self._rule.probability

    @property
    def _rule(self) -> Rule:
        return Rule(self.threshold, self.cutoff)

    @property
    def _has_own_rule(self) -> bool:
        """Whether the estimator's `predict` decides."""
        if hasattr(self.estimator, "predict_proba"):
            return not (self._rule.is_stated or gives_raw_scores(self.estimator, "lightgbm"))
        if self._rule.is_stated and self.required_probability != 0.5:
            raise VsexploreError(
                f"The model ({name_of(self.estimator)}) gives no probabilities, so it takes no "
                "threshold or cutoff. Leave it out, or wrap a function: your score less its "
                "cut-off."
            )
        return True

    @property
    def _boundary(self) -> Boundary:
        return self.boundary or Boundary.of(self.estimator, self.classes, self.favourable)

    def _predicts(self, data: Any) -> np.ndarray:
        labels = outputs(self.estimator, data, "predict").ravel()
        if labels.shape != (len(data),) or not set(pd.unique(labels)) <= set(self.classes):
            raise VsexploreError(
                f"The model ({name_of(self.estimator)}) must predict one of "
                f"{listing(self.classes)} for each row, not {listing(pd.unique(labels))}. Wrap a "
                "function of the table."
            )
        return labels == self.favourable

    def _own_margin(self, data: Any) -> np.ndarray:
        boundary = self._boundary
        gaps = boundary.gaps(self.estimator, data)
        accepted, unsure = gaps >= 0, boundary.unsure(gaps)
        if unsure.any():
            accepted[unsure] = self._predicts(data if unsure.all() else data[unsure])
        return signed(gaps, accepted)

    def _ruled_margin(self, data: Any) -> np.ndarray:
        values = outputs(self.estimator, data, "predict_proba")
        if gives_raw_scores(self.estimator, "xgboost"):
            return self._score_margin(values[:, 1], "logit")
        if gives_raw_scores(self.estimator, "lightgbm"):
            if self.output != "logit":
                raise VsexploreError(
                    "Under a custom objective LightGBM gives raw scores, whose meaning is in "
                    "doubt. Say output='logit' if they are log-odds, or wrap a function."
                )
            return self._score_margin(values, "logit")
        if not are_probabilities(values.round(6)):
            raise VsexploreError(
                f"The model ({name_of(self.estimator)}) gives scores outside 0 and 1, so it takes "
                "no threshold or cutoff. Wrap a function: your score less its cut-off."
            )
        return self._score_margin(values, "probability")

    def _score_margin(self, values: np.ndarray, output: str) -> np.ndarray:
        return self._rule.margin(values, output, self.classes.index(self.favourable))

    def _values(self, data: Any) -> np.ndarray:
        values = outputs(self.estimator, data)
        if values.shape == (len(data), 1):
            values = values[:, 0]
        if values.ndim not in (1, 2) or len(values) != len(data):
            raise VsexploreError(
                f"For {len(data)} rows the model must return (n,), (n, 1), (n, 2) or (n, labels) "
                f"values, not {values.shape}."
            )
        if values.dtype == object and pd.api.types.infer_dtype(values.ravel()) == "floating":
            return values.astype(np.float64)
        return values

    def _evident(self, values: np.ndarray, *, whole: bool) -> str:
        if self._first_reading and not whole:
            return self._first_reading[0]
        output = evident_output(
            self.estimator, values, self.favourable, ruled=self._rule.is_stated, whole=whole
        )
        if not whole and output != "label":
            self._first_reading.append(output)
        return output

    def _settled_on(self, data: Any, values: np.ndarray, *, whole: bool) -> "Wrapped":
        output = self.output
        if output == "auto":
            output = stated_output(self.estimator, data) or self._evident(values, whole=whole)
        if values.ndim == 2 if output == "label" else values.dtype.kind not in "biuf":
            raise VsexploreError(
                f"The model's output is taken as a {output}, but it gives {listing(values[:2])}. "
                "Correct output=."
            )
        if output == "probability" and not are_probabilities(values):
            raise VsexploreError(
                "The model's output is taken as a probability, but it is not always within 0 and "
                "1. If it is a logit, say output='logit'."
            )
        if self.classes:
            return self
        labels: list[Hashable] = list(range(2 if values.ndim == 1 else values.shape[1]))
        if output == "label":
            labels = pd.Series(values).dropna().unique().tolist()
            # Some rows may lack the label that applicants want.
            if (len(labels) == 1 or not whole) and str(self.favourable) not in map(str, labels):
                labels.append(self.favourable)
        favourable = _matching(self.favourable, labels)
        return replace(self, output=output, favourable=favourable, classes=tuple(labels))

    def __str__(self) -> str:
        if self.cutoff is not None:
            others = "label" if len(self.classes) <= 2 else "labels"
            rule = f"the probability of the other {others} is below {self.cutoff:g}"
        elif self.threshold is None and (
            is_estimator(self.estimator) or self.output == "label" or len(self.classes) > 2
        ):
            rule = "it predicts so"
        else:
            rule = f"its probability is at least {self.required_probability:g}"
        read = f", read as a {self.output}" if self.output != "auto" else ""
        return f"{name_of(self.estimator)}{read}: favourable ({self.favourable}) where {rule}"
