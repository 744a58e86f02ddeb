"""CatBoost's classifiers. It keeps only hashes of categories, so spellings are tried on those."""

import json
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.adapters.base import FileOptions, ModelFacts, Vocabulary
from vsexplore.adapters.scikit_learn import ScikitLearn
from vsexplore.errors import VsexploreError
from vsexplore.tables.cells import MISSING_WORDS
from vsexplore.tables.spelling import as_text, loose, means_missing, spellings

# CatBoost's CalcHash, by which its tables of counts are keyed.
_MULTIPLIER = 0x4906BA494954CB65
_CATEGORY = "cat_feature_value"
_PROBED_ROWS = 500
_QUIET = {"thread_count": 1, "allow_writing_files": False, "silent": True}


class CatBoost(ScikitLearn):
    library = "catboost"
    endings = (".cbm",)
    made_up_name = r"\d+"
    outcome_settings = (
        "auto_class_weights", "class_names", "class_weights", "classes_count", "scale_pos_weight",
        "early_stopping_rounds", "od_pval", "od_type", "od_wait", "use_best_model",
        "best_model_min_trees", "loss_function", "objective", "eval_metric", "random_seed",
        "verbose", "logging_level", "verbose_eval", "train_dir",
    )  # fmt: skip

    def __init__(self, model: Any) -> None:
        import catboost

        # `train` and `sum_models` give the base class, whose `predict` returns raw scores.
        is_bare = type(model) is catboost.CatBoost and model.is_fitted() and len(model.classes_)
        super().__init__(catboost.to_classifier(model) if is_bare else model)

    @classmethod
    def load(cls, path: Path, options: FileOptions) -> Any:
        import catboost

        model = catboost.CatBoostClassifier().load_model(str(path))
        if len(model.classes_) == 0:
            raise VsexploreError(
                f"{path.name!r} holds no classifier. Export its scores, and use model=scores."
            )
        return model

    def inspect(self) -> ModelFacts:
        facts = super().inspect()
        threshold = self.model.get_probability_threshold() if len(facts.labels or ()) == 2 else None
        columns = self.real_names(self.model.feature_names_)
        return replace(facts, columns=columns, threshold=threshold, form="trees")

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        if not self.model.get_cat_feature_indices():
            return {}
        exported, counted, combined = _exported(self.model), {}, set()
        for identifier, table in exported.get("ctr_data", {}).items():
            parts = json.loads(identifier)["identifier"]
            used = [p["cat_feature_index"] for p in parts if p["combination_element"] == _CATEGORY]
            combined |= set(used)
            if len(parts) == len(used) == 1:
                counted[used[0]] = frozenset(map(int, table["hash_map"][:: table["hash_stride"]]))
        # A sum of models has no settings.
        settings = self.model.get_all_params() if "params" in self.model.get_metadata() else {}
        found, hidden = {}, []
        for feature in exported["features_info"]["categorical_features"]:
            index, place = feature["feature_index"], feature["flat_feature_index"]
            keys = counted.get(index) or frozenset(map(_key, feature.get("values", [])))
            most = settings.get("one_hot_max_size", 255) if keys else sys.maxsize
            n_unlisted = 0 if index in counted else most - len(keys)
            found[place] = HashedVocabulary((), False, keys=keys, n_unlisted=n_unlisted)
            hidden += [place] if index in combined and index not in counted else []
        for place in hidden:
            keys = frozenset(_keys(_spellings_told_apart(self.model, rows, place, found)).values())
            found[place] = replace(found[place], keys=keys)
        return found

    def recipe(self) -> Any:
        own = {k: x for k, x in self.model.get_params().items() if k not in self.outcome_settings}
        ours = {"random_state": 0, "cat_features": self.model.get_cat_feature_indices()}
        return type(self.model)(**own | _QUIET | ours)

    def with_settings(self, changes: Mapping[str, Any]) -> Any:
        """scikit-learn cannot clone a model with `cat_features`."""
        return type(self.model)(**{**self.model.get_params(), **changes})

    def clone_settings(self, own: Mapping[str, Any]) -> dict[str, Any]:
        return {}


@dataclass(frozen=True, kw_only=True)
class HashedVocabulary(Vocabulary):
    keys: frozenset[int]
    n_unlisted: int
    """How many further categories the model may have seen. It lists all of a column that it
    counts, but of a one-hot column only those that it splits on."""

    def knowing(self, values: Sequence[Any]) -> "HashedVocabulary":
        known = {None if pd.isna(value) else value for value in self.values}
        new = [value for value in values if not pd.isna(value) and as_text(value) not in known]
        if not new and (self.takes_missing or not any(map(pd.isna, values))):
            return self
        keys = _keys(_candidates(new))
        seen = [*self.values, *(t for t in keys if keys[t] in self.keys and t not in known)]
        matched = set(map(loose, seen))
        others = {loose(v): as_text(v).strip() for v in values if loose(v) not in matched}
        if any(map(means_missing, seen)):
            others = {key: text for key, text in others.items() if not means_missing(text)}
        # Where spellings are plainly not the model's, these may be its categories in disguise.
        respelled = {t for t in seen[len(self.values) :] if not means_missing(t)}
        is_foreign = respelled - set(map(as_text, values)) or (
            not seen and len(others) >= max(2, len(self.keys))
        )
        n_unlisted = 0 if is_foreign and len(seen) < len(self.keys) else self.n_unlisted
        if len(others) > n_unlisted:
            others = {}
        found = replace(self, values=(*seen, *others.values()), n_unlisted=n_unlisted - len(others))
        words = [value for value in found.values if means_missing(value)]
        return replace(found, takes_missing=True, missing=words[0]) if len(words) == 1 else found

    def merged(self, other: Vocabulary) -> Vocabulary:
        if not isinstance(other, HashedVocabulary):
            return other
        n_unlisted = min(self.n_unlisted, other.n_unlisted)
        return replace(self, keys=self.keys | other.keys, n_unlisted=n_unlisted)

    def for_column(self, column: pd.Series) -> Vocabulary:
        return self.knowing(list(column.unique()))


def _candidates(values: Iterable[Any]) -> list[str]:
    return sorted({text for value in values for text in spellings(value)} | {"", *MISSING_WORDS})


def _exported(model: Any, **options: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", **options)
        return json.loads(path.read_text(encoding="utf-8"))


def _key(category_hash: int) -> int:
    signed = (category_hash + 2**31) % 2**32 - 2**31
    return _MULTIPLIER * _MULTIPLIER * signed % 2**64


def _keys(texts: list[str]) -> dict[str, int]:
    """Any model's export lists the hash of every category in the pool that it is given."""
    from catboost import Pool

    if not texts:
        return {}
    exported = _exported(_tiny_model(), pool=Pool([[text] for text in texts], cat_features=[0]))
    hashes = {x["value"]: x["hash"] for x in exported["features_info"]["cat_features_hash"]}
    return {text: _key(hashes[text]) for text in texts}


@cache
def _tiny_model() -> Any:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(1, cat_features=[0], **_QUIET).fit([["a"], ["b"]], [0, 1])


def _spellings_told_apart(
    model: Any, rows: pd.DataFrame, place: int, others: Mapping[int, HashedVocabulary]
) -> list[str]:
    """The spellings that the model treats otherwise than nonsense. A column that it counts only
    in combination with others leaves no other trace."""
    probes = rows.iloc[:: -(-len(rows) // _PROBED_ROWS)].set_axis(model.feature_names_, axis=1)
    for at, known in others.items():
        probes.isetitem(at, known.spell(probes.iloc[:, at]))

    def scores(text: str) -> np.ndarray:
        probes.isetitem(place, np.full(len(probes), text, dtype=object))
        return model.predict(probes, prediction_type="RawFormulaVal")

    unseen, tried = scores("no such category"), _candidates(rows.iloc[:, place].dropna().unique())
    return [text for text in tried if not np.array_equal(scores(text), unseen)]
