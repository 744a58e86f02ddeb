"""scikit-learn, imbalanced-learn, and any other object that follows their conventions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from vsexplore.adapters.base import (
    Adapter,
    Column,
    Layers,
    ModelFacts,
    Vocabulary,
    Walk,
    adapter_for,
    package_of,
)
from vsexplore.adapters.base.protocol import METHODS

_THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
_COMMITTEES = ("VotingClassifier", "StackingClassifier", "OneVsRestClassifier")
# Probing cannot rule out a bend far away, so a step must be affine by its type. An encoder is
# constant on a ball if it reads only fixed columns, and else fails the probes.
_AFFINE = {
    "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "PCA", "TruncatedSVD",
    "SelectKBest", "SelectPercentile", "SelectFromModel", "VarianceThreshold",
    "OneHotEncoder", "OrdinalEncoder", "TargetEncoder",
}  # fmt: skip


class ScikitLearn(Adapter):
    """One estimator or transformer. Adapters of libraries with the same conventions extend it."""

    library = "sklearn"
    # skops distrusts scikit-learn's trees on purpose, and so do we.
    harmless_types: ClassVar[tuple[str, ...]] = (
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.compose._column_transformer.make_column_selector",
        "sklearn.compose._column_transformer._RemainderColsList",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    )
    outcome_settings: ClassVar[tuple[str, ...]] = ("class_weight",)
    """Those that a clone loses, as they belong to the outcomes or need a validation set."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.is_stock |= package_of(type(model)) == "imblearn"
        self.kind = type(model).__name__ if self.is_stock else ""
        self.can_be_cloned = hasattr(model, "get_params") or bool(self.endings)
        self.tree = getattr(model, "tree_", None) if self.is_stock else None

    @classmethod
    def owns(cls, model: Any) -> bool:
        if cls is ScikitLearn:
            return hasattr(model, "predict") or hasattr(model, "transform")
        return super().owns(model)

    def inspect(self) -> ModelFacts:
        facts, labels = super().inspect(), getattr(self.model, "classes_", None)
        if hasattr(self.model, "output_indices_"):
            read = {place for _, _, places in self._branches() for place in places}
            facts = replace(facts, dropped=frozenset(range(self.model.n_features_in_)) - read)
        return replace(
            facts,
            takes="array",
            methods=tuple(method for method in METHODS if hasattr(self.model, method)),
            labels=None if labels is None else np.asarray(labels).tolist(),
            # An SVC's probabilities are a later fit, and disagree with its decisions.
            decides_by="decision_function" if self.kind in ("SVC", "NuSVC") else None,
            only_cuts=self.is_stock and self.library != "sklearn",
            form=self._form() or facts.form,
        )

    def _form(self) -> str | None:
        if hasattr(self.model, "tree_"):
            return "tree"
        if hasattr(self.model, "coef_") and hasattr(self.model, "decision_function"):
            return "linear"
        members = getattr(self.model, "estimators_", [])
        first = next(iter(members.flat if isinstance(members, np.ndarray) else members), None)
        is_boosting = self.kind.startswith("HistGradientBoosting")
        return "trees" if is_boosting or adapter_for(first).facts.has_trees else None

    @cached_property
    def held(self) -> Adapter | None:
        if self.is_stock or not hasattr(self.model, "predict"):
            return None
        parts = [x for x in getattr(self.model, "__dict__", {}).values() if hasattr(x, "predict")]
        models = [x for x in map(adapter_for, parts) if hasattr(x.model, "classes_") or x.endings]
        return models[0] if len(models) == 1 else None

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        if getattr(self.model, "is_categorical_", None) is not None:  # histogram boosting
            places = np.flatnonzero(self.model.is_categorical_).tolist()
            lists = self.model._preprocessor.named_transformers_["encoder"].categories_
            return {p: Vocabulary(tuple(x.tolist())) for p, x in zip(places, lists, strict=True)}
        lists = getattr(self.model, "categories_", []) if self.kind.endswith("Encoder") else []
        return {p: Vocabulary(tuple(x.tolist()), takes_missing=False) for p, x in enumerate(lists)}

    def trace(self, walk: Walk, columns: list[Column]) -> list[Column]:
        model = self.model
        if self.kind == "FunctionTransformer":
            return columns if model.func is None else walk.through_unknown(self, columns)
        if len(columns) != (self.facts.n_inputs or len(columns)) and self.library == "sklearn":
            return []  # the model will say what it lacks
        if hasattr(model, "output_indices_"):
            return self._trace_branches(walk, columns)
        if self.kind == "SimpleImputer":
            kept = model.keep_empty_features | ~pd.isna(model.statistics_)
            filled = [Column(None, c.source, (model.missing_values,)) for c in columns]
            flags = [Column()] * len(getattr(model.indicator_, "features_", ()))
            return list(compress(filled, kept)) + flags
        if self.library == "sklearn" and self.is_stock and hasattr(model, "get_support"):
            return list(compress(columns, model.get_support()))
        if self.kind == "FeatureUnion":
            for _, part in model.transformer_list:
                walk.along(_steps_in(part), columns)
        if hasattr(model, "estimators_features_"):  # bagging
            for member, places in zip(model.estimators_, model.estimators_features_, strict=True):
                for path in [] if hasattr(member, "tree_") else adapter_for(member).paths:
                    walk.along(path, [columns[place] for place in places])
        return super().trace(walk, columns)

    def _branches(self) -> Iterator[tuple[str, list[Adapter], list[int]]]:
        """A `ColumnTransformer`'s parts that are not dropped: name, steps, input positions."""
        names = getattr(self.model, "feature_names_in_", None)
        places = pd.Series(range(self.model.n_features_in_), index=names)
        for name, part, selector in self.model.transformers_:
            if isinstance(selector, slice):
                by_name = isinstance(selector.start, str) or isinstance(selector.stop, str)
            else:
                selector = np.atleast_1d(np.asarray(selector))
                by_name = selector.dtype.kind not in "biu"
            chosen = (places.loc if by_name else places.iloc)[selector].tolist()
            if chosen and part != "drop":
                yield name, _steps_in(part), chosen

    def _trace_branches(self, walk: Walk, columns: list[Column]) -> list[Column]:
        blocks = self.model.output_indices_
        out = [Column()] * max(block.stop for block in blocks.values())
        for name, steps, places in self._branches():
            kept = walk.along(steps, [columns[place] for place in places])
            if len(kept) == len(out[blocks[name]]):
                out[blocks[name]] = kept
        return out

    def is_affine(self) -> bool:
        if self.kind == "ColumnTransformer":
            return all(step.is_affine() for _, steps, _ in self._branches() for step in steps)
        if self.kind == "FunctionTransformer":
            return self.model.func is None
        if self.kind == "SimpleImputer":
            gap = self.model.missing_values
            return not isinstance(gap, int | float) or np.isnan(gap)
        return self.kind in _AFFINE and not getattr(self.model, "clip", False)

    def layers(self, data: Any) -> Layers | None:
        model, activation = self.model, None
        if hasattr(model, "coefs_"):
            weights, biases = [weight.T for weight in model.coefs_], model.intercepts_
            named = {"logistic": "sigmoid", "identity": None}
            activation = named.get(model.activation, model.activation)
        elif self.facts.form == "linear" and self.is_stock and self.library == "sklearn":
            if hasattr(model, "support_") and len(model.classes_) > 2:  # one-against-one votes
                return None
            weight = np.atleast_2d(model.coef_.toarray() if issparse(model.coef_) else model.coef_)
            weights, biases = [weight], [np.zeros(len(weight)) + model.intercept_]
        else:
            return None
        is_all = self.is_stock and (len(weights) == 1 or activation == "relu")
        return Layers(
            [weight.astype(np.float64) for weight in weights],
            [bias.astype(np.float64) for bias in biases],
            activation,
            float(np.finfo(np.result_type(weights[0], np.float32)).eps) if is_all else None,
        )

    def recipe(self) -> Any:
        from sklearn.base import clone

        recipe = clone(self.model)
        # A frozen estimator's clone is itself, so the copy would hold the production model.
        while frozen := [x for x in _parts_of(recipe) if type(x[1]).__name__ == "FrozenEstimator"]:
            name, part = frozen[0]
            recipe.set_params(**{name: clone(part.estimator)})
        for name, part in [("", recipe), *_parts_of(recipe)]:
            if isinstance(adapter := adapter_for(part), ScikitLearn):
                changes = adapter.clone_settings(part.get_params(deep=False))
                recipe.set_params(**{f"{name}__{k}" if name else k: x for k, x in changes.items()})
        return recipe

    def clone_settings(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """What a clone changes of the estimator's own settings."""
        changes: dict[str, Any] = {"early_stopping": False, **dict.fromkeys(self.outcome_settings)}
        if "splitter" in own:
            changes["monotonic_cst"] = None  # a lone tree's first split would cap all below it
        if own.get("n_jobs") is not None or self.library != "sklearn":
            changes["n_jobs"] = 1
        return {name: value for name, value in changes.items() if name in own}

    def with_settings(self, changes: Mapping[str, Any]) -> Any:
        from sklearn.base import clone

        return clone(self.model).set_params(**changes)


class Composite(ScikitLearn):
    """A pipeline, a search, a threshold, a freezer, a calibration or a committee."""

    library = "sklearn"

    @classmethod
    def owns(cls, model: Any) -> bool:
        marks = ("named_steps", "best_estimator_", "calibrated_classifiers_")
        is_named = type(model).__name__ in ("FrozenEstimator", *_THRESHOLDS, *_COMMITTEES)
        return is_named or any(hasattr(model, mark) for mark in marks)

    @cached_property
    def _inner(self) -> list[Adapter]:
        """What it runs in turn. Empty for a calibration or a committee."""
        model = self.model
        if self.kind == "FrozenEstimator":
            return [adapter_for(model.estimator)]
        if self.kind in _THRESHOLDS:
            return [adapter_for(getattr(model, "estimator_", model.estimator))]
        if hasattr(model, "best_estimator_"):
            return [adapter_for(model.best_estimator_)]
        return [adapter_for(step) for _, step in getattr(model, "steps", []) if _is_active(step)]

    @property
    def steps(self) -> list[Adapter]:
        return [step for part in self._inner for step in part.steps] or [self]

    @cached_property
    def members(self) -> list[Adapter]:
        model = self.model
        if hasattr(model, "calibrated_classifiers_"):
            return [adapter_for(each.estimator) for each in model.calibrated_classifiers_]
        last = [model.final_estimator_] if getattr(model, "passthrough", False) else []
        return [adapter_for(each) for each in (*getattr(model, "estimators_", []), *last)]

    def inspect(self) -> ModelFacts:
        own = super().inspect()
        if not (self._inner or self.members):
            return own
        firsts = [path[0].facts for path in self.paths]
        # Some libraries change the spaces in names, so another member's spelling is better.
        known = [first.columns for first in firsts if first.columns]
        columns = max(known, key=lambda names: str(names).count(" "), default=None)
        recorded = self.paths[0][0].real_names(vars(self.model).get("feature_names_in_"))
        forms = {path[-1].facts.form for path in self.paths}
        is_uniform = len(self.paths) == 1 or (len(forms) == 1 and "tree" not in forms)
        decider = self._inner[-1].facts if self._inner else own
        return replace(
            self._with_threshold(decider) if self.kind in _THRESHOLDS else decider,
            name=type(self.steps[-1].model).__name__ + (" pipeline" if len(self.steps) > 1 else ""),
            columns=columns or recorded,
            dropped=frozenset.intersection(*(first.dropped for first in firsts)),
            n_inputs=own.n_inputs,
            takes="array",
            methods=own.methods,
            labels=own.labels,
            only_cuts=self.is_stock and decider.only_cuts,
            form=forms.pop() if is_uniform else "trees" if forms & {"tree", "trees"} else None,
        )

    def _with_threshold(self, facts: ModelFacts) -> ModelFacts:
        model, scorer = self.model, getattr(self.model, "_curve_scorer", None)
        threshold = getattr(model, "best_threshold_", getattr(model, "threshold", None))
        return replace(
            facts,
            decides_by=None if model.response_method == "auto" else model.response_method,
            threshold=float(threshold) if isinstance(threshold, Real) else None,
            positive=model.pos_label if scorer is None else scorer._get_pos_label(),
        )

    @property
    def refitted_steps(self) -> list[Adapter]:
        """Calibration only moves a threshold, so the model inside it is the one to refit."""
        *front, last = self.steps
        is_calibration = hasattr(last.model, "calibrated_classifiers_")
        return front + (last.members[0].refitted_steps if is_calibration else [last])


def _is_active(step: Any) -> bool:
    """imbalanced-learn's resamplers act at fitting only."""
    return step not in (None, "passthrough") and not hasattr(step, "fit_resample")


def _steps_in(part: Any) -> list[Adapter]:
    return adapter_for(part).steps if _is_active(part) else []


def _parts_of(estimator: Any) -> list[tuple[str, Any]]:
    """The estimators among an estimator's settings, at any depth."""
    settings = estimator.get_params().items()
    return [(name, x) for name, x in settings if hasattr(x, "fit") and not isinstance(x, type)]
