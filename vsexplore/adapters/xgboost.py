"""XGBoost's classifiers, and its boosters and other estimators, which give only a score."""

import json
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from vsexplore.adapters.base import FileOptions, ModelFacts, Vocabulary
from vsexplore.adapters.scikit_learn import ScikitLearn
from vsexplore.errors import VsexploreError

_OUTPUTS = {
    **dict.fromkeys(("binary:logistic", "reg:logistic", "multi:softprob"), "probability"),
    **dict.fromkeys(("binary:hinge", "multi:softmax"), "label"),
    "binary:logitraw": "logit",
}
_MISSING_CODE = "vsexplore_missing"  # the attribute in which a booster keeps that number
_CLONED = {
    "max_depth": int, "max_leaves": int, "grow_policy": str, "learning_rate": float,
    "monotone_constraints": str, "interaction_constraints": str,
}  # fmt: skip


class XGBoost(ScikitLearn):
    library = "xgboost"
    endings = (".json", ".ubj")
    harmless_types = ("xgboost.core.Booster", "xgboost.sklearn.XGBClassifier")
    outcome_settings = (
        "base_score", "callbacks", "early_stopping_rounds", "num_class", "scale_pos_weight",
    )  # fmt: skip

    @classmethod
    def load(cls, path: Path, options: FileOptions) -> Any:
        """An estimator's file gives an estimator, which stops at its best round as it did."""
        import xgboost

        content, missing = bytearray(path.read_bytes()), options.missing
        booster = xgboost.Booster(model_file=content)
        if (saved_by := booster.attr("scikit_learn")) is None:
            booster.set_attr(**{_MISSING_CODE: None if missing is None else str(missing)})
            return booster
        is_regressor = json.loads(saved_by).get("_estimator_type") == "regressor"
        kind = xgboost.XGBRegressor if is_regressor else xgboost.XGBClassifier
        estimator = kind(enable_categorical="c" in (booster.feature_types or []))
        estimator.load_model(content)
        return estimator if missing is None else estimator.set_params(missing=missing)

    @property
    def _is_bare(self) -> bool:
        return not hasattr(self.model, "fit")

    @property
    def _booster(self) -> Any:
        return self.model if self._is_bare else self.model.get_booster()

    @property
    def _learner(self) -> dict[str, Any]:
        return json.loads(self._booster.save_config())["learner"]

    def inspect(self) -> ModelFacts:
        learner = self._learner
        objective = learner["objective"]["name"]
        form = "linear" if learner["gradient_booster"]["name"] == "gblinear" else "trees"
        facts = replace(super().inspect(), output=_OUTPUTS.get(objective), form=form)
        if facts.labels:
            return facts
        doubt = "" if facts.output else f"its objective, {objective}, does not say"
        names = self._booster.feature_names
        return replace(facts, name="xgboost booster", columns=names, methods=(), output_doubt=doubt)

    def run(self, data: Any, method: str) -> Any:
        if not self._is_bare:
            return super().run(data, method or "predict")
        from xgboost import DMatrix

        missing = float(self.model.attr(_MISSING_CODE) or "nan")
        if self.facts.form == "linear":  # it cannot predict in place
            return self.model.predict(DMatrix(data, missing=missing))
        return self.model.inplace_predict(data, missing=missing)

    def notes(self, rows: pd.DataFrame, codes: Mapping[Hashable, Any]) -> Iterator[str]:
        best, n_rounds = self._booster.attr("best_iteration"), self._booster.num_boosted_rounds()
        if self._is_bare and best is not None and int(best) + 1 < n_rounds:
            yield (
                f"The booster stopped early, and was best after {int(best) + 1} rounds. All "
                f"{n_rounds} are used, as its own predict does. If production stops at the best, "
                f"wrap the classifier, or booster[:{int(best) + 1}]."
            )

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        booster = self._booster
        coded = [place for place, kind in enumerate(booster.feature_types or []) if kind == "c"]
        stored = {}
        if coded and hasattr(booster, "get_categories"):  # from XGBoost 3.1
            lists = booster.get_categories(export_to_arrow=True).to_arrow()
            stored = {place: values for place, (_, values) in enumerate(lists)}
        return {
            place: self._vocabulary(rows.iloc[:, place], stored.get(place))
            for place in coded
            if place < rows.shape[1]
        }

    def _vocabulary(self, column: pd.Series, stored: pa.Array | None) -> Vocabulary | None:
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        own = list(column.astype("category").cat.categories)
        if stored is not None:
            names = _stored_names(stored, own)
        elif self._booster.feature_names is None and pd.api.types.is_numeric_dtype(column):
            return None  # it was fitted on an array, which can only have held the codes
        else:
            names = own if is_declared else None
        if names is None:
            raise VsexploreError(
                f"The XGBoost model knows the categories of {column.name!r} only by their "
                "positions. Give that column the category dtype, with all the categories of "
                "fitting in their order."
            )
        return Vocabulary(tuple(names), as_category=True)

    def recipe(self) -> Any:
        from xgboost import XGBClassifier

        if self.facts.gives_labels:
            recipe = super().recipe()
        else:
            missing = getattr(self.model, "missing", self._booster.attr(_MISSING_CODE) or "nan")
            recipe = XGBClassifier(enable_categorical=True, missing=float(missing), n_jobs=1)
        if self.facts.gives_labels and not self._is_from_file:
            return recipe
        unset = {name for name, value in recipe.get_params().items() if value is None}
        return recipe.set_params(**{k: x for k, x in self._settings().items() if k in unset})

    @property
    def _is_from_file(self) -> bool:
        """A file keeps no settings of training, not even the metric that training always sets."""
        return not self._learner["metrics"]

    def _settings(self) -> dict[str, Any]:
        """The booster's size and constraints."""
        booster = self._learner["gradient_booster"]
        found = {"n_estimators": self._booster.num_boosted_rounds(), "booster": booster["name"]}
        if booster["name"] == "gblinear":
            return found
        recorded = booster.get("gbtree", booster)["tree_train_param"]
        found |= {name: kind(recorded[name]) for name, kind in _CLONED.items() if recorded[name]}
        if self._is_from_file and found["monotone_constraints"] == "()":
            found["monotone_constraints"] = _signs_kept_by(self._booster)
        return found

    def clone_settings(self, own: Mapping[str, Any]) -> dict[str, Any]:
        is_multi = str(own["objective"]).startswith("multi")
        return super().clone_settings(own) | ({"objective": "binary:logistic"} if is_multi else {})


def _signs_kept_by(booster: Any) -> tuple[int, ...]:
    """For each column, 1 or -1 if every split on it keeps to that monotone constraint; else 0."""
    names = booster.feature_names or [f"f{place}" for place in range(booster.num_features())]
    rising, falling = set(names), set(names)

    def span(node: dict[str, Any]) -> tuple[float, float]:
        """The lowest and highest leaf below a node."""
        if "leaf" in node:
            return node["leaf"], node["leaf"]
        children = {child["nodeid"]: span(child) for child in node["children"]}
        left, right, name = children[node["yes"]], children[node["no"]], node["split"]
        is_category = isinstance(node.get("split_condition", []), list)
        if is_category or left[1] > right[0]:
            rising.discard(name)
        if is_category or left[0] < right[1]:
            falling.discard(name)
        return min(left[0], right[0]), max(left[1], right[1])

    for tree in booster.get_dump(dump_format="json"):
        span(json.loads(tree))
    return tuple((name in rising) - (name in falling) for name in names)


def _stored_names(stored: pa.Array, own: list[Any]) -> list[Any] | None:
    """XGBoost 3.2 counts the characters of its categories, and then keeps that many bytes. With
    accents it loses the end of the list, which the table's `own` categories may complete."""
    if not pa.types.is_string(stored.type):
        return stored.to_pylist()
    ends, kept = np.frombuffer(stored.buffers()[1], np.int32).tolist(), bytes(stored.buffers()[2])
    texts = [str(value) for value in own]
    if ends == [0, *accumulate(map(len, texts))] and "".join(texts).encode().startswith(kept):
        return texts
    return [kept[start:end].decode() for start, end in pairwise(ends)] if kept.isascii() else None
