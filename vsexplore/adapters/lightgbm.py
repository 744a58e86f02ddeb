"""LightGBM's classifiers, and its boosters and other estimators, which give only a score."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import pandas as pd

from vsexplore._checks import listing
from vsexplore.adapters.base import FileOptions, ModelFacts, Vocabulary
from vsexplore.adapters.scikit_learn import ScikitLearn
from vsexplore.errors import VsexploreError
from vsexplore.tables.spelling import loose, means_missing

_GIVE_PROBABILITIES = ("binary", "cross_entropy", "multiclass")
_MOST_PLACINGS = 10_000
_CLONED_NUMBERS = ("num_leaves", "learning_rate", "max_depth", "monotone_penalty")
_CLONED_LISTS = ("monotone_constraints", "interaction_constraints")


class LightGBM(ScikitLearn):
    library = "lightgbm"
    endings = (".txt",)
    harmless_types = ("lightgbm.basic.Booster", "lightgbm.sklearn.LGBMClassifier")
    made_up_name = r"Column_\d+"
    outcome_settings = (
        "class_weight", "scale_pos_weight", "is_unbalance", "num_class", "early_stopping",
        "early_stopping_round", "early_stopping_rounds", "n_iter_no_change",
    )  # fmt: skip

    @classmethod
    def load(cls, path: Path, options: FileOptions) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=path.read_text(encoding="utf-8"))

    @property
    def _is_bare(self) -> bool:
        return not hasattr(self.model, "predict_proba")

    @property
    def _booster(self) -> Any:
        return self.model.booster_ if hasattr(self.model, "fit") else self.model

    @cached_property
    def _text(self) -> str:
        """Some versions load a file without its parameters, but its text has them."""
        return self._booster.model_to_string(num_iteration=1)

    def _line(self, start: str) -> str:
        found = re.search(f"^{re.escape(start)}(.*)$", self._text, re.MULTILINE)
        return found[1].strip() if found else ""

    def _setting(self, name: str) -> str:
        """A parameter's value under its main name, whichever alias it was given by."""
        return self._line(f"[{name}:").removesuffix("]").strip()

    def inspect(self) -> ModelFacts:
        if type(self.model).__name__ == "CVBooster":
            raise VsexploreError(
                "A CVBooster holds a model for each fold, and does not say how they decide "
                "together. Wrap one of its boosters, or a function that combines them."
            )
        objective = self._line("objective=").partition(" ")[0] or "custom"
        is_plain = objective in _GIVE_PROBABILITIES if self._is_bare else objective != "custom"
        facts = replace(
            super().inspect(),
            columns=self.real_names(self._booster.feature_name()),
            output="probability" if is_plain else None,
            output_doubt="" if is_plain else f"its objective, {objective}, does not say",
            form="trees",
        )
        return replace(facts, name="lightgbm booster", methods=()) if self._is_bare else facts

    def run(self, data: Any, method: str) -> Any:
        return super().run(data, method or "predict")

    def categories(self, rows: pd.DataFrame) -> Mapping[int, Vocabulary | None]:
        ranges = self._line("feature_infos=").split()
        coded = {place for place, info in enumerate(ranges) if info != "none" and info[0] != "["}
        declared = self._setting("categorical_feature")
        if re.fullmatch(r"[\d,]+", declared):
            coded |= set(map(int, declared.split(",")))
        lists = self._booster.pandas_categorical or []
        named = zip(_places(lists, rows, coded, ranges) if lists else (), lists, strict=True)
        return dict.fromkeys(coded) | {p: Vocabulary(tuple(x), as_category=True) for p, x in named}

    def recipe(self) -> Any:
        if not self._is_bare:
            return super().recipe()
        from lightgbm import LGBMClassifier

        own = {name: json.loads(x) for name in _CLONED_NUMBERS if (x := self._setting(name))}
        own |= {name: json.loads(f"[{x}]") for name in _CLONED_LISTS if (x := self._setting(name))}
        own["monotone_constraints_method"] = self._setting("monotone_constraints_method") or None
        n_trees = self._booster.current_iteration()
        return LGBMClassifier(n_estimators=n_trees, verbose=-1, n_jobs=1, **own)

    def clone_settings(self, own: Mapping[str, Any]) -> dict[str, Any]:
        binary = {"objective": "binary"} if str(own["objective"]).startswith("multi") else {}
        return super().clone_settings(own) | binary | {"verbose": -1}


def _places(
    lists: list[list[Any]], rows: pd.DataFrame, coded: set[int], ranges: list[str]
) -> tuple[int, ...]:
    """LightGBM keeps each `category` column's values, but not which column it was. An ordered
    one is not even marked as a category: it is a number from 0 to its length."""
    columns = [column for _, column in rows.items()][: len(ranges)]
    text = {p for p, column in enumerate(columns) if not pd.api.types.is_numeric_dtype(column)}
    could_be = [
        place
        for place, info in enumerate(ranges[: len(columns)])
        if place in coded | text or re.fullmatch(r"none|\[\d+:\d+\]", info)
    ]
    present = {p: {loose(x) for x in columns[p].unique() if not means_missing(x)} for p in could_be}
    codes = [{loose(value): code for code, value in enumerate(values)} for values in lists]

    def may_be_ordered(place: int, code_of: dict[Any, int]) -> bool:
        """Its values are in this list, and the model may have seen their codes in their place."""
        span, values = [int(end) for end in re.findall(r"\d+", ranges[place])], present[place]
        if not (span and values and values <= set(code_of)):
            return False
        seen = {code_of[value] for value in values}
        are_recoded = [min(seen), max(seen)] == span and any(code_of[x] != x for x in values)
        return are_recoded or not columns[place].dropna().between(0, span[1]).all()

    numbers = [place for place in could_be if place not in coded | text]
    has_rivals = any(may_be_ordered(place, each) for place in numbers for each in codes)
    if len(coded) == len(lists) and text <= coded and not has_rivals:
        return tuple(sorted(coded))
    fitting = [
        places
        for places in islice(combinations(could_be, len(lists)), _MOST_PLACINGS)
        if text <= set(places)
        and all(p in text or present[p] <= set(x) for p, x in zip(places, codes, strict=True))
    ]
    if len(fitting) != 1:
        raise VsexploreError(
            f"The LightGBM model has the categories {listing(lists, 5)}, but does not say of which "
            f"columns. Give those columns, and no others, the category dtype."
        )
    return fitting[0]
