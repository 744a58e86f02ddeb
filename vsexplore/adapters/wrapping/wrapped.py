"""A user's own model, with the decision rule that production applies to it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import check_choice, check_number, listing, suggestion
from vsexplore.adapters.base import Adapter, KnockOuts, adapter_for, score_alone
from vsexplore.adapters.wrapping.boundary import Boundary
from vsexplore.adapters.wrapping.meaning import are_probabilities, evident_output, output_in_doubt
from vsexplore.adapters.wrapping.rule import Rule
from vsexplore.adapters.wrapping.signature import Signature
from vsexplore.adapters.wrapping.spellings import check_spellings
from vsexplore.core import Model, signed
from vsexplore.data.formulas import Source
from vsexplore.data.space import column_names
from vsexplore.errors import VsexploreError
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
    knock_outs: Mapping[str, Source] | None = None,
) -> "Wrapped":
    """Make a fitted classifier into a model that vsexplore can study.

    Args:
        estimator: a fitted classifier or pipeline of a library that docs/models.md lists, a torch
            module, or a function of the table.
        favourable: the label that applicants want, against all others. It is never guessed. For
            a module, a booster or a function of scores it is the position of an output, or 0 or
            1, where a single output is the score of class 1.
        threshold: favourable where P(favourable) >= threshold.
        cutoff: or, favourable where P(the other label) < cutoff, as with a probability of
            default. With neither, an estimator's own `predict` decides; for others it is 0.5.
        output: whether a module or function gives a `"probability"`, a `"logit"` or a `"label"`.
            `"auto"` tells from its last layer or its objective, and asks if that leaves a doubt.
        columns: the table's columns in the order that the model takes, if it does not know them.
        knock_outs: by name, conditions that refuse an applicant whatever their score, such as
            `{"Debt too high": "dti > 43"}`. They are written as a feature space's `valid` is.

    >>> import vsexplore as vs
    >>> from sklearn.linear_model import LogisticRegression
    >>> fitted = LogisticRegression().fit([[1], [2], [8], [9]], ["default"] * 2 + ["repaid"] * 2)
    >>> model = vs.wrap(fitted, favourable="repaid", cutoff=0.08)
    >>> model.margin([[6], [12]]) >= 0
    array([False,  True])
    """
    adapter = adapter_for(estimator)
    if isinstance(estimator, type) or not (adapter.library or callable(estimator)):
        raise VsexploreError(
            f"wrap takes a fitted estimator, a torch module or a function, not {estimator!r:.60}."
        )
    if threshold is not None and cutoff is not None:
        raise VsexploreError("Give threshold or cutoff, not both: each states the whole rule.")
    for name, value in (("threshold", threshold), ("cutoff", cutoff)):
        if value is not None:
            check_number(f"{name}, a probability,", value, at_least=0, at_most=1)
    check_choice("output", output, OUTPUTS)
    classes = labels_of(adapter)
    if favourable is None:
        options = f"one of {listing(classes)}" if classes else "0 or 1, or a label that it returns"
        raise VsexploreError(
            f"Say which of the model's labels applicants want: favourable must be {options}."
        )
    if classes:
        favourable = _matching(favourable, classes)
    names = None if columns is None else column_names(columns)
    rules = KnockOuts.of(knock_outs)
    return Wrapped(adapter, favourable, threshold, cutoff, output, names, tuple(classes), rules)


def labels_of(adapter: Adapter) -> list[Hashable]:
    """The model's labels. Empty for one that gives scores."""
    if not adapter.facts.gives_labels:
        return []
    if not (classes := adapter.facts.labels):
        raise VsexploreError(
            f"The model ({adapter.facts.name}) is not a fitted classifier: it has no classes_. Fit "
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

    adapter: Adapter
    favourable: Hashable
    threshold: float | None
    cutoff: float | None
    output: str
    columns: tuple[Hashable, ...] | None
    classes: tuple[Hashable, ...]
    """An estimator's labels; empty for the other kinds until `settled` has seen them."""
    knock_outs: KnockOuts

    constants: tuple[tuple[int, pd.Series], ...] = ()
    """Columns that the model asks for but ignores: each one's position, and one row of it."""
    signature: Signature | None = None
    boundary: Boundary | None = None
    _first_reading: list[str] = field(default_factory=list, compare=False, repr=False)
    """What `margin` first took a score to be. It holds for all later rows."""

    @property
    def estimator(self) -> Any:
        return self.adapter.model

    def fitted_to(self, rows: pd.DataFrame) -> "Wrapped":
        """The same model, inspected as it is now, with its input worked out for these columns."""
        if self.signature is not None:
            return self
        adapter = adapter_for(self.estimator)
        signature = Signature.of(adapter, self._with_constants(rows), self.columns)
        return replace(self, adapter=adapter, signature=signature)

    def settled(self, rows: pd.DataFrame) -> "Wrapped":
        """The same model, with its input, output and boundary decided once, on the table."""
        model = self.fitted_to(rows)
        data = model.input(rows)
        if not model.adapter.facts.gives_labels:
            return model._settled_on(data, model._values(data), whole=True)
        if not model._has_own_rule:
            return model
        boundary = model._boundary.checked(model.adapter, data, model._predicts(data))
        return replace(model, boundary=boundary)

    def input(self, rows: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        return signature_of(self, rows)(self._with_constants(rows))

    def _with_constants(self, rows: pd.DataFrame) -> pd.DataFrame:
        for place, row in self.constants:
            rows = rows.drop(columns=row.name, errors="ignore")
            rows.insert(min(place, rows.shape[1]), row.name, row.repeat(len(rows)).array)
        return rows

    def margin(self, X: Any) -> np.ndarray:
        rows = as_frame(X)
        if len(rows) == 0:
            return np.empty(0)
        margins = self._margin_by_score(rows)
        return self.knock_outs.applied(margins, rows) if self.knock_outs else margins

    def _margin_by_score(self, rows: pd.DataFrame) -> np.ndarray:
        if self.signature is None:
            model = score_alone(self.fitted_to(rows))
            margins = model.margin(rows)
            check_spellings(model, rows, signature_of(model, rows).unexplained)
            return margins
        data = self.input(rows)
        if self.adapter.facts.gives_labels:
            return self._own_margin(data) if self._has_own_rule else self._ruled_margin(data)
        values = self._values(data)
        model = self._settled_on(data, values, whole=False)
        if model.output == "label":
            return np.where(pd.isna(values), np.nan, np.where(values == model.favourable, 1, -1))
        return model._score_margin(values, model.output)

    @property
    def required_probability(self) -> float:
        """The P(favourable) at which the decision between two labels changes."""
        if self.adapter.facts.gives_labels and not self._rule.is_stated:
            return self._boundary.probability
        return self._rule.probability

    @property
    def _rule(self) -> Rule:
        return Rule(self.threshold, self.cutoff)

    @property
    def _has_own_rule(self) -> bool:
        """Whether the estimator's `predict` decides."""
        if "predict_proba" in self.adapter.facts.methods:
            return not (self._rule.is_stated or self.adapter.facts.output_doubt)
        self._refuse_rule("gives no probabilities")
        return True

    def _refuse_rule(self, why: str) -> None:
        if self._rule.probability != 0.5:
            raise VsexploreError(
                f"The model ({self.adapter.facts.name}) {why}, so it takes no threshold or cutoff. "
                "Leave it out, or wrap a function that gives the probability, or your score less "
                "its cut-off."
            )

    @property
    def _boundary(self) -> Boundary:
        return self.boundary or Boundary.of(self.adapter.facts, self.favourable)

    def _predicts(self, data: Any) -> np.ndarray:
        labels = self.adapter.outputs(data, "predict").ravel()
        if labels.shape != (len(data),) or not set(pd.unique(labels)) <= set(self.classes):
            raise VsexploreError(
                f"The model ({self.adapter.facts.name}) must predict one of "
                f"{listing(self.classes)} for each row, not {listing(pd.unique(labels))}. Wrap a "
                "function of the table."
            )
        return labels == self.favourable

    def _own_margin(self, data: Any) -> np.ndarray:
        boundary = self._boundary
        gaps = boundary.gaps(self.adapter, data)
        accepted, unsure = gaps >= 0, boundary.unsure(gaps)
        if unsure.any():
            accepted[unsure] = self._predicts(data if unsure.all() else data[unsure])
        return signed(gaps, accepted)

    def _ruled_margin(self, data: Any) -> np.ndarray:
        values = self.adapter.outputs(data, "predict_proba")
        facts = self.adapter.facts
        if facts.output_doubt and self.output != "logit":
            raise output_in_doubt(facts, facts.output_doubt)
        if facts.output_doubt or facts.output == "logit":  # raw scores, despite the method's name
            return self._score_margin(values if facts.output_doubt else values[:, 1], "logit")
        if not are_probabilities(values.round(6)):
            raise VsexploreError(
                f"The model ({self.adapter.facts.name}) gives scores outside 0 and 1, so it takes "
                "no threshold or cutoff. Wrap a function: your score less its cut-off."
            )
        return self._score_margin(values, "probability")

    def _score_margin(self, values: np.ndarray, output: str) -> np.ndarray:
        return self._rule.margin(values, output, self.classes.index(self.favourable))

    def _values(self, data: Any) -> np.ndarray:
        values = self.adapter.outputs(data)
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
        facts, ruled = self.adapter.facts, self._rule.is_stated
        if facts.output_doubt:
            raise output_in_doubt(facts, facts.output_doubt)
        output = evident_output(facts, values, self.favourable, ruled=ruled, whole=whole)
        if not whole and output != "label":
            self._first_reading.append(output)
        return output

    def _settled_on(self, data: Any, values: np.ndarray, *, whole: bool) -> "Wrapped":
        output = self.output
        if output == "auto":
            output = self.adapter.stated_output(data) or self._evident(values, whole=whole)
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
            self._refuse_rule("gives labels")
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
            self.adapter.facts.gives_labels or self.output == "label" or len(self.classes) > 2
        ):
            rule = "it predicts so"
        else:
            rule = f"its probability is at least {self.required_probability:g}"
        read = f", read as a {self.output}" if self.output != "auto" else ""
        name = f"{self.adapter.facts.name}{read}"
        return f"{name}: favourable ({self.favourable}) where {rule}{self.knock_outs}"


def adapter_of(model: Any) -> Adapter:
    """The adapter of the score, for a wrapped model, a bare one, or any other with a `margin`."""
    if isinstance(model, Wrapped):
        return model.adapter
    is_own = isinstance(model, Model) and not isinstance(model, Adapter)
    return Adapter(model) if is_own else adapter_for(score_alone(model))


def signature_of(model: Any, rows: pd.DataFrame) -> Signature:
    own = model.fitted_to(rows).signature if isinstance(model, Wrapped) else None
    return own or Signature.of(adapter_of(model), rows)
