"""CatBoost keeps only hashes of its categories, so spellings are tried against those."""

import json
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsexplore.models.vocabulary import MISSING_WORDS, Vocabulary, loose

# CatBoost's CalcHash, by which its tables of counts are keyed.
_MULTIPLIER = 0x4906BA494954CB65
_CATEGORY = "cat_feature_value"
_PROBED_ROWS = 500
_FOR_MISSING = ("", "NA", "N/A", "nan", "NaN", "None", "null", "NULL", "<NA>")


@dataclass(frozen=True, kw_only=True)
class HashedVocabulary(Vocabulary):
    model: Any = field(repr=False)
    keys: frozenset[int]
    room: int
    """How many further categories the model may have seen. It lists all of a column that it
    counts, but of a one-hot column only those that it splits on."""

    def knowing(self, values: Sequence[Any]) -> "HashedVocabulary":
        known = {None if pd.isna(value) else value for value in self.values}
        new = [value for value in values if not pd.isna(value) and _text(value) not in known]
        if not new and (self.takes_missing or not any(map(pd.isna, values))):
            return self
        tried = _candidates(new)
        keys = _keys(self.model, tried)
        seen = [*self.values, *(t for t in tried if keys[t] in self.keys and t not in known)]
        matched = set(map(loose, seen))
        others = {loose(v): _text(v).strip() for v in values if loose(v) not in matched}
        if matched & MISSING_WORDS:
            others = {key: text for key, text in others.items() if key not in MISSING_WORDS}
        # Where spellings are plainly not the model's, these may be its categories in disguise.
        respelled = {t for t in seen[len(self.values) :] if loose(t) not in MISSING_WORDS}
        is_foreign = respelled - set(map(_text, values)) or (
            not seen and len(others) >= max(2, len(self.keys))
        )
        room = 0 if is_foreign and len(seen) < len(self.keys) else self.room
        if len(others) > room:
            others = {}
        found = replace(self, values=(*seen, *others.values()), room=room - len(others))
        words = [value for value in found.values if loose(value) in MISSING_WORDS]
        return replace(found, takes_missing=True, missing=words[0]) if len(words) == 1 else found

    def merged(self, other: Vocabulary) -> Vocabulary:
        if not isinstance(other, HashedVocabulary):
            return other
        return replace(self, keys=self.keys | other.keys, room=min(self.room, other.room))

    def for_column(self, column: pd.Series) -> Vocabulary:
        return self.knowing(list(column.unique()))


def _text(value: Any) -> str:
    """A file makes floats of whole numbers when some are missing."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _spellings(value: Any) -> set[str]:
    text, number = " ".join(_text(value).split()), loose(value)
    cases = {text, text.lower(), text.upper(), text.title(), text.capitalize()}
    cases |= {text[:n].capitalize() + text[n:].capitalize() for n in range(2, min(len(text), 20))}
    spellings = {_text(value), *cases, *(f"{case} " for case in cases), *(f" {c}" for c in cases)}
    if isinstance(number, int | float) and number == int(number):
        spellings |= {f"{int(number):0{width}d}" for width in range(1, 11)} | {f"{int(number)}.0"}
    return spellings


def _candidates(values: Iterable[Any]) -> list[str]:
    return sorted({text for value in values for text in _spellings(value)} | set(_FOR_MISSING))


def _exported(model: Any, **options: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", **options)
        return json.loads(path.read_text(encoding="utf-8"))


def _key(category_hash: int) -> int:
    signed = (category_hash + 2**31) % 2**32 - 2**31
    return _MULTIPLIER * _MULTIPLIER * signed % 2**64


def _keys(model: Any, texts: list[str]) -> dict[str, int]:
    """An export lists the hash of every category in the pool that it is given."""
    from catboost import Pool

    if not texts:
        return {}
    coded, names = model.get_cat_feature_indices(), model.feature_names_
    rows = [[text if place in coded else 0.0 for place in range(len(names))] for text in texts]
    pool = Pool(rows, cat_features=coded, feature_names=names)
    hashes = _exported(model, pool=pool)["features_info"]["cat_features_hash"]
    return {each["value"]: _key(each["hash"]) for each in hashes}


def catboost_categories(model: Any, rows: pd.DataFrame) -> dict[int, Vocabulary | None]:
    if not model.get_cat_feature_indices():
        return {}
    exported, counted, combined = _exported(model), {}, set()
    for identifier, table in exported.get("ctr_data", {}).items():
        parts = json.loads(identifier)["identifier"]
        indices = [p["cat_feature_index"] for p in parts if p["combination_element"] == _CATEGORY]
        combined |= set(indices)
        if len(parts) == len(indices) == 1:
            counted[indices[0]] = frozenset(map(int, table["hash_map"][:: table["hash_stride"]]))
    one_tree = model.copy()  # quick to export
    one_tree.shrink(1)
    found, hidden = {}, []
    for feature in exported["features_info"]["categorical_features"]:
        index, place = feature["feature_index"], feature["flat_feature_index"]
        keys = counted.get(index) or frozenset(map(_key, feature.get("values", [])))
        most = model.get_all_params().get("one_hot_max_size", 255) if keys else sys.maxsize
        room = 0 if index in counted else most - len(keys)
        found[place] = HashedVocabulary((), False, model=one_tree, keys=keys, room=room)
        hidden += [place] if index in combined and index not in counted else []
    for place in hidden:
        keys = frozenset(_keys(one_tree, _told_apart(model, rows, place, found)).values())
        found[place] = replace(found[place], keys=keys)
    return dict(found)


def _told_apart(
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
