"""What LightGBM and XGBoost models record of their categories and their objective."""

import json
import re
from itertools import combinations, islice
from typing import Any

import pandas as pd

from vsexplore._checks import listing
from vsexplore.errors import VsexploreError
from vsexplore.models.structure import booster_of, library_of, steps_of
from vsexplore.models.vocabulary import MISSING_WORDS, Vocabulary, loose

_OUTPUTS = {
    **dict.fromkeys(("binary", "cross_entropy", "multiclass"), "probability"),
    **dict.fromkeys(("binary:logistic", "reg:logistic", "multi:softprob"), "probability"),
    **dict.fromkeys(("binary:hinge", "multi:softmax"), "label"),
    "binary:logitraw": "logit",
}
_MOST_PLACINGS = 10_000


def objective_of(estimator: Any) -> tuple[str, str | None]:
    """The objective's name, and what that makes the output, if it says."""
    booster = booster_of(estimator)
    if library_of(booster) == "xgboost":
        name = json.loads(booster.save_config())["learner"]["objective"]["name"]
    else:
        name = _line(booster.model_to_string(num_iteration=1), "objective=").partition(" ")[0]
    return name or "custom", _OUTPUTS.get(name)


def gives_raw_scores(estimator: Any, library: str) -> bool:
    """Whether it is this library's, under an objective whose `predict_proba` is the trees' sum."""
    final = steps_of(estimator)[-1]
    if library_of(final) != library:
        return False
    if library == "lightgbm":
        return callable(final.objective)
    return objective_of(final)[1] == "logit"


def _line(text: str, start: str) -> str:
    found = re.search(f"^{re.escape(start)}(.*)$", text, re.MULTILINE)
    return found[1].strip() if found else ""


def lightgbm_categories(estimator: Any, rows: pd.DataFrame) -> dict[int, Vocabulary | None]:
    """By position. None for whole-number codes that the model takes as they are."""
    booster = booster_of(estimator)
    # The text, since some versions load a file without its parameters.
    text = booster.model_to_string(num_iteration=1)
    ranges = _line(text, "feature_infos=").split()
    coded = {place for place, info in enumerate(ranges) if info != "none" and info[0] != "["}
    declared = _line(text, "[categorical_feature:").rstrip("]").strip()
    if re.fullmatch(r"[\d,]+", declared):
        coded |= set(map(int, declared.split(",")))
    lists = booster.pandas_categorical or []
    places = _places(lists, rows, coded, ranges) if lists else ()
    named = {p: Vocabulary(tuple(v), as_category=True) for p, v in zip(places, lists, strict=True)}
    return dict.fromkeys(coded) | named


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
    spellings = {place: set(map(loose, columns[place].dropna().unique())) for place in could_be}
    known = [set(map(loose, values)) | MISSING_WORDS for values in lists]

    def may_be_ordered(place: int) -> bool:
        """Its values are some list's, and not the numbers that the model saw."""
        span = re.fullmatch(r"\[\d+:(\d+)\]", ranges[place])
        if not span or not any(spellings[place] <= values for values in known):
            return False
        return not columns[place].max() <= int(span[1])

    rivals = [place for place in could_be if place not in coded | text and may_be_ordered(place)]
    if len(coded) == len(lists) and text <= coded and not rivals:
        return tuple(sorted(coded))
    fitting = [
        places
        for places in islice(combinations(could_be, len(lists)), _MOST_PLACINGS)
        if text <= set(places)
        and all(p in text or spellings[p] <= v for p, v in zip(places, known, strict=True))
    ]
    if len(fitting) != 1:
        raise VsexploreError(
            f"The LightGBM model has the categories {listing(lists, 5)}, but does not say of which "
            f"columns. Give those columns, and no others, the category dtype."
        )
    return fitting[0]


def xgboost_categories(estimator: Any, rows: pd.DataFrame) -> dict[int, Vocabulary | None]:
    booster = booster_of(estimator)
    coded = [place for place, kind in enumerate(booster.feature_types or []) if kind == "c"]
    stored = []
    if coded and hasattr(booster, "get_categories"):  # from XGBoost 3.1
        stored = [values for _, values in booster.get_categories(export_to_arrow=True).to_arrow()]
    found: dict[int, Vocabulary | None] = {}
    for place in (place for place in coded if place < rows.shape[1]):
        column = rows.iloc[:, place]
        if stored and stored[place] is not None:
            found[place] = Vocabulary(tuple(stored[place].to_pylist()), as_category=True)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            found[place] = Vocabulary(tuple(column.cat.categories), as_category=True)
        elif booster.feature_names is None and pd.api.types.is_numeric_dtype(column):
            found[place] = None  # fitted on an array, which can only have held the codes
        else:
            raise VsexploreError(
                f"The XGBoost model knows the categories of {column.name!r} only by their "
                "positions. Give that column the category dtype, with all the categories of "
                "fitting in their order, or refit with XGBoost 3.1 or later."
            )
    return found
